/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl fix --prepare` adds to a fix. */

#include "fix/initramfs.h"
#include "prepare/passthrough.h"
#include "prepare/resize.h"

struct p2p_prepare_setup {
	/* What the next boot will do, if the machine comes up as it now is. */
	struct p2p_resize_plan resizes;
	struct p2p_passthrough_plan passthrough;

	struct p2p_file_changes policy_files;
	bool enables_unit;
	bool tries_again; /* it forgets a boot that never finished, or a run that was cut short */
	struct p2p_initramfs_change initramfs;
	bool needs_reboot; /* the next boot may go otherwise than this one */
};

/* The policy as the drop-in will make it. It shares all else with `policy`. */
struct p2p_policy p2p_policy_with_prepare(const struct p2p_policy *policy);

/* The inputs have that policy. */
int p2p_prepare_setup_plan(const struct p2p_fix_context *context,
			   const struct p2p_prepare_inputs *in, const char *data_folder,
			   struct p2p_prepare_setup *ret, struct p2p_error *err);

/* What the findings may take to be so once the setup has been carried out. */
struct p2p_preparation p2p_prepare_setup_foresee(const struct p2p_prepare_setup *setup,
						 struct p2p_arena *arena,
						 struct p2p_preparation now);

static inline bool p2p_prepare_setup_is_empty(const struct p2p_prepare_setup *setup)
{
	return !setup->needs_reboot && !setup->initramfs.images.count;
}
