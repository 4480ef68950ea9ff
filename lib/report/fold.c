/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "report/fold.h"

#define MOST_PEERS_UNFOLDED 32

static bool say_the_same(const struct p2p_judged_finding *a, const struct p2p_judged_finding *b)
{
	return a->ignored == b->ignored && streq(a->summary, b->summary) &&
	       streq(a->remedy->text, b->remedy->text) &&
	       streq(a->remedy->command, b->remedy->command);
}

/* The kept finding about another pair that this one repeats, or NULL. */
static struct p2p_kept_finding *find_twin(const struct p2p_folding *folding,
					  const struct p2p_judged_finding *judged)
{
	for (size_t i = folding->kept.count; i-- > 0;) {
		const struct p2p_judged_finding *kept = folding->kept.items[i].judged;

		if (kept->severity != judged->severity ||
		    !streq(kept->finding->kind->code, judged->finding->kind->code))
			break;
		if (kept->finding->pair && say_the_same(kept, judged))
			return &folding->kept.items[i];
	}
	return NULL;
}

struct p2p_folding p2p_fold_findings(const struct p2p_inspection *in,
				     struct p2p_judged_findings findings)
{
	struct p2p_folding folding = {};

	if (in->peers.active.count > MOST_PEERS_UNFOLDED)
		folding.codes = p2p_alloc(in->arena, in->pairs.count, sizeof(*folding.codes));
	EACH(judged, findings) {
		const struct p2p_pair *pair = judged->finding->pair;
		struct p2p_kept_finding *twin =
			folding.codes && pair ? find_twin(&folding, judged) : NULL;

		if (!twin) {
			P2P_APPEND(in->arena, folding.kept, (struct p2p_kept_finding){ judged });
			continue;
		}
		twin->repeats++;
		if (judged->severity > P2P_INFO)
			P2P_APPEND(in->arena, folding.codes[pair - in->pairs.items],
				   judged->finding->kind->code);
	}
	return folding;
}
