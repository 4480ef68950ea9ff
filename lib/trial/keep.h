/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Stores a trial's result, and removes the earlier results that it supersedes. */

#include "check/inspection.h"
#include "trial/trial.h"

/*
 * Stores a hang that counts only from the next boot, in case the transfer takes the machine down.
 * Give it to p2p_transfer_forget() once the trial has ended.
 */
struct p2p_transfer p2p_trial_note_start(const struct p2p_test_run *run,
					 const struct p2p_inspection *in, struct p2p_arena *arena,
					 const struct p2p_trial *trial);

/*
 * A pass below the default size is not kept. If an earlier bad result still stands after a pass,
 * the trial's detail says so.
 */
int p2p_trial_keep(const struct p2p_test_run *run, const struct p2p_inspection *in,
		   struct p2p_trial *trial, struct p2p_error *err);
