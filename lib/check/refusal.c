/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Routes that the kernel refuses to amdgpu and xe. The findings belong to the route check. */

#include "check/refusal.h"
#include "check/checks.h"
#include "check/kernel-test.h"
#include "check/remedy.h"

static const char *list_labels(const struct p2p_inspection *in, struct p2p_devices devices)
{
	struct p2p_strings labels = {};

	EACH(dev, devices)
		P2P_APPEND(in->arena, labels, (*dev)->label);
	return p2p_join(in->arena, labels, ", ");
}

static void blame_redirecting_ports(const struct p2p_inspection *in, const struct p2p_pair *pair,
				    struct p2p_devices ports, struct p2p_finding *finding)
{
	finding->reason =
		"The kernel refuses P2P to this driver, because ports between them redirect and the host bridge is not on its list";
	finding->summary = TEXT(
		in,
		"The kernel refuses P2P to this driver: the host bridge is not on its list, and ACS redirects on %s",
		list_labels(in, ports));
	EACH(port, ports)
		if (in->in_acs_parameter[(*port)->index]) {
			finding->remedy = p2p_remedy_acs_parameter(
				in,
				"The kernel counts every port between them, those inside the cards too, and the driver may ask it only once.");
			return;
		}
	p2p_advise_on_ports(in, pair, ports, finding);
}

static void check_kernel_test(const struct p2p_inspection *in, struct p2p_findings *out,
			      const struct p2p_pair *pair)
{
	struct p2p_p2pdma test = p2p_p2pdma_test(in->arena, in->hardware, in->snap, pair);
	struct p2p_finding finding = FINDING_OF(
		KIND(ROUTE_REFUSED), ABOUT_PAIR(pair),
		.summary =
			"Traffic must cross a host bridge that is not known to carry P2P, so the kernel refuses it to this driver",
		.remedy.text = P2P_ADVICE_SWITCH, .remedy.needs_reboot = true);

	if (test.accepted == P2P_YES)
		return;
	if (test.needs_newer_kernel) {
		finding.severity = P2P_WARN;
		finding.effect = P2P_VERDICT_UNKNOWN;
		finding.summary =
			"The driver asks the kernel whether this host bridge carries P2P, and only kernels from 2026 on say yes";
		finding.remedy = p2p_remedy_test(in, pair, "use a newer kernel or a PCIe switch");
	} else if (test.accepted == P2P_UNKNOWN) {
		finding.kind = KIND(ROUTE_UNREADABLE);
		finding.severity = in->host->virtual_machine ? P2P_INFO : P2P_UNSURE;
		finding.effect = P2P_VERDICT_UNKNOWN;
		finding.summary =
			"The driver asks the kernel whether this route carries P2P, and a bridge that decides it cannot be identified or read";
		finding.remedy = p2p_remedy_unread(in, NULL);
	} else if (test.redirecting.count) {
		blame_redirecting_ports(in, pair, test.redirecting, &finding);
	} else if (in->host->virtual_machine) {
		finding.severity = P2P_WARN;
		finding.remedy.text =
			"Have the hypervisor show the guest both cards below one PCIe switch.";
	}
	p2p_findings_add(out, finding);
}

void p2p_check_refusal(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(pair, in->pairs)
		if (p2p_kernel_test_applies(in->snap, pair))
			check_kernel_test(in, out, pair);
}
