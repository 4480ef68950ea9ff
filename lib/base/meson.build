lib_sources += files(
  'arena.c',
  'encoding.c',
  'error.c',
  'fields.c',
  'json.c',
  'number.c',
  'root.c',
  'text.c',
)
