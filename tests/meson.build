sim = declare_dependency(
  link_with: static_library('sim', 'sim/sim.c', dependencies: libp2p),
  include_directories: 'sim',
  dependencies: libp2p,
)
executable('p2p-sim', 'sim/main.c', dependencies: sim)

# Test programs take the shipped data from the source tree.
conf_path = '-DCONF_DIR="@0@"'.format(meson.project_source_root() / 'conf')

if not get_option('tests').disabled()
  subdir('gpu')

  executable('p2pctl-with-tools', 'fix/with-tools.c',
    objects: p2pctl.extract_all_objects(recursive: false),
    include_directories: '../cli',
    c_args: [conf_path, '-DTOOLS_DIR="@0@"'.format(meson.current_source_dir() / 'fix/tools')],
    link_args: '-Wl,--wrap=p2p_engine_new,--wrap=fix_context,--wrap=program_run',
    dependencies: libp2p,
  )

  # These are preloaded, which a sanitized library cannot be.
  foreach name, folder : {'mishap': 'fix', 'no-resume-timer': 'daemon', 'stop-after': 'prepare'}
    shared_library(name, folder / name + '.c', override_options: ['b_sanitize=none'])
  endforeach
endif

check = dependency('check', required: get_option('tests'))
if check.found()
  test('unit', executable('unit-tests',
    files(
      'unit/fake.c', 'unit/main.c', 'unit/test-base.c', 'unit/test-cmdline.c',
      'unit/test-enforce.c', 'unit/test-property.c', 'unit/test-registers.c', 'unit/test-watch.c',
      'unit/test-loader.c',
      '../daemon/watch.c',
    ),
    include_directories: '../daemon',
    c_args: conf_path,
    link_args: '-Wl,--wrap=pread64,--wrap=pwrite64,--wrap=write',
    dependencies: [check, sim],
  ), timeout: 0)
endif

if get_option('fuzzers')
  fuzzed = static_library('fuzzed', lib_sources, 'fuzz/common.c',
    c_args: [relative_paths, '-fsanitize=fuzzer-no-link', conf_path],
    include_directories: '../lib',
    dependencies: libraries,
  )
  foreach name : ['cmdline', 'file', 'policy', 'registers', 'settings', 'state']
    executable('fuzz-' + name, 'fuzz' / name + '.c',
      link_with: fuzzed,
      link_args: '-fsanitize=fuzzer',
      include_directories: '../lib',
      dependencies: libraries,
    )
  endforeach
endif
