prepare_sources = files(
  'bars.c', 'domain.c', 'hold.c', 'journal.c', 'machine.c', 'main.c', 'rebar.c', 'stages.c',
  'tasks.c', 'work.c',
)

# The hooks that 'p2pctl fix --prepare' writes only call these.
foreach name : ['dracut', 'files', 'initramfs-tools', 'p2pd-prepare-initramfs.service', 'run']
  configure_file(
    input: 'initramfs' / name + '.in',
    output: name,
    configuration: {'sbindir': sbindir, 'pkgdatadir': pkgdatadir, 'policydir': policydir},
    install_dir: pkgdatadir / 'initramfs',
  )
endforeach
