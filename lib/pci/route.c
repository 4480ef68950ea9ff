/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "pci/route.h"
#include "pci/link.h"

const char *const p2p_relation_names[] = { "unknown", "PIX", "PXB", "PHB", "NODE", "SYS", NULL };
const char *const p2p_route_names[] = { "unknown", "direct", "redirected", "host", NULL };

static const struct p2p_device *common_bridge(const struct p2p_device *a,
					      const struct p2p_device *b)
{
	while (a && b && a != b)
		if (a->depth > b->depth)
			a = a->parent;
		else
			b = b->parent;
	return a == b ? a : NULL;
}

static bool has_gap(const struct p2p_device *dev, const struct p2p_device *end)
{
	for (; dev != end; dev = dev->parent)
		if (dev->gap)
			return true;
	return false;
}

static enum p2p_relation host_relation(const struct p2p_device *a, const struct p2p_device *b)
{
	if (p2p_device_top(a)->address >> 8 == p2p_device_top(b)->address >> 8)
		return P2P_PHB;
	return a->numa && b->numa && a->numa != b->numa ? P2P_SYS : P2P_NODE;
}

/* Whether the card hangs directly on the switch, with no second one between. */
static bool is_adjacent(const struct p2p_device *dev, const struct p2p_device *bridge)
{
	return dev->card->depth <= bridge->depth + 2;
}

/* Collects the ports on one side that redirect. False if one of that side's ports is unread. */
static bool add_blockers(struct p2p_arena *arena, struct p2p_pair *pair,
			 const struct p2p_device *dev)
{
	bool all_read = true;

	for (dev = dev->parent; dev != pair->turn; dev = dev->parent) {
		if (dev->in_card || !p2p_device_is_port(dev))
			continue;
		all_read &= dev->regs.acs == P2P_YES;
		if (p2p_device_redirects(dev))
			P2P_APPEND(arena, pair->blockers, dev);
	}
	return all_read;
}

static int blocker_compare(const void *a, const void *b)
{
	const struct p2p_device *const *x = a, *const *y = b;

	return COMPARE((*x)->address, (*y)->address);
}

static enum p2p_route switch_route(struct p2p_arena *arena, struct p2p_pair *pair)
{
	bool a_read = add_blockers(arena, pair, pair->a),
	     b_read = add_blockers(arena, pair, pair->b);

	if (!pair->blockers.count)
		return a_read && b_read ? P2P_ROUTE_DIRECT : P2P_ROUTE_UNKNOWN;
	qsort(pair->blockers.items, pair->blockers.count, sizeof(struct p2p_device *),
	      blocker_compare);
	return P2P_ROUTE_REDIRECTED;
}

const struct p2p_device *p2p_pair_summit(const struct p2p_pair *pair)
{
	return pair->route == P2P_ROUTE_REDIRECTED ? NULL : pair->turn;
}

/* The slowest link from `dev` up to `summit`, or 0 if one is unknown. */
static unsigned slowest_link(const struct p2p_device *dev, const struct p2p_device *summit)
{
	unsigned slowest = UINT32_MAX;
	struct p2p_link link;

	for (; dev != summit; dev = dev->parent) {
		/* An Intel chipset's uplink, DMI, does not show as a PCI Express link. */
		if (dev->chipset && dev->type == P2P_TYPE_ROOT)
			return 0;
		if (p2p_link_above(dev, &link))
			slowest = MIN(slowest,
				      p2p_link_mb_per_s(p2p_link_is_a_gpus(dev) ? link.max_speed
										: link.speed,
							link.width));
	}
	return slowest == UINT32_MAX ? 0 : slowest;
}

struct p2p_pair p2p_pair_trace(struct p2p_arena *arena, const struct p2p_device *a,
			       const struct p2p_device *b)
{
	const struct p2p_device *bridge = common_bridge(a->parent, b->parent);
	struct p2p_pair pair = { .a = a, .b = b };

	if (has_gap(a, bridge) || has_gap(b, bridge))
		return pair;
	if (bridge)
		pair.relation =
			is_adjacent(a, bridge) && is_adjacent(b, bridge) ? P2P_PIX : P2P_PXB;
	else
		pair.relation = host_relation(a, b);

	/* Two functions on one link meet in the port above it, which sends them on upward. */
	pair.turn = bridge && bridge->type == P2P_TYPE_DOWNSTREAM ? bridge->parent : bridge;
	if (pair.turn && pair.turn->type == P2P_TYPE_ROOT)
		pair.turn = NULL;
	pair.route = pair.turn ? switch_route(arena, &pair) : P2P_ROUTE_HOST;
	if (a->regs.gone || b->regs.gone)
		pair.route = P2P_ROUTE_UNKNOWN;
	if (pair.route != P2P_ROUTE_UNKNOWN)
		pair.ceiling = MIN(slowest_link(a, p2p_pair_summit(&pair)),
				   slowest_link(b, p2p_pair_summit(&pair)));
	return pair;
}
