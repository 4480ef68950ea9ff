static = get_option('portable')
libraries = [
  dependency('inih', static: static),
  dependency('json-c', version: '>= 0.14', include_type: 'system', static: static),
  dependency('libpci'),
  dependency('libsystemd', version: '>= 248'),
  dependency('yaml-0.1', static: static),
  dependency('zlib', static: static),
]
if static
  # libpci loads the system's zlib, which must not call into the program's copy.
  libraries += declare_dependency(link_args: '-Wl,--exclude-libs,ALL')
endif

lib_sources = files('diagnose.c', 'engine.c', 'reconcile.c')
subdir('base')
subdir('model')
subdir('cmdline')
subdir('config')
subdir('plan')
subdir('prepare')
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
