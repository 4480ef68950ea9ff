fs.copyfile('10-pex880xx.yaml', install: true, install_dir: policydir)
