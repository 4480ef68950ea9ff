/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/check.h"

void p2p_check_policy(struct p2p_inspection *in)
{
	if (in->config_error)
		FINDING(in, .code = "policy.broken", .severity = P2P_FAIL,
			.summary = in->config_error,
			.remedy =
				in->given.frozen
					? P2P_REMEDY_FROZEN
					: "The last good policy and settings stay in force. Mend the file, then run 'sudo p2pctl reload'.");
	EACH(file, in->given.policy->undecided)
		if (in->given.snap->from_file)
			FINDING(in, .code = "policy.skipped",
				.summary = TEXT(
					in,
					"%s was skipped: its 'machine' asks for a name that this file does not hold",
					*file),
				.remedy = "To try that policy on the file, take 'machine' out.");
}
