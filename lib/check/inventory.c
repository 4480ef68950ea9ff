/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "check/checks.h"
#include "check/remedy.h"
#include "config/match.h"

static void check_count(const struct p2p_inspection *in, struct p2p_findings *out,
			const struct p2p_peer_rule *rule)
{
	size_t found = 0;

	EACH(peer, in->peers.all)
		found += p2p_match_holds(&rule->rule.match, peer->dev, 0);
	if (found == rule->count)
		return;
	FINDING(out, KIND(INVENTORY_COUNT),
		.severity =
			in->snap->facts->incomplete && found < rule->count ? P2P_UNSURE : P2P_FAIL,
		.summary = TEXT(in, "Rule '%s' matches %zu device%s, and wants %" PRIu64,
				rule->rule.name, found, plural(found), rule->count),
		.remedy.text = TEXT(
			in, "%s the count in %s.",
			found < rule->count
				? "Check the missing card's power, seating and cables, or change"
				: "Change",
			rule->rule.file));
}

static void check_vanished(const struct p2p_inspection *in, struct p2p_findings *out)
{
	if (!in->inputs.memory->is_current)
		return;
	EACH(row, in->inputs.memory->histories.rows) {
		const struct p2p_history *history = *row;

		/* Losing one of two GPUs leaves fewer than two peers, and must still be heard. */
		if (history->peer && !history->present)
			FINDING(out, KIND(INVENTORY_VANISHED), .unlisted = history->peer,
				.summary = "This peer was here earlier in this boot, and is gone",
				.remedy.text =
					"Check its power and cables, and the kernel log. If it was meant to go, ignore the code 'inventory.vanished' in the policy.");
	}
}

void p2p_check_inventory(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_snapshot *snap = in->snap;

	if (snap->facts->incomplete)
		FINDING(out, KIND(INVENTORY_INCOMPLETE),
			.scope = snap->facts->lacks_lspci ? P2P_SCOPE_ALL : P2P_SCOPE_PCIE,
			.summary = TEXT(in, "Devices may be missing: %s", snap->facts->incomplete),
			.remedy.text = snap->facts->source.incomplete_remedy,
			.remedy.command = snap->facts->source.remedy_command);
	EACH(rule, in->policy->peers)
		if (rule->counted)
			check_count(in, out, rule);
	EACH(peer, in->peers.active)
		if (peer->dev->fn->regs.gone)
			FINDING(out, KIND(INVENTORY_UNRESPONSIVE), .dev = peer->dev,
				.reason = "One of them does not answer",
				.summary = "It is still listed, but reads as all ones",
				.remedy = p2p_remedy_unread(in, peer->dev));
	check_vanished(in, out);
}
