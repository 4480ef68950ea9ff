lib_sources += files(
  'compare.c',
  'traits.c',
)
