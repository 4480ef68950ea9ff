/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/iomem.h"
#include "plan/peers.h"

/* All that the plans of p2pd-prepare depend on. The plans point into none of it. */
struct p2p_prepare_inputs {
	struct p2p_arena *arena;
	const struct p2p_snapshot *snap; /* with every function read in full */
	const struct p2p_policy *policy;
	const struct p2p_hardware *hardware;
	struct p2p_peers peers;
	struct p2p_memory_map memory;
	struct p2p_strings loaded_drivers;
	bool for_next_boot; /* so that no driver is loaded yet */
};

/* Why a task cannot be done; as in struct p2p_prepare_outcome. */
struct p2p_obstacle {
	const char *text; /* NULL if there is none */
	const char *advice;
};

/* What rules out any change to this endpoint: a guest, an external port or a driver. */
struct p2p_obstacle p2p_obstacle_of_endpoint(const struct p2p_prepare_inputs *in,
					     const struct p2p_device *dev);

/* For a driver that came before p2pd-prepare, and would take the cards when they come back. */
struct p2p_obstacle p2p_obstacle_of_modules(const struct p2p_prepare_inputs *in,
					    struct p2p_strings modules);

void p2p_refusals_add(const struct p2p_prepare_inputs *in, struct p2p_prepare_outcomes *refusals,
		      enum p2p_prepare_task task, const char *device, struct p2p_obstacle obstacle);
