/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/check.h"

static bool is_deliberate(const struct p2p_step *step)
{
	return p2p_step_must_isolate(step) || (step->rule && step->rule->want == P2P_WANT_KEEP);
}

static void check_redirected(struct p2p_inspection *in, const struct p2p_pair *pair)
{
	const struct p2p_step *cause = NULL;
	enum p2p_severity severity = P2P_WARN;

	EACH(blocker, pair->blockers) {
		const struct p2p_step *step = p2p_plan_find(in->plan, *blocker);
		enum p2p_severity own = is_deliberate(step) ? P2P_WARN
					: step->waiting     ? P2P_UNSURE
							    : P2P_FAIL;

		if (!cause || own > severity) {
			cause = step;
			severity = own;
		}
	}
	if (!cause)
		return;
	FINDING(in, .code = "route.redirected", .severity = severity,
		.provisional = severity == P2P_UNSURE, .dev = pair->a, .peer = pair->b,
		.summary = "Traffic could turn in the switch, but ACS sends it through the CPU",
		.remedy =
			cause->port->chipset && !cause->rule
				? "The chipset's own ports are in the way. Move the cards to slots that are wired to the processor, or to a PCIe switch."
				: p2p_remedy_port(in, cause));
}

/* amdgpu and xe offer P2P only where the kernel's P2PDMA test passes. NVIDIA decides by itself. */
static bool asks_the_kernel(const struct p2p_device *dev)
{
	return dev->class == P2P_CLASS_GPU &&
	       (dev->vendor == P2P_VENDOR_AMD || dev->vendor == P2P_VENDOR_INTEL);
}

static void check_host(struct p2p_inspection *in, const struct p2p_pair *pair)
{
	const struct p2p_snapshot *snap = in->given.snap;
	enum p2p_carriage carriage = MAX(p2p_hardware_carriage(&in->data->hardware, snap, pair->a),
					 p2p_hardware_carriage(&in->data->hardware, snap, pair->b));
	bool asks = asks_the_kernel(pair->a) || asks_the_kernel(pair->b);
	struct p2p_finding finding = {
		.code = "route.host",
		.dev = pair->a,
		.peer = pair->b,
		.summary =
			pair->relation == P2P_SYS
				? "No switch joins them, so traffic crosses the CPU and the link between NUMA nodes"
				: "No switch joins them, so traffic crosses the CPU",
		.remedy =
			"That is normal. Keep the devices that talk most on one switch, or at least on one NUMA node.",
	};

	if (carriage == P2P_CARRIAGE_WITHIN && pair->relation != P2P_PHB)
		carriage = P2P_CARRIAGE_UNLISTED;
	if (snap->host.virtual_machine) {
		finding.summary = "This is a virtual machine, which does not show the real route";
		finding.remedy = "Run p2pctl on the host.";
	} else if (carriage == P2P_CARRIAGE_REFUSES ||
		   (carriage == P2P_CARRIAGE_UNLISTED && asks)) {
		finding.code = "route.refused";
		finding.severity = P2P_FAIL;
		finding.summary =
			carriage == P2P_CARRIAGE_REFUSES
				? "Traffic must cross a host bridge that is not known to carry P2P; peer reads fail on processors of this kind"
				: "Traffic must cross a host bridge that is not known to carry P2P, so the kernel refuses it to this driver";
		finding.remedy =
			"Put the cards behind one PCIe switch, or on an AMD Zen or Xeon Scalable platform. Until then, set NCCL_P2P_DISABLE=1.";
	} else if (carriage == P2P_CARRIAGE_UNKNOWN) {
		finding.code = "route.unreadable";
		finding.severity = P2P_UNSURE;
		finding.summary =
			"Traffic must cross a host bridge that cannot be identified, and not all carry P2P";
		finding.remedy = p2p_remedy_unread(in, NULL);
	} else if (carriage == P2P_CARRIAGE_UNLISTED) {
		finding.summary = "Traffic must cross a host bridge that is not known to carry P2P";
		finding.remedy =
			"Test it before you rely on it. A PCIe switch avoids the question.";
	}
	P2P_APPEND(in->arena, in->findings, finding);
}

static void check_chipset(struct p2p_inspection *in, const struct p2p_device *peer)
{
	for (const struct p2p_device *dev = peer; dev; dev = dev->parent)
		if (dev->chipset && dev->on_route && !in->given.snap->host.virtual_machine) {
			FINDING(in, .code = "route.chipset", .severity = P2P_WARN, .dev = peer,
				.summary =
					"It sits behind the chipset, and shares that uplink with disks, USB and the network",
				.remedy =
					"Move it to a slot that is wired to the processor; the board's manual says which.");
			return;
		}
}

void p2p_check_route(struct p2p_inspection *in)
{
	if (in->active.count > P2P_MAX_PAIRED)
		FINDING(in, .code = "route.too-many-peers", .severity = P2P_UNSURE,
			.summary = TEXT(
				in, "%zu peers are too many to trace every pair; the limit is %d",
				in->active.count, P2P_MAX_PAIRED),
			.remedy = "Narrow the policy's 'peers' rules.");
	EACH(pair, in->pairs) {
		if (pair->route == P2P_ROUTE_REDIRECTED)
			check_redirected(in, pair);
		else if (pair->route == P2P_ROUTE_HOST)
			check_host(in, pair);
		else if (pair->route == P2P_ROUTE_UNKNOWN)
			FINDING(in, .code = "route.unreadable", .severity = P2P_UNSURE,
				.dev = pair->a, .peer = pair->b,
				.summary =
					"The route is unknown: a device on it is missing or could not be read",
				.remedy = p2p_remedy_unread(in, pair->a->regs.gone ? pair->a
										   : pair->b));
	}
	EACH(peer, in->active)
		check_chipset(in, peer->dev);
}
