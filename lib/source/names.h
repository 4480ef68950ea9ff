/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "pci/hardware.h"

/* Names from pci.ids. The file takes megabytes to hold, so it is let go after each use. */
struct p2p_names {
	struct p2p_arena arena;
	LIST(struct p2p_name) known;
};

void p2p_names_done(struct p2p_names *names);

/* Names the peers, and the bridges above them. */
void p2p_names_assign(struct p2p_names *names, const struct p2p_hardware *hw,
		      struct p2p_snapshot *snap);

/* The reverse, for lspci output without numbers: turns "Maker Model" into IDs, and "Model". */
void p2p_names_identify(const struct p2p_hardware *hw, struct p2p_snapshot *snap);
