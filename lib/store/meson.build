lib_sources += files(
  'fix-record.c',
  'paused-devices.c',
  'setback.c',
  'state.c',
  'store.c',
  'transfers.c',
)
