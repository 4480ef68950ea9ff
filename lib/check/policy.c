/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/checks.h"
#include "check/remedy.h"

void p2p_check_policy(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_config *config = in->inputs.config;

	if (config->error.code)
		FINDING(out, KIND(POLICY_BROKEN), .summary = TEXT(in, "%s", config->error.text),
			.remedy.text =
				config->frozen
					? P2P_ADVICE_FROZEN
					: "The last good policy and settings stay in force. Correct the file, then run 'sudo p2pctl reload'.");
	EACH(warning, in->policy->warnings)
		FINDING(out, KIND(POLICY_SUSPECT), .summary = TEXT(in, "%s", *warning),
			.remedy.text =
				"Correct, rename or remove the file, then run 'sudo p2pctl reload'.");
	EACH(file, in->policy->undecided)
		if (!p2p_source_provides(in, P2P_PROVIDES_IDENTITY))
			FINDING(out, KIND(POLICY_SKIPPED),
				.summary = TEXT(
					in,
					"%s was skipped: its 'machine' asks for a name that this file does not hold",
					*file),
				.remedy.text =
					"To try that policy on the file, take 'machine' out.");
}
