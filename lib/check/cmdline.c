/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "boot/audit.h"
#include "check/check.h"

static void check_required(struct p2p_inspection *in, struct p2p_cmdline line, const char *word)
{
	enum p2p_fact has =
		in->given.snap->host.cmdline ? p2p_cmdline_has(in->arena, line, word) : P2P_UNKNOWN;

	if (has == P2P_NO)
		FINDING(in, .code = "cmdline.missing", .severity = P2P_FAIL, .demanded = true,
			.word = word,
			.summary = TEXT(in,
					"The policy wants %s, and the kernel was booted without it",
					word),
			.remedy = "Boot with the line that 'p2pctl cmdline' prints.");
	else if (has == P2P_UNKNOWN)
		FINDING(in, .code = "cmdline.unreadable", .severity = P2P_UNSURE, .demanded = true,
			.word = word,
			.summary = TEXT(
				in, "The policy wants %s, and whether the kernel has it is unknown",
				word),
			.remedy = "Look at /proc/cmdline on the machine itself.");
}

void p2p_check_cmdline(struct p2p_inspection *in)
{
	const struct p2p_snapshot *snap = in->given.snap;

	if (!snap->host.cmdline &&
	    p2p_note_not_in_file(in, "cmdline.not-in-file", "the kernel command line"))
		return;

	struct p2p_audit audit = p2p_cmdline_audit(in->arena, snap, in->plan);
	EACH(remark, audit.remarks)
		FINDING(in, .code = remark->code, .severity = P2P_WARN, .summary = remark->summary,
			.remedy = remark->remedy);
	EACH(word, in->given.policy->cmdline)
		check_required(in, audit.line, *word);
}
