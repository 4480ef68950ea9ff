lib_sources += files(
  'attributes.c',
  'boot-loader.c',
  'drivers.c',
  'gzip.c',
  'host.c',
  'infer.c',
  'kernel-log.c',
  'kfd.c',
  'modprobe.c',
  'names.c',
  'nvml.c',
  'sysfs.c',
)
