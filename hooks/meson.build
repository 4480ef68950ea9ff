libvirt_hook = configure_file(
  input: 'libvirt-qemu',
  output: 'libvirt-qemu',
  configuration: {'bindir': bindir},
)
install_data(libvirt_hook, 'proxmox-hookscript',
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
