lib_sources += files(
  'boots.c',
  'causes.c',
  'compare.c',
  'fleet.c',
  'traits.c',
)
