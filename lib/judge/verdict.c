/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A pair's verdict is the worst effect among the findings that bear on it. */

#include "judge/verdict.h"
#include "check/library.h"

/* The finding with the worst effect, for each scope. */
struct worst {
	const struct p2p_finding *in_scope[P2P_SCOPES];
};

struct index {
	struct worst machine;
	struct worst *by_device;
	const struct p2p_finding **by_pair;
};

/* The second leaves predictions out, for pairs on which a transfer has run. */
enum {
	INDEX_ALL,
	INDEX_SEEN,
	INDEX_COUNT
};

bool p2p_scope_covers(enum p2p_scope scope, const struct p2p_pair *pair)
{
	bool pcie = pair->transport == P2P_TRANSPORT_PCIE;

	switch (scope) {
	case P2P_SCOPE_PCIE:
		return pcie;
	case P2P_SCOPE_PCIE_GPUS:
		return pcie && p2p_pair_is_gpus(pair);
	case P2P_SCOPE_RDMA:
		return pair->nic;
	case P2P_SCOPE_FABRIC:
		return !pcie;
	default:
		return true;
	}
}

/* Of two with one effect, that which no mending would end comes first, then the more severe. */
static void keep_worse(const struct p2p_finding **kept, const struct p2p_finding *finding)
{
	if (!finding || finding->effect == P2P_VERDICT_GOOD)
		return;

	int order = *kept ? COMPARE(finding->effect, (*kept)->effect) : 1;
	if (order == 0)
		order = COMPARE(finding->between_unlike, (*kept)->between_unlike);
	if (order == 0)
		order = COMPARE(finding->severity, (*kept)->severity);
	if (order > 0)
		*kept = finding;
}

static void add_to_index(const struct p2p_inspection *in, struct index *index,
			 const struct p2p_finding *finding)
{
	if (finding->pair && p2p_scope_covers(finding->scope, finding->pair))
		keep_worse(&index->by_pair[finding->pair - in->pairs.items], finding);
	else if (!finding->pair && finding->dev)
		keep_worse(&index->by_device[finding->dev->index].in_scope[finding->scope],
			   finding);
	else if (!finding->pair)
		keep_worse(&index->machine.in_scope[finding->scope], finding);
}

static void consider(const struct p2p_finding **cause, const struct worst *worst,
		     const struct p2p_pair *pair)
{
	for (enum p2p_scope scope = 0; scope < P2P_SCOPES; scope++)
		if (p2p_scope_covers(scope, pair))
			keep_worse(cause, worst->in_scope[scope]);
}

static const struct p2p_finding *find_cause(const struct index *index, const struct p2p_pair *pair,
					    const struct p2p_finding *cause)
{
	const struct p2p_device *const ends[] = { pair->a, pair->b };

	consider(&cause, &index->machine, pair);
	for (size_t i = 0; i < ELEMENTS(ends); i++)
		for (const struct p2p_device *dev = ends[i]; dev != p2p_pair_actual_turn(pair);
		     dev = dev->parent)
			consider(&cause, &index->by_device[dev->index], pair);
	return cause;
}

static const char *good_reason(const struct p2p_inspection *in, const struct p2p_pair *pair,
			       const char *environment)
{
	const struct p2p_transfer *transfer = p2p_tests_find(&in->tests, pair);
	const char *seen = "";

	if (transfer)
		return TEXT(
			in,
			"It works: a test transfer%s ran at %.1f GB/s, and every byte arrived.%s",
			transfer->method == P2P_METHOD_COPY ? " by copy engine" : "",
			(double)transfer->mb_per_s / 1000,
			environment ? TEXT(in, " %s needs %s to use it.", p2p_library_name(pair),
					   environment)
				    : "");
	if (pair->transport == P2P_TRANSPORT_XGMI)
		return "xGMI links them.";
	if (pair->transport == P2P_TRANSPORT_NVLINK && in->snap->has_nvswitch)
		return "NVLink joins them through an NVSwitch, as long as the fabric manager runs.";
	if (pair->transport == P2P_TRANSPORT_NVLINK)
		return "NVLink joins them.";
	if (pair->a->fn->iommu == P2P_IOMMU_UNKNOWN ||
	    !p2p_source_provides(in, P2P_PROVIDES_DRIVERS))
		seen = " as far as this file shows";
	if (environment)
		return TEXT(in,
			    "Nothing is in the way%s, but %s uses P2P across the CPU only with %s.",
			    seen, p2p_library_name(pair), environment);
	return TEXT(in, "Traffic %s, and nothing is in the way%s.",
		    pair->route == P2P_ROUTE_DIRECT ? "turns in the switch" : "crosses the CPU",
		    seen);
}

static struct p2p_judgement judge(const struct p2p_inspection *in, const struct p2p_pair *pair,
				  const struct p2p_finding *cause)
{
	struct p2p_judgement judgement = {
		.verdict = cause ? cause->effect : P2P_VERDICT_GOOD,
		.environment = p2p_library_environment(in, pair),
	};
	const struct p2p_transfer *transfer = p2p_tests_find(&in->tests, pair);

	judgement.works = transfer && transfer->result == P2P_RESULT_OK &&
			  judgement.verdict < P2P_VERDICT_UNSAFE;

	if (!cause) {
		judgement.reason = good_reason(in, pair, judgement.environment);
		return judgement;
	}

	const char *reason = cause->reason ?: cause->summary, *caveat = "";
	int length = (int)strlen(reason);
	if (length && reason[length - 1] == '.')
		length--;
	if (pair->link_may_be_hidden && cause->scope != P2P_SCOPE_ALL)
		caveat = pair->a->fn->vendor == P2P_VENDOR_AMD ? " (unless xGMI links them)"
							       : " (unless NVLink joins them)";
	judgement.reason = TEXT(in, "%.*s%s.", length, reason, caveat);
	judgement.between_unlike =
		judgement.verdict == P2P_VERDICT_REFUSED && cause->between_unlike;
	return judgement;
}

/*
 * Whether a transfer has shown what happens, so that nothing needs predicting. Copies alone do not
 * show that a pair is safe: jobs use kernels, which can hang where a copy does not.
 */
static bool is_outranked(const struct p2p_inspection *in, const struct p2p_pair *pair,
			 const struct p2p_finding *cause)
{
	const struct p2p_transfer *transfer = p2p_tests_find(&in->tests, pair);

	if (!transfer || transfer->result == P2P_RESULT_REFUSED ||
	    transfer->result == P2P_RESULT_ERROR)
		return false;
	return transfer->method != P2P_METHOD_COPY || !cause || cause->effect != P2P_VERDICT_UNSAFE;
}

const struct p2p_judgement *p2p_judge_pairs(const struct p2p_inspection *in,
					    const struct p2p_findings *findings)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_judgement *judgements =
		p2p_alloc(in->arena, in->pairs.count, sizeof(*judgements));
	struct index indexes[INDEX_COUNT] = {};

	for (struct index *index = indexes; index < indexes + INDEX_COUNT; index++) {
		index->by_device =
			p2p_alloc(&scratch, in->snap->devices.count, sizeof(struct worst));
		index->by_pair = p2p_alloc(&scratch, in->pairs.count, sizeof(struct p2p_finding *));
		if (!judgements || !index->by_device || !index->by_pair)
			return NULL;
	}
	EACH(finding, *findings) {
		add_to_index(in, &indexes[INDEX_ALL], finding);
		if (!p2p_finding_is_prediction(finding))
			add_to_index(in, &indexes[INDEX_SEEN], finding);
	}
	for (size_t i = 0; i < in->pairs.count; i++) {
		const struct p2p_pair *pair = &in->pairs.items[i];
		const struct p2p_finding *cause =
			find_cause(&indexes[INDEX_ALL], pair, indexes[INDEX_ALL].by_pair[i]);

		if (is_outranked(in, pair, cause))
			cause = find_cause(&indexes[INDEX_SEEN], pair,
					   indexes[INDEX_SEEN].by_pair[i]);
		judgements[i] = judge(in, pair, cause);
	}
	return judgements;
}
