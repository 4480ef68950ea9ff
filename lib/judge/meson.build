lib_sources += files(
  'cure.c',
  'judge.c',
  'relevance.c',
  'verdict.c',
)
