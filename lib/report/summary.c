/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/codes.h"
#include "report/report.h"

static const char *describe_ports(struct p2p_inspection *in)
{
	size_t managed = 0, held = 0, wrong = 0, unread = 0, set = 0;

	EACH(step, in->plan) {
		if (!p2p_step_is_managed(step))
			continue;

		uint16_t significant =
			step->rule->want == P2P_WANT_BITS ? P2P_ACS_BITS : P2P_ACS_REDIRECT;
		managed++;
		unread += step->port->regs.acs != P2P_YES;
		held += p2p_step_must_isolate(step);
		wrong += (p2p_step_deviation(step, step->result) & significant) != 0;
		set += p2p_device_redirects(step->port);
	}
	if (!managed)
		return "No port to manage";
	if (unread)
		return TEXT(in, "ACS unknown on %zu of %zu port%s", unread, managed,
			    plural(managed));
	if (held)
		return TEXT(in, "ACS held on %zu of %zu port%s", held, managed, plural(managed));
	if (wrong)
		return TEXT(in, "ACS %s on %zu of %zu port%s",
			    set >= wrong ? "redirects" : "not as wanted", wrong, managed,
			    plural(managed));
	return TEXT(in, "ACS %s on %zu port%s", set ? "as wanted" : "clear", managed,
		    plural(managed));
}

static const char *describe_peers(struct p2p_inspection *in)
{
	uint64_t least = UINT64_MAX, most = 0;
	struct p2p_strings parts = {};
	unsigned modes = 0;
	size_t gpus = 0;

	EACH(peer, in->peers)
		gpus += peer->dev->class == P2P_CLASS_GPU;
	EACH(peer, in->active) {
		modes |= 1U << peer->dev->iommu;
		if (peer->dev->class == P2P_CLASS_GPU && peer->aperture.bytes) {
			least = MIN(least, peer->aperture.bytes);
			most = MAX(most, peer->aperture.bytes);
		}
	}
	P2P_APPEND(in->arena, parts, gpus ? TEXT(in, "%zu GPU%s", gpus, plural(gpus)) : "no GPU");
	if (in->peers.count > gpus)
		P2P_APPEND(in->arena, parts,
			   TEXT(in, "%zu other peer%s", in->peers.count - gpus,
				plural(in->peers.count - gpus)));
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

/* The checks that make the state what it is. */
static const char *describe_state(struct p2p_inspection *in)
{
	struct p2p_strings checks = {};

	if (!in->findings.count || in->findings.items[0].severity == P2P_INFO)
		return "";
	EACH(finding, in->findings)
		if (finding->severity == in->findings.items[0].severity &&
		    !p2p_strings_have(checks, p2p_check_names[finding->check]))
			P2P_APPEND(in->arena, checks, p2p_check_names[finding->check]);
	return TEXT(in, "; %s: %s", p2p_severity_names[in->findings.items[0].severity],
		    p2p_join(in->arena, checks, ", "));
}

const char *p2p_report_summary(struct p2p_inspection *in)
{
	static const char *const modes[] = { [P2P_MODE_ENFORCE] = "",
					     [P2P_MODE_AUDIT] = " (audit)",
					     [P2P_MODE_PAUSED] = " (paused)" };

	return TEXT(in, "%s%s; %s%s", describe_ports(in), modes[in->given.mode], describe_peers(in),
		    describe_state(in));
}
