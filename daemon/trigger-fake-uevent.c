/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Below --root there are no events, so the ctime of the devices' folder stands in for them. */

#include <sys/stat.h>

#include "source/attributes.h"
#include "triggers.h"

struct fake_uevent_trigger {
	struct trigger base;
	int folder; /* negative while there is none */
	struct timespec changed;
};

static void open_folder(struct fake_uevent_trigger *self)
{
	const struct p2p_root *root = &self->base.scheduler->manager->engine->root;
	struct stat st = {};

	self->folder = p2p_root_open(root, P2P_SYSFS_DEVICES, O_PATH);
	if (self->folder >= 0)
		fstat(self->folder, &st);
	self->changed = st.st_ctim;
}

static bool folder_has_changed(struct fake_uevent_trigger *self)
{
	struct stat st;

	if (self->folder >= 0 && fstat(self->folder, &st) == 0 &&
	    st.st_ctim.tv_sec == self->changed.tv_sec &&
	    st.st_ctim.tv_nsec == self->changed.tv_nsec)
		return false;

	/* The change may have been that another folder took its place. */
	closep(&self->folder);
	open_folder(self);
	return self->folder >= 0;
}

static int start(struct trigger *trigger)
{
	if (!trigger->scheduler->manager->engine->root.path[0])
		return TRIGGER_UNUSED;
	open_folder((struct fake_uevent_trigger *)trigger);
	return 0;
}

static void stop(struct trigger *trigger)
{
	closep(&((struct fake_uevent_trigger *)trigger)->folder);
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
	.stop = stop,
	.collect = collect,
};
