/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "enforce/port.h"
#include "enforce/store.h"
#include "enforce/watch.h"
#include "source/attributes.h"
#include "source/host.h"

/* Descriptors left for the bus, the journal and /run/p2pd. */
#define SPARE_FILES 64

enum file {
	FILE_FOLDER,
	FILE_CONFIG,
	FILE_CONTROL,
	FILE_STATUS,
	FILE_OVERRIDE,
	FILE_COUNT,
};

static const char *const file_names[] = {
	"", "config", "power/control", "power/runtime_status", "driver_override",
};

/* A managed port, or a function below one. */
struct target {
	const struct p2p_device *dev;
	int fd[FILE_COUNT]; /* negative if it is not open */
	bool kept;          /* its files stay open between polls */
};

struct p2p_watch {
	const struct p2p_root *root;
	const struct p2p_snapshot *snap;
	struct p2p_arena arena;
	LIST(struct target) targets;
	rlim_t room; /* for more descriptors */
	bool has_originals;
};

/* In sysfs, reading a removed file fails. A plain file outlives its name. */
static bool is_unlinked(const struct p2p_watch *watch, int fd)
{
	struct stat st;

	return watch->root->path[0] && (fstat(fd, &st) < 0 || st.st_nlink == 0);
}

static void release(int *fd)
{
	closep(fd);
	*fd = -1;
}

static void release_all(struct target *target)
{
	for (enum file file = 0; file < FILE_COUNT; file++)
		release(&target->fd[file]);
}

static int descriptor(const struct p2p_watch *watch, struct target *target, enum file file)
{
	int *fd = &target->fd[file];

	if (*fd >= 0 && is_unlinked(watch, *fd))
		release(fd);
	if (*fd < 0)
		*fd = p2p_sysfs_open(watch->root, target->dev, file_names[file], O_RDONLY);
	return *fd;
}

static bool port_changed(const struct p2p_watch *watch, struct target *target)
{
	const struct p2p_device *port = target->dev;
	uint16_t value = 0;
	char text[16];

	if (p2p_sysfs_power(p2p_read_start(descriptor(watch, target, FILE_CONTROL), text,
					   sizeof(text))) != port->power)
		return true;
	if (port->power != P2P_POWER_ON &&
	    p2p_sysfs_asleep(
		    p2p_read_start(descriptor(watch, target, FILE_STATUS), text, sizeof(text))))
		return false;

	int config = descriptor(watch, target, FILE_CONFIG);
	if (port->regs.acs == P2P_YES)
		return p2p_port_read_acs(config, port, &value) < 0 ||
		       value != port->regs.acs_control;

	/* One that was not read, being dead or asleep: does it answer now, where it stopped? */
	return (port->regs.gone || port->regs.faltered_at || port->asleep) &&
	       pread(config, &value, sizeof(value), port->regs.faltered_at) > 0 &&
	       value != UINT16_MAX;
}

/* Reserving a function for VFIO sends no event. */
static bool claim_changed(const struct p2p_watch *watch, struct target *target)
{
	char text[PATH_MAX], safe[PATH_MAX];
	const char *override = p2p_sysfs_override(
		p2p_read_start(descriptor(watch, target, FILE_OVERRIDE), text, sizeof(text)));

	if (override)
		p2p_text_escape(safe, sizeof(safe), override);
	if (!streq(override ? safe : NULL, target->dev->driver_override))
		return true;
	/* Binding and removal do send one, except below --root. */
	if (!watch->root->path[0])
		return false;

	int folder = descriptor(watch, target, FILE_FOLDER);
	return folder < 0 ||
	       !streq(p2p_sysfs_driver(folder, text, sizeof(text)), target->dev->driver);
}

bool p2p_watch_changed(struct p2p_watch *watch)
{
	EACH(target, watch->targets) {
		bool changed = p2p_device_is_bridge(target->dev) ? port_changed(watch, target)
								 : claim_changed(watch, target);

		if (!target->kept)
			release_all(target);
		if (changed)
			return true;
	}
	/* The originals are still in memory, and a pass saves them again. */
	if (watch->has_originals && !p2p_root_has(watch->root, P2P_STATE_PATH))
		return true;
	return watch->targets.count &&
	       p2p_host_locked_down(watch->root) != watch->snap->host.lockdown;
}

/* `files` has a bit for each that its polls will read. */
static void add_target(struct p2p_watch *watch, const struct p2p_device *dev, unsigned files)
{
	struct target *target = P2P_PUSH(&watch->arena, watch->targets);
	rlim_t count = (rlim_t)__builtin_popcount(files);

	if (!target)
		return;
	target->dev = dev;
	target->kept = count <= watch->room;
	watch->room -= target->kept ? count : 0;
	for (enum file file = 0; file < FILE_COUNT; file++) {
		target->fd[file] = -1;
		if (target->kept && files & 1U << file)
			descriptor(watch, target, file);
	}
}

struct p2p_watch *p2p_watch_new(const struct p2p_root *root, const struct p2p_snapshot *snap,
				struct p2p_plan plan)
{
	struct p2p_watch *watch = malloc(sizeof(*watch));
	struct rlimit limit;

	if (!watch)
		return NULL;
	*watch = (struct p2p_watch){ .root = root, .snap = snap };
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > SPARE_FILES)
		watch->room = limit.rlim_cur - SPARE_FILES;

	EACH(step, plan) {
		if (!p2p_step_is_watched(step))
			continue;
		add_target(watch, step->port,
			   1U << FILE_CONFIG | 1U << FILE_CONTROL |
				   (step->port->power != P2P_POWER_ON ? 1U << FILE_STATUS : 0));
		watch->has_originals |= step->record->owned != 0;
	}
	EACH(dev, snap->devices)
		if ((*dev)->guarded && !p2p_device_is_bridge(*dev))
			add_target(watch, *dev,
				   1U << FILE_OVERRIDE | (root->path[0] ? 1U << FILE_FOLDER : 0));
	if (watch->arena.failed)
		p2p_watch_free(STEAL(watch));
	return watch;
}

void p2p_watch_free(struct p2p_watch *watch)
{
	if (!watch)
		return;
	EACH(target, watch->targets)
		release_all(target);
	p2p_arena_done(&watch->arena);
	free(watch);
}
