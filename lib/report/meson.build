lib_sources += files(
  'build.c',
  'bus.c',
  'explanation.c',
  'fold.c',
  'gpus.c',
  'metrics.c',
  'report.c',
  'summary.c',
)
