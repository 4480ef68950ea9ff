/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "report/summary.h"

/* The verdicts of the pairs of peers, or of the paths to NICs. */
struct tally {
	size_t total, unlike, working;
	size_t of[P2P_VERDICT_REFUSED + 1];
};

static void count(struct tally *tally, const struct p2p_judgement *judgement)
{
	tally->working += judgement->works && judgement->verdict == P2P_VERDICT_GOOD;
	tally->total++;
	tally->of[judgement->verdict]++;
	tally->unlike += p2p_judgement_is_of_unlike(judgement);
}

/* Lost data is worse than no P2P. A display card beside good pairs is no fault. */
static enum p2p_verdict leading_verdict(const struct tally *tally)
{
	size_t excused = tally->of[P2P_VERDICT_GOOD] ? tally->unlike : 0;

	if (tally->of[P2P_VERDICT_UNSAFE])
		return P2P_VERDICT_UNSAFE;
	if (tally->of[P2P_VERDICT_REFUSED] > excused)
		return P2P_VERDICT_REFUSED;
	if (tally->of[P2P_VERDICT_DEGRADED])
		return P2P_VERDICT_DEGRADED;
	return tally->of[P2P_VERDICT_UNKNOWN] ? P2P_VERDICT_UNKNOWN : P2P_VERDICT_GOOD;
}

static const char *describe_tally(const struct p2p_inspection *in, const struct tally *tally,
				  const char *subject, const char *unit)
{
	static const char *const phrases[] = {
		[P2P_VERDICT_GOOD] = "looks good",      [P2P_VERDICT_UNKNOWN] = "is in doubt",
		[P2P_VERDICT_DEGRADED] = "is degraded", [P2P_VERDICT_UNSAFE] = "is unsafe",
		[P2P_VERDICT_REFUSED] = "is refused",
	};
	enum p2p_verdict verdict = leading_verdict(tally);
	const char *share =
		tally->of[verdict] < tally->total ? TEXT(in, "%zu of ", tally->of[verdict]) : "";

	bool is_proved = verdict == P2P_VERDICT_GOOD && tally->working == tally->of[verdict];

	return TEXT(in, "%s %s for %s%zu %s%s", subject, is_proved ? "works" : phrases[verdict],
		    share, tally->total, unit, plural(tally->total));
}

static const char *describe_verdicts(const struct p2p_inspection *in,
				     const struct p2p_judgement *judgements)
{
	struct tally pairs = {}, paths = {};
	struct p2p_strings parts = {};

	for (size_t i = 0; i < in->pairs.count; i++)
		if (p2p_pair_matters(&in->pairs.items[i]))
			count(in->pairs.items[i].of_peers ? &pairs : &paths, &judgements[i]);
	if (pairs.total)
		P2P_APPEND(in->arena, parts, describe_tally(in, &pairs, "P2P", "pair"));
	if (paths.total)
		P2P_APPEND(in->arena, parts, describe_tally(in, &paths, "GPUDirect RDMA", "path"));
	if (parts.count)
		return p2p_join(in->arena, parts, ", ");
	return in->peers.active.count > P2P_MAX_PAIRED ? "Too many peers to judge"
						       : "No pair for P2P";
}

/* NULL if there is no port to manage. */
static const char *describe_ports(const struct p2p_inspection *in)
{
	size_t managed = 0, held = 0, wrong = 0, unread = 0, redirecting = 0;

	EACH(step, in->plan.steps) {
		if (!p2p_step_is_managed(step))
			continue;

		uint16_t significant =
			step->rule->want == P2P_WANT_BITS ? P2P_ACS_BITS : P2P_ACS_REDIRECT;
		managed++;
		unread += step->port->fn->regs.acs != P2P_YES;
		if (!p2p_step_exposes_guest(step))
			held += p2p_step_must_isolate(step) || step->paused_for;
		wrong += (p2p_step_deviation(step, p2p_step_control(step)) & significant) != 0;
		redirecting += p2p_device_redirects(step->port);
	}
	if (!managed)
		return NULL;
	if (unread)
		return TEXT(in, "ACS unknown on %zu of %zu port%s", unread, managed,
			    plural(managed));
	if (held)
		return TEXT(in, "ACS held on %zu of %zu port%s", held, managed, plural(managed));
	if (wrong)
		return TEXT(in, "ACS %s on %zu of %zu port%s",
			    redirecting >= wrong ? "redirects" : "not as wanted", wrong, managed,
			    plural(managed));
	return TEXT(in, "ACS %s on %zu port%s", redirecting ? "as wanted" : "clear", managed,
		    plural(managed));
}

static const char *describe_peers(const struct p2p_inspection *in)
{
	uint64_t least = UINT64_MAX, most = 0;
	struct p2p_strings parts = {};
	unsigned modes = 0;
	size_t gpus = 0;

	EACH(peer, in->peers.all)
		gpus += peer->dev->class == P2P_CLASS_GPU;
	EACH(peer, in->peers.active) {
		modes |= 1U << peer->dev->fn->iommu;
		if (peer->dev->class == P2P_CLASS_GPU && peer->aperture.bytes) {
			least = MIN(least, peer->aperture.bytes);
			most = MAX(most, peer->aperture.bytes);
		}
	}
	if (gpus)
		P2P_APPEND(in->arena, parts, TEXT(in, "%zu GPU%s", gpus, plural(gpus)));
	else
		P2P_APPEND(in->arena, parts,
			   in->snap->facts->incomplete ? "no GPU identified" : "no GPU");
	if (in->peers.all.count > gpus)
		P2P_APPEND(in->arena, parts,
			   TEXT(in, "%zu other peer%s", in->peers.all.count - gpus,
				plural(in->peers.all.count - gpus)));
	if (most && least < most)
		P2P_APPEND(in->arena, parts,
			   TEXT(in, "%s to %s BARs", p2p_size_label(least).text,
				p2p_size_label(most).text));
	else if (most)
		P2P_APPEND(in->arena, parts,
			   TEXT(in, "%s BAR%s", p2p_size_label(most).text, plural(gpus)));
	if (modes > 1)
		P2P_APPEND(in->arena, parts,
			   TEXT(in, "IOMMU %s",
				modes & (modes - 1) ? "mixed"
						    : p2p_iommu_names[__builtin_ctz(modes)]));
	return p2p_join(in->arena, parts, ", ");
}

/* Of the findings that make the state, that of the earliest step; one with a device comes first. */
static const struct p2p_judged_finding *first_fault(const struct p2p_results *results,
						    const struct p2p_cure *cure)
{
	const struct p2p_judged_finding *first = NULL, *all = results->findings.items;

	EACH(judged, results->findings) {
		if (judged->severity == P2P_INFO || judged->severity < p2p_results_state(results))
			break;
		if (!first || (p2p_finding_device(judged->finding) &&
			       (!p2p_finding_device(first->finding) ||
				cure->step_of[judged - all] < cure->step_of[first - all])))
			first = judged;
	}
	return first;
}

static const char *describe_fault(const struct p2p_inspection *in,
				  const struct p2p_judged_finding *fault)
{
	if (!fault)
		return "";

	const struct p2p_finding *finding = fault->finding;
	const char *device = p2p_finding_device(finding);
	if (finding->kind == KIND(ROUTE_REDIRECTED))
		device = finding->pair->blockers.items[0]->label;
	return TEXT(in, " (%s: %s%s%s)", p2p_severity_names[fault->severity], finding->kind->code,
		    device ? " on " : "", device ?: "");
}

const char *p2p_summarize(const struct p2p_inspection *in, const struct p2p_results *results,
			  const struct p2p_cure *cure)
{
	enum p2p_mode mode = p2p_inputs_mode(&in->inputs);
	const char *ports = describe_ports(in);
	struct p2p_strings parts = {};

	P2P_APPEND(in->arena, parts,
		   TEXT(in, "%s%s", describe_verdicts(in, results->judgements),
			describe_fault(in, first_fault(results, cure))));
	if (mode != P2P_MODE_ENFORCE)
		ports = TEXT(in, "%s (%s)", ports ?: "no port to manage", p2p_mode_names[mode]);
	if (ports)
		P2P_APPEND(in->arena, parts, ports);
	P2P_APPEND(in->arena, parts, describe_peers(in));
	return p2p_join(in->arena, parts, "; ");
}
