/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <endian.h>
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
	FILE_CONFIG,
	FILE_CONTROL,
	FILE_STATUS,
	FILE_OVERRIDE,
	FILE_COUNT,
};

static const char *const file_names[] = {
	"config",
	"power/control",
	"power/runtime_status",
	"driver_override",
};

/* A managed port, or a function below one. */
struct target {
	const struct p2p_device *dev;
	unsigned files;             /* a bit for each that is read */
	bool kept;                  /* they stay open between polls */
	int folder, fd[FILE_COUNT]; /* negative if not open */
	ino_t inode[FILE_COUNT];    /* only below --root */
};

struct p2p_watch {
	const struct p2p_root *root;
	const struct p2p_snapshot *snap;
	struct p2p_arena arena;
	LIST(struct target) targets;
	rlim_t room; /* for more descriptors */
	bool has_originals;
};

static void target_open(const struct p2p_root *root, struct target *target)
{
	struct stat st;

	target->folder = p2p_sysfs_open(root, target->dev, "", O_PATH | O_DIRECTORY);
	for (enum file file = 0; file < FILE_COUNT; file++) {
		int fd = target->files & 1U << file ? p2p_open_at(target->folder, file_names[file])
						    : -1;

		target->fd[file] = fd;
		target->inode[file] =
			root->path[0] && fd >= 0 && fstat(fd, &st) == 0 ? st.st_ino : 0;
	}
}

static void target_close(struct target *target)
{
	if (target->folder < 0)
		return;
	for (enum file file = 0; file < FILE_COUNT; file++)
		closep(&target->fd[file]);
	close(target->folder);
	target->folder = -1;
}

/* In sysfs, reading a removed file fails. A plain file outlives its name. */
static bool is_replaced(const struct target *target, enum file file)
{
	struct stat st;

	return fstatat(target->folder, file_names[file], &st, AT_SYMLINK_NOFOLLOW) < 0 ||
	       st.st_ino != target->inode[file];
}

static bool target_is_open(const struct p2p_root *root, const struct target *target)
{
	for (enum file file = 0; target->folder >= 0 && file < FILE_COUNT; file++)
		if (target->files & 1U << file &&
		    (target->fd[file] < 0 || (root->path[0] && is_replaced(target, file))))
			return false;
	return target->folder >= 0;
}

static bool port_changed(const struct target *target)
{
	const struct p2p_device *port = target->dev;
	const struct p2p_silence *silence = &port->regs.silence;
	int config = target->fd[FILE_CONFIG];
	uint16_t value = 0;
	char text[16];

	if (p2p_sysfs_power(p2p_read_start(target->fd[FILE_CONTROL], text, sizeof(text))) !=
	    port->power)
		return true;
	if (p2p_sysfs_asleep(p2p_read_start(target->fd[FILE_STATUS], text, sizeof(text))))
		return false;
	if (port->regs.acs == P2P_YES)
		return p2p_port_read_acs(config, port, &value) < 0 ||
		       value != port->regs.acs_control;

	/* One that was not read, being dead or asleep: does it answer now, where it stopped? */
	return (port->regs.gone || silence->value || port->asleep) &&
	       pread(config, &value, sizeof(value), silence->offset) > 0 &&
	       le16toh(value) != silence->value;
}

/* Reserving a function for VFIO sends no event. */
static bool claim_changed(const struct p2p_root *root, const struct target *target)
{
	char text[PATH_MAX], safe[4 * PATH_MAX];
	const char *override =
		p2p_sysfs_override(p2p_read_start(target->fd[FILE_OVERRIDE], text, sizeof(text)));

	if (override)
		p2p_text_escape(safe, sizeof(safe), override);
	if (!streq(override ? safe : NULL, target->dev->driver_override))
		return true;
	/* Binding does send one, except below --root. */
	return root->path[0] &&
	       !streq(p2p_sysfs_driver(target->folder, text, sizeof(text)), target->dev->driver);
}

static bool target_changed(const struct p2p_root *root, struct target *target)
{
	if (!target_is_open(root, target)) {
		target_close(target);
		target_open(root, target);
	}
	if (target->folder < 0)
		return true;

	bool changed = p2p_device_is_bridge(target->dev) ? port_changed(target)
							 : claim_changed(root, target);
	if (!target->kept)
		target_close(target);
	return changed;
}

bool p2p_watch_changed(struct p2p_watch *watch)
{
	EACH(target, watch->targets)
		if (target_changed(watch->root, target))
			return true;
	/* The originals are still in memory, and a pass saves them again. */
	if (watch->has_originals && !p2p_root_has(watch->root, P2P_STATE_PATH))
		return true;
	return watch->targets.count &&
	       p2p_host_locked_down(watch->root) != watch->snap->host.lockdown;
}

static void add_target(struct p2p_watch *watch, const struct p2p_device *dev, unsigned files)
{
	struct target *target = P2P_PUSH(&watch->arena, watch->targets);
	rlim_t count = 1 + (rlim_t)__builtin_popcount(files);

	if (!target)
		return;
	*target = (struct target){ dev, files, .kept = count <= watch->room, .folder = -1 };
	if (!target->kept)
		return;
	watch->room -= count;
	target_open(watch->root, target);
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
			add_target(watch, *dev, 1U << FILE_OVERRIDE);
	if (watch->arena.failed)
		p2p_watch_free(STEAL(watch));
	return watch;
}

void p2p_watch_free(struct p2p_watch *watch)
{
	if (!watch)
		return;
	EACH(target, watch->targets)
		target_close(target);
	p2p_arena_done(&watch->arena);
	free(watch);
}
