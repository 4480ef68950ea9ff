/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "judge/verdict.h"

/* One thing for the owner to do. */
struct p2p_cure_step {
	const char *what;
	const char *command; /* lines to type, or NULL */
	bool automatic;      /* `p2pctl fix` can do it */
	bool reboot;
	struct p2p_strings codes; /* of the findings that it should end */
};

struct p2p_cure {
	struct p2p_cure_step *items; /* likeliest first */
	size_t count;
	size_t boot_step; /* the number of the step for the kernel command line, from 1; or 0 */
};

/* Makes one cure of the remedies of sorted findings, and notes each finding's step in it. */
struct p2p_cure p2p_cure_make(const struct p2p_inspection *in,
			      const struct p2p_judgement *judgements,
			      struct p2p_findings *findings);
