/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Lists of the report's GPUs. */

#include "report/report.h"

struct p2p_gpus {
	const struct p2p_report_peer **items;
	size_t count;
};

bool p2p_gpus_have(struct p2p_gpus gpus, const struct p2p_report_peer *gpu);

/* The GPUs with these labels, ranges or addresses, each once. Fails for a name that is no GPU's. */
int p2p_gpus_by_name(struct p2p_arena *arena, const struct p2p_report *report,
		     struct p2p_strings words, struct p2p_gpus *ret, struct p2p_error *err);
