/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl test` says of several GPUs at once. Each prints nothing if it was not run. */

#include "trial/session.h"

void print_load(const struct p2p_test_run *run);
void print_collective(const struct p2p_test_run *run, bool verbose);
