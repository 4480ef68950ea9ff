/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Moves data between each two GPUs, in every way that was asked for. */

#include "trial/open.h"

/* Runs the trials among the GPUs that the runtime was asked to open, and keeps the results. */
void p2p_pairs_run(struct p2p_test_run *run, const struct p2p_library *runtime,
		   struct p2p_gpus gpus);
