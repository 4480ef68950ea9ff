lib_sources += files(
  'boot-line.c',
  'cure.c',
  'history.c',
  'judge.c',
  'relevance.c',
  'verdict.c',
)
