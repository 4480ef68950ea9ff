/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "trial.h"

/* The row's `detail`. */
const char *trial_detail(struct cli *cli, const struct trial *trial);

/* As text or JSON. `is_complete` is false if the run was cut short. */
int print_trials(struct cli *cli, struct trials trials, bool is_complete);
