/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl fix` would do. Making the plan changes nothing. */

#include "fix/prepare.h"
#include "judge/boot-line.h"

struct p2p_fix_plan {
	struct p2p_goal goal;
	struct p2p_boot_change boot;
	struct p2p_parameter_changes parameters; /* what `boot` adds and removes */
	struct p2p_error boot_obstacle; /* why the boot loader cannot be changed, or zeroed */
	bool edit_is_harmful;           /* so it must not be made by hand either */

	struct p2p_file_changes policy_files;
	bool starts_service;
	bool enables_service; /* it is not enabled yet */

	const struct p2p_prepare_setup *prepare; /* NULL without --prepare */
};

/* With `prepare`, the kernel command line stays as it is. */
int p2p_fix_plan_make(const struct p2p_fix_context *context, const struct p2p_inspection *in,
		      const struct p2p_judged_findings *findings,
		      const struct p2p_prepare_setup *prepare, struct p2p_fix_plan *ret,
		      struct p2p_error *err);

static inline bool p2p_fix_plan_is_empty(const struct p2p_fix_plan *plan)
{
	if (plan->prepare && !p2p_prepare_setup_is_empty(plan->prepare))
		return false;
	return !plan->parameters.count && !plan->policy_files.count && !plan->starts_service;
}
