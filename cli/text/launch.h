/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl env` prints. */

#include "cli.h"
#include "job/launch.h"

/* The notes go to standard error. */
void print_launch(const struct p2p_launch *launch);
int print_launch_json(struct cli *cli, const struct p2p_launch *launch);
