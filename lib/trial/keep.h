/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Stores a trial's result, and removes the earlier results that it supersedes. */

#include "trial/session.h"

#define P2P_NEVER_FINISHED "it never finished, and the machine has been restarted since"

/*
 * Stores a hang that counts only from the next boot, in case the transfer takes the machine down.
 * If it has a `path`, give it to p2p_transfer_forget() once the trial has ended.
 */
struct p2p_transfer p2p_trial_note_start(const struct p2p_test_run *run,
					 const struct p2p_trial *trial);

/*
 * A pass below the default size is not kept. If an earlier bad result still stands after a pass,
 * the trial's remark says so.
 */
void p2p_trial_keep(struct p2p_test_run *run, struct p2p_trial *trial);
