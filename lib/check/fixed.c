/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * What has become of the words that `p2pctl fix` changed. It runs after the checks that they cure.
 */

#include "check/checks.h"

/* For so long, a fix that needs no more attention is worth a line. */
#define NEWS_SECONDS (UINT64_C(7) * 24 * 60 * 60)

static bool has_arrived(const struct p2p_inspection *in, const struct p2p_fixed_word *fixed)
{
	if (!fixed->removed)
		return p2p_cmdline_has(in->arena, in->cmdline, fixed->word) == P2P_YES;
	EACH(word, in->cmdline)
		if (p2p_cmdline_has(in->arena, (struct p2p_cmdline){ word, 1 }, fixed->word) ==
		    P2P_YES)
			return false;
	return true;
}

/* The code of one of the word's findings that is still there, or NULL. */
static const char *uncured(const struct p2p_inspection *in, const struct p2p_findings *findings,
			   const struct p2p_fixed_word *fixed)
{
	struct p2p_strings codes = p2p_split(in->arena, fixed->codes ?: "", ' ');

	EACH(finding, *findings) {
		bool about_another_word =
			finding->check == P2P_CHECK_CMDLINE && has_arrived(in, fixed);

		if (finding->severity > P2P_INFO && !finding->provisional && !about_another_word &&
		    p2p_strings_have(codes, finding->code))
			return finding->code;
	}
	return NULL;
}

static void check_after_reboot(const struct p2p_inspection *in, struct p2p_findings *out,
			       const struct p2p_fixed_word *fixed)
{
	const char *code = uncured(in, out, fixed);
	const char *done = fixed->removed ? "is gone" : "has arrived";

	if (!code && (uint64_t)in->inputs.date > fixed->date + NEWS_SECONDS)
		return;
	if (!has_arrived(in, fixed))
		FINDING(out, .code = "cmdline.fix-lost", .severity = code ? P2P_WARN : P2P_INFO,
			.summary = TEXT(in, "'p2pctl fix' %s %s, but this boot %s it",
					fixed->removed ? "took out" : "added", fixed->word,
					fixed->removed ? "has" : "lacks"),
			.remedy =
				"If you chose the entry with the old line, boot the usual one. Else another boot loader or a later edit overrides it: run 'sudo p2pctl fix --undo', and make the edit in whatever boots this machine.");
	else if (code)
		FINDING(out, .code = "cmdline.fix-no-cure",
			.summary = TEXT(in, "%s %s, but has not ended %s", fixed->word, done, code),
			.remedy =
				"Go on with that finding's step. 'sudo p2pctl fix --undo' gives the old line back.");
	else
		FINDING(out, .code = "cmdline.fix-worked",
			.summary = TEXT(in, "%s %s, and has ended %s", fixed->word, done,
					fixed->codes ?: "its finding"),
			.remedy = "Nothing is needed.");
}

void p2p_check_fixed(const struct p2p_inspection *in, struct p2p_findings *out)
{
	struct p2p_strings pending = {};

	if (in->snap->facts->fix_is_unfinished)
		FINDING(out, .code = "cmdline.fix-unfinished", .severity = P2P_WARN,
			.always_counts = true,
			.summary =
				"'p2pctl fix' or its undo is unfinished: it was cut short, or still runs",
			.remedy =
				"Take back what it has done. Then it can be run again:\n  sudo p2pctl fix --undo");
	EACH(fixed, in->snap->facts->fixed) {
		if (!streq(fixed->boot_id, in->host->boot_id))
			check_after_reboot(in, out, fixed);
		else if (!has_arrived(in, fixed))
			P2P_APPEND(in->arena, pending,
				   TEXT(in, "%s %s", fixed->removed ? "without" : "with",
					fixed->word));
	}
	if (pending.count)
		FINDING(out, .code = "cmdline.reboot-pending", .severity = P2P_WARN,
			.always_counts = true,
			.summary = TEXT(
				in, "A reboot is pending: 'p2pctl fix' has set the next boot up %s",
				p2p_join(in->arena, pending, ", ")),
			.remedy = "Reboot.");
}
