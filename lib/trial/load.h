/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* All GPUs at once, held against what the links that they share can carry. */

#include "trial/session.h"

/* Uses the directions among these GPUs that have passed alone, and keeps the result. */
void p2p_load_run(struct p2p_test_run *run, struct p2p_gpus all);
