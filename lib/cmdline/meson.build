lib_sources += files(
  'acs-option.c',
  'cmdline.c',
  'edit.c',
  'parameters.c',
  'quote.c',
  'reservation.c',
  'scrub.c',
)
