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

/* What rules out any change to this endpoint: a guest, or an external port. */
struct p2p_obstacle p2p_obstacle_of_endpoint(const struct p2p_prepare_inputs *in,
					     const struct p2p_device *dev);

/*
 * For a driver that has come before p2pd-prepare. Ask these two last: the initramfs lets the
 * drivers load where something else is in the way, and that is then the true obstacle.
 */
struct p2p_obstacle p2p_obstacle_of_bound_driver(const struct p2p_prepare_inputs *in,
						 const struct p2p_device *dev);
struct p2p_obstacle p2p_obstacle_of_loaded_driver(const struct p2p_prepare_inputs *in,
						  const struct p2p_device *dev);

void p2p_refusals_add(const struct p2p_prepare_inputs *in, struct p2p_prepare_outcomes *refusals,
		      enum p2p_prepare_task task, const char *device, struct p2p_obstacle obstacle);
