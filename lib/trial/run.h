/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The stages of `p2pctl test` in their order, and what they add up to. */

#include "trial/session.h"

/*
 * Runs the trials that were planned, then all GPUs at once, then the all-reduce. It fails, before
 * any transfer, only if the wrapper or the library that the user named is of no use.
 */
int p2p_test_carry_out(struct p2p_test_run *run, struct p2p_error *err);

enum p2p_severity p2p_collective_state(const struct p2p_collective *collective);
enum p2p_severity p2p_test_state(const struct p2p_test_run *run);
