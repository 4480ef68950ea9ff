/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/check.h"

void p2p_check_drift(struct p2p_inspection *in)
{
	EACH(step, in->plan) {
		uint64_t oldest = step->record->repaired_at[P2P_DRIFT_REPAIRS - 1];

		if (in->given.watching && oldest && in->given.now < oldest + P2P_DRIFT_WINDOW)
			FINDING(in, .code = "drift.frequent", .severity = P2P_WARN,
				.dev = step->port,
				.summary =
					"ACS came back three times or more in ten minutes, and redirected until it was repaired",
				.remedy =
					"Find what resets or rewrites the port: a script, a BMC, the switch's firmware. The times and triggers are in:\n  journalctl P2PD_EVENT=acs-drift");
	}
}
