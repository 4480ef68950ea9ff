lib_sources += files(
  'guards.c',
  'memory.c',
  'observe.c',
  'pause.c',
  'peers.c',
  'plan.c',
  'table.c',
)
