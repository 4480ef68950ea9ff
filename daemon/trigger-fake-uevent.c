/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Below --root there are no events, so the mtime of the devices' folder stands in for them. */

#include <sys/stat.h>

#include "source/attributes.h"
#include "triggers.h"

struct fake_uevent_trigger {
	struct trigger base;
	struct timespec modified;
};

static bool folder_has_changed(struct fake_uevent_trigger *self)
{
	const struct p2p_root *root = &self->base.scheduler->manager->engine->root;
	struct stat st;

	AUTO(closep) int fd = p2p_root_open(root, P2P_SYSFS_DEVICES, O_PATH);
	if (fd < 0 || fstat(fd, &st) < 0)
		return false;
	if (st.st_mtim.tv_sec == self->modified.tv_sec &&
	    st.st_mtim.tv_nsec == self->modified.tv_nsec)
		return false;
	self->modified = st.st_mtim;
	return true;
}

static int start(struct trigger *trigger)
{
	if (!trigger->scheduler->manager->engine->root.path[0])
		return TRIGGER_UNUSED;
	folder_has_changed((struct fake_uevent_trigger *)trigger);
	return 0;
}

/* It has no timer of its own: the poll collects. */
static void collect(struct trigger *trigger)
{
	if (folder_has_changed((struct fake_uevent_trigger *)trigger))
		scheduler_note_device_event(trigger->scheduler);
}

const struct trigger_type trigger_fake_uevent = {
	.size = sizeof(struct fake_uevent_trigger),
	.start = start,
	.collect = collect,
};
