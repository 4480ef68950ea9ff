/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/boot-audit.h"
#include "check/checks.h"
#include "check/remedy.h"

static void check_required(const struct p2p_inspection *in, struct p2p_findings *out,
			   const char *parameter)
{
	enum p2p_tristate has = P2P_UNKNOWN;

	if (in->host->cmdline)
		has = p2p_cmdline_has(in->arena, in->cmdline, parameter);
	if (has == P2P_NO)
		FINDING(out, KIND(CMDLINE_MISSING),
			.summary = TEXT(in,
					"The policy wants %s, and the kernel was booted without it",
					parameter),
			.remedy = p2p_remedy_parameters(in, parameter));
	else if (has == P2P_UNKNOWN)
		FINDING(out, KIND(CMDLINE_UNREADABLE),
			.summary = TEXT(
				in, "The policy wants %s, and whether the kernel has it is unknown",
				parameter),
			.remedy.text = "Look at /proc/cmdline on the machine itself.",
			.remedy.parameters = parameter);
}

void p2p_check_cmdline(const struct p2p_inspection *in, struct p2p_findings *out)
{
	if (!in->host->cmdline && !p2p_source_provides(in, P2P_PROVIDES_CMDLINE)) {
		p2p_note_not_in_file(in, out, KIND(CMDLINE_NOT_IN_FILE), "the kernel command line");
		return;
	}

	p2p_cmdline_audit(in, out);
	EACH(parameter, in->policy->cmdline)
		check_required(in, out, *parameter);
}
