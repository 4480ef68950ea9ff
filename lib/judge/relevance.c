/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "judge/relevance.h"

/* How much a pair depends on P2P over PCIe. A device's need is the greatest of its pairs'. */
enum need {
	NEED_NONE,            /* it is in no such pair, or in one that nobody would use */
	NEED_OTHER_LINK,      /* NVLink or xGMI joins them */
	NEED_UNLESS_BRIDGED,  /* one of those may */
	NEED_FOR_UNNAMED_NIC, /* the policy does not call the NIC a peer */
	NEED_FULL,
};

struct needs {
	enum need in_scope[P2P_SCOPES];
	bool has_working_pair, has_other_pair; /* of those that need PCIe */
};

static enum need need_of(const struct p2p_pair *pair, const struct p2p_judgement *judgement,
			 bool any_good)
{
	if (pair->transport != P2P_TRANSPORT_PCIE)
		return NEED_OTHER_LINK;
	if (!pair->of_peers && judgement->verdict == P2P_VERDICT_UNSAFE)
		return NEED_FOR_UNNAMED_NIC;
	/* A display card beside two compute cards. */
	if (!p2p_pair_matters(pair) || (judgement->between_unlike && any_good))
		return NEED_NONE;
	if (!pair->of_peers)
		return NEED_FOR_UNNAMED_NIC;
	return pair->link_may_be_hidden ? NEED_UNLESS_BRIDGED : NEED_FULL;
}

static const char *add_bridge_caveat(const struct p2p_inspection *in,
				     const struct p2p_finding *finding)
{
	const char *summary = finding->summary;
	int length = (int)strlen(summary);

	if (length && summary[length - 1] == '.')
		length--;
	if (finding->dev->fn->vendor == P2P_VENDOR_AMD)
		return TEXT(
			in,
			"%.*s. This does not apply to a pair that 'rocm-smi --showtopotype' shows as XGMI",
			length, summary);
	return TEXT(in,
		    "%.*s. This does not apply to a pair that 'nvidia-smi topo -m' shows as NV#",
		    length, summary);
}

static void soften(const struct p2p_inspection *in, struct p2p_finding *finding, enum need need)
{
	if (need == NEED_FULL || finding->severity == P2P_INFO)
		return;
	if (need == NEED_UNLESS_BRIDGED)
		finding->summary = add_bridge_caveat(in, finding);
	if (need >= NEED_UNLESS_BRIDGED) {
		/* What could not be read stays unknown for a pair of peers. */
		if (finding->severity == P2P_FAIL || need == NEED_FOR_UNNAMED_NIC)
			finding->severity = P2P_WARN;
		return;
	}
	finding->severity = P2P_INFO;
	if (need == NEED_OTHER_LINK && finding->pair)
		finding->remedy = "Nothing is needed: this pair does not use PCIe.";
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

static bool is_disproved(const struct p2p_inspection *in, const struct p2p_judgement *judgements,
			 const struct needs *by_device, const struct p2p_finding *finding)
{
	if (!p2p_finding_is_prediction(finding) || finding->scope == P2P_SCOPE_RDMA)
		return false;
	if (finding->pair)
		return judgements[finding->pair - in->pairs.items].works;
	return finding->dev && by_device[finding->dev->index].has_working_pair &&
	       !by_device[finding->dev->index].has_other_pair;
}

int p2p_soften_findings(const struct p2p_inspection *in, const struct p2p_judgement *judgements,
			struct p2p_findings *findings)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct needs *by_device = p2p_alloc(&scratch, in->snap->devices.count, sizeof(*by_device));
	const struct p2p_pair *pairs = in->pairs.items;
	bool any_good = false;

	if (!by_device)
		return -ENOMEM;
	/* With too many peers to trace their pairs, no need is known. */
	if (in->peers.active.count > P2P_MAX_PAIRED)
		return 0;
	for (size_t i = 0; i < in->pairs.count; i++)
		any_good |= pairs[i].of_peers && judgements[i].verdict == P2P_VERDICT_GOOD;
	for (size_t i = 0; i < in->pairs.count; i++) {
		const struct p2p_pair *pair = &pairs[i];
		enum need need = need_of(pair, &judgements[i], any_good);

		note_needs(by_device, pair, need);
		if (need > NEED_OTHER_LINK) {
			note_evidence(&by_device[pair->a->index], judgements[i].works);
			note_evidence(&by_device[pair->b->index], judgements[i].works);
		}
	}

	EACH(finding, *findings) {
		if (!p2p_finding_is_only_about_pcie(finding))
			continue;
		if (is_disproved(in, judgements, by_device, finding)) {
			finding->severity = P2P_INFO;
			finding->remedy =
				"Nothing is needed: a test transfer has worked all the same.";
			continue;
		}
		if (finding->pair)
			soften(in, finding,
			       need_of(finding->pair, &judgements[finding->pair - pairs],
				       any_good));
		else if (finding->dev)
			soften(in, finding,
			       by_device[finding->dev->index].in_scope[finding->scope]);
	}
	return 0;
}
