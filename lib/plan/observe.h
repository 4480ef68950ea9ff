/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "config/config.h"
#include "plan/memory.h"

/* How long a switch stays isolated after a guest lets go: a restarting guest is back by then. */
#define P2P_HOLD_TIME (5 * SECOND)

/* How long a new port may take to get its driver. */
#define P2P_BIND_TIME (2 * SECOND)

/* Brings the memory up to date with one pass of the daemon. It fails only for want of memory. */
int p2p_observe(struct p2p_memory *memory, const struct p2p_snapshot *snap,
		const struct p2p_config *config, uint64_t now);

/* For a pass that no other follows. It starts no timer, and notes only what is below each port. */
int p2p_observe_once(struct p2p_memory *memory, const struct p2p_snapshot *snap);
