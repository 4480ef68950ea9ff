/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/checks.h"

#define DRIFT_WINDOW (10 * MINUTE)

void p2p_check_drift(const struct p2p_inspection *in, struct p2p_findings *out)
{
	/* With nothing following the machine, the saved times say nothing about the present. */
	if (!in->inputs.memory->is_current)
		return;
	EACH(planned, in->plan.ports) {
		uint64_t oldest = planned->entry.repaired_at[P2P_REPAIRS_KEPT - 1];

		if (oldest && in->inputs.now < oldest + DRIFT_WINDOW)
			FINDING(out, KIND(DRIFT_FREQUENT), .dev = planned->port,
				.summary =
					"ACS came back three times or more in ten minutes, and redirected until it was repaired",
				.remedy.text =
					"Find what resets or rewrites the port: a script, a BMC, the switch's firmware. The times and triggers are in:",
				.remedy.command = "journalctl P2PD_EVENT=acs-drift");
	}
}
