/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "model/facts.h"

/* Reads only the names that a policy's `machine` matches, and the boot ID. */
void p2p_host_read_identity(const struct p2p_root *root, struct p2p_arena *arena,
			    struct p2p_host *host);
void p2p_host_read(const struct p2p_root *root, struct p2p_arena *arena, struct p2p_host *host);
bool p2p_host_locked_down(const struct p2p_root *root);

/* Parses one line of /proc/cpuinfo. Other lines are ignored. */
void p2p_host_parse_cpu_line(struct p2p_host *host, const char *line);
