/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Which IOMMU groups p2pd-prepare is to take out of translation. */

#include "prepare/inputs.h"

struct p2p_passthrough {
	const char *peer;
	struct p2p_strings siblings; /* the other functions of its slot that are in its group */
};

struct p2p_passthrough_plan {
	struct p2p_passthrough *items;
	size_t count;
	struct p2p_prepare_outcomes refusals;
};

struct p2p_passthrough_plan p2p_passthrough_plan_make(const struct p2p_prepare_inputs *in);
