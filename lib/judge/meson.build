lib_sources += files(
  'boot-line.c',
  'boot-step.c',
  'cure.c',
  'history.c',
  'judge.c',
  'relevance.c',
  'tally.c',
  'verdict.c',
)
