/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Stores the results of tests of several GPUs at once, and removes those that they supersede. */

#include "trial/session.h"

/* As p2p_trial_note_start(). Give it to p2p_group_note_end() once the test has ended. */
struct p2p_group_test p2p_group_note_start(const struct p2p_test_run *run, enum p2p_group_kind kind,
					   struct p2p_gpus gpus);
void p2p_group_note_end(const struct p2p_test_run *run, const struct p2p_group_test *running);

void p2p_load_keep(struct p2p_test_run *run);
void p2p_collective_keep(struct p2p_test_run *run);
