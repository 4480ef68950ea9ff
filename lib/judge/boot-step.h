/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Who must do what about the kernel parameters that the findings ask for. */

#include "judge/boot-line.h"

enum p2p_boot_action {
	P2P_BOOT_BY_FIX,
	P2P_BOOT_BY_HAND,
	P2P_BOOT_REBOOT,   /* `p2pctl fix` has made the edit already */
	P2P_BOOT_NO_HELP,  /* the kernel has the parameters, and the finding remains */
	P2P_BOOT_CONFLICT, /* they would undo a parameter that is kept */
};

struct p2p_boot_steps {
	const struct p2p_inspection *in;
	struct p2p_goal goal;
	struct p2p_edit by_fix, by_hand; /* neither has what only awaits a reboot */
	bool is_pending;                 /* a fix awaits its reboot */
	bool was_lost;                   /* a fix did not reach this boot */
	bool needs_correction;           /* some parameter does not work as it is written */
};

struct p2p_boot_steps p2p_boot_steps_make(const struct p2p_inspection *in,
					  const struct p2p_judged_findings *findings);

/* For a remedy that has kernel parameters, or only awaits the reboot that brings them. */
enum p2p_boot_action p2p_boot_action_for(const struct p2p_boot_steps *steps,
					 const struct p2p_remedy *remedy);

/* Whole sentences. For P2P_BOOT_BY_FIX it is NULL if `p2pctl fix` has no edit to make. */
const char *p2p_boot_action_describe(const struct p2p_boot_steps *steps,
				     enum p2p_boot_action action);
