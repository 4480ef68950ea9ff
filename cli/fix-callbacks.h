/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What p2pctl does for a fix or an undo: it starts the tools, and deals with the daemon. */

#include "cli.h"
#include "fix/transaction.h"

/* From now on the process defers the signals that would stop it. */
struct p2p_fix_callbacks fix_callbacks_begin(struct cli *cli);
