/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"
#include "trial/trial.h"

/* The matrices of `p2pctl test`, and what to say of each direction. */
void print_trials(struct cli *cli, struct p2p_trials trials);
