/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cmdline/cmdline.h"
#include "plan/plan.h"

/*
 * The pci= parameter that makes the kernel itself do what the policy wants, on top of what the
 * running line already names. NULL if there is nothing to name. `others` are functions with no rule
 * that must not redirect either, by device index.
 */
const char *p2p_acs_parameter(struct p2p_arena *arena, const struct p2p_snapshot *snap,
			      const struct p2p_plan *plan, const bool *others,
			      struct p2p_cmdline running);

/* `kernel` is its version, or NULL. */
bool p2p_kernel_mishandles_acs_options(const char *kernel);

/* A warning about such a kernel, with a space before it; or "". */
const char *p2p_acs_parameter_caveat(const char *kernel);
