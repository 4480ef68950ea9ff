/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "judge/results.h"

/* Settles the severities and the verdicts. It fails only for want of memory. */
int p2p_judge(const struct p2p_inspection *in, const struct p2p_findings *findings,
	      struct p2p_results *ret);

/* The results, with further findings that bear on no verdict. */
struct p2p_results p2p_results_with(const struct p2p_inspection *in,
				    const struct p2p_results *results,
				    const struct p2p_findings *more);
