daemon_sources = files(
  'bus-objects.c', 'bus-properties.c', 'bus.c', 'log.c', 'main.c', 'manager.c', 'private-socket.c',
  'requests.c', 'scheduler.c', 'trigger-fake-uevent.c', 'trigger-reset.c',
  'trigger-resume.c', 'trigger-uevent.c', 'trigger-write.c', 'watch.c',
)
