lib_sources += files(
  'errors.c',
  'keep.c',
  'plan.c',
  'trial.c',
)
