/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "check/check.h"

static void check_count(struct p2p_inspection *in, const struct p2p_peer_rule *rule)
{
	size_t found = 0;

	EACH(peer, in->peers)
		found += p2p_match_holds(&rule->rule.match, peer->dev, 0);
	if (found == rule->count)
		return;
	FINDING(in, .code = "inventory.count", .demanded = true,
		.severity =
			in->given.snap->incomplete && found < rule->count ? P2P_UNSURE : P2P_FAIL,
		.summary = TEXT(in, "Rule '%s' matches %zu device%s, and wants %" PRIu64,
				rule->rule.name, found, plural(found), rule->count),
		.remedy = TEXT(
			in, "%s the count in %s.",
			found < rule->count
				? "Check the missing card's power, seating and cables, or change"
				: "Change",
			rule->rule.file));
}

void p2p_check_inventory(struct p2p_inspection *in)
{
	const struct p2p_snapshot *snap = in->given.snap;

	if (snap->incomplete)
		FINDING(in, .code = "inventory.incomplete", .severity = P2P_UNSURE,
			.demanded = true,
			.summary = TEXT(in, "Devices may be missing: %s", snap->incomplete),
			.remedy = snap->source == P2P_SOURCE_LSPCI
					  ? p2p_remedy_unread(in, NULL)
					  : "Check that sysfs is mounted there, and readable.");
	EACH(rule, in->given.policy->peers)
		if (rule->counted)
			check_count(in, rule);
	EACH(peer, in->active)
		if (peer->dev->regs.gone)
			FINDING(in, .code = "inventory.unresponsive", .severity = P2P_UNSURE,
				.dev = peer->dev,
				.summary = "It is still listed, but reads as all ones",
				.remedy = p2p_remedy_unread(in, peer->dev));
	/* Losing one of two GPUs leaves fewer than two peers, and must still be heard. */
	EACH(record, in->state->records)
		if (in->given.watching && (*record)->peer && !(*record)->dev)
			FINDING(in, .code = "inventory.vanished", .severity = P2P_WARN,
				.demanded = true, .device = (*record)->peer,
				.summary = "This peer was here earlier in this boot, and is gone",
				.remedy =
					"Check its power and cables, and the kernel log. If it was meant to go, ignore the code 'inventory.vanished' in the policy.");
}
