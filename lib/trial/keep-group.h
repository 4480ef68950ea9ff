/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Stores the results of tests of several GPUs at once, and removes those that they supersede. */

#include "trial/session.h"

/* A note stands in for the result, in case the run never ends. See p2p_trial_note_start(). */
struct p2p_group_test p2p_group_note_start(const struct p2p_test_run *run, enum p2p_group_kind kind,
					   struct p2p_gpus gpus);

/* This one counts at once. */
struct p2p_group_test p2p_collective_note_harm(const struct p2p_test_run *run,
					       const struct p2p_attempt *attempt);
void p2p_group_drop_note(const struct p2p_test_run *run, const struct p2p_group_test *note);

void p2p_load_keep(struct p2p_test_run *run);
void p2p_collective_keep(struct p2p_test_run *run);
