/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What open ports mean for guests, apart from holds. The findings belong to the ACS check. */

#include "check/checks.h"

/*
 * With the ledger lost, a port that no rule matches now may have been opened under an earlier
 * policy.
 */
static void check_unaccounted(const struct p2p_inspection *in, struct p2p_findings *out)
{
	if (!in->inputs.ledger->lost)
		return;
	EACH(planned, in->plan.ports)
		if (planned->paused && planned->may_be_open && !planned->rule)
			FINDING(out, KIND(ACS_NOT_RESTORED), .dev = planned->port,
				.summary =
					"The port is less isolated than the kernel leaves it, or cannot be read, and the record of whether p2pd opened it is lost",
				.remedy.text = "Reboot before you rely on this port's isolation.",
				.remedy.needs_reboot = true);
}

static bool is_below_opened_port(const struct p2p_inspection *in, const struct p2p_device *dev)
{
	for (const struct p2p_device *port = dev->parent; port; port = port->parent) {
		const struct p2p_planned_port *planned = p2p_plan_find(&in->plan, port);

		if (planned && p2p_planned_is_managed(planned) && p2p_device_lacks_isolation(port))
			return true;
	}
	return false;
}

/* The kernel forms a function's IOMMU group from the ACS bits that it finds when it adds it. */
static void check_sriov(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(dev, in->snap->devices)
		if (dev->fn->sriov && in->host->iommu_present && is_below_opened_port(in, dev))
			FINDING(out, KIND(ACS_SRIOV), .dev = dev,
				.summary =
					"A port above it is open, so SR-IOV functions made from now on share one IOMMU group",
				.remedy.text =
					"If they are for separate guests, make them after 'sudo p2pctl restore', or give the port a rule with 'want: keep'.");
}

void p2p_check_isolation(const struct p2p_inspection *in, struct p2p_findings *out)
{
	check_unaccounted(in, out);
	check_sriov(in, out);
}
