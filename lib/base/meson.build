lib_sources += files(
  'arena.c',
  'encoding.c',
  'error.c',
  'fields.c',
  'journal.c',
  'json.c',
  'lines.c',
  'number.c',
  'root.c',
  'spawn.c',
  'text.c',
)
