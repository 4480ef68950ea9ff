/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "judge/results.h"

/* One thing for the owner to do. */
struct p2p_cure_step {
	enum p2p_remedy_kind kind;
	const char *what;
	const char *command; /* lines to type, or NULL */
	bool automatic;      /* `p2pctl fix` can do it */
	bool reboot;
	struct p2p_strings codes; /* of the findings that it should end */
};

struct p2p_cure {
	struct p2p_cure_step *items; /* likeliest first */
	size_t count;
	size_t *step_of; /* for each of the results' findings, its step from 1; or 0 for none */
	const struct p2p_judged_finding *lead; /* the fault that step 1 is for, or NULL */
};

/* Makes one list of steps from the findings' remedies. Test `in->arena->failed` afterwards. */
struct p2p_cure p2p_cure_make(const struct p2p_inspection *in, const struct p2p_results *results);
