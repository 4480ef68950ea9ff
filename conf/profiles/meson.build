foreach name : ['any-switch', 'gpu-nic', 'r9700-pex88096', 'root-ports', 'vm-host']
  fs.copyfile(name + '.yaml', install: true, install_dir: pkgdatadir / 'profiles')
endforeach
