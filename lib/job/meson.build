lib_sources += files(
  'log.c',
  'settings.c',
)
