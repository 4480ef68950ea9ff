/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A pair's verdict is the worst effect among the findings that bear on it. */

#include "judge/verdict.h"
#include "check/library.h"

/* What some findings add up to. */
struct burden {
	const struct p2p_judged_finding *worst, *worst_unsafe;
	bool harms_library;
};

struct scoped_burdens {
	struct burden in_scope[P2P_SCOPES];
};

/* The findings by what they are about, so that judging a pair takes no search. */
struct index {
	struct scoped_burdens machine;
	struct scoped_burdens *by_device;
	struct burden *by_pair;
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

bool p2p_finding_is_only_about_pcie(const struct p2p_finding *finding)
{
	return finding->scope != P2P_SCOPE_ALL && finding->scope != P2P_SCOPE_FABRIC &&
	       !finding->kind->observed && !finding->always_counts;
}

bool p2p_finding_is_prediction(const struct p2p_judged_finding *judged)
{
	/* A pass does not disprove a finding that only makes the pair slower. */
	return p2p_finding_is_only_about_pcie(judged->finding) && !judged->finding->escapes_test &&
	       judged->effect != P2P_VERDICT_GOOD && judged->effect != P2P_VERDICT_DEGRADED;
}

static bool is_worse(const struct p2p_judged_finding *a, const struct p2p_judged_finding *b)
{
	int order = COMPARE(a->effect, b->effect);

	/* On a tie, prefer the finding that has no cure: it explains the verdict best. */
	if (order == 0)
		order = COMPARE(a->remedy->kind == P2P_REMEDY_NO_CURE,
				b->remedy->kind == P2P_REMEDY_NO_CURE);
	if (order == 0)
		order = COMPARE(a->finding->between_unlike, b->finding->between_unlike);
	if (order == 0)
		order = COMPARE(b->finding->unconfirmed, a->finding->unconfirmed);
	if (order == 0)
		order = COMPARE(a->severity, b->severity);
	return order > 0;
}

static void burden_add(struct burden *sum, struct burden more)
{
	if (more.worst && (!sum->worst || is_worse(more.worst, sum->worst)))
		sum->worst = more.worst;
	if (more.worst_unsafe &&
	    (!sum->worst_unsafe || is_worse(more.worst_unsafe, sum->worst_unsafe)))
		sum->worst_unsafe = more.worst_unsafe;
	sum->harms_library |= more.harms_library;
}

static bool index_init(struct index *index, struct p2p_arena *arena,
		       const struct p2p_inspection *in)
{
	*index = (struct index){
		.by_device = p2p_alloc(arena, in->snap->devices.count, sizeof(*index->by_device)),
		.by_pair = p2p_alloc(arena, in->pairs.count, sizeof(*index->by_pair)),
	};
	return index->by_device && index->by_pair;
}

static void index_add(const struct p2p_inspection *in, struct index *index,
		      const struct p2p_judged_finding *judged)
{
	const struct p2p_finding *finding = judged->finding;
	bool is_unsafe = judged->effect == P2P_VERDICT_UNSAFE;
	const struct burden burden = { judged, is_unsafe ? judged : NULL,
				       is_unsafe && !finding->spares_library };

	if (judged->effect == P2P_VERDICT_GOOD)
		return;
	if (!finding->dev)
		burden_add(&index->machine.in_scope[finding->scope], burden);
	else if (!finding->pair)
		burden_add(&index->by_device[finding->dev->index].in_scope[finding->scope], burden);
	else if (p2p_scope_covers(finding->scope, finding->pair))
		burden_add(&index->by_pair[finding->pair - in->pairs.items], burden);
}

static void add_in_scope(struct burden *sum, const struct scoped_burdens *burdens,
			 const struct p2p_pair *pair)
{
	for (enum p2p_scope scope = 0; scope < P2P_SCOPES; scope++)
		if (burdens->in_scope[scope].worst && p2p_scope_covers(scope, pair))
			burden_add(sum, burdens->in_scope[scope]);
}

/* All that bears on the pair itself, on a device of its route, or on the machine. */
static struct burden burden_of(const struct p2p_inspection *in, const struct index *index,
			       const struct p2p_pair *pair)
{
	const struct p2p_device *const ends[] = { pair->a, pair->b };
	const struct p2p_device *turn = p2p_pair_actual_turn(pair);
	struct burden sum = index->by_pair[pair - in->pairs.items];

	add_in_scope(&sum, &index->machine, pair);
	for (size_t i = 0; i < ELEMENTS(ends); i++)
		for (const struct p2p_device *dev = ends[i]; dev != turn; dev = dev->parent)
			add_in_scope(&sum, &index->by_device[dev->index], pair);
	return sum;
}

bool p2p_finding_bears_on(const struct p2p_finding *finding, const struct p2p_pair *pair)
{
	const struct p2p_device *dev = finding->dev, *turn = p2p_pair_actual_turn(pair);

	if (!p2p_scope_covers(finding->scope, pair))
		return false;
	if (!dev || finding->pair)
		return !dev || finding->pair == pair;
	if (turn && p2p_device_leads_to(dev, turn))
		return false;
	return p2p_device_leads_to(dev, pair->a) || p2p_device_leads_to(dev, pair->b);
}

static const char *good_reason(const struct p2p_inspection *in, const struct p2p_pair *pair,
			       const char *environment)
{
	static const char *const methods[] = { "", " by copy engine", " by kernels" };
	const struct p2p_tested *tested = p2p_tests_of(&in->tests, pair);
	const char *seen = "";

	if (tested && tested->data_arrives)
		return TEXT(
			in,
			"It works: a test transfer%s ran at %.1f GB/s, and every byte arrived.%s",
			methods[tested->method], (double)tested->transfer->mb_per_s / 1000,
			environment ? TEXT(in, " %s needs %s to use it.",
					   p2p_library_subject(in, pair), environment)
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
			    seen, p2p_library_subject(in, pair), environment);
	return TEXT(in, "Traffic %s, and nothing is in the way%s.",
		    pair->route == P2P_ROUTE_DIRECT ? "turns in the switch" : "crosses the CPU",
		    seen);
}

static const char *bad_reason(const struct p2p_inspection *in, const struct p2p_pair *pair,
			      const struct p2p_judged_finding *cause)
{
	const char *reason = cause->finding->reason ?: cause->summary, *caveat = "";

	if (cause->provisional)
		reason =
			"A device on their route has only just appeared, and is still being set up";
	else if (cause->effect != cause->finding->effect)
		reason = "The policy ignores a report that the stock driver refuses this pair";
	if (pair->link_may_be_hidden && cause->finding->scope != P2P_SCOPE_ALL)
		caveat = pair->a->fn->vendor == P2P_VENDOR_AMD ? " (unless xGMI links them)"
							       : " (unless NVLink joins them)";
	return p2p_sentence_add(in->arena, reason, TEXT(in, "%s.", caveat));
}

static struct p2p_judgement judge(const struct p2p_inspection *in, const struct p2p_pair *pair,
				  struct burden burden)
{
	const struct p2p_tested *tested = p2p_tests_of(&in->tests, pair);
	struct p2p_judgement judgement = {
		.hazard = burden.worst_unsafe ? bad_reason(in, pair, burden.worst_unsafe) : NULL,
		.spares_library = burden.worst_unsafe && !burden.harms_library,
		.environment = p2p_library_environment(in, pair),
	};

	if (burden.worst) {
		judgement.verdict = burden.worst->effect;
		judgement.cause = burden.worst->finding;
		judgement.reason = bad_reason(in, pair, burden.worst);
	} else {
		judgement.reason = good_reason(in, pair, judgement.environment);
	}
	if (judgement.verdict == P2P_VERDICT_REFUSED)
		judgement.environment = NULL;
	judgement.works = tested && tested->data_arrives &&
			  tested->transfer->result == P2P_RESULT_OK &&
			  !p2p_judgement_rules_out(&judgement);
	return judgement;
}

/*
 * Whether a transfer has shown what happens, so that nothing needs predicting. Copies alone do not
 * show that a pair is safe: jobs use kernels, which can hang where a copy does not.
 */
static bool is_outranked(const struct p2p_inspection *in, const struct p2p_pair *pair,
			 struct burden burden)
{
	const struct p2p_tested *tested = p2p_tests_of(&in->tests, pair);

	if (tested && tested->transfer->result >= P2P_RESULT_HANG)
		return !tested->cannot_be_repeated;
	if (!tested || !tested->data_arrives || tested->transfer->result > P2P_RESULT_SLOW)
		return false;
	return tested->method != P2P_METHOD_COPY || !burden.worst_unsafe;
}

const struct p2p_judgement *p2p_judge_pairs(const struct p2p_inspection *in,
					    struct p2p_judged_findings findings)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_judgement *judgements =
		p2p_alloc(in->arena, in->pairs.count, sizeof(*judgements));
	struct index all, without_predictions;

	if (!judgements || !index_init(&all, &scratch, in) ||
	    !index_init(&without_predictions, &scratch, in))
		return NULL;
	EACH(judged, findings) {
		index_add(in, &all, judged);
		if (!p2p_finding_is_prediction(judged))
			index_add(in, &without_predictions, judged);
	}
	EACH(pair, in->pairs) {
		struct burden burden = burden_of(in, &all, pair);

		if (is_outranked(in, pair, burden))
			burden = burden_of(in, &without_predictions, pair);
		judgements[pair - in->pairs.items] = judge(in, pair, burden);
	}
	return judgements;
}
