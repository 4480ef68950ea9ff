/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Takes every fix out of the settings as they now are. */

#include "fix/transaction.h"

struct p2p_undo_plan {
	struct p2p_fix_record record;
	struct p2p_boot_change boot; /* with no loader if the boot settings stay as they are */
	struct p2p_initramfs_change initramfs; /* `is_undo` is false if it cannot be planned */
	struct p2p_file_changes policy_files;
	struct p2p_strings edited_policy_files; /* these stay */
	struct p2p_strings obstacles;           /* why something is left undone */
};

/* It changes nothing. Test the arena afterwards. */
struct p2p_undo_plan p2p_undo_plan_make(const struct p2p_fix_context *context,
					const struct p2p_fix_record *record);

/*
 * Carries the plan out until a part fails, and keeps the rest in the record. Returns why anything
 * is left, the plan's obstacles included.
 */
struct p2p_strings p2p_undo_run(const struct p2p_fix_context *context,
				const struct p2p_fix_callbacks *callbacks,
				const struct p2p_undo_plan *plan);

/* After an undo: the parameters of the fixes that the owner's own settings give the next boot. */
struct p2p_strings p2p_undo_remaining_parameters(const struct p2p_fix_context *context,
						 const struct p2p_undo_plan *plan);
