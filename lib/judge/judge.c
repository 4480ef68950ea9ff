/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Runs the checks, and applies the rules that hold for all of them. */

#include "judge/judge.h"
#include "check/checks.h"
#include "judge/relevance.h"

#define MOST_PEERS_UNFOLDED 32

static const struct check {
	enum p2p_check name;
	void (*run)(const struct p2p_inspection *in, struct p2p_findings *out);
	bool always_counts;  /* also on a machine with no pair */
	bool awaits_drivers; /* a driver that has yet to load may change what it finds */
} checks[] = {
	{ P2P_CHECK_POLICY, p2p_check_policy, .always_counts = true },
	{ P2P_CHECK_INVENTORY, p2p_check_inventory, .awaits_drivers = true },
	{ P2P_CHECK_GPU, p2p_check_gpu },
	{ P2P_CHECK_REBAR, p2p_check_rebar, .awaits_drivers = true },
	{ P2P_CHECK_IOMMU, p2p_check_iommu },
	{ P2P_CHECK_ACS, p2p_check_acs, .always_counts = true },
	{ P2P_CHECK_ACS, p2p_check_isolation, .always_counts = true },
	{ P2P_CHECK_ROUTE, p2p_check_route },
	{ P2P_CHECK_ROUTE, p2p_check_refusal },
	{ P2P_CHECK_ROUTE, p2p_check_table_routes },
	{ P2P_CHECK_DRIVER, p2p_check_driver, .awaits_drivers = true },
	{ P2P_CHECK_FABRIC, p2p_check_fabric },
	{ P2P_CHECK_FABRIC, p2p_check_table_links },
	{ P2P_CHECK_RDMA, p2p_check_rdma },
	{ P2P_CHECK_LIBRARY, p2p_check_library },
	{ P2P_CHECK_LINK, p2p_check_link },
	{ P2P_CHECK_AER, p2p_check_aer },
	{ P2P_CHECK_DRIFT, p2p_check_drift, .always_counts = true },
	{ P2P_CHECK_CMDLINE, p2p_check_cmdline },
	{ P2P_CHECK_FIRMWARE, p2p_check_firmware },
	{ P2P_CHECK_ADVISORY, p2p_check_advisory },
	{ P2P_CHECK_TEST, p2p_check_test },
	{ P2P_CHECK_CMDLINE, p2p_check_fixed },
	{ P2P_CHECK_DRIFT, p2p_check_setback, .always_counts = true },
};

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
	if (rule->check && !streq(rule->check, p2p_check_names[finding->check]))
		return false;
	if (rule->code && !streq(rule->code, finding->code))
		return false;
	/* Whoever ignores a whole check or device does not mean a guest without isolation. */
	if (!rule->code && streq(finding->code, "acs.not-isolated"))
		return false;
	if (!rule->by_device)
		return true;
	return streq(p2p_address_label(rule->device).text, finding->device) ||
	       (finding->peer && finding->peer->address == rule->device);
}

static bool is_ignored(const struct p2p_policy *policy, const struct p2p_finding *finding)
{
	EACH(rule, policy->ignore)
		if (ignore_matches(rule, finding))
			return true;
	return false;
}

/*
 * With fewer than two peers there is no P2P to be wrong, unless a GPU shares a switch with a NIC.
 */
static enum p2p_severity highest_severity(const struct p2p_inspection *in)
{
	if (in->peers.active.count >= 2)
		return P2P_FAIL;
	EACH(pair, in->pairs)
		if (p2p_pair_matters(pair))
			return P2P_WARN;
	return P2P_INFO;
}

static void apply_common_rules(const struct p2p_inspection *in, const struct check *check,
			       enum p2p_severity highest, struct p2p_finding *finding)
{
	finding->check = check->name;
	if (finding->dev)
		finding->device = finding->dev->label;
	if (!check->always_counts && !finding->always_counts)
		finding->severity = MIN(finding->severity, highest);
	if (finding->severity == P2P_FAIL && check->awaits_drivers &&
	    driver_may_load(in, finding)) {
		finding->severity = P2P_UNSURE;
		finding->provisional = true;
		finding->summary =
			TEXT(in, "%s; a driver may yet load and change that", finding->summary);
	}
	if (finding->provisional && finding->effect) {
		finding->effect = P2P_VERDICT_UNKNOWN;
		finding->reason =
			"A device on their route has only just appeared, and is still being set up";
	}
	/* Whoever ignores a reported refusal may know better, as with a patched driver. */
	if (check->name == P2P_CHECK_ADVISORY && finding->effect == P2P_VERDICT_REFUSED &&
	    is_ignored(in->policy, finding)) {
		finding->effect = P2P_VERDICT_UNKNOWN;
		finding->reason =
			"The policy ignores a report that the stock driver refuses this pair";
	}
}

static int finding_compare(const void *a, const void *b)
{
	const struct p2p_finding *x = a, *y = b;

	if (x->severity != y->severity)
		return COMPARE(y->severity, x->severity);
	if (x->check != y->check)
		return COMPARE(x->check, y->check);

	int order = strcmp(x->code, y->code);
	if (order == 0)
		order = strcmp(x->device ?: "", y->device ?: "");
	if (order == 0)
		order = strcmp(x->peer ? x->peer->label : "", y->peer ? y->peer->label : "");
	if (order == 0)
		order = strcmp(x->summary, y->summary);
	return order;
}

static bool say_the_same(const struct p2p_finding *a, const struct p2p_finding *b)
{
	return a->ignored == b->ignored && streq(a->summary, b->summary) &&
	       streq(a->remedy, b->remedy);
}

/* The finding about another pair that this one repeats, among the last of those kept; or NULL. */
static const struct p2p_finding *find_twin(const struct p2p_finding *kept, size_t count,
					   const struct p2p_finding *finding)
{
	for (size_t i = count; finding->pair && i-- > 0;) {
		if (kept[i].severity != finding->severity || !streq(kept[i].code, finding->code))
			break;
		if (kept[i].pair && say_the_same(&kept[i], finding))
			return &kept[i];
	}
	return NULL;
}

/* Pairs grow as the square of the peers, so on a large machine what they share is said once. */
static const struct p2p_strings *fold_pair_findings(const struct p2p_inspection *in,
						    struct p2p_findings *findings)
{
	struct p2p_strings *folded = p2p_alloc(in->arena, in->pairs.count, sizeof(*folded));
	size_t *repeats = p2p_alloc(findings->arena, findings->count, sizeof(*repeats));
	struct p2p_finding *kept = findings->items;
	size_t count = 0;

	if (!repeats || !folded)
		return NULL;
	EACH(finding, *findings) {
		const struct p2p_finding *twin = find_twin(kept, count, finding);

		if (!twin) {
			kept[count++] = *finding;
			continue;
		}
		repeats[twin - kept]++;
		if (finding->severity > P2P_INFO)
			P2P_APPEND(in->arena, folded[finding->pair - in->pairs.items],
				   finding->code);
	}
	findings->count = count;
	for (size_t i = 0; i < count; i++)
		if (repeats[i])
			kept[i].summary =
				p2p_format(findings->arena, "%s (likewise for %zu more pair%s)",
					   kept[i].summary, repeats[i], plural(repeats[i]));
	return folded;
}

int p2p_run_checks(const struct p2p_inspection *in, struct p2p_results *ret)
{
	struct p2p_findings findings = { .arena = in->arena };
	enum p2p_severity highest = highest_severity(in);

	for (const struct check *check = checks; check < checks + ELEMENTS(checks); check++) {
		size_t first = findings.count;

		check->run(in, &findings);
		for (size_t i = first; i < findings.count; i++)
			apply_common_rules(in, check, highest, &findings.items[i]);
	}

	/* A verdict says what will happen, whatever the policy ignores. */
	const struct p2p_judgement *judgements = p2p_judge_pairs(in, &findings);
	if (!judgements || p2p_soften_findings(in, judgements, &findings) < 0)
		return -ENOMEM;
	EACH(finding, findings)
		if (finding->severity > P2P_INFO && is_ignored(in->policy, finding))
			p2p_finding_accept(finding);
	if (findings.count)
		qsort(findings.items, findings.count, sizeof(*findings.items), finding_compare);

	const struct p2p_strings *folded = NULL;
	if (in->peers.active.count > MOST_PEERS_UNFOLDED)
		folded = fold_pair_findings(in, &findings);

	struct p2p_cure cure = p2p_cure_make(in, judgements, &findings);
	*ret = (struct p2p_results){ findings, judgements, cure, folded };
	return in->arena->failed ? -ENOMEM : 0;
}
