/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/links.h"
#include "model/link.h"

/* An idle GPU slows its own link, so that counts at its best speed. */
static unsigned rate_of(const struct p2p_report_link *link, bool is_own)
{
	if (!link)
		return 0;

	int64_t generation = is_own ? link->max_generation : link->generation;
	return p2p_link_mb_per_s((unsigned)MAX(generation, 0), (unsigned)MAX(link->width, 0));
}

struct p2p_way_up p2p_way_up(struct p2p_arena *arena, const struct p2p_report *report,
			     const char *address)
{
	struct p2p_way_up way = {};

	for (const struct p2p_report_hop *hop = p2p_report_find_hop(report, address); hop;
	     hop = p2p_report_find_hop(report, hop->parent))
		P2P_APPEND(arena, way,
			   (struct p2p_step_up){ hop,
						 rate_of(hop->link, !way.count || hop->in_card) });
	return way;
}

struct p2p_way_up p2p_way_up_for(struct p2p_way_up way, const struct p2p_report_pair *pair)
{
	const char *turn = p2p_report_actual_turn(pair);
	size_t count = 0;

	while (pair->transport == P2P_TRANSPORT_PCIE && count < way.count &&
	       !streq(way.items[count].hop->address, turn))
		count++;
	return (struct p2p_way_up){ way.items, count };
}
