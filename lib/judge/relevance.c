/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "judge/relevance.h"
#include "judge/verdict.h"

/* How much a pair depends on P2P over PCIe. A device's need is the greatest of its pairs'. */
enum need {
	NEED_NONE,            /* it is in no such pair, or in one that nobody would use */
	NEED_OTHER_LINK,      /* NVLink or xGMI joins them */
	NEED_REFUSED,         /* the driver refuses it, and nothing cures that */
	NEED_UNLESS_REFUSED,  /* owners report so, but the driver has not been asked */
	NEED_UNLESS_BRIDGED,  /* NVLink or xGMI may join them */
	NEED_FOR_UNNAMED_NIC, /* the policy does not call the NIC a peer */
	NEED_FULL,
};

struct needs {
	enum need in_scope[P2P_SCOPES];
	bool has_working_pair, has_other_pair; /* of those that need PCIe */
};

struct p2p_relevance {
	const struct p2p_inspection *in;
	const struct p2p_judgement *judgements;
	struct needs *by_device;
	bool any_good;
};

static const struct p2p_judgement *judgement_of(const struct p2p_relevance *r,
						const struct p2p_pair *pair)
{
	return &r->judgements[pair - r->in->pairs.items];
}

/* As if the pair had no refusal that is beyond cure. */
static enum need need_if_offered(const struct p2p_relevance *r, const struct p2p_pair *pair)
{
	const struct p2p_judgement *judgement = judgement_of(r, pair);

	if (pair->transport != P2P_TRANSPORT_PCIE)
		return NEED_OTHER_LINK;
	if (!pair->of_peers && judgement->verdict == P2P_VERDICT_UNSAFE)
		return NEED_FOR_UNNAMED_NIC;
	/* A display card beside two compute cards. */
	if (!p2p_pair_matters(pair) || (p2p_judgement_is_of_unlike(judgement) && r->any_good))
		return NEED_NONE;
	if (!pair->of_peers)
		return NEED_FOR_UNNAMED_NIC;
	return pair->link_may_be_hidden ? NEED_UNLESS_BRIDGED : NEED_FULL;
}

static enum need need_of(const struct p2p_relevance *r, const struct p2p_pair *pair)
{
	const struct p2p_judgement *judgement = judgement_of(r, pair);
	enum need need = need_if_offered(r, pair);

	if (!p2p_judgement_has_no_cure(judgement))
		return need;
	return MIN(need, judgement->cause->unconfirmed ? NEED_UNLESS_REFUSED : NEED_REFUSED);
}

static void note_needs(struct needs *by_device, const struct p2p_pair *pair, enum need need)
{
	for (enum p2p_scope scope = 0; scope < P2P_SCOPES; scope++) {
		if (!p2p_scope_covers(scope, pair))
			continue;

		enum need *a = &by_device[pair->a->index].in_scope[scope];
		enum need *b = &by_device[pair->b->index].in_scope[scope];
		*a = MAX(*a, need);
		*b = MAX(*b, need);
	}
}

static void note_evidence(struct needs *needs, bool works)
{
	needs->has_working_pair |= works;
	needs->has_other_pair |= !works;
}

const struct p2p_relevance *p2p_relevance_make(struct p2p_arena *arena,
					       const struct p2p_inspection *in,
					       const struct p2p_judgement *judgements)
{
	struct p2p_relevance *r = p2p_alloc(arena, 1, sizeof(*r));
	struct needs *by_device = p2p_alloc(arena, in->snap->devices.count, sizeof(*by_device));

	if (!r || !by_device)
		return NULL;
	*r = (struct p2p_relevance){ in, judgements, by_device };
	EACH(pair, in->pairs)
		r->any_good |= pair->of_peers && judgement_of(r, pair)->verdict == P2P_VERDICT_GOOD;
	EACH(pair, in->pairs) {
		enum need need = need_of(r, pair);

		note_needs(by_device, pair, need);
		if (need > NEED_OTHER_LINK) {
			note_evidence(&by_device[pair->a->index], judgement_of(r, pair)->works);
			note_evidence(&by_device[pair->b->index], judgement_of(r, pair)->works);
		}
	}
	return r;
}

static bool is_disproved(const struct p2p_relevance *r, const struct p2p_judged_finding *judged)
{
	const struct p2p_finding *finding = judged->finding;
	const struct needs *needs = &r->by_device[finding->dev->index];

	if (!p2p_finding_is_prediction(judged) || finding->scope == P2P_SCOPE_RDMA)
		return false;
	if (finding->pair)
		return judgement_of(r, finding->pair)->works;
	return needs->has_working_pair && !needs->has_other_pair;
}

bool p2p_relevance_drops(const struct p2p_relevance *r, const struct p2p_finding *finding)
{
	return finding->kind == KIND(LIBRARY_LEVEL) &&
	       p2p_judgement_rules_out(judgement_of(r, finding->pair));
}

static enum need need_for(const struct p2p_relevance *r, const struct p2p_finding *finding)
{
	if (!finding->pair)
		return r->by_device[finding->dev->index].in_scope[finding->scope];
	/* The finding that reports a refusal must not be lowered because of that refusal. */
	if (finding->remedy.kind == P2P_REMEDY_NO_CURE || finding->kind == KIND(TEST_REFUSED))
		return need_if_offered(r, finding->pair);

	enum need need = need_of(r, finding->pair);
	/* A test would only show the refusal. */
	if (need == NEED_UNLESS_REFUSED && finding->remedy.kind == P2P_REMEDY_TEST)
		return NEED_NONE;
	return need;
}

static const char *caveat_for(enum need need, const struct p2p_device *gpu)
{
	if (need == NEED_UNLESS_REFUSED)
		return ". This matters only with a driver that offers P2P on these cards";
	if (gpu->fn->vendor == P2P_VENDOR_AMD)
		return ". This does not apply to a pair that 'rocm-smi --showtopotype' shows as XGMI";
	return ". This does not apply to a pair that 'nvidia-smi topo -m' shows as NV#";
}

/* The check words a job's path as if the machine offered P2P. The verdict may say otherwise. */
static struct p2p_judged_finding weigh_job_path(const struct p2p_relevance *r,
						struct p2p_judged_finding judged)
{
	static const struct p2p_remedy as_for_verdict = { .text = "See the pair's verdict." };
	const struct p2p_judgement *judgement = judgement_of(r, judged.finding->pair);
	const char *verdict = p2p_verdict_names[judgement->verdict];

	if (judged.finding->kind == KIND(JOB_PATH) && judgement->cause &&
	    judgement->cause->kind->check == P2P_CHECK_JOB)
		judged.summary = "The job used P2P";
	else if (judged.finding->kind == KIND(JOB_PATH) && judgement->cause)
		judged.summary =
			TEXT(r->in, "The job used P2P, though the verdict on it is %s", verdict);
	else if (judged.finding->kind == KIND(JOB_NO_P2P) && p2p_judgement_rules_out(judgement))
		judged.summary =
			TEXT(r->in, "The job used no P2P, which is %s on this machine", verdict);
	else
		return judged;
	judged.severity = P2P_INFO;
	judged.remedy = &as_for_verdict;
	return judged;
}

struct p2p_judged_finding p2p_relevance_apply(const struct p2p_relevance *r,
					      struct p2p_judged_finding judged)
{
	static const struct p2p_remedy disproved = {
		.text = "Nothing is needed: a test transfer has worked all the same."
	};
	static const struct p2p_remedy other_link = {
		.text = "Nothing is needed: this pair does not use PCIe."
	};
	static const struct p2p_remedy refused = {
		.text = "Nothing is needed: the driver would refuse P2P all the same."
	};
	const struct p2p_finding *finding = judged.finding;

	if (finding->pair && finding->kind->check == P2P_CHECK_JOB)
		return weigh_job_path(r, judged);

	/* With too many peers to trace their pairs, no need is known. */
	if (!finding->dev || !p2p_finding_is_only_about_pcie(finding) ||
	    r->in->peers.active.count > P2P_MAX_PAIRED)
		return judged;
	if (is_disproved(r, &judged)) {
		judged.severity = P2P_INFO;
		judged.remedy = &disproved;
	}
	if (judged.severity == P2P_INFO)
		return judged;

	enum need need = need_for(r, finding);
	switch (need) {
	case NEED_OTHER_LINK:
		if (finding->pair)
			judged.remedy = &other_link;
		judged.severity = P2P_INFO;
		break;
	case NEED_REFUSED:
		judged.remedy = &refused;
		judged.severity = P2P_INFO;
		break;
	case NEED_NONE:
		judged.severity = P2P_INFO;
		break;
	case NEED_UNLESS_REFUSED:
	case NEED_UNLESS_BRIDGED:
		judged.summary = p2p_sentence_add(r->in->arena, judged.summary,
						  caveat_for(need, finding->dev));
		/* What could not be read stays unknown. */
		if (judged.severity == P2P_FAIL)
			judged.severity = P2P_WARN;
		break;
	case NEED_FOR_UNNAMED_NIC:
		judged.severity = P2P_WARN;
		break;
	case NEED_FULL:
		break;
	}
	return judged;
}
