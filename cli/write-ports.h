/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* One pass that writes to ports: by the daemon if it runs, and else in this process. */

#include "cli.h"

/* Loads the configuration. A broken one stops only the intents that depend on its rules. */
int configure_for(struct cli *cli, enum p2p_intent intent);

/* For the devices in `cli->operands`. It sets `cli->report`, which says whether the ports obeyed.
 */
int write_ports(struct cli *cli, enum p2p_intent intent);

void print_port_changes(const struct cli *cli);
