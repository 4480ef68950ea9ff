/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Transfers that went wrong. One that went right outranks other findings; see verdict.c. */

#include "check/test.h"
#include "check/checks.h"
#include "check/refusal.h"
#include "check/remedy.h"

static const struct {
	const struct p2p_finding_kind *kind;
	const char *phrase;
} results[] = {
	[P2P_RESULT_SLOW] = { KIND(TEST_SLOW), "was slow" },
	[P2P_RESULT_REFUSED] = { KIND(TEST_REFUSED), "was refused" },
	[P2P_RESULT_ERROR] = { KIND(TEST_ERROR), "failed" },
	[P2P_RESULT_HANG] = { KIND(TEST_HANG), "hung" },
	[P2P_RESULT_CORRUPT] = { KIND(TEST_CORRUPT), "lost or damaged data" },
};

const struct p2p_finding_kind *p2p_kind_of_result(enum p2p_result result)
{
	return results[result].kind;
}

const char *p2p_result_phrase(enum p2p_result result)
{
	return results[result].phrase;
}

/* The cure uses this only where no other finding explains the result. */
static struct p2p_remedy remedy_for(const struct p2p_inspection *in,
				    const struct p2p_tested *tested, const struct p2p_pair *pair)
{
	enum p2p_result result = tested->transfer->result;
	const char *tries = p2p_things_to_try(in, tested->gpu, pair, result);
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
	if (p2p_transfer_failed_only_in(tested->transfer, P2P_WAY_COPY))
		remedy.text = P2P_ADVICE_COPY_ENGINE " After a change of driver, test again:";
	else if (p2p_transfer_failed_only_in(tested->transfer, P2P_WAY_IPC) &&
		 !tested->transfer->bytes)
		remedy.text = P2P_ADVICE_IPC " Then test again:";
	else if (tested->is_stale)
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
	const char *what = p2p_result_phrase(transfer->result);

	return FINDING_OF(p2p_kind_of_result(transfer->result), .dev = tested->gpu,
			  .peer = tested->peer, .pair = pair,
			  .summary =
				  TEXT(in, "A test transfer from %s to %s %s: %s", transfer->from,
				       transfer->to, what, transfer->detail ?: "no detail"),
			  .reason = TEXT(in, "A test transfer %s", what),
			  .remedy = remedy_for(in, tested, pair));
}

/* In both directions. NCCL and RCCL move data with kernels. */
static bool only_copies_failed(const struct p2p_inspection *in, const struct p2p_tested *worst)
{
	EACH(tested, in->tests.located)
		if (tested->gpu == worst->gpu && tested->peer == worst->peer &&
		    tested->transfer->result >= P2P_RESULT_HANG &&
		    !p2p_transfer_failed_only_in(tested->transfer, P2P_WAY_COPY))
			return false;
	return true;
}

void p2p_check_test(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(pair, in->pairs) {
		const struct p2p_tested *tested = p2p_tests_of(&in->tests, pair);

		if (!tested || tested->transfer->result == P2P_RESULT_OK)
			continue;

		struct p2p_finding finding = finding_for(in, tested, pair);
		finding.spares_library = only_copies_failed(in, tested);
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
