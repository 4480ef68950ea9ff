/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* One pass that writes to ports: by the daemon if it runs, and else in this process. */

#include "cli.h"

/* For the devices in `cli->operands`. `cli->report` then says whether the ports obeyed. */
int write_ports(struct cli *cli, enum p2p_intent intent);
