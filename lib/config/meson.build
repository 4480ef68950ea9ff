lib_sources += files(
  'collectives.c',
  'config.c',
  'data.c',
  'drop-ins.c',
  'match.c',
  'policy-cmdline.c',
  'policy-json.c',
  'policy.c',
  'read.c',
  'settings.c',
  'yaml-tree.c',
  'yaml-value.c',
)
