/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/link.h"
#include "check/checks.h"
#include "check/remedy.h"
#include "config/match.h"

#define REMEDY_RESEAT                                                                              \
	"Reseat the card, its riser and cables, and keep them away from power leads. Check the slot's bifurcation and link speed in the BIOS."

/* A link, and whether what it shows can be believed. */
struct reading {
	struct p2p_link link;
	bool idle; /* a GPU's own link, which may be saving power */
};

static bool read_link(const struct p2p_inspection *in, const struct p2p_device *dev,
		      const struct p2p_device *peer, struct reading *ret)
{
	const struct p2p_history *history = p2p_memory_of(in->inputs.memory, dev);
	struct p2p_link *link = &ret->link;

	if (!p2p_link_above(dev, link))
		return false;
	ret->idle = dev == peer->card && peer->class == P2P_CLASS_GPU && !peer->fn->busy &&
		    !link->limit;
	if (ret->idle && history && link->speed && link->speed < history->best_speed) {
		link->speed = history->best_speed;
		link->width = MAX(link->width, history->best_width);
	}
	return true;
}

static void check_demand(const struct p2p_inspection *in, struct p2p_findings *out,
			 const struct p2p_device *peer, const struct p2p_peer_rule *rule)
{
	struct reading r = {};

	if (!read_link(in, peer->card, peer, &r) || !r.link.speed || !r.link.max_speed) {
		FINDING(out, KIND(LINK_UNREADABLE), .dev = peer,
			.summary = TEXT(
				in,
				"Rule '%s' asks for a link speed or width, but the link could not be read",
				rule->rule.name),
			.remedy = p2p_remedy_unread(in, peer));
		return;
	}

	unsigned speed = r.idle ? r.link.max_speed : r.link.speed;
	if (speed >= rule->generation && r.link.width >= rule->width)
		return;
	FINDING(out, KIND(LINK_BELOW_POLICY), .dev = peer,
		.summary =
			TEXT(in, "Its link runs at %s; rule '%s' wants %s",
			     p2p_link_label(speed, r.link.width).text, rule->rule.name,
			     p2p_link_label(rule->generation ?: speed, rule->width ?: r.link.width)
				     .text),
		.remedy.text =
			r.link.max_speed < rule->generation || r.link.max_width < rule->width
				? TEXT(in,
				       "The card and its slot together allow only %s. Use another slot, or change the rule.",
				       p2p_link_label(r.link.max_speed, r.link.max_width).text)
				: REMEDY_RESEAT,
		.remedy.needs_reboot = true);
}

static void check_hop(const struct p2p_inspection *in, struct p2p_findings *out,
		      const struct p2p_device *dev, const struct p2p_device *peer)
{
	struct reading r;

	/* A hypervisor's ports report what they please. */
	if (!read_link(in, dev, peer, &r) ||
	    (in->host->virtual_machine && dev->parent->type == P2P_TYPE_ROOT))
		return;

	const struct p2p_link *link = &r.link;
	bool is_narrow = link->width && link->width < link->max_width;
	bool is_slow = link->speed && link->speed < link->max_speed;
	if (!is_narrow && !is_slow)
		return;

	const struct p2p_device *subject = dev == peer->card ? peer : dev;
	const char *speeds = TEXT(in, "runs at %s; both ends allow %s",
				  p2p_link_label(link->speed, link->width).text,
				  p2p_link_label(link->max_speed, link->max_width).text);
	const char *summary = TEXT(in, "The link above it %s", speeds);
	if (!is_narrow && r.idle) {
		FINDING(out, KIND(LINK_IDLE), .dev = subject, .summary = summary,
			.remedy.text = "An idle GPU slows its link. Look again while it is busy.");
		return;
	}

	const char *remedy = REMEDY_RESEAT;
	if (!is_narrow && link->limit)
		remedy =
			"The port is set to stop at that speed: by the BIOS, or by the kernel after the link failed to train. " REMEDY_RESEAT;
	FINDING(out, is_narrow ? KIND(LINK_NARROW) : KIND(LINK_SLOW), .dev = subject,
		.severity = in->on_route[dev->index] ? P2P_WARN : P2P_INFO, .summary = summary,
		.reason = TEXT(in, "A link on their route %s", speeds), .remedy.text = remedy,
		.remedy.needs_reboot = true);
}

/* Half a card's lanes cost little, and many boards give no more. */
static void check_slot(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_device *gpu)
{
	const struct p2p_device *slot = gpu->card->parent;
	unsigned lanes = gpu->card->fn->regs.max_width;
	struct p2p_link link;

	if (!p2p_link_above(gpu->card, &link) || !link.max_width || link.max_width > lanes / 4)
		return;
	if (in->host->virtual_machine && slot->type == P2P_TYPE_ROOT)
		return;
	FINDING(out, KIND(LINK_SLOT), .dev = gpu,
		.reason = TEXT(in, "A slot gives one of them %u of its %u lanes", link.max_width,
			       lanes),
		.summary = TEXT(in, "Its slot gives the card %u of its %u lanes", link.max_width,
				lanes),
		.remedy.text =
			"Move the card to a wider slot, or check the slot's bifurcation in the BIOS.",
		.remedy.needs_reboot = true);
}

/* NICs that are no peers, and their bridges. Hops that lead to a peer too are checked with that. */
static void check_nics(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(dev, in->snap->devices) {
		bool is_nearest_nic = p2p_device_is_rdma(dev) && in->shown[dev->index] &&
				      !in->peers.on_path[dev->index];

		if (is_nearest_nic || p2p_serves_only_nic(in, dev))
			check_hop(in, out, dev, dev);
	}
}

void p2p_check_link(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_device *previous = NULL;

	EACH(peer, in->peers.active) {
		if (peer->dev->fn->regs.gone)
			continue;
		EACH(rule, in->policy->peers)
			if ((rule->generation || rule->width) &&
			    p2p_match_holds(&rule->rule.match, peer->dev, 0))
				check_demand(in, out, peer->dev, rule);
		if (peer->dev->class == P2P_CLASS_GPU)
			check_slot(in, out, peer->dev);
		/* Peers come in tree order, so any shared hop is shared with the one before. */
		for (const struct p2p_device *dev = peer->dev;
		     dev && !p2p_device_leads_to(dev, previous); dev = dev->parent)
			check_hop(in, out, dev, peer->dev);
		previous = peer->dev;
	}
	check_nics(in, out);
}
