/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Runs the all-reduce and, if it goes wrong, looks for the fewest settings that cure it. */

#include "trial/open.h"

/* Fills in `run->collective`, and keeps it. */
void p2p_collective_run(struct p2p_test_run *run, const struct p2p_library *library);
