/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "plan/plan.h"
#include "store/store.h"

/* What became of one planned port. */
struct p2p_outcome {
	const struct p2p_planned_port *planned;
	uint16_t found, result; /* ACS control before and after */
	enum p2p_power power;   /* power/control after */
	bool written;
	bool repair;       /* p2pd had set the port before, and something undid that */
	bool gone;         /* it stopped answering */
	int failure;       /* why it is not as planned, as a negative errno; or 0 */
	bool newly_failed; /* the previous pass did not have this failure */
};

struct p2p_outcomes {
	struct p2p_outcome *items; /* one for each planned port */
	size_t count;
};

/* Where a plan is carried out, and when. */
struct p2p_apply_context {
	struct p2p_state *state;
	struct p2p_store *store;
	uint64_t now;
	uint64_t retry_at; /* a port that fails is left alone until then */
};

/*
 * Carries the plan out: saves originals, pins, writes, reads back, and notes it all in the ledger.
 * `outcomes` has room for every port, and is filled even on failure. Fails if originals cannot be
 * saved, and then writes only ports whose originals were saved earlier. The caller saves the
 * final ledger.
 */
int p2p_plan_apply(const struct p2p_plan *plan, const struct p2p_apply_context *context,
		   struct p2p_outcomes outcomes, struct p2p_error *err);

/* Has the next plan try again every port whose writes have failed. */
void p2p_ledger_retry_now(struct p2p_ledger *ledger);
