/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The first question about a pair: what does the hardware do with its traffic? */

#include "check/checks.h"
#include "check/kernel-test.h"
#include "check/remedy.h"

static void check_redirected(const struct p2p_inspection *in, struct p2p_findings *out,
			     const struct p2p_pair *pair)
{
	struct p2p_finding finding = FINDING_OF(
		KIND(ROUTE_REDIRECTED), ABOUT_PAIR(pair),
		.summary = "Traffic could turn in the switch, but ACS sends it through the CPU");

	if (pair->nic)
		finding.summary =
			"Traffic between the GPU and the NIC could turn in their switch, but ACS sends it through the CPU";
	p2p_advise_on_ports(in, pair, pair->blockers, &finding);
	p2p_findings_add(out, finding);
}

/* PCIe base specification 6.12: redirected traffic needs Upstream Forwarding at each port above. */
static void check_unforwarded(const struct p2p_inspection *in, struct p2p_findings *out,
			      const struct p2p_pair *pair)
{
	const struct p2p_device *port = pair->unforwarded;
	struct p2p_finding finding = FINDING_OF(
		KIND(ROUTE_UNFORWARDED), ABOUT_PAIR(pair),
		.summary = TEXT(
			in,
			"%s redirects traffic, and the switch above it does not forward upstream; what then happens is undefined",
			port->label));

	p2p_advise_on_ports(in, pair, (struct p2p_devices){ &port, 1 }, &finding);
	if (finding.severity == P2P_FAIL)
		finding.severity = P2P_WARN;
	p2p_findings_add(out, finding);
}

/* NCCL_P2P_DISABLE ends the use of NVLink too, which some pair here may have. */
static const char *avoid_pcie_advice(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	if (in->may_have_fabric && pair->a->fn->vendor == P2P_VENDOR_AMD)
		return "set NCCL_P2P_LEVEL=XGMI; NCCL_P2P_DISABLE=1 would turn xGMI off too";
	if (in->may_have_fabric)
		return "set NCCL_P2P_LEVEL=NVL; NCCL_P2P_DISABLE=1 would turn NVLink off too";
	return "set NCCL_P2P_DISABLE=1";
}

static void judge_host_bridge(const struct p2p_inspection *in, const struct p2p_pair *pair,
			      struct p2p_finding *finding)
{
	enum p2p_host_p2p support = MAX(p2p_host_p2p_support(in->hardware, in->snap, pair->a),
					p2p_host_p2p_support(in->hardware, in->snap, pair->b));

	if (support == P2P_HOST_P2P_SUPPORTED ||
	    (support == P2P_HOST_P2P_SAME_BRIDGE && pair->relation == P2P_PHB))
		return;
	finding->effect = P2P_VERDICT_UNKNOWN;
	if (support == P2P_HOST_P2P_DISPUTED) {
		finding->kind = KIND(ROUTE_REFUSED);
		finding->severity = P2P_WARN;
		finding->summary =
			"Traffic must cross a host bridge that is not known to carry P2P: some owners of such processors report that peer reads fail, and others that they work";
		finding->remedy = p2p_remedy_test(
			in, pair,
			TEXT(in, "put the cards behind one PCIe switch, and until then %s",
			     avoid_pcie_advice(in, pair)));
	} else if (support == P2P_HOST_P2P_UNKNOWN) {
		finding->kind = KIND(ROUTE_UNREADABLE);
		finding->severity = P2P_UNSURE;
		finding->summary =
			"Traffic must cross a host bridge that cannot be identified, and not all carry P2P";
		finding->remedy = p2p_remedy_unread(in, NULL);
	} else {
		finding->summary =
			"Traffic must cross a host bridge that is not known to carry P2P";
		finding->remedy = p2p_remedy_test(in, pair, "put the cards behind one PCIe switch");
	}
}

static const char *guest_remedy(const struct p2p_pair *pair)
{
	if (pair->nic)
		return "Run p2pctl on the host. A guest needs ACS on there, so RDMA climbs to the host's IOMMU unless ATS is turned on in the NIC.";
	return "Run p2pctl on the host.";
}

static void check_host(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_pair *pair)
{
	struct p2p_finding finding = FINDING_OF(
		KIND(ROUTE_HOST), ABOUT_PAIR(pair),
		.summary = "No switch joins them, so traffic crosses the CPU",
		.remedy.text =
			"That is normal. Keep the devices that talk most on one switch, or at least on one NUMA node.");

	if (pair->relation == P2P_SYS)
		finding.summary =
			"No switch joins them, so traffic crosses the CPU and the link between NUMA nodes";
	/* Where the driver has answered, or will ask the kernel, that counts and not our list. */
	if (in->host->virtual_machine) {
		finding.effect = P2P_VERDICT_UNKNOWN;
		finding.summary = "This is a virtual machine, which does not show the real route";
		finding.remedy.text = guest_remedy(pair);
	} else if (!p2p_kfd_has_linked(pair) && !p2p_kernel_test_applies(in->snap, pair)) {
		judge_host_bridge(in, pair, &finding);
	}
	p2p_findings_add(out, finding);
}

static void check_unreadable(const struct p2p_inspection *in, struct p2p_findings *out,
			     const struct p2p_pair *pair)
{
	/* With no tree at all, inventory.incomplete says so once. */
	if (in->snap->facts->lacks_lspci)
		return;
	FINDING(out, KIND(ROUTE_UNREADABLE), ABOUT_PAIR(pair),
		.summary = "The route is unknown: a device on it is missing or could not be read",
		.remedy = p2p_remedy_unread(in, pair->a->fn->regs.gone ? pair->a : pair->b));
}

static void check_chipset(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_device *peer)
{
	for (const struct p2p_device *dev = peer; dev; dev = dev->parent)
		if (dev->chipset && in->on_route[dev->index] && !in->host->virtual_machine) {
			FINDING(out, KIND(ROUTE_CHIPSET), .dev = peer,
				.reason =
					"One of them sits behind the chipset, and shares its narrow uplink",
				.summary =
					"It sits behind the chipset, and shares that uplink with disks, USB and the network",
				.remedy.text =
					"Move it to a slot that is wired to the processor; the board's manual says which.",
				.remedy.needs_reboot = true);
			return;
		}
}

void p2p_check_route(const struct p2p_inspection *in, struct p2p_findings *out)
{
	if (in->peers.active.count > P2P_MAX_PAIRED)
		FINDING(out, KIND(ROUTE_TOO_MANY_PEERS),
			.summary = TEXT(
				in, "%zu peers are too many to trace every pair; the limit is %d",
				in->peers.active.count, P2P_MAX_PAIRED),
			.remedy.text = "Narrow the policy's 'peers' rules.");
	/*
	 * A route that is redirected with no blocker is the IOMMU's doing, and that check's to
	 * report.
	 */
	EACH(pair, in->pairs) {
		if (pair->route == P2P_ROUTE_UNKNOWN)
			check_unreadable(in, out, pair);
		else if (pair->route == P2P_ROUTE_HOST)
			check_host(in, out, pair);
		else if (pair->blockers.count)
			check_redirected(in, out, pair);
		else if (pair->unforwarded)
			check_unforwarded(in, out, pair);
	}
	EACH(peer, in->peers.active)
		check_chipset(in, out, peer->dev);
}
