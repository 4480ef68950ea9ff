/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * The kernel's PCI events, not udevd's copies of them: p2pd starts before udevd, and must not wait
 * while that loads a GPU's driver.
 */

#include <libudev.h>
#include <sys/epoll.h>

#include "triggers.h"

/* So that an endless burst cannot keep the loop from its other work. */
#define MOST_AT_ONCE 256

struct uevent_trigger {
	struct trigger base;
	struct udev_monitor *monitor;
};

/* A pass reads every device, so an event is not examined, and a lost one does no harm. */
static void collect(struct trigger *trigger)
{
	struct uevent_trigger *self = (struct uevent_trigger *)trigger;

	for (int n = 0; n < MOST_AT_ONCE; n++) {
		errno = 0;

		struct udev_device *device = udev_monitor_receive_device(self->monitor);
		if (!device && errno != ENOBUFS)
			return;
		udev_device_unref(device);
		scheduler_note_device_event(trigger->scheduler);
	}
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	collect(userdata);
	return 0;
}

static int start(struct trigger *trigger)
{
	struct uevent_trigger *self = (struct uevent_trigger *)trigger;
	const struct manager *manager = trigger->scheduler->manager;

	/* The kernel's events are not about a fake machine. */
	if (manager->engine->root.path[0])
		return TRIGGER_UNUSED;
	self->monitor = udev_monitor_new_from_netlink(NULL, "kernel");
	if (!self->monitor)
		return -errno;

	int r = udev_monitor_filter_add_match_subsystem_devtype(self->monitor, "pci", NULL);
	if (r < 0)
		return r;
	/* A new mediated device puts its switch on hold. */
	r = udev_monitor_filter_add_match_subsystem_devtype(self->monitor, "mdev", NULL);
	if (r < 0)
		return r;
	r = udev_monitor_enable_receiving(self->monitor);
	if (r < 0)
		return r;
	return sd_event_add_io(manager->event, &trigger->source, udev_monitor_get_fd(self->monitor),
			       EPOLLIN, on_readable, trigger);
}

static void stop(struct trigger *trigger)
{
	udev_monitor_unref(((struct uevent_trigger *)trigger)->monitor);
}

const struct trigger_type trigger_uevent = {
	.name = "udev",
	.relieves_poll = true,
	.size = sizeof(struct uevent_trigger),
	.start = start,
	.stop = stop,
	.collect = collect,
};
