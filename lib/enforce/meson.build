lib_sources += files(
  'apply.c',
  'port.c',
)
