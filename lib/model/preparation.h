/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What p2pd-prepare has done in this boot. */

#include "base/arena.h"

enum p2p_prepare_task {
	P2P_PREPARE_PASSTHROUGH,
	P2P_PREPARE_BARS,
};

#define P2P_PREPARE_TASKS (P2P_PREPARE_BARS + 1)

extern const char *const p2p_prepare_task_names[];

/* What became of one task on one device. */
struct p2p_prepare_outcome {
	enum p2p_prepare_task task;
	const char *device;
	bool done;
	const char *text;   /* a clause: what was done, or why nothing was */
	const char *advice; /* sentences that take the place of the usual remedy, or NULL */
};

struct p2p_prepare_outcomes {
	struct p2p_prepare_outcome *items;
	size_t count;
};

enum p2p_prepare_state {
	P2P_PREPARE_NOT_SEEN, /* the source does not say */
	P2P_PREPARE_DISABLED,
	P2P_PREPARE_PENDING, /* its unit is enabled, and starts with the next boot */
	P2P_PREPARE_FINISHED,
	P2P_PREPARE_CUT_SHORT,
	P2P_PREPARE_SKIPPED_BY_PARAMETER,
	P2P_PREPARE_SKIPPED_IN_AUDIT,
	P2P_PREPARE_SKIPPED_AFTER_FAILED_BOOT,
};

extern const char *const p2p_prepare_state_names[];

struct p2p_preparation {
	enum p2p_prepare_state state;
	struct p2p_prepare_outcomes outcomes;
	uint32_t ports_opened; /* in the initramfs */
	uint64_t usec;
};

/* One sentence, with no full stop: what it did and how long that took, or why it has not run. */
const char *p2p_preparation_describe(struct p2p_arena *arena, const struct p2p_preparation *run);

/* Likewise for one outcome, without the device. */
const char *p2p_prepare_outcome_describe(struct p2p_arena *arena,
					 const struct p2p_prepare_outcome *outcome);
