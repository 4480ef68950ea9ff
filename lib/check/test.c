/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Transfers that went wrong. One that went right outranks other findings; see verdict.c. */

#include "check/checks.h"
#include "check/refusal.h"
#include "check/remedy.h"

static const struct {
	const struct p2p_finding_kind *kind;
	const char *what;
} results[] = {
	[P2P_RESULT_SLOW] = { KIND(TEST_SLOW), "was slow" },
	[P2P_RESULT_REFUSED] = { KIND(TEST_REFUSED), "was refused" },
	[P2P_RESULT_ERROR] = { KIND(TEST_ERROR), "failed" },
	[P2P_RESULT_HANG] = { KIND(TEST_HANG), "hung" },
	[P2P_RESULT_CORRUPT] = { KIND(TEST_CORRUPT), "lost or damaged data" },
};

static bool crosses_redirecting_root_port(const struct p2p_pair *pair)
{
	return pair && pair->route == P2P_ROUTE_HOST &&
	       (p2p_device_redirects(p2p_device_top(pair->a)) ||
		p2p_device_redirects(p2p_device_top(pair->b)));
}

/* What cured such transfers for other owners, and is not yet so. NULL `pair` means the host. */
static const char *things_to_try(const struct p2p_inspection *in, const struct p2p_device *gpu,
				 const struct p2p_pair *pair, enum p2p_result result)
{
	bool may_change_platform = !in->host->virtual_machine && !p2p_is_on_grace(in, gpu);
	struct p2p_strings tries = {};

	if (pair && pair->transport != P2P_TRANSPORT_PCIE)
		return "power-cycle the machine; reseat the cards and their bridges";
	if (result == P2P_RESULT_SLOW)
		P2P_APPEND(in->arena, tries, "stop other work on the GPUs");
	else if (may_change_platform && gpu->fn->iommu != P2P_IOMMU_OFF)
		P2P_APPEND(in->arena, tries,
			   TEXT(in, "%s, which leaves no protection against DMA and no guests",
				p2p_how_to_turn_iommu_off(in)));
	if (may_change_platform && crosses_redirecting_root_port(pair))
		P2P_APPEND(
			in->arena, tries,
			TEXT(in,
			     "clear ACS on the root ports, by copying %s/profiles/root-ports.yaml to /etc/p2pd/policy.d",
			     in->inputs.data->folder));
	P2P_APPEND(
		in->arena, tries,
		"reseat the cards, risers and cables, and keep the cables away from power leads");
	return p2p_join(in->arena, tries, "; ");
}

/* The cure uses this only where no other finding explains the result. */
static struct p2p_remedy remedy_for(const struct p2p_inspection *in,
				    const struct p2p_tested *tested, const struct p2p_pair *pair)
{
	enum p2p_result result = tested->transfer->result;
	const char *tries = things_to_try(in, tested->gpu, pair, result);
	const char *warning = result >= P2P_RESULT_ERROR ? "Do not run jobs over this path. " : "";
	struct p2p_remedy remedy = { .kind = P2P_REMEDY_TEST,
				     .command = p2p_tested_command(in->arena, tested) };

	if (result == P2P_RESULT_REFUSED)
		return (struct p2p_remedy){
			.text = "Unless another finding says why, look for the driver's reason in the kernel's log, and try its latest version. Until then, keep programs from making peer copies of their own."
		};
	if (tested->cannot_be_repeated)
		return (struct p2p_remedy){
			.text = "No test can run while the driver refuses the pair. " P2P_ADVICE_REFUSED
		};
	if (tested->is_stale)
		remedy.text = TEXT(
			in,
			"%sThe machine has rebooted or changed since, but only a test can show a cure. If it fails again, try these in turn: %s. To test:",
			warning, tries);
	else
		remedy.text = TEXT(in, "%sTry these in turn: %s. After each, test again:", warning,
				   tries);
	return remedy;
}

/* `pair` is NULL for a transfer to or from the host. */
static struct p2p_finding finding_for(const struct p2p_inspection *in,
				      const struct p2p_tested *tested, const struct p2p_pair *pair)
{
	const struct p2p_transfer *transfer = tested->transfer;
	const char *what = results[transfer->result].what;

	return FINDING_OF(results[transfer->result].kind, .dev = tested->gpu, .peer = tested->peer,
			  .pair = pair,
			  .summary =
				  TEXT(in, "A test transfer from %s to %s %s: %s", transfer->from,
				       transfer->to, what, transfer->detail ?: "no detail"),
			  .reason = TEXT(in, "A test transfer %s", what),
			  .remedy = remedy_for(in, tested, pair));
}

void p2p_check_test(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(pair, in->pairs) {
		const struct p2p_tested *tested = p2p_tests_of(&in->tests, pair);

		if (!tested || tested->transfer->result == P2P_RESULT_OK)
			continue;

		struct p2p_finding finding = finding_for(in, tested, pair);
		/* A display card need not work with a compute card, so that is no fault. */
		if (finding.kind == KIND(TEST_REFUSED) && pair->transport == P2P_TRANSPORT_PCIE)
			finding.scope = P2P_SCOPE_PCIE;
		/* The refusal is then what the owner must act on. */
		if (tested->cannot_be_repeated)
			finding.severity = P2P_INFO;
		p2p_findings_add(out, finding);
	}

	EACH(tested, in->tests.worst) {
		if (tested->peer || tested->transfer->result == P2P_RESULT_OK)
			continue;

		struct p2p_finding finding = finding_for(in, tested, NULL);
		finding.always_counts = true;
		/* A slow way to the host's memory need not be on the way to a peer. */
		if (finding.kind == KIND(TEST_SLOW))
			finding.effect = P2P_VERDICT_GOOD;
		p2p_findings_add(out, finding);
	}
}
