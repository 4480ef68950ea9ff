/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The text of /etc/kernel/cmdline. Comments, and lines that need no change, stay as they are. */

#include "cmdline/edit.h"

#define P2P_KERNEL_CMDLINE "/etc/kernel/cmdline"

const char *p2p_kernel_cmdline_edit(struct p2p_arena *arena, const char *text,
				    struct p2p_goal goal);

/* Takes the change from `before` to `after` out of `text`, and keeps what else has changed. */
const char *p2p_kernel_cmdline_revert(struct p2p_arena *arena, const char *text, const char *before,
				      const char *after);
