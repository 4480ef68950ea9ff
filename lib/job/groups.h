/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Many pairs, told as a few sets of devices. */

#include "report/report.h"

struct p2p_pair_list {
	const struct p2p_report_pair **items;
	size_t count;
};

/* Every pair within one set, or else every pair whose ends are in two different sets. */
struct p2p_group {
	LIST(struct p2p_strings) sets; /* of addresses */
	struct p2p_pair_list pairs;
};

struct p2p_groups {
	struct p2p_group *items;
	size_t count;
};

/* Each of the pairs is in exactly one group. There is none if the tree lacks an end. */
struct p2p_groups p2p_groups_make(struct p2p_arena *arena, const struct p2p_report *report,
				  struct p2p_pair_list pairs);

/* A link that the traffic of several devices crosses. */
struct p2p_uplink {
	const struct p2p_report_hop *hop; /* below it */
	unsigned mb_per_s;
	struct p2p_strings users;
};

struct p2p_uplinks {
	struct p2p_uplink *items;
	size_t count;
};

/* For each end of these pairs, the shared link that leaves it the least, if it crosses any. */
struct p2p_uplinks p2p_uplinks_find(struct p2p_arena *arena, const struct p2p_report *report,
				    struct p2p_pair_list pairs);

/* Such as "gpu0-3,gpu6". */
const char *p2p_labels_abridge(struct p2p_arena *arena, struct p2p_strings labels);
