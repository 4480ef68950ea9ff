lib_sources += files(
  'best.c',
  'choose.c',
  'container.c',
  'devices.c',
  'groups.c',
  'host.c',
  'launch.c',
  'links.c',
  'own-settings.c',
  'plan.c',
  'settings.c',
)
