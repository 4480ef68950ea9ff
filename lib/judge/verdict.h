/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "check/finding.h"
#include "check/inspection.h"

/* What the owner of one pair will get. */
struct p2p_judgement {
	enum p2p_verdict verdict;
	const char *reason;      /* one sentence */
	const char *environment; /* from p2p_library_environment() */
	bool works;              /* a transfer has shown it */
	bool between_unlike;     /* it is refused because the two are different cards */
};

/*
 * One for each of the inspection's pairs, from the effects of the findings. NULL if out of memory.
 */
const struct p2p_judgement *p2p_judge_pairs(const struct p2p_inspection *in,
					    const struct p2p_findings *findings);

bool p2p_scope_covers(enum p2p_scope scope, const struct p2p_pair *pair);
