lib_sources += files(
  'build.c',
  'bus.c',
  'metrics.c',
  'report.c',
  'summary.c',
)
