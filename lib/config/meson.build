lib_sources += files(
  'config.c',
  'data.c',
  'drop-ins.c',
  'match.c',
  'policy-json.c',
  'policy-cmdline.c',
  'policy.c',
  'read.c',
  'settings.c',
  'yaml-tree.c',
  'yaml-value.c',
)
