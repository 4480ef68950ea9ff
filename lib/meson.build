libraries = [
  dependency('inih'),
  dependency('json-c', version: '>= 0.15', include_type: 'system'),
  dependency('libpci'),
  dependency('libsystemd', version: '>= 247'),
  dependency('yaml-0.1'),
  dependency('zlib'),
]

lib_sources = files('diagnose.c', 'engine.c', 'reconcile.c')
subdir('base')
subdir('model')
subdir('cmdline')
subdir('config')
subdir('plan')
subdir('store')
subdir('source')
subdir('import')
subdir('enforce')
subdir('check')
subdir('judge')
subdir('report')
subdir('compare')
subdir('fix')
subdir('job')
subdir('trial')

libp2p = declare_dependency(
  link_with: static_library('p2p', lib_sources, c_args: relative_paths, dependencies: libraries),
  include_directories: '.',
  dependencies: libraries,
)

install_data('config/policy.schema.json', 'report/report.schema.json',
  install_dir: pkgdatadir / 'schema',
)
