/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "boot/audit.h"

/*
 * The pci= word that makes the kernel itself do what the policy wants, on top of what the running
 * line already names. NULL if there is nothing to name.
 */
const char *p2p_suggest_acs_word(struct p2p_arena *arena, const struct p2p_snapshot *snap,
				 struct p2p_plan plan);

struct p2p_suggestion {
	const char *plain; /* the whole line, as systemd-boot's "options" takes it */
	const char *grub;  /* for /etc/default/grub, without the words that GRUB adds by itself */
	const char *acs_word; /* or NULL */
};

/* The running line, less what the audit found against it, plus `required` and the ACS word. */
struct p2p_suggestion p2p_suggest_line(struct p2p_arena *arena, const struct p2p_snapshot *snap,
				       struct p2p_plan plan, struct p2p_strings required);

/* From 6.11 until the fix of April 2025 reached each series. */
bool p2p_kernel_mishandles_acs_options(const char *kernel);
