/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What the tests of several GPUs at once say of the machine as it is now. */

#include "model/route.h"

struct p2p_tested_group {
	const struct p2p_group_test *test;
	struct p2p_devices gpus; /* those that are still here; none if the record is unreadable */
	bool is_stale;           /* the machine has rebooted, or their routes have changed */
};

struct p2p_tested_groups {
	struct p2p_tested_group *items; /* of each kind, oldest first */
	size_t count;
};

struct p2p_tested_groups p2p_groups_locate(struct p2p_arena *arena, const struct p2p_hardware *hw,
					   const struct p2p_snapshot *snap);

/* A fingerprint of the GPUs' routes and drivers. It is only compared. */
const char *p2p_group_conditions(struct p2p_arena *arena, const struct p2p_hardware *hw,
				 const struct p2p_snapshot *snap, struct p2p_devices gpus);

/* Of the all-reduces that show a fault, a need for settings or a fresh pass, the last widest. */
const struct p2p_tested_group *p2p_groups_last_collective(struct p2p_tested_groups groups);
