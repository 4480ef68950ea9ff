/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cmdline/cmdline.h"

/* What vfio-pci.ids=, pci-stub.ids= and xen-pciback.hide= set aside for guests. */
struct p2p_reservations {
	struct p2p_strings ids, addresses;
};

struct p2p_reservations p2p_reservations_parse(struct p2p_arena *arena, struct p2p_cmdline line);
bool p2p_reservations_name(const struct p2p_reservations *reservations,
			   const struct p2p_function *fn);

/* Sets `reserved_at_boot`. A function that another driver has taken first stays with the host. */
void p2p_reservations_mark(struct p2p_facts *facts, struct p2p_cmdline options);
