/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "pci/link.h"
#include "check/check.h"

#define REMEDY_RESEAT                                                                              \
	"Reseat the card, its riser and cables, and keep them away from power leads. Check the slot's bifurcation and link speed in the BIOS."

/* A link, and whether what it shows can be believed. */
struct reading {
	struct p2p_link link;
	bool idle; /* a GPU's own link, which may be saving power */
};

static bool read_link(const struct p2p_device *dev, const struct p2p_device *peer,
		      struct reading *ret)
{
	struct p2p_link *link = &ret->link;

	if (!p2p_link_above(dev, link))
		return false;
	ret->idle =
		dev == peer->card && peer->class == P2P_CLASS_GPU && !peer->busy && !link->limit;
	if (ret->idle && dev->history && link->speed && link->speed < dev->history->best_speed) {
		link->speed = dev->history->best_speed;
		link->width = MAX(link->width, dev->history->best_width);
	}
	return true;
}

static void check_demand(struct p2p_inspection *in, const struct p2p_device *peer,
			 const struct p2p_peer_rule *rule)
{
	struct reading r = {};

	if (!read_link(peer->card, peer, &r) || !r.link.speed || !r.link.max_speed) {
		FINDING(in, .code = "link.unreadable", .severity = P2P_UNSURE, .demanded = true,
			.dev = peer,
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
	FINDING(in, .code = "link.below-policy", .severity = P2P_FAIL, .demanded = true,
		.dev = peer,
		.summary =
			TEXT(in, "Its link runs at %s; rule '%s' wants %s",
			     p2p_link_label(speed, r.link.width).text, rule->rule.name,
			     p2p_link_label(rule->generation ?: speed, rule->width ?: r.link.width)
				     .text),
		.remedy =
			r.link.max_speed < rule->generation || r.link.max_width < rule->width
				? TEXT(in,
				       "The card and its slot together allow only %s. Use another slot, or change the rule.",
				       p2p_link_label(r.link.max_speed, r.link.max_width).text)
				: REMEDY_RESEAT);
}

static void check_hop(struct p2p_inspection *in, const struct p2p_device *dev,
		      const struct p2p_device *peer)
{
	struct reading r;

	/* A hypervisor's ports report what they please. */
	if (!read_link(dev, peer, &r) ||
	    (in->given.snap->host.virtual_machine && dev->parent->type == P2P_TYPE_ROOT))
		return;

	const struct p2p_link *link = &r.link;
	struct p2p_finding finding = {
		.code = "link.slow",
		.severity = dev->on_route ? P2P_WARN : P2P_INFO,
		.dev = dev == peer->card ? peer : dev,
		.remedy = REMEDY_RESEAT,
	};

	if (link->width && link->width < link->max_width) {
		finding.code = "link.narrow";
	} else if (!link->speed || link->speed >= link->max_speed) {
		return;
	} else if (r.idle) {
		finding.code = "link.idle";
		finding.severity = P2P_INFO;
		finding.remedy = "An idle GPU slows its link. Look again while it is busy.";
	} else if (link->limit) {
		finding.remedy =
			"The port is set to stop at that speed: by the BIOS, or by the kernel after the link failed to train. " REMEDY_RESEAT;
	}
	finding.summary = TEXT(in, "The link above it runs at %s; both ends allow %s",
			       p2p_link_label(link->speed, link->width).text,
			       p2p_link_label(link->max_speed, link->max_width).text);
	P2P_APPEND(in->arena, in->findings, finding);
}

void p2p_check_link(struct p2p_inspection *in)
{
	const struct p2p_device *previous = NULL;

	EACH(peer, in->active) {
		if (peer->dev->regs.gone)
			continue;
		EACH(rule, in->given.policy->peers)
			if ((rule->generation || rule->width) &&
			    p2p_match_holds(&rule->rule.match, peer->dev, 0))
				check_demand(in, peer->dev, rule);
		/* Peers come in tree order, so any shared hop is shared with the one before. */
		for (const struct p2p_device *dev = peer->dev;
		     dev && !p2p_device_leads_to(dev, previous); dev = dev->parent)
			check_hop(in, dev, peer->dev);
		previous = peer->dev;
	}
}
