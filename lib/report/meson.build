lib_sources += files(
  'build.c',
  'bus.c',
  'layout.c',
  'metrics.c',
  'report.c',
  'summary.c',
)
