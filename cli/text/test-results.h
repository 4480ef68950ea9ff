/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"
#include "trial/trial.h"

/* As text or JSON. `is_complete` is false if the run was cut short. */
int print_trials(struct cli *cli, struct p2p_trials trials, bool is_complete);
