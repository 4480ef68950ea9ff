# Each hook is one whole file, with records.sh in place of the line that reads it: libvirtd's
# AppArmor profile limits what a hook may read, and Proxmox's is copied alone to a snippets folder.
joined = {}
foreach hook : ['libvirt-qemu', 'proxmox-hookscript']
  joined += {hook: configure_file(
    input: [hook + '.in', 'records.sh'],
    output: hook + '.joined',
    command: ['sed', '-e', '/^# shellcheck source=/d', '-e', '/^[.] .*records[.]sh/{',
              '-e', 'r @INPUT1@', '-e', 'd', '-e', '}', '@INPUT0@'],
    capture: true,
  )}
endforeach
libvirt_hook = configure_file(
  input: joined['libvirt-qemu'],
  output: 'libvirt-qemu',
  configuration: {'bindir': bindir},
)
install_data(libvirt_hook, joined['proxmox-hookscript'],
  rename: ['libvirt-qemu', 'proxmox-hookscript'],
  install_dir: pkgdatadir / 'hooks',
  install_mode: 'rwxr-xr-x',
)

# A copy, since libvirt's AppArmor profile would not run the target of a link. The name "p2pd"
# is left to the copy that an administrator may have made of an earlier version.
if get_option('libvirt_hook')
  install_data(libvirt_hook,
    rename: '50-p2pd',
    install_dir: '/etc/libvirt/hooks/qemu.d',
    install_mode: 'rwxr-xr-x',
  )
endif

configure_file(
  input: '90-p2pd.rules.in',
  output: '90-p2pd.rules',
  configuration: {'bindir': bindir},
  install_dir: udev_rules_dir,
)
