lib_sources += files(
  'file.c',
  'fix-record.c',
  'group-tests.c',
  'nvml-record.c',
  'preparation.c',
  'record.c',
  'regression.c',
  'state.c',
  'store.c',
  'transfers.c',
)
