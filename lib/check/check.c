/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Runs the checks, and applies the rules that hold for all of them. */

#include "check/check.h"
#include "check/codes.h"

const char *const p2p_severity_names[] = { "info", "warn", "unknown", "fail", NULL };

static void (*const checks[])(struct p2p_inspection *in) = {
	p2p_check_policy,   p2p_check_inventory, p2p_check_rebar,   p2p_check_iommu,
	p2p_check_acs,      p2p_check_route,     p2p_check_driver,  p2p_check_link,
	p2p_check_aer,      p2p_check_drift,     p2p_check_cmdline, p2p_check_firmware,
	p2p_check_advisory,
};

static void mark_route(const struct p2p_snapshot *snap, const struct p2p_device *end,
		       const struct p2p_device *summit)
{
	for (struct p2p_device *dev = p2p_snapshot_find(snap, end->address); dev != summit;
	     dev = dev->parent)
		dev->on_route = true;
}

static void trace_pairs(struct p2p_inspection *in)
{
	EACH(a, in->active)
		for (const struct p2p_peer *b = a + 1; b < in->active.items + in->active.count;
		     b++) {
			struct p2p_pair pair = p2p_pair_trace(in->arena, a->dev, b->dev);

			P2P_APPEND(in->arena, in->pairs, pair);
			mark_route(in->given.snap, a->dev, p2p_pair_summit(&pair));
			mark_route(in->given.snap, b->dev, p2p_pair_summit(&pair));
		}
}

void p2p_inspection_find_peers(struct p2p_inspection *in)
{
	unsigned numbers[P2P_CLASS_NVME + 1] = {};

	EACH(item, in->given.snap->devices) {
		struct p2p_peer peer = { .dev = *item,
					 .rule = p2p_policy_peer_rule(in->given.policy, *item) };

		if (!peer.rule)
			continue;
		peer.aperture = p2p_aperture_of(peer.dev);
		peer.label = TEXT(in, "%s%u", p2p_class_names[peer.dev->class],
				  numbers[peer.dev->class]++);
		P2P_APPEND(in->arena, in->peers, peer);
		if (!p2p_device_is_guest(peer.dev))
			P2P_APPEND(in->arena, in->active, peer);
		for (struct p2p_device *dev = peer.dev; dev && !dev->on_path; dev = dev->parent)
			dev->on_path = true;
	}
	if (in->active.count <= P2P_MAX_PAIRED)
		trace_pairs(in);
}

bool p2p_peer_is_settling(const struct p2p_inspection *in, const struct p2p_device *dev)
{
	return dev && dev->history && dev->history->peer && !dev->driver &&
	       in->given.now < dev->history->appeared_at + P2P_SETTLE_TIME;
}

static bool any_peer_is_settling(const struct p2p_inspection *in)
{
	EACH(peer, in->peers)
		if (p2p_peer_is_settling(in, peer->dev))
			return true;
	return false;
}

static bool is_ignored(const struct p2p_policy *policy, const struct p2p_finding *finding)
{
	EACH(rule, policy->ignore) {
		struct p2p_label address = p2p_address_label(rule->device);

		if ((!rule->check || streq(rule->check, p2p_check_names[finding->check])) &&
		    (!rule->code || streq(rule->code, finding->code)) &&
		    (!rule->by_device || streq(address.text, finding->device) ||
		     (finding->peer && finding->peer->address == rule->device)))
			return true;
	}
	return false;
}

static void adjust(struct p2p_inspection *in, struct p2p_finding *finding)
{
	const char *check = p2p_check_names[finding->check];
	bool always = streq(check, "acs") || streq(check, "drift") || streq(check, "policy");
	bool follows_driver =
		streq(check, "rebar") || streq(check, "driver") || streq(check, "inventory");

	if (in->active.count < 2 && !always && !finding->demanded)
		finding->severity = P2P_INFO;
	if (finding->severity == P2P_FAIL && follows_driver &&
	    (finding->dev ? p2p_peer_is_settling(in, finding->dev) : any_peer_is_settling(in))) {
		finding->severity = P2P_UNSURE;
		finding->provisional = true;
		finding->summary =
			TEXT(in, "%s; a driver may yet load and change that", finding->summary);
	}
	finding->ignored = finding->severity > P2P_INFO && is_ignored(in->given.policy, finding);
	if (finding->ignored)
		finding->severity = P2P_INFO;
}

static int finding_compare(const void *a, const void *b)
{
	const struct p2p_finding *x = a, *y = b;
	int order = COMPARE(y->severity, x->severity) ?: COMPARE(x->check, y->check);

	return order ?: strcmp(x->code, y->code)
		?: strcmp(x->device ?: "", y->device ?: "")
		?: strcmp(x->peer ? x->peer->label : "", y->peer ? y->peer->label : "")
		?: strcmp(x->summary, y->summary);
}

enum p2p_severity p2p_inspect(struct p2p_inspection *in)
{
	for (unsigned check = 0; check < ELEMENTS(checks); check++) {
		size_t first = in->findings.count;

		checks[check](in);
		for (size_t i = first; i < in->findings.count; i++) {
			struct p2p_finding *finding = &in->findings.items[i];

			finding->check = check;
			finding->device = finding->dev ? finding->dev->label : finding->device;
			adjust(in, finding);
		}
	}
	if (!in->findings.count)
		return P2P_INFO;
	qsort(in->findings.items, in->findings.count, sizeof(*in->findings.items), finding_compare);
	return in->findings.items[0].severity;
}
