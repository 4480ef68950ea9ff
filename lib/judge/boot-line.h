/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What the findings ask of the kernel command line. */

#include "cmdline/edit.h"
#include "judge/results.h"

/* The parameters of the findings above info, and those that the policy requires. */
struct p2p_goal p2p_boot_goal(const struct p2p_inspection *in,
			      const struct p2p_judged_findings *findings);

/* Whether the finding offers parameters, and the goal has the one that they go along with. */
bool p2p_goal_takes_offer(struct p2p_goal goal, const struct p2p_judged_finding *judged);

/* `p2pctl fix` never turns an IOMMU off, and opens no port in audit mode or during a pause. */
bool p2p_fix_may_add(const struct p2p_inspection *in, const char *parameter);

/* The goal, less the parameters that it may not add. */
struct p2p_goal p2p_boot_goal_for_fix(const struct p2p_inspection *in,
				      const struct p2p_judged_findings *findings);

/* One parameter of an edit, explained. */
struct p2p_parameter_change {
	const char *text;
	bool removed;
	const char *reason, *cost;
	struct p2p_strings codes; /* of the findings that it should end */
};

struct p2p_parameter_changes {
	struct p2p_parameter_change *items;
	size_t count;
};

struct p2p_parameter_changes p2p_edit_explain(const struct p2p_inspection *in,
					      const struct p2p_judged_findings *findings,
					      const struct p2p_edit *edit);

const char *p2p_parameter_cost(const struct p2p_inspection *in, const char *parameter);

/* Those of the running line that do not belong in the settings, such as single. */
struct p2p_strings p2p_parameters_for_one_boot(const struct p2p_inspection *in);
