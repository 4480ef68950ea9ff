/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "report/explanation.h"

/* Adds a device and the bridges above it, up to but without `end`. */
static void climb(struct p2p_arena *arena, struct p2p_explanation *e, const char *start,
		  const char *end)
{
	const struct p2p_report_hop *hop = p2p_report_find_hop(e->report, start);

	while (hop && !streq(hop->address, end)) {
		P2P_APPEND(arena, e->hops, hop);
		hop = p2p_report_find_hop(e->report, hop->parent);
	}
}

static void trace(struct p2p_arena *arena, struct p2p_explanation *e)
{
	const char *turn = e->pair->route == P2P_ROUTE_REDIRECTED ? NULL : e->pair->turn;
	struct p2p_explanation way_down = { e->report };

	climb(arena, e, e->from, turn);
	e->turn = e->hops.count;
	P2P_APPEND(arena, e->hops, p2p_report_find_hop(e->report, turn));
	climb(arena, &way_down, e->to, turn);
	for (size_t i = way_down.hops.count; i-- > 0;)
		P2P_APPEND(arena, e->hops, way_down.hops.items[i]);
}

static bool is_on_route(const struct p2p_explanation *e, const char *address)
{
	EACH(hop, e->hops)
		if (*hop && streq((*hop)->address, address))
			return true;
	return false;
}

static bool bears_on_pair(const struct p2p_explanation *e, const struct p2p_report_finding *finding)
{
	if (finding->peer && p2p_strings_have(e->pair->folded, finding->code))
		return true;
	if (finding->device && !is_on_route(e, finding->device))
		return false;
	if (finding->peer && !is_on_route(e, finding->peer))
		return false;
	/* The link above the switch in which traffic turns is not crossed. */
	return !(e->pair->route == P2P_ROUTE_DIRECT && finding->check == P2P_CHECK_LINK &&
		 streq(finding->device, e->pair->turn));
}

struct p2p_explanation p2p_explain(struct p2p_arena *arena, const struct p2p_report *report,
				   const char *from, const char *to)
{
	struct p2p_explanation e = { report, from, to };

	e.pair = p2p_report_find_pair(report->pairs, from, to)
			 ?: p2p_report_find_pair(report->nics, from, to);
	if (!e.pair)
		return e;
	trace(arena, &e);
	EACH(finding, report->findings) {
		if (!bears_on_pair(&e, finding))
			continue;
		P2P_APPEND(arena, e.findings, *finding);
		e.state = MAX(e.state, finding->severity);
	}
	e.conclusion = e.pair->reason;
	if (e.pair->verdict == P2P_VERDICT_GOOD && e.state > P2P_INFO)
		e.conclusion =
			"The route looks good, but something else on the host needs attention.";
	return e;
}
