/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The part of a report that is about one pair: its route, and the findings that bear on it. */

#include "report/report.h"

struct p2p_explanation {
	const struct p2p_report *report;
	const char *from, *to;              /* addresses */
	const struct p2p_report_pair *pair; /* NULL if the two form none; the rest is then empty */
	LIST(const struct p2p_report_hop *) hops; /* NULL stands for the CPU */
	size_t turn;                              /* the index of the hop in which traffic turns */
	struct p2p_report_findings findings;
	enum p2p_severity state;
	const char *conclusion;
};

struct p2p_explanation p2p_explain(struct p2p_arena *arena, const struct p2p_report *report,
				   const char *from, const char *to);
