/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/prepare.h"
#include "check/checks.h"

static struct p2p_remedy remedy_for_state(enum p2p_prepare_state state)
{
	struct p2p_remedy remedy = { .kind = P2P_REMEDY_PREPARE, .needs_reboot = true };

	switch (state) {
	case P2P_PREPARE_PENDING:
		remedy.text =
			"Reboot, and run 'p2pctl status'. If the machine does not come up, add p2pd.prepare=0 to the kernel command line in the boot menu; then run 'sudo p2pctl fix --undo'.";
		break;
	case P2P_PREPARE_SKIPPED_BY_PARAMETER:
		remedy.text =
			"Boot without p2pd.prepare=0. If p2pd-prepare was at fault, run 'sudo p2pctl fix --undo' first.";
		break;
	case P2P_PREPARE_SKIPPED_IN_AUDIT:
		remedy.text = "Set Mode=enforce in /etc/p2pd/p2pd.conf, and reboot.";
		break;
	case P2P_PREPARE_DISABLED:
		remedy.text = "Set it up, and reboot:";
		remedy.command = "sudo p2pctl fix --prepare";
		break;
	default:
		remedy.text =
			"'journalctl -t p2pd-prepare' shows how far it came. If it was at fault, run 'sudo p2pctl fix --undo'. To try again, run this and reboot:";
		remedy.command = "sudo p2pctl fix --prepare";
	}
	return remedy;
}

struct p2p_remedy p2p_remedy_with_prepare(const struct p2p_inspection *in,
					  enum p2p_prepare_task task, const struct p2p_device *dev,
					  struct p2p_remedy usual)
{
	const struct p2p_preparation *run = &in->snap->facts->preparation;

	if (in->policy->prepare[task] != P2P_UNKNOWN)
		usual.offers_prepare = false;
	if (in->policy->prepare[task] != P2P_YES)
		return usual;
	EACH(outcome, run->outcomes) {
		if (outcome->task != task || !streq(outcome->device, dev->label))
			continue;
		if (outcome->advice)
			return (struct p2p_remedy){ .text = outcome->advice, .needs_reboot = true };
		return usual;
	}
	if (run->state == P2P_PREPARE_PENDING || run->state == P2P_PREPARE_DISABLED ||
	    run->state == P2P_PREPARE_SKIPPED_BY_PARAMETER)
		return remedy_for_state(run->state);
	return usual;
}

void p2p_check_prepare(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_preparation *run = &in->snap->facts->preparation;

	if (run->state == P2P_PREPARE_FINISHED)
		FINDING(out, KIND(PREPARE_DONE),
			.summary = p2p_preparation_describe(in->arena, run),
			.remedy.text = "Nothing is needed.");
	else if (run->state != P2P_PREPARE_NOT_SEEN && p2p_policy_prepares(in->policy))
		FINDING(out, KIND(PREPARE_NOT_RUN),
			.summary = p2p_preparation_describe(in->arena, run),
			.remedy = remedy_for_state(run->state));
	EACH(outcome, run->outcomes)
		if (!outcome->done)
			FINDING(out, KIND(PREPARE_NOT_DONE),
				.dev = p2p_snapshot_find_label(in->snap, outcome->device),
				.unlisted = outcome->device,
				.summary = p2p_prepare_outcome_describe(in->arena, outcome),
				.remedy.text =
					outcome->advice
						?: "Follow the steps for this device, if there are any.");
}
