/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The rules that hold for every finding, and the order in which they apply. */

#include "judge/judge.h"
#include "judge/relevance.h"
#include "judge/tally.h"
#include "judge/verdict.h"

static bool is_settling(const struct p2p_inspection *in, const struct p2p_device *dev)
{
	return in->inputs.now < p2p_memory_settles_at(in->inputs.memory, dev);
}

/* Whether the finding's device, or any peer if it names none, may yet get its driver. */
static bool driver_may_load(const struct p2p_inspection *in, const struct p2p_finding *finding)
{
	if (finding->dev)
		return is_settling(in, finding->dev);
	EACH(peer, in->peers.all)
		if (is_settling(in, peer->dev))
			return true;
	return false;
}

static bool ignore_matches(const struct p2p_ignore *rule, const struct p2p_finding *finding)
{
	if (rule->check && !streq(rule->check, p2p_check_names[finding->kind->check]))
		return false;
	if (rule->code && !streq(rule->code, finding->kind->code))
		return false;
	/* A guest without isolation can be ignored only by its own code. */
	if (!rule->code && finding->kind == KIND(ACS_NOT_ISOLATED))
		return false;
	if (!rule->by_device)
		return true;
	return streq(p2p_address_label(rule->device).text, p2p_finding_device(finding)) ||
	       (finding->peer && finding->peer->address == rule->device);
}

static bool is_ignored(const struct p2p_policy *policy, const struct p2p_finding *finding)
{
	EACH(rule, policy->ignore)
		if (ignore_matches(rule, finding))
			return true;
	return false;
}

/* With fewer than two peers, P2P matters only to a GPU that shares a switch with a NIC. */
static enum p2p_severity highest_severity(const struct p2p_inspection *in)
{
	if (in->peers.active.count >= 2)
		return P2P_FAIL;
	EACH(pair, in->pairs)
		if (p2p_pair_matters(pair))
			return P2P_WARN;
	return P2P_INFO;
}

/* What a finding means before any pair has a verdict. */
static struct p2p_judged_finding weigh(const struct p2p_inspection *in,
				       const struct p2p_finding *finding, enum p2p_severity highest)
{
	struct p2p_judged_finding judged = {
		.finding = finding,
		.summary = finding->summary,
		.remedy = &finding->remedy,
		.severity = finding->accepted ? P2P_INFO : finding->severity,
		.effect = finding->effect,
		.provisional = finding->provisional,
		.ignored = finding->accepted,
	};

	/* A device that is lost leaves fewer peers, and must still be reported. */
	if (finding->unlisted && !finding->dev)
		judged.effect = P2P_VERDICT_GOOD;
	else if (!finding->always_counts)
		judged.severity = MIN(judged.severity, highest);
	if (judged.severity == P2P_FAIL && finding->kind->awaits_driver &&
	    driver_may_load(in, finding)) {
		judged.severity = P2P_UNSURE;
		judged.provisional = true;
		judged.summary =
			TEXT(in, "%s; a driver may yet load and change that", finding->summary);
	}
	if (judged.provisional && judged.effect)
		judged.effect = P2P_VERDICT_UNKNOWN;
	/* An owner who ignores a refusal that rests on others' reports may know better. */
	if (finding->unconfirmed && judged.effect == P2P_VERDICT_REFUSED &&
	    is_ignored(in->policy, finding))
		judged.effect = P2P_VERDICT_UNKNOWN;
	return judged;
}

static struct p2p_judged_finding apply_ignore(const struct p2p_policy *policy,
					      struct p2p_judged_finding judged)
{
	bool asks_for_something = judged.severity > P2P_INFO || judged.remedy->along_with;

	if (asks_for_something && is_ignored(policy, judged.finding)) {
		judged.severity = P2P_INFO;
		judged.ignored = true;
	}
	return judged;
}

static int compare_worst_first(const void *a, const void *b)
{
	const struct p2p_judged_finding *left = a, *right = b;
	const struct p2p_finding *x = left->finding, *y = right->finding;
	int order = COMPARE(right->severity, left->severity);

	if (order == 0)
		order = COMPARE(x->kind->check, y->kind->check);
	if (order == 0)
		order = strcmp(x->kind->code, y->kind->code);
	if (order == 0)
		order = strcmp(p2p_finding_device(x) ?: "", p2p_finding_device(y) ?: "");
	if (order == 0)
		order = strcmp(x->peer ? x->peer->label : "", y->peer ? y->peer->label : "");
	if (order == 0)
		order = strcmp(left->summary, right->summary);
	return order;
}

static void sort_worst_first(struct p2p_judged_findings findings)
{
	if (findings.count)
		qsort(findings.items, findings.count, sizeof(*findings.items), compare_worst_first);
}

int p2p_judge(const struct p2p_inspection *in, const struct p2p_findings *findings,
	      struct p2p_results *ret)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	enum p2p_severity highest = highest_severity(in);
	struct p2p_judged_findings weighed = { p2p_alloc(&scratch, findings->count,
							 sizeof(*weighed.items)) };
	struct p2p_results results = {};

	if (!weighed.items)
		return -ENOMEM;
	EACH(finding, *findings)
		weighed.items[weighed.count++] = weigh(in, finding, highest);

	/* Verdicts come before `ignore`, so that a policy cannot make a pair look good. */
	results.judgements = p2p_judge_pairs(in, weighed);
	if (!results.judgements)
		return -ENOMEM;
	results.pairs = p2p_tally(in, results.judgements, true);
	results.paths = p2p_tally(in, results.judgements, false);
	EACH(pair, in->pairs) {
		const struct p2p_judgement *judgement = &results.judgements[pair - in->pairs.items];

		if (judgement->cause && p2p_pair_leads(&results, pair, judgement))
			weighed.items[judgement->cause - findings->items].decides = true;
	}

	const struct p2p_relevance *relevance =
		p2p_relevance_make(&scratch, in, results.judgements);
	if (scratch.failed)
		return -ENOMEM;
	EACH(judged, weighed) {
		if (p2p_relevance_drops(relevance, judged->finding))
			continue;

		struct p2p_judged_finding relevant = p2p_relevance_apply(relevance, *judged);
		P2P_APPEND(in->arena, results.findings, apply_ignore(in->policy, relevant));
	}
	sort_worst_first(results.findings);
	*ret = results;
	return 0;
}

struct p2p_results p2p_results_with(const struct p2p_inspection *in,
				    const struct p2p_results *results,
				    const struct p2p_findings *more)
{
	struct p2p_results all = *results;
	enum p2p_severity highest = highest_severity(in);

	if (!more->count)
		return all;
	all.findings = (struct p2p_judged_findings){};
	EACH(judged, results->findings)
		P2P_APPEND(in->arena, all.findings, *judged);
	EACH(finding, *more)
		P2P_APPEND(in->arena, all.findings,
			   apply_ignore(in->policy, weigh(in, finding, highest)));
	sort_worst_first(all.findings);
	return all;
}
