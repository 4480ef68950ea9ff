/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plan/observe.h"
#include "config/match.h"
#include "model/link.h"
#include "model/tree.h"
#include "plan/peers.h"

static struct p2p_history *history_of(struct p2p_memory *memory, const struct p2p_device *dev)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const char *key = p2p_device_key(&scratch, dev);

	if (scratch.failed)
		return NULL;
	return p2p_table_ensure(&memory->histories, key, sizeof(struct p2p_history));
}

static void note_devices_below(struct p2p_history *history, const struct p2p_device *port)
{
	history->classes_below |= port->classes_below;
	history->guest = p2p_device_guest_reach(port)->guest;
}

int p2p_observe_once(struct p2p_memory *memory, const struct p2p_snapshot *snap)
{
	EACH(dev, snap->devices) {
		if (!p2p_device_is_port(dev))
			continue;

		struct p2p_history *history = history_of(memory, dev);
		if (!history)
			return -ENOMEM;
		note_devices_below(history, dev);
	}
	return 0;
}

static int observe_port(struct p2p_memory *memory, const struct p2p_device *port, uint64_t now)
{
	struct p2p_history *history = history_of(memory, port);

	if (!history)
		return -ENOMEM;
	history->present = true;

	bool had_guest = history->guest;
	note_devices_below(history, port);
	if (had_guest && !history->guest)
		history->held_until = now + P2P_HOLD_TIME;

	/*
	 * Until a new port is bound, the kernel forms IOMMU groups from the bits that it finds
	 * there. The ports of the first pass are not new.
	 */
	if (history->instance != port->fn->instance && memory->is_current)
		history->wait_until = now + P2P_BIND_TIME;
	history->instance = port->fn->instance;
	if (port->fn->driver)
		history->wait_until = 0;
	return 0;
}

/* A peer or a bridge above one: when it appeared, its link's best, and whether its errors rise. */
static int observe_hop(struct p2p_memory *memory, const struct p2p_device *dev, bool is_peer,
		       uint64_t now)
{
	struct p2p_history *history = history_of(memory, dev);
	const struct p2p_function *fn = dev->fn;
	struct p2p_link link;

	if (!history)
		return -ENOMEM;
	history->present = true;

	bool added_again = is_peer && history->instance && history->instance != fn->instance;
	if (!history->appeared_at || added_again)
		history->appeared_at = now;
	else if (fn->aer_correctable > history->correctable)
		history->correctable_rose_at = now;
	history->correctable = fn->aer_correctable;

	if (is_peer) {
		history->instance = fn->instance;
		if (!streq(history->peer, dev->label))
			history->peer = p2p_format(&memory->histories.arena, "%s", dev->label);
	}
	if (p2p_link_above(dev, &link)) {
		history->best_speed = (uint8_t)MAX(history->best_speed, link.speed);
		history->best_width = (uint8_t)MAX(history->best_width, link.width);
	}
	return 0;
}

/* A device that is here, and that the policy no longer calls a peer, has not vanished. */
static void forget_former_peers(struct p2p_memory *memory, const struct p2p_snapshot *snap,
				const struct p2p_peers *peers)
{
	EACH(row, memory->histories.rows) {
		struct p2p_history *history = *row;

		if (!history->peer || history->present)
			continue;

		const struct p2p_device *dev = p2p_snapshot_find_label(snap, history->peer);
		if (dev && strstr(history->key, p2p_function_id(dev->fn).text) &&
		    !peers->on_path[dev->index])
			history->peer = NULL;
	}
}

int p2p_observe(struct p2p_memory *memory, const struct p2p_snapshot *snap,
		const struct p2p_config *config, uint64_t now)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_peers peers;

	int r = p2p_peers_find(&scratch, snap, config->policy, &peers);
	if (r < 0)
		return r;

	EACH(row, memory->histories.rows) {
		struct p2p_history *history = *row;

		history->present = false;
	}
	EACH(dev, snap->devices) {
		if (p2p_device_is_port(dev))
			r = observe_port(memory, dev, now);
		if (r == 0 && peers.on_path[dev->index] && p2p_device_is_placed(dev))
			r = observe_hop(memory, dev, p2p_policy_peer_rule(config->policy, dev),
					now);
		if (r < 0)
			return r;
	}
	forget_former_peers(memory, snap, &peers);

	memory->is_current = true;
	memory->first_in_boot = !memory->boot_reported && !config->frozen;
	if (memory->first_in_boot)
		memory->boot_reported = true;
	return 0;
}
