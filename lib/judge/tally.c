/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "judge/tally.h"

/* A display card beside good pairs is no fault. */
static bool is_excused(const struct p2p_tally *tally, const struct p2p_judgement *judgement)
{
	return tally->of[P2P_VERDICT_GOOD] && p2p_judgement_is_of_unlike(judgement);
}

static bool is_counted(const struct p2p_pair *pair, bool of_peers)
{
	return pair->of_peers == of_peers && p2p_pair_matters(pair);
}

struct p2p_tally p2p_tally(const struct p2p_inspection *in, const struct p2p_judgement *judgements,
			   bool of_peers)
{
	struct p2p_tally tally = {};

	for (size_t i = 0; i < in->pairs.count; i++) {
		if (!is_counted(&in->pairs.items[i], of_peers))
			continue;
		tally.total++;
		tally.of[judgements[i].verdict]++;
		tally.working += judgements[i].works && judgements[i].verdict == P2P_VERDICT_GOOD;
	}
	for (size_t i = 0; i < in->pairs.count; i++)
		if (is_counted(&in->pairs.items[i], of_peers) &&
		    !is_excused(&tally, &judgements[i]))
			tally.verdict = MAX(tally.verdict, judgements[i].verdict);

	/* Lost data is worse than no P2P. */
	if (tally.of[P2P_VERDICT_UNSAFE])
		tally.verdict = P2P_VERDICT_UNSAFE;
	return tally;
}

bool p2p_pair_leads(const struct p2p_results *results, const struct p2p_pair *pair,
		    const struct p2p_judgement *judgement)
{
	bool of_peers = results->pairs.verdict != P2P_VERDICT_GOOD;
	const struct p2p_tally *tally = of_peers ? &results->pairs : &results->paths;

	return is_counted(pair, of_peers) && judgement->verdict == tally->verdict &&
	       !is_excused(tally, judgement);
}
