/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Sums the pairs' verdicts up. */

#include "judge/results.h"

/* Of the pairs of peers, or else of the paths to NICs that matter. */
struct p2p_tally p2p_tally(const struct p2p_inspection *in, const struct p2p_judgement *judgements,
			   bool of_peers);

/* Whether the pair has the verdict that sums the machine up. `results` needs no findings yet. */
bool p2p_pair_leads(const struct p2p_results *results, const struct p2p_pair *pair,
		    const struct p2p_judgement *judgement);
