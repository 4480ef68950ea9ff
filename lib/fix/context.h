/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "model/facts.h"

/* The machine that a fix is for. */
struct p2p_fix_context {
	const struct p2p_root *root; /* NULL for a machine that is known only from a file */
	struct p2p_arena *arena;
	const struct p2p_host *host;
	struct p2p_fixed_parameters fixed; /* by earlier runs */
	bool lacks_service;                /* p2pd is not installed */
	bool runs_tools; /* false if they are only named, so that there is nothing to read back */

	/* Gives the output of a tool that changes nothing; ENOENT if there is no such tool. */
	int (*read_tool)(struct p2p_arena *arena, struct p2p_strings argv, const char **ret_output,
			 struct p2p_error *err);
};
