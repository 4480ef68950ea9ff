/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Pairs grow as the square of the peers, so on a large machine what they share is said once. */

#include "judge/results.h"

struct p2p_kept_finding {
	const struct p2p_judged_finding *judged;
	size_t repeats; /* the number of further pairs for which it stands */
};

struct p2p_folding {
	LIST(struct p2p_kept_finding) kept;
	struct p2p_strings *codes; /* by pair, those of its findings that were not kept; or NULL */
};

/* The findings must be sorted. */
struct p2p_folding p2p_fold_findings(const struct p2p_inspection *in,
				     struct p2p_judged_findings findings);
