lib_sources += files(
  'arena.c',
  'encoding.c',
  'error.c',
  'json.c',
  'number.c',
  'root.c',
  'text.c',
)
