/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Plans a change to the kernel command line for any loader, and checks its result. */

#include "fix/loader.h"

/* NULL for a loader that `p2pctl fix` does not change. */
const struct p2p_loader_type *p2p_loader_type_of(enum p2p_loader loader);

/* If the next boot gets the goal already, the change's edit is empty, and it changes no file. */
int p2p_boot_change_plan_fix(const struct p2p_fix_context *context,
			     const struct p2p_loader_type *loader, struct p2p_goal goal,
			     struct p2p_boot_change *ret, struct p2p_error *err);

/* `made` are the record's changes to the loader's files. */
int p2p_boot_change_plan_undo(const struct p2p_fix_context *context,
			      const struct p2p_loader_type *loader,
			      const struct p2p_fix_record *record, struct p2p_file_changes made,
			      struct p2p_boot_change *ret, struct p2p_error *err);

/* Reads what the next boot will get, and fails if that is not what was planned. */
int p2p_boot_change_read_back(const struct p2p_fix_context *context,
			      const struct p2p_boot_change *change, struct p2p_error *err);

/* Whether another program, such as a kernel's package, has made an entry since the plan. */
bool p2p_boot_change_is_overtaken(const struct p2p_fix_context *context,
				  const struct p2p_boot_change *change,
				  struct p2p_file_changes written);
