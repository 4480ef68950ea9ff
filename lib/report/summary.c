/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "report/summary.h"

static const char *describe_tally(const struct p2p_inspection *in, const struct p2p_tally *tally,
				  const char *subject, const char *unit)
{
	static const char *const phrases[] = {
		[P2P_VERDICT_GOOD] = "looks good",      [P2P_VERDICT_UNKNOWN] = "is in doubt",
		[P2P_VERDICT_DEGRADED] = "is degraded", [P2P_VERDICT_UNSAFE] = "is unsafe",
		[P2P_VERDICT_REFUSED] = "is refused",
	};
	enum p2p_verdict verdict = tally->verdict;
	const char *share =
		tally->of[verdict] < tally->total ? TEXT(in, "%zu of ", tally->of[verdict]) : "";

	bool is_proved = verdict == P2P_VERDICT_GOOD && tally->working == tally->of[verdict];

	return TEXT(in, "%s %s for %s%zu %s%s", subject, is_proved ? "works" : phrases[verdict],
		    share, tally->total, unit, plural(tally->total));
}

static bool is_only_a_log(const struct p2p_inspection *in)
{
	return in->snap->facts->job && !in->snap->devices.count;
}

static const char *describe_verdicts(const struct p2p_inspection *in,
				     const struct p2p_results *results)
{
	struct p2p_strings parts = {};

	if (results->pairs.total)
		P2P_APPEND(in->arena, parts, describe_tally(in, &results->pairs, "P2P", "pair"));
	if (results->paths.total)
		P2P_APPEND(in->arena, parts,
			   describe_tally(in, &results->paths, "GPUDirect RDMA", "path"));
	if (parts.count)
		return p2p_join(in->arena, parts, ", ");
	if (is_only_a_log(in))
		return "This is a job's log, without its machine";
	return in->peers.active.count > P2P_MAX_PAIRED ? "Too many peers to judge"
						       : "No pair for P2P";
}

/* NULL if there is no port to manage. */
static const char *describe_ports(const struct p2p_inspection *in)
{
	size_t managed = 0, held = 0, wrong = 0, unread = 0, redirecting = 0;

	EACH(planned, in->plan.ports) {
		if (!p2p_planned_is_managed(planned))
			continue;

		uint16_t significant =
			planned->rule->want == P2P_WANT_BITS ? P2P_ACS_BITS : P2P_ACS_REDIRECT;
		managed++;
		unread += planned->port->fn->regs.acs != P2P_YES;
		if (!p2p_planned_exposes_guest(planned))
			held += p2p_planned_must_isolate(planned) || planned->paused_for;
		wrong += (p2p_planned_deviation(planned, p2p_planned_control(planned)) &
			  significant) != 0;
		redirecting += p2p_device_redirects(planned->port);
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

static const char *describe_fault(const struct p2p_inspection *in,
				  const struct p2p_judged_finding *fault)
{
	const struct p2p_finding *finding = fault->finding;
	const char *device = p2p_finding_device(finding);

	if (finding->remedy.ports.count)
		device = finding->remedy.ports.items[0]->label;
	if (device && p2p_address_is_placeholder(device))
		device = NULL;
	return TEXT(in, "%s: %s%s%s",
		    fault->ignored ? "ignored" : p2p_severity_names[fault->severity],
		    finding->kind->code, device ? " on " : "", device ?: "");
}

/* The finding that decides the verdict, if the policy accepts it; else NULL. */
static const struct p2p_judged_finding *find_ignored_cause(const struct p2p_results *results)
{
	EACH(judged, results->findings)
		if (judged->decides)
			return judged->ignored ? judged : NULL;
	return NULL;
}

/* What decides the verdict, and what decides the state if that is something worse. */
static const char *describe_faults(const struct p2p_inspection *in,
				   const struct p2p_results *results,
				   const struct p2p_judged_finding *lead)
{
	const struct p2p_judged_finding *ignored = find_ignored_cause(results);
	struct p2p_strings parts = {};

	if (ignored)
		P2P_APPEND(in->arena, parts, describe_fault(in, ignored));
	if (lead)
		P2P_APPEND(in->arena, parts, describe_fault(in, lead));
	if (lead && lead->severity < p2p_results_state(results))
		P2P_APPEND(in->arena, parts, describe_fault(in, &results->findings.items[0]));
	return parts.count ? TEXT(in, " (%s)", p2p_join(in->arena, parts, ", ")) : "";
}

/* What a file leaves open that could change the verdict, or NULL. */
static const char *describe_file(const struct p2p_inspection *in)
{
	const struct p2p_facts *facts = in->snap->facts;
	struct p2p_strings parts = {};
	bool lacks_iommu_mode = false;

	if (p2p_facts_provide(facts, P2P_PROVIDES_HOTPLUG))
		return NULL;
	EACH(peer, in->peers.active)
		lacks_iommu_mode |= peer->dev->fn->iommu == P2P_IOMMU_UNKNOWN;
	if (lacks_iommu_mode)
		P2P_APPEND(in->arena, parts, "lacks the IOMMU's mode");
	if (facts->incomplete)
		P2P_APPEND(in->arena, parts, "does not show the whole machine");
	else if (facts->may_be_cut)
		P2P_APPEND(in->arena, parts, "may not show the whole machine");
	return parts.count ? TEXT(in, "the file %s", p2p_join(in->arena, parts, " and ")) : NULL;
}

const char *p2p_summarize(const struct p2p_inspection *in, const struct p2p_results *results,
			  const struct p2p_cure *cure)
{
	enum p2p_mode mode = p2p_inputs_mode(&in->inputs);
	const char *ports = describe_ports(in), *file = describe_file(in);
	struct p2p_strings parts = {};

	P2P_APPEND(in->arena, parts,
		   TEXT(in, "%s%s", describe_verdicts(in, results),
			describe_faults(in, results, cure->lead)));
	if (is_only_a_log(in))
		return p2p_join(in->arena, parts, "");
	if (mode != P2P_MODE_ENFORCE)
		ports = TEXT(in, "%s (%s)", ports ?: "no port to manage", p2p_mode_names[mode]);
	if (ports)
		P2P_APPEND(in->arena, parts, ports);
	P2P_APPEND(in->arena, parts, describe_peers(in));
	if (file)
		P2P_APPEND(in->arena, parts, file);
	return p2p_join(in->arena, parts, "; ");
}
