/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "judge/cure.h"
#include "judge/verdict.h"

struct p2p_results {
	struct p2p_findings findings;           /* worst first */
	const struct p2p_judgement *judgements; /* one for each of the inspection's pairs */
	struct p2p_cure cure;
	const struct p2p_strings
		*folded; /* by pair: codes of its findings that stand under another pair; or NULL */
};

/* Runs every check, judges the pairs, and makes the cure. It fails only for want of memory. */
int p2p_run_checks(const struct p2p_inspection *in, struct p2p_results *ret);
