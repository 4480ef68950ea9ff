/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "boot/cmdline.h"
#include "enforce/plan.h"

struct p2p_remark {
	const char *code, *summary, *remedy;
};

struct p2p_audit {
	struct p2p_cmdline line;
	LIST(struct p2p_remark) remarks; /* on words that do nothing, or not what people think */
	struct p2p_strings sound;    /* the line without those words, and without its ACS options */
	struct p2p_strings for_init; /* the bare --, and what follows */
};

struct p2p_audit p2p_cmdline_audit(struct p2p_arena *arena, const struct p2p_snapshot *snap,
				   struct p2p_plan plan);
