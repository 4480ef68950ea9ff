/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* An edit of the kernel command line, as `cmdline` and `fix` show it. */

#include "cli.h"
#include "fix/context.h"
#include "judge/boot-line.h"

/* For the machine that was diagnosed. */
struct p2p_fix_context fix_context(struct cli *cli);

void print_parameter_changes(struct cli *cli, struct p2p_parameter_changes changes);
