project('p2pd', 'c',
  version: '2.0.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
prefix = get_option('prefix')
bindir = prefix / get_option('bindir')
sbindir = prefix / get_option('sbindir')
datadir = prefix / get_option('datadir')
pkgdatadir = datadir / 'p2pd'
probedir = prefix / get_option('libexecdir') / 'p2pd'
policydir = prefix / 'lib/p2pd/policy.d'

# systemd and udev look below /usr and /usr/local only, and D-Bus below /usr and /etc.
system_lib_dir = (prefix == '/usr' ? '/usr' : '/usr/local') / 'lib'
systemd_dir = system_lib_dir / 'systemd'
udev_rules_dir = system_lib_dir / 'udev/rules.d'
unitdir = get_option('unitdir') != '' ? get_option('unitdir') : systemd_dir / 'system'
busdir = (prefix == '/usr' ? '/usr/share' : '/etc') / 'dbus-1/system.d'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DVERSION_STRING="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes', '-Wundef', '-Wvla',
    '-Wwrite-strings', '-Wno-missing-field-initializers', '-Wno-unused-parameter',
    '-Wno-override-init', '-fstack-protector-strong',
  ),
  language: 'c',
)

assert(cc.has_function('posix_spawn_file_actions_addclosefrom_np'), 'p2pd needs glibc 2.34 or later')

# The programs find their data by these paths, from wherever they are.
relative_paths = []
foreach name, path : {'DATA': pkgdatadir, 'POLICY': policydir, 'PROBE': probedir}
  found = []
  foreach from : [bindir, sbindir]
    found += run_command('realpath', '-ms', '--relative-to', from, path, check: true).stdout().strip()
  endforeach
  assert(found[0] == found[1], 'bindir and sbindir must be in one folder')
  relative_paths += '-DRELATIVE_@0@_DIR="@1@"'.format(name, found[0])
endforeach

subdir('lib')
subdir('daemon')
subdir('cli')
subdir('prepare')
subdir('probe')
subdir('conf')
subdir('units')
subdir('hooks')
subdir('packaging')
subdir('man')

# The programs are built at the top of the build tree, beside the conf/ that they use there.
executable('p2pd', daemon_sources,
  dependencies: [libp2p, dependency('libudev')],
  install: true,
  install_dir: sbindir,
)
executable('p2pd-prepare', prepare_sources,
  dependencies: libp2p,
  install: true,
  install_dir: sbindir,
)
p2pctl = executable('p2pctl', cli_sources,
  include_directories: 'cli',
  dependencies: libp2p,
  install: true,
)
probe = executable('p2p-probe', images, probe_sources,
  include_directories: 'probe',
  dependencies: libp2p,
  install: true,
  install_dir: probedir,
)

subdir('tests')
