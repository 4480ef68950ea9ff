/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"
#include "fix/prepare.h"

/* What p2pd-prepare will do, what it will refuse, and at what cost. */
void print_next_boot(struct cli *cli, const struct p2p_prepare_setup *setup);
