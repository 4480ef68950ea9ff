libraries = [
  dependency('inih'),
  dependency('json-c', version: '>= 0.15', include_type: 'system'),
  dependency('libpci'),
  dependency('libsystemd', version: '>= 247'),
  dependency('yaml-0.1'),
  dependency('zlib'),
]

sources = files(
  'engine.c', 'pass.c',
  'base/arena.c', 'base/error.c', 'base/json.c', 'base/number.c', 'base/root.c', 'base/text.c',
  'boot/acs-option.c', 'boot/audit.c', 'boot/cmdline.c', 'boot/suggest.c',
  'check/acs.c', 'check/advisory.c', 'check/aer.c', 'check/check.c', 'check/cmdline.c',
  'check/codes.c', 'check/drift.c', 'check/driver.c', 'check/firmware.c', 'check/inventory.c',
  'check/iommu.c', 'check/link.c', 'check/policy.c', 'check/rebar.c', 'check/remedy.c',
  'check/route.c',
  'config/data.c', 'config/drop-ins.c', 'config/match.c', 'config/policy.c', 'config/settings.c',
  'config/yaml-tree.c', 'config/yaml-value.c',
  'enforce/apply.c', 'enforce/plan.c', 'enforce/port.c', 'enforce/state.c', 'enforce/store.c',
  'enforce/watch.c',
  'pci/address.c', 'pci/aperture.c', 'pci/hardware.c', 'pci/link.c', 'pci/registers.c',
  'pci/route.c', 'pci/snapshot.c', 'pci/tree.c',
  'report/bus.c', 'report/metrics.c', 'report/report.c', 'report/summary.c',
  'source/attributes.c', 'source/bug-report.c', 'source/capture.c', 'source/file.c',
  'source/host.c', 'source/kernel-log.c', 'source/kfd.c', 'source/lspci-detail.c',
  'source/lspci-heading.c', 'source/lspci.c', 'source/names.c', 'source/pci-ids.c',
  'source/sysfs.c',
)

libp2p = declare_dependency(
  link_with: static_library('p2p', sources, c_args: relative_paths, dependencies: libraries),
  include_directories: '.',
  dependencies: libraries,
)
