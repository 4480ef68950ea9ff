lib_sources += files(
  'inputs.c',
  'passthrough.c',
  'resize.c',
  'room.c',
  'subtree.c',
)
