/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Transfers that went wrong. One that went right outranks other findings; see verdict.c. */

#include "check/checks.h"

#define REMEDY_FAULT "Do not run jobs over this path. Mend any other finding, and test again:"

static const struct {
	const struct p2p_finding_kind *kind;
	const char *what, *remedy;
} results[] = {
	[P2P_RESULT_SLOW] = { KIND(TEST_SLOW), "was slow",
			      "Mend any other finding, and test again on idle GPUs." },
	[P2P_RESULT_REFUSED] = { KIND(TEST_REFUSED), "was refused",
				 "Mend any other finding. Until then, programs copy through host memory." },
	[P2P_RESULT_ERROR] = { KIND(TEST_ERROR), "failed", REMEDY_FAULT },
	[P2P_RESULT_HANG] = { KIND(TEST_HANG), "hung", REMEDY_FAULT },
	[P2P_RESULT_CORRUPT] = { KIND(TEST_CORRUPT), "lost or damaged data", REMEDY_FAULT },
};

/* A plain test would skip an unsafe pair, and would not go to the host. */
static struct p2p_remedy remedy_for(const struct p2p_inspection *in,
				    const struct p2p_transfer *transfer)
{
	struct p2p_remedy remedy = { P2P_REMEDY_TEST, results[transfer->result].remedy };
	struct p2p_strings gpus = {};

	if (transfer->result < P2P_RESULT_ERROR)
		return remedy;
	if (!streq(transfer->from, P2P_HOST))
		P2P_APPEND(in->arena, gpus, transfer->from);
	if (!streq(transfer->to, P2P_HOST))
		P2P_APPEND(in->arena, gpus, transfer->to);
	remedy.command = TEXT(in, "sudo p2pctl test --force %s", p2p_join(in->arena, gpus, " "));
	return remedy;
}

static struct p2p_finding finding_for(const struct p2p_inspection *in,
				      const struct p2p_transfer *transfer)
{
	const char *what = results[transfer->result].what;

	return FINDING_OF(
		results[transfer->result].kind,
		.summary = TEXT(in, "A test transfer from %s to %s %s: %s", transfer->from,
				transfer->to, what, transfer->detail ?: "no detail"),
		.reason = TEXT(in, "A test transfer %s", what), .remedy = remedy_for(in, transfer));
}

void p2p_check_test(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(pair, in->pairs) {
		const struct p2p_transfer *transfer = p2p_tests_find(&in->tests, pair);

		if (!transfer || transfer->result == P2P_RESULT_OK)
			continue;

		struct p2p_finding finding = finding_for(in, transfer);
		finding.pair = pair;
		finding.dev = pair->a;
		finding.peer = pair->b;
		/*
		 * A refusal between a display card and a compute card is no fault, tested or not.
		 */
		if (transfer->result == P2P_RESULT_REFUSED && pair->transport == P2P_TRANSPORT_PCIE)
			finding.scope = P2P_SCOPE_PCIE;
		p2p_findings_add(out, finding);
	}

	EACH(tested, in->tests.valid) {
		if (tested->peer || tested->transfer->result == P2P_RESULT_OK)
			continue;

		struct p2p_finding finding = finding_for(in, tested->transfer);
		finding.dev = tested->gpu;
		finding.always_counts = true;
		/* A slow way to the host's memory need not be on the way to a peer. */
		if (tested->transfer->result == P2P_RESULT_SLOW)
			finding.effect = P2P_VERDICT_GOOD;
		p2p_findings_add(out, finding);
	}
}
