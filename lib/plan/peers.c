/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plan/peers.h"
#include "config/match.h"

static uint64_t demanded_bar(const struct p2p_policy *policy, const struct p2p_device *dev)
{
	uint64_t bytes = 0;

	EACH(rule, policy->peers)
		if (rule->bar == P2P_BAR_SIZE && p2p_match_holds(&rule->rule.match, dev, 0))
			bytes = MAX(bytes, rule->bar_bytes);
	return bytes;
}

int p2p_peers_find(struct p2p_arena *arena, const struct p2p_snapshot *snap,
		   const struct p2p_policy *policy, struct p2p_peers *ret)
{
	bool *on_path = p2p_alloc(arena, snap->devices.count, sizeof(bool));
	unsigned seen_of_class[P2P_CLASS_NVME + 1] = {};
	struct p2p_peers peers = { .on_path = on_path };

	if (!on_path)
		return -ENOMEM;
	EACH(dev, snap->devices) {
		struct p2p_peer peer = { .dev = dev, .rule = p2p_policy_peer_rule(policy, dev) };

		if (!peer.rule)
			continue;
		peer.aperture = p2p_aperture_of(dev);
		peer.demanded_bar = demanded_bar(policy, dev);
		peer.label = p2p_format(arena, "%s%u", p2p_class_names[dev->class],
					seen_of_class[dev->class]);
		seen_of_class[dev->class]++;
		P2P_APPEND(arena, peers.all, peer);
		if (!p2p_function_is_guest(dev->fn))
			P2P_APPEND(arena, peers.active, peer);
		for (const struct p2p_device *above = dev; above; above = above->parent)
			on_path[above->index] = true;
	}
	if (arena->failed)
		return -ENOMEM;
	*ret = peers;
	return 0;
}
