/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "enforce/plan.h"
#include "enforce/store.h"

/* A record's `failure` when the port took the write and kept its value. */
#define P2P_FAILURE_IGNORED (-EBADE)

/*
 * Carries the plan out: saves, pins, writes, reads back. Each step and record then tells what
 * happened, and the snapshot holds the new readings. A port that fails is left alone until
 * `retry_at`. Fails if originals cannot be saved, and then changes only ports that it already had.
 * Saving the outcome is left to the caller.
 */
int p2p_plan_apply(struct p2p_plan plan, struct p2p_state *state, struct p2p_store *store,
		   uint64_t now, uint64_t retry_at, struct p2p_error *err);
