/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/route.h"
#include "model/link.h"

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
		if (dev->fn->gap)
			return true;
	return false;
}

static enum p2p_relation host_relation(const struct p2p_device *a, const struct p2p_device *b)
{
	if (p2p_devices_share_root_bus(a, b))
		return P2P_PHB;
	return a->fn->numa && b->fn->numa && a->fn->numa != b->fn->numa ? P2P_SYS : P2P_NODE;
}

/* Whether the card hangs directly on the switch, with no second one between. */
static bool is_adjacent(const struct p2p_device *dev, const struct p2p_device *bridge)
{
	return dev->card->depth <= bridge->depth + 2;
}

/* Between a GPU and anything else, it is the other that starts transfers. */
static bool sends_requests(const struct p2p_device *dev, const struct p2p_device *other)
{
	return dev->class != P2P_CLASS_GPU || other->class == P2P_CLASS_GPU;
}

/*
 * The ACS bits that would redirect what `dev` sends: its requests, and its answers to the other's.
 */
static uint16_t bits_against(const struct p2p_device *dev, const struct p2p_device *other)
{
	uint16_t bits = 0;

	if (sends_requests(dev, other))
		bits |= P2P_ACS_REQUEST_REDIRECT;
	if (sends_requests(other, dev))
		bits |= P2P_ACS_COMPLETION_REDIRECT;
	return bits;
}

static bool has_any_of(const struct p2p_device *port, uint16_t bits)
{
	return port->fn->regs.acs == P2P_YES && (port->fn->regs.acs_control & bits);
}

/*
 * Only the port by which traffic enters the turning switch can block it: those further down send it
 * upward anyway. Returns false if that port is unread.
 */
static bool judge_entry_port(struct p2p_arena *arena, struct p2p_pair *pair,
			     const struct p2p_device *dev, const struct p2p_device *other)
{
	const struct p2p_device *port = dev, *redirecting_below = NULL;
	uint16_t bits = bits_against(dev, other);

	for (; port->parent != pair->turn; port = port->parent)
		if (p2p_device_is_port(port) && !port->in_card && has_any_of(port, bits))
			redirecting_below = port;
	if (!p2p_device_is_port(port))
		return true;
	if (port->fn->regs.acs != P2P_YES)
		return false;

	if (has_any_of(port, bits))
		P2P_APPEND(arena, pair->blockers, port);
	if (redirecting_below && !has_any_of(port, bits | P2P_ACS_UPSTREAM_FORWARDING))
		pair->unforwarded = redirecting_below;
	return true;
}

static enum p2p_route switch_route(struct p2p_arena *arena, struct p2p_pair *pair)
{
	const struct p2p_device *low = pair->a, *high = pair->b;

	/* Two functions of one card: their traffic does not enter the switch. */
	if (pair->common_bridge != pair->turn)
		return P2P_ROUTE_DIRECT;
	if (low->address > high->address) {
		low = pair->b;
		high = pair->a;
	}

	bool low_read = judge_entry_port(arena, pair, low, high);
	bool high_read = judge_entry_port(arena, pair, high, low);
	if (pair->blockers.count || pair->translated)
		return P2P_ROUTE_REDIRECTED;
	return low_read && high_read ? P2P_ROUTE_DIRECT : P2P_ROUTE_UNKNOWN;
}

const struct p2p_device *p2p_pair_actual_turn(const struct p2p_pair *pair)
{
	return pair->route == P2P_ROUTE_REDIRECTED ? NULL : pair->turn;
}

/*
 * An idle GPU slows its link, so that counts at its best unless the GPU is busy or the port capped.
 */
static unsigned working_speed(const struct p2p_device *end, const struct p2p_device *dev,
			      const struct p2p_link *link)
{
	if (!p2p_link_leads_to_gpu_card(dev) || end->fn->busy)
		return link->speed;
	return link->limit ?: link->max_speed;
}

/* The slowest link from `end` up to `turn`, or 0 if one is unknown. */
static unsigned slowest_link(const struct p2p_device *end, const struct p2p_device *turn)
{
	unsigned slowest = UINT32_MAX;
	struct p2p_link link;

	for (const struct p2p_device *dev = end; dev != turn; dev = dev->parent) {
		/* An Intel chipset's uplink, DMI, does not show as a PCI Express link. */
		if (dev->chipset && dev->type == P2P_TYPE_ROOT)
			return 0;
		if (p2p_link_above(dev, &link))
			slowest = MIN(slowest, p2p_link_mb_per_s(working_speed(end, dev, &link),
								 link.width));
	}
	return slowest == UINT32_MAX ? 0 : slowest;
}

static enum p2p_relation relation_of(const struct p2p_device *a, const struct p2p_device *b,
				     const struct p2p_device *bridge)
{
	if (has_gap(a, bridge) || has_gap(b, bridge))
		return P2P_RELATION_UNKNOWN;
	if (!bridge)
		return host_relation(a, b);
	return is_adjacent(a, bridge) && is_adjacent(b, bridge) ? P2P_PIX : P2P_PXB;
}

unsigned p2p_distance(const struct p2p_device *dev, const struct p2p_device *other)
{
	const struct p2p_device *bridge = common_bridge(dev->parent, other->parent);
	enum p2p_relation relation = relation_of(dev, other, bridge);

	if (relation == P2P_RELATION_UNKNOWN)
		return UINT32_MAX;
	/* Any switch is nearer than the CPU, and the fewer bridges up to it, the nearer. */
	if (bridge)
		return dev->depth - bridge->depth;
	return dev->depth + relation;
}

static bool is_translated(const struct p2p_device *dev, const struct p2p_device *other)
{
	return sends_requests(dev, other) && dev->fn->iommu == P2P_IOMMU_TRANSLATED;
}

static void trace_pcie(struct p2p_arena *arena, struct p2p_pair *pair)
{
	const struct p2p_device *a = pair->a, *b = pair->b,
				*bridge = common_bridge(a->parent, b->parent);

	pair->translated = is_translated(a, b) || is_translated(b, a);
	pair->relation = relation_of(a, b, bridge);
	if (pair->relation == P2P_RELATION_UNKNOWN)
		return;
	pair->common_bridge = bridge;

	/* Two functions on one link meet in the port above it, which sends them on upward. */
	pair->turn = bridge && bridge->type == P2P_TYPE_DOWNSTREAM ? bridge->parent : bridge;
	if (pair->turn && pair->turn->type == P2P_TYPE_ROOT)
		pair->turn = NULL;
	pair->route = pair->turn ? switch_route(arena, pair) : P2P_ROUTE_HOST;
	if (a->fn->regs.gone || b->fn->regs.gone)
		pair->route = P2P_ROUTE_UNKNOWN;
	if (pair->route == P2P_ROUTE_UNKNOWN)
		return;

	const struct p2p_device *turn = p2p_pair_actual_turn(pair);
	pair->ceiling = MIN(slowest_link(a, turn), slowest_link(b, turn));
}

static enum p2p_relation table_relation(const struct p2p_snapshot *snap, const struct p2p_device *a,
					const struct p2p_device *b)
{
	static const enum p2p_relation relations[P2P_CELLS] = {
		[P2P_CELL_PIX] = P2P_PIX,   [P2P_CELL_PXB] = P2P_PXB, [P2P_CELL_PHB] = P2P_PHB,
		[P2P_CELL_NODE] = P2P_NODE, [P2P_CELL_SYS] = P2P_SYS,
	};
	const struct p2p_gpu_table *table = &snap->facts->tables[P2P_NVIDIA_SMI];

	return relations[p2p_table_cell_between(table, a->address, b->address)];
}

struct p2p_pair p2p_pair_trace(struct p2p_arena *arena, const struct p2p_hardware *hw,
			       const struct p2p_snapshot *snap, const struct p2p_device *a,
			       const struct p2p_device *b)
{
	struct p2p_pair pair = { .a = a, .b = b, .transport = p2p_transport_between(snap, a, b) };

	if (a->class == P2P_CLASS_GPU && p2p_device_is_rdma(b)) {
		pair.gpu = a;
		pair.nic = b;
	} else if (b->class == P2P_CLASS_GPU && p2p_device_is_rdma(a)) {
		pair.gpu = b;
		pair.nic = a;
	}
	if (pair.transport == P2P_TRANSPORT_PCIE)
		pair.link_may_be_hidden = p2p_link_may_be_hidden(hw, snap, a, b);
	trace_pcie(arena, &pair);
	pair.on_one_node = a->fn->numa == b->fn->numa &&
			   (a->fn->numa || p2p_facts_provide(snap->facts, P2P_PROVIDES_TREE));
	pair.table_relation = table_relation(snap, a, b);
	return pair;
}

enum p2p_host_p2p p2p_host_p2p_support(const struct p2p_hardware *hw,
				       const struct p2p_snapshot *snap,
				       const struct p2p_device *dev)
{
	const struct p2p_host *host = snap->host;

	/* Unlike the kernel, this lets bus 0 speak for the processor's other root buses. */
	if (host->cpu_vendor == P2P_VENDOR_AMD_CPU && host->cpu_family)
		return host->cpu_family >= 0x17 ? P2P_HOST_P2P_SUPPORTED : P2P_HOST_P2P_UNLISTED;

	p2p_address root_bus = p2p_device_root_bus(dev);
	enum p2p_host_p2p own =
		p2p_hardware_host_p2p(hw, p2p_snapshot_find_from(snap, root_bus)->fn);
	if (own == P2P_HOST_P2P_SUPPORTED || own == P2P_HOST_P2P_SAME_BRIDGE)
		return own;

	const struct p2p_device *first = p2p_snapshot_find(snap, 0);
	if (first)
		return p2p_hardware_host_p2p(hw, first->fn);
	return p2p_facts_provide(snap->facts, P2P_PROVIDES_TREE) ? own : P2P_HOST_P2P_UNKNOWN;
}
