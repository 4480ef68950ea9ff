lib_sources += files(
  'build.c',
  'bus.c',
  'fold.c',
  'metrics.c',
  'report.c',
  'summary.c',
)
