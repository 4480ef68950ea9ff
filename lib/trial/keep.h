/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Stores a trial's result, and removes the earlier results that it supersedes. */

#include "check/inspection.h"
#include "trial/trial.h"

/* If an earlier failure still stands after a pass, that is said in the trial's detail. */
int p2p_trial_keep(const struct p2p_test_run *run, const struct p2p_inspection *in,
		   struct p2p_trial *trial, struct p2p_error *err);
