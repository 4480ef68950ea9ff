/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Writes by other programs, from inotify. Ours show too, and are found to have changed nothing. */

#include <sys/epoll.h>
#include <sys/inotify.h>

#include "source/attributes.h"
#include "triggers.h"

/* All but the first are for plain files below --root. */
#define EVENTS (IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE)

/* The watches that one pass calls for. */
struct watches {
	struct p2p_arena arena;
	LIST(int) ids;
	LIST(int) files; /* held open */
	int error;
	bool lacks_a_file; /* it has gone, or is yet to come */
};

struct write_trigger {
	struct trigger base;
	struct watches watches;
	int newest_id;
};

static void watches_done(struct watches *watches)
{
	EACH(fd, watches->files)
		closep(fd);
	p2p_arena_done(&watches->arena);
}

static const struct p2p_root *root_of(const struct trigger *trigger)
{
	return &trigger->scheduler->manager->engine->root;
}

/* `fd` may be a negative errno. A file that has gone is left to the next pass. */
static void add_watch(const struct trigger *trigger, struct watches *watches, int fd)
{
	if (fd == -ENOENT) {
		watches->lacks_a_file = true;
		return;
	}
	if (fd < 0) {
		watches->error = fd;
		return;
	}

	int id = inotify_add_watch(sd_event_source_get_io_fd(trigger->source),
				   p2p_label("/proc/self/fd/%d", fd).text, EVENTS);
	if (id < 0)
		watches->error = -errno;
	else
		P2P_APPEND(&watches->arena, watches->ids, id);
}

static int id_compare(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

/* Watches that are still wanted are never taken away, so no write falls between two passes. */
static void replace_watches(struct trigger *trigger, struct watches new)
{
	struct write_trigger *self = (struct write_trigger *)trigger;

	if (new.ids.count)
		qsort(new.ids.items, new.ids.count, sizeof(int), id_compare);
	EACH(id, self->watches.ids)
		if (!new.ids.count ||
		    !bsearch(id, new.ids.items, new.ids.count, sizeof(int), id_compare))
			inotify_rm_watch(sd_event_source_get_io_fd(trigger->source), *id);
	watches_done(&self->watches);
	self->watches = new;
	trigger->error = new.arena.failed ? -ENOMEM : new.error;

	/* A file may have been written after the pass read it, and before its first watch. */
	int newest_id = new.ids.count ? new.ids.items[new.ids.count - 1] : 0;
	if (newest_id > self->newest_id) {
		self->newest_id = newest_id;
		scheduler_look_soon(trigger->scheduler);
	}
}

static void watch_folder(const struct trigger *trigger, struct watches *watches,
			 const struct p2p_device *dev, const char *name)
{
	AUTO(closep) int fd = p2p_sysfs_open(root_of(trigger), dev->fn, name, O_PATH | O_DIRECTORY);

	add_watch(trigger, watches, fd);
}

static void watch_sysfs(struct trigger *trigger)
{
	struct p2p_devices devices = watch_devices(trigger->scheduler->watch);
	AUTO(closep) int security = p2p_root_open(root_of(trigger), "/sys/kernel/security", O_PATH);
	struct watches watches = {};

	add_watch(trigger, &watches, security);
	EACH(dev, devices) {
		watch_folder(trigger, &watches, *dev, "");
		if (p2p_function_is_bridge((*dev)->fn))
			watch_folder(trigger, &watches, *dev, "power");
	}
	replace_watches(trigger, watches);
}

/* Only some architectures leave domain 0 out of the folder's name. */
static int open_proc_file(const struct p2p_root *root, p2p_address address)
{
	struct p2p_label name = p2p_label("%02x/%02x.%x", P2P_BUS(address), P2P_SLOT(address),
					  P2P_FUNCTION(address));
	int fd = p2p_root_open(
		root, p2p_label("/proc/bus/pci/%04x:%s", P2P_DOMAIN(address), name.text).text,
		O_PATH);

	if (fd != -ENOENT || P2P_DOMAIN(address))
		return fd;
	return p2p_root_open(root, p2p_label("/proc/bus/pci/%s", name.text).text, O_PATH);
}

static void watch_proc(struct trigger *trigger)
{
	struct p2p_devices devices = watch_devices(trigger->scheduler->watch);
	struct watches watches = {};

	EACH(dev, devices) {
		if (!p2p_function_is_bridge((*dev)->fn))
			continue;

		/* procfs gives a file that nobody holds a new inode, which has no watch. */
		int fd = open_proc_file(root_of(trigger), (*dev)->address);
		add_watch(trigger, &watches, fd);
		P2P_APPEND(&watches.arena, watches.files, fd);
	}
	if (!p2p_root_has(root_of(trigger), "/proc/bus/pci"))
		watches.error = -ENOENT;
	replace_watches(trigger, watches);
}

/* A periodic pass seldom finds anything new to watch, so the watches are kept if they can be. */
static bool is_still_armed(const struct trigger *trigger, enum cause cause)
{
	const struct write_trigger *self = (const struct write_trigger *)trigger;

	if (cause != CAUSE_POLL || trigger->error || self->watches.lacks_a_file)
		return false;
	return watch_is_unchanged(trigger->scheduler->watch);
}

static void arm_sysfs(struct trigger *trigger, enum cause cause)
{
	if (!is_still_armed(trigger, cause))
		watch_sysfs(trigger);
}

static void arm_proc(struct trigger *trigger, enum cause cause)
{
	if (!is_still_armed(trigger, cause))
		watch_proc(trigger);
}

/* The guards need every file, whichever was written. So lost events cost nothing. */
static int on_readable(sd_event_source *source, int fd, uint32_t mask, void *userdata)
{
	struct trigger *trigger = userdata;
	char events[64 * 1024];

	if (read(fd, events, sizeof(events)) > 0)
		scheduler_note_change(trigger->scheduler, CAUSE_WRITE);
	return 0;
}

static int start(struct trigger *trigger)
{
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (fd < 0)
		return -errno;

	int r = sd_event_add_io(trigger->scheduler->manager->event, &trigger->source, fd, EPOLLIN,
				on_readable, trigger);
	if (r < 0) {
		close(fd);
		return r;
	}
	sd_event_source_set_io_fd_own(trigger->source, true);
	return trigger_make_urgent(trigger);
}

static int start_proc(struct trigger *trigger)
{
	return root_of(trigger)->path[0] ? TRIGGER_UNUSED : start(trigger);
}

static void stop(struct trigger *trigger)
{
	watches_done(&((struct write_trigger *)trigger)->watches);
}

const struct trigger_type trigger_sysfs_write = {
	.name = "sysfs-write",
	.relieves_poll = true,
	.size = sizeof(struct write_trigger),
	.start = start,
	.stop = stop,
	.arm = arm_sysfs,
};

const struct trigger_type trigger_proc_write = {
	.name = "proc-write",
	.size = sizeof(struct write_trigger),
	.start = start_proc,
	.stop = stop,
	.arm = arm_proc,
};
