/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The links that a device's traffic crosses on its way up, as the report shows them. */

#include "report/report.h"

struct p2p_way_up {
	struct p2p_step_up {
		const struct p2p_report_hop *hop;
		unsigned mb_per_s; /* of the link above it; 0 for none, or if it is not known */
	} * items;                 /* the device itself comes first */
	size_t count;
};

struct p2p_way_up p2p_way_up(struct p2p_arena *arena, const struct p2p_report *report,
			     const char *address);

/* The part of the way that the pair's traffic takes. */
struct p2p_way_up p2p_way_up_for(struct p2p_way_up way, const struct p2p_report_pair *pair);
