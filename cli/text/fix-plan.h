/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl fix` and its undo would do. Files' contents are shown only with --verbose. */

#include "cli.h"
#include "fix/plan.h"
#include "fix/undo.h"

void print_fix_plan(struct cli *cli, const struct p2p_fix_plan *plan);
void print_undo_plan(struct cli *cli, const struct p2p_undo_plan *plan);

/* After an undo: what is left of p2pd-prepare's work. */
void print_rest_of_undo(struct cli *cli, const struct p2p_undo_plan *plan);

/* The steps of the diagnosis that the plan does not carry out, and the reboot that it needs. */
struct p2p_strings left_to_owner(struct cli *cli, const struct p2p_fix_plan *plan);
void print_left_to_owner(struct p2p_strings steps);
