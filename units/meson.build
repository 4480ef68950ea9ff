units = [
  'p2pd.service', 'p2pd-ready.service', 'p2pd-keep.service', 'p2pd-keep.timer',
  'p2pd-prepare.service', 'p2pd-prepare-finish.service',
]
foreach unit : units
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'bindir': bindir, 'sbindir': sbindir},
    install_dir: unitdir,
  )
endforeach
