/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Which transfers `p2pctl test` makes, and which of them could harm the machine. */

#include "trial/session.h"

/*
 * Adds a trial for each ordered pair of the GPUs named, or of all that no guest has. A single GPU
 * is paired with the host. Call it before any transfer: KFD lists the helper as a user of the GPU
 * for a while after it has ended.
 */
int p2p_trials_plan(struct p2p_test_run *run, struct p2p_strings names, struct p2p_error *err);
