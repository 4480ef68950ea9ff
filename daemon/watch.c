/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <endian.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "enforce/port.h"
#include "source/attributes.h"
#include "source/host.h"
#include "store/store.h"
#include "watch.h"

/* Of the ports whose change could harm no transfer and no isolation, a poll reads this many. */
#define BYSTANDERS_PER_POLL 8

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

/* A watched port, or a function on a switch that is watched or open. */
struct target {
	const struct p2p_function *fn;
	unsigned files;             /* a bit for each that is read */
	bool kept;                  /* they stay open between polls */
	int folder, fd[FILE_COUNT]; /* negative if not open */
	ino_t inode[FILE_COUNT];    /* only below --root */
};

struct watch {
	const struct p2p_root *root;
	const struct p2p_snapshot *snap;
	struct p2p_arena arena;
	LIST(struct target) targets;
	struct p2p_devices devices;         /* theirs */
	LIST(size_t) key_ports, bystanders; /* indexes of targets */
	size_t next_bystander;
	rlim_t room; /* for more descriptors */
	bool has_originals;
	bool is_unchanged;
};

static void target_open(const struct p2p_root *root, struct target *target)
{
	struct stat st;

	target->folder = p2p_sysfs_open(root, target->fn, "", O_PATH | O_DIRECTORY);
	for (enum file file = 0; file < FILE_COUNT; file++) {
		target->fd[file] = -1;
		target->inode[file] = 0;
		if (!(target->files & 1U << file))
			continue;
		target->fd[file] = p2p_open_at(target->folder, file_names[file]);
		if (root->path[0] && fstat(target->fd[file], &st) == 0)
			target->inode[file] = st.st_ino;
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

/* Below --root a removed file stays readable through its descriptor, unlike in sysfs. */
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

static enum watch_change read_register(const struct target *target, uint16_t *ret_control)
{
	const struct p2p_function *port = target->fn;
	const struct p2p_unreadable_register *unreadable = &port->regs.unreadable;
	int config = target->fd[FILE_CONFIG];
	uint16_t value = 0;
	char text[16];

	*ret_control = port->regs.acs_control;
	if (p2p_sysfs_asleep(p2p_read_start(target->fd[FILE_STATUS], text, sizeof(text))))
		return WATCH_SAME;
	if (port->regs.acs == P2P_YES) {
		if (p2p_port_read_acs(config, port, ret_control) < 0)
			return WATCH_STALE;
		return *ret_control == port->regs.acs_control ? WATCH_SAME : WATCH_AMENDED;
	}

	/* It was dead or asleep. See whether the register that gave no answer gives one now. */
	if (!port->regs.gone && !unreadable->value && !port->asleep)
		return WATCH_SAME;
	if (pread(config, &value, sizeof(value), unreadable->offset) > 0 &&
	    le16toh(value) != unreadable->value)
		return WATCH_STALE;
	return WATCH_SAME;
}

static enum watch_change read_port(const struct target *target, struct p2p_facts *fork)
{
	char text[16];
	uint16_t control;
	enum watch_change change = read_register(target, &control);
	enum p2p_power power =
		p2p_sysfs_power(p2p_read_start(target->fd[FILE_CONTROL], text, sizeof(text)));

	if (change == WATCH_STALE || (change == WATCH_SAME && power == target->fn->power))
		return change;

	struct p2p_function *port = fork ? p2p_facts_amend(fork, target->fn->address) : NULL;
	if (!port || power == P2P_POWER_UNKNOWN)
		return WATCH_STALE;
	port->regs.acs_control = control;
	port->power = power;
	return WATCH_AMENDED;
}

static enum watch_change read_owner(const struct target *target, struct p2p_facts *fork)
{
	char text[PATH_MAX], safe[4 * PATH_MAX];

	if (!streq(p2p_sysfs_driver(target->folder, text, sizeof(text)), target->fn->driver))
		return WATCH_STALE;

	const char *override =
		p2p_sysfs_override(p2p_read_start(target->fd[FILE_OVERRIDE], text, sizeof(text)));
	if (override)
		p2p_text_escape(safe, sizeof(safe), override);
	if (streq(override ? safe : NULL, target->fn->driver_override))
		return WATCH_SAME;

	struct p2p_function *fn = fork ? p2p_facts_amend(fork, target->fn->address) : NULL;
	if (!fn)
		return WATCH_STALE;
	fn->driver_override = p2p_import(&fork->arena, override);
	return fork->arena.failed ? WATCH_STALE : WATCH_AMENDED;
}

static enum watch_change read_target(const struct p2p_root *root, struct target *target,
				     struct p2p_facts *fork)
{
	if (!target_is_open(root, target)) {
		target_close(target);
		target_open(root, target);
	}
	if (target->folder < 0)
		return WATCH_STALE;

	enum watch_change change = p2p_function_is_bridge(target->fn) ? read_port(target, fork)
								      : read_owner(target, fork);
	if (!target->kept)
		target_close(target);
	return change;
}

/* If the state file is deleted, the originals are still in memory, and a pass saves them again. */
static bool state_is_lost(const struct watch *watch)
{
	return watch->has_originals && !p2p_root_has(watch->root, P2P_STATE_PATH);
}

enum watch_change watch_read(struct watch *watch, struct p2p_facts *fork)
{
	enum watch_change greatest = WATCH_SAME;

	/* Ports come first. Reading one may block for as long as a reset takes. */
	EACH(target, watch->targets) {
		enum watch_change change = read_target(watch->root, target, fork);

		if (change == WATCH_STALE)
			return change;
		greatest = MAX(greatest, change);
	}
	if (watch->targets.count &&
	    p2p_host_locked_down(watch->root) != watch->snap->host->lockdown)
		return WATCH_STALE;
	return greatest == WATCH_SAME && state_is_lost(watch) ? WATCH_STALE : greatest;
}

static bool register_changed(const struct p2p_root *root, struct target *target)
{
	uint16_t control;

	if (target->folder < 0 || target->fd[FILE_CONFIG] < 0)
		return read_target(root, target, NULL) != WATCH_SAME;
	return read_register(target, &control) != WATCH_SAME;
}

bool watch_registers_changed(struct watch *watch)
{
	size_t count = watch->bystanders.count;

	EACH(index, watch->key_ports)
		if (register_changed(watch->root, &watch->targets.items[*index]))
			return true;
	for (size_t i = 0; i < MIN(count, BYSTANDERS_PER_POLL); i++) {
		size_t index = watch->bystanders.items[watch->next_bystander];

		watch->next_bystander = (watch->next_bystander + 1) % count;
		if (register_changed(watch->root, &watch->targets.items[index]))
			return true;
	}
	return state_is_lost(watch);
}

struct p2p_devices watch_devices(const struct watch *watch)
{
	return watch->devices;
}

static void add_target(struct watch *watch, const struct p2p_device *dev, unsigned files)
{
	struct target *target = P2P_PUSH(&watch->arena, watch->targets);
	rlim_t count = 1 + (rlim_t)__builtin_popcount(files);

	if (!target)
		return;
	P2P_APPEND(&watch->arena, watch->devices, dev);
	*target = (struct target){ dev->fn, files, .kept = count <= watch->room, .folder = -1 };
	if (target->kept)
		watch->room -= count;
}

/* Whether the port is meant to be open, and leads to no peer. */
static bool is_bystander(const struct p2p_inspection *in, const struct p2p_planned_port *planned)
{
	size_t index = planned->port->index;

	if (in->peers.on_path[index] || in->on_route[index])
		return false;
	return p2p_planned_is_managed(planned) && planned->rule->want != P2P_WANT_BITS &&
	       !planned->hold && !planned->paused && !planned->isolates_guest;
}

static void add_port(struct watch *watch, const struct p2p_inspection *in,
		     const struct p2p_planned_port *planned)
{
	unsigned files = 1U << FILE_CONFIG | 1U << FILE_CONTROL;

	/* Only a port that is not pinned can be asleep. */
	if (planned->port->fn->power != P2P_POWER_ON)
		files |= 1U << FILE_STATUS;
	if (is_bystander(in, planned))
		P2P_APPEND(&watch->arena, watch->bystanders, watch->targets.count);
	else
		P2P_APPEND(&watch->arena, watch->key_ports, watch->targets.count);
	add_target(watch, planned->port, files);
	if (planned->entry.owned)
		watch->has_originals = true;
}

/* The watched ports, and each function whose move to a guest would call for isolation. */
static void add_targets(struct watch *watch, const struct p2p_inspection *in)
{
	bool *holds_a_port = p2p_alloc(&watch->arena, watch->snap->devices.count, sizeof(bool));

	if (!holds_a_port)
		return;
	EACH(planned, in->plan.ports) {
		if (p2p_planned_is_watched(planned))
			add_port(watch, in, planned);
		if (p2p_planned_is_watched(planned) || planned->may_be_open)
			holds_a_port[p2p_device_guest_reach(planned->port)->index] = true;
	}
	EACH(dev, watch->snap->devices) {
		if (dev->parent && holds_a_port[dev->parent->index])
			holds_a_port[dev->index] = true;
		if (holds_a_port[dev->index] && !p2p_function_is_bridge(dev->fn))
			add_target(watch, dev, 1U << FILE_OVERRIDE);
	}
}

static bool target_is_same(const struct target *a, const struct target *b)
{
	return a->fn->address == b->fn->address && a->fn->listing == b->fn->listing &&
	       a->fn->instance == b->fn->instance && a->files == b->files && a->kept == b->kept;
}

static bool have_same_targets(const struct watch *a, const struct watch *b)
{
	if (a->targets.count != b->targets.count)
		return false;
	for (size_t i = 0; i < a->targets.count; i++)
		if (!target_is_same(&a->targets.items[i], &b->targets.items[i]))
			return false;
	return true;
}

static void take_files(struct watch *watch, struct watch *old)
{
	for (size_t i = 0; i < watch->targets.count; i++) {
		struct target *from = &old->targets.items[i];

		from->fn = watch->targets.items[i].fn;
		watch->targets.items[i] = *from;
		from->folder = -1;
	}
}

static struct watch *watch_new(const struct p2p_root *root, const struct p2p_inspection *in)
{
	struct watch *watch = malloc(sizeof(*watch));
	struct rlimit limit;

	if (!watch)
		return NULL;
	*watch = (struct watch){ .root = root, .snap = in->snap };
	/* The other half is for passes, triggers and clients. */
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		watch->room = limit.rlim_cur / 2;

	add_targets(watch, in);
	if (watch->arena.failed)
		watch_free(STEAL(watch));
	return watch;
}

struct watch *watch_renew(struct watch *old, const struct p2p_root *root,
			  const struct p2p_inspection *in)
{
	struct watch *watch = watch_new(root, in);

	if (watch && old && have_same_targets(watch, old)) {
		take_files(watch, old);
		watch->is_unchanged = true;
	}
	watch_free(old);
	if (!watch)
		return NULL;
	EACH(target, watch->targets)
		if (target->kept && target->folder < 0)
			target_open(watch->root, target);
	return watch;
}

bool watch_is_unchanged(const struct watch *watch)
{
	return watch->is_unchanged;
}

void watch_free(struct watch *watch)
{
	if (!watch)
		return;
	EACH(target, watch->targets)
		target_close(target);
	p2p_arena_done(&watch->arena);
	free(watch);
}
