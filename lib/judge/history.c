/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "judge/history.h"

/* How long a fix that needs no more attention is still mentioned. */
#define NEWS_SECONDS (UINT64_C(7) * 24 * 60 * 60)

static bool has_arrived(const struct p2p_inspection *in, const struct p2p_fixed_parameter *fixed)
{
	if (!fixed->removed)
		return p2p_cmdline_has(in->arena, in->cmdline, fixed->text) == P2P_YES;
	EACH(parameter, in->cmdline)
		if (p2p_cmdline_has(in->arena, (struct p2p_cmdline){ parameter, 1 }, fixed->text) ==
		    P2P_YES)
			return false;
	return true;
}

/* The code of one of the parameter's findings that is still there, or NULL. */
static const char *uncured(const struct p2p_inspection *in, const struct p2p_results *results,
			   const struct p2p_fixed_parameter *fixed)
{
	struct p2p_strings codes = p2p_split(in->arena, fixed->codes ?: "", ' ');

	EACH(judged, results->findings) {
		const struct p2p_finding_kind *kind = judged->finding->kind;
		bool about_another_parameter =
			kind->check == P2P_CHECK_CMDLINE && has_arrived(in, fixed);

		if (judged->severity > P2P_INFO && !judged->provisional &&
		    !about_another_parameter && p2p_strings_have(codes, kind->code))
			return kind->code;
	}
	return NULL;
}

static void check_after_reboot(const struct p2p_inspection *in, const struct p2p_results *results,
			       struct p2p_findings *out, const struct p2p_fixed_parameter *fixed)
{
	const char *code = uncured(in, results, fixed);
	const char *done = fixed->removed ? "is gone" : "has arrived";

	if (!code && (uint64_t)in->inputs.date > fixed->date + NEWS_SECONDS)
		return;
	if (!has_arrived(in, fixed))
		FINDING(out, KIND(CMDLINE_FIX_LOST), .severity = code ? P2P_WARN : P2P_INFO,
			.summary = TEXT(in, "'p2pctl fix' %s %s, but this boot %s it",
					fixed->removed ? "took out" : "added", fixed->text,
					fixed->removed ? "has" : "lacks"),
			.remedy.kind = P2P_REMEDY_PARAMETERS,
			.remedy.text =
				"If you chose the fallback entry, boot the usual one. Else another boot loader or a later edit overrides it: run 'sudo p2pctl fix --undo', and make the edit in whatever boots this machine.");
	else if (code)
		FINDING(out, KIND(CMDLINE_FIX_NO_CURE),
			.summary = TEXT(in, "%s %s, but has not ended %s", fixed->text, done, code),
			.remedy.text =
				"Go on with that finding's step. 'sudo p2pctl fix --undo' gives the old line back.");
	else
		FINDING(out, KIND(CMDLINE_FIX_WORKED),
			.summary = TEXT(in, "%s %s, and has ended %s", fixed->text, done,
					fixed->codes ?: "its finding"),
			.remedy.text = "Nothing is needed.");
}

/* What has become of the kernel parameters that `p2pctl fix` changed. */
static void check_fix(const struct p2p_inspection *in, const struct p2p_results *results,
		      struct p2p_findings *out)
{
	struct p2p_strings pending = {};

	if (in->snap->facts->fix_is_unfinished)
		FINDING(out, KIND(CMDLINE_FIX_UNFINISHED),
			.summary =
				"'p2pctl fix' or its undo is unfinished: it was cut short, or still runs",
			.remedy.text = "Take back what it has done. Then it can be run again:",
			.remedy.command = "sudo p2pctl fix --undo");
	EACH(fixed, in->snap->facts->fixed) {
		if (!streq(fixed->boot_id, in->host->boot_id))
			check_after_reboot(in, results, out, fixed);
		else if (!has_arrived(in, fixed))
			P2P_APPEND(in->arena, pending,
				   TEXT(in, "%s %s", fixed->removed ? "without" : "with",
					fixed->text));
	}
	if (pending.count)
		FINDING(out, KIND(CMDLINE_REBOOT_PENDING),
			.summary = TEXT(
				in, "A reboot is pending: 'p2pctl fix' has set the next boot up %s",
				p2p_join(in->arena, pending, ", ")),
			.remedy.kind = P2P_REMEDY_REBOOT, .remedy.text = "Reboot.",
			.remedy.needs_reboot = true);
}

/* Once nothing else is wrong, the owner has repaired what this boot broke. */
static void check_regression(const struct p2p_inspection *in, const struct p2p_results *results,
			     struct p2p_findings *out)
{
	const struct p2p_regression *regression = &in->snap->facts->regression;
	bool matters = regression->lost_device || p2p_results_state(results) > P2P_INFO;

	if (regression->summary)
		FINDING(out, KIND(DRIFT_SINCE_BOOT), .severity = matters ? P2P_WARN : P2P_INFO,
			.summary = regression->summary,
			.remedy.text =
				"If that was not meant, look at what was updated or reset between the boots: a firmware update resets its settings. This lists every change:",
			.remedy.command = "sudo p2pctl diff");
}

struct p2p_findings p2p_check_history(const struct p2p_inspection *in,
				      const struct p2p_results *results)
{
	struct p2p_findings findings = { .arena = in->arena };

	check_fix(in, results, &findings);
	check_regression(in, results, &findings);
	return findings;
}
