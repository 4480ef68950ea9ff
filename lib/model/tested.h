/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * What the results of `p2pctl test` say of the machine as it is now. A bad result stands until a
 * test at least as hard passes. A pass counts only while nothing on its route has changed.
 */

#include "model/route.h"

/* Names a GPU by slot and ID, which a reboot leaves alone. NULL is the host. */
const char *p2p_gpu_place(struct p2p_arena *arena, const struct p2p_device *gpu);

/* Fills in a new result's places, route and conditions. `from` or `to` is NULL for the host. */
void p2p_transfer_describe(struct p2p_arena *arena, const struct p2p_hardware *hw,
			   const struct p2p_snapshot *snap, const struct p2p_device *from,
			   const struct p2p_device *to, struct p2p_transfer *transfer);

/* One result, and the devices that it is about. */
struct p2p_tested {
	const struct p2p_transfer *transfer;
	const struct p2p_device *from;
	const struct p2p_device *gpu, *peer; /* by address; `peer` is NULL for the host */
	bool is_stale; /* a bad result from before a reboot, or before a change on the route */

	/* These are about all results of the two ends, and are set only in `worst`. */
	bool data_arrives;       /* both ways, at the default size or more, on the route as it is */
	enum p2p_method method;  /* the method that has passed in both directions */
	uint64_t largest_fault;  /* the size of the largest bad result that stands, in bytes */
	bool cannot_be_repeated; /* it is stale, and the driver now refuses the pair */
};

struct p2p_tests {
	LIST(struct p2p_tested) worst;   /* the worst result of each two ends, sorted */
	LIST(struct p2p_tested) located; /* every result whose devices are here, counting or not */
	LIST(const struct p2p_transfer *) outdated; /* passes that must not count again */
};

struct p2p_tests p2p_tests_sort(struct p2p_arena *arena, const struct p2p_hardware *hw,
				const struct p2p_snapshot *snap);

/* NULL if the pair has no result. A pass in one direction alone is none. */
const struct p2p_tested *p2p_tests_of(const struct p2p_tests *tests, const struct p2p_pair *pair);

/* The command whose pass would clear the bad results of these ends. */
const char *p2p_tested_command(struct p2p_arena *arena, const struct p2p_tested *tested);

/* Whether `p2pctl test` has a runtime for the pair. */
static inline bool p2p_pair_is_testable(const struct p2p_pair *pair)
{
	return p2p_pair_is_gpus_of(pair, P2P_VENDOR_AMD) ||
	       p2p_pair_is_gpus_of(pair, P2P_VENDOR_NVIDIA);
}
