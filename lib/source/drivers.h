/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Facts about the GPU drivers: their versions and options, and what they need beside them. */

#include "base/root.h"
#include "model/hardware.h"

/* Call it once the functions and KFD's nodes have been read. */
void p2p_drivers_read(const struct p2p_root *root, const struct p2p_hardware *hw,
		      struct p2p_facts *facts);

/* Parses one line of the files in /proc/driver/nvidia. Other lines are ignored. */
void p2p_drivers_parse_nvidia_line(struct p2p_host *host, struct p2p_arena *arena,
				   const char *line);

/* With its "GPU-", or NULL. It could identify the machine, and so is never among the facts. */
const char *p2p_nvidia_read_uuid(const struct p2p_root *root, struct p2p_arena *arena,
				 const struct p2p_function *fn);
