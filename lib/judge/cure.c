/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "judge/cure.h"
#include "check/acs-word.h"
#include "judge/boot-line.h"

struct builder {
	const struct p2p_inspection *in;
	struct p2p_cure cure;
	bool has_bad_words, is_pending, was_lost;
};

/* Returns the number of the step with this text, which it adds if need be. 0 if out of memory. */
static size_t add_to_step(struct builder *b, struct p2p_cure_step wanted,
			  const struct p2p_judged_finding *judged)
{
	const char *code = judged->finding->kind->code;
	size_t index = 0;

	while (index < b->cure.count && !(streq(b->cure.items[index].what, wanted.what) &&
					  streq(b->cure.items[index].command, wanted.command)))
		index++;
	if (index == b->cure.count)
		P2P_APPEND(b->in->arena, b->cure, wanted);
	if (index == b->cure.count)
		return 0;

	struct p2p_cure_step *step = &b->cure.items[index];
	step->automatic |= wanted.automatic;
	step->reboot |= wanted.reboot;
	if (!p2p_strings_have(step->codes, code))
		P2P_APPEND(b->in->arena, step->codes, code);
	return index + 1;
}

static size_t add_finding(struct builder *b, const struct p2p_judged_finding *judged)
{
	const struct p2p_remedy *remedy = judged->remedy;
	const struct p2p_cure_step in_firmware = { .what = remedy->in_firmware, .reboot = true };
	bool is_about_boot_line =
		remedy->kind == P2P_REMEDY_PARAMETERS || remedy->kind == P2P_REMEDY_REBOOT;

	b->was_lost |= judged->finding->kind == KIND(CMDLINE_FIX_LOST);
	if (!is_about_boot_line || judged->severity == P2P_UNSURE)
		return add_to_step(b,
				   (struct p2p_cure_step){ remedy->text, remedy->command,
							   remedy->kind == P2P_REMEDY_OPEN_PORTS,
							   remedy->needs_reboot },
				   judged);

	b->has_bad_words |= remedy->kind == P2P_REMEDY_PARAMETERS && !remedy->parameters;
	b->is_pending |= remedy->kind == P2P_REMEDY_REBOOT;
	if (remedy->firmware_first)
		add_to_step(b, in_firmware, judged);
	b->cure.boot_step = add_to_step(b, (struct p2p_cure_step){}, judged);
	if (remedy->in_firmware)
		add_to_step(b, in_firmware, judged);
	return b->cure.boot_step;
}

static bool awaits_reboot(const struct p2p_inspection *in, const char *word)
{
	EACH(fixed, in->snap->facts->fixed)
		if (streq(fixed->word, word) && streq(fixed->boot_id, in->host->boot_id))
			return true;
	return false;
}

static const char *describe_acs_cost(const struct p2p_inspection *in, struct p2p_strings added)
{
	if (!p2p_strings_have(added, in->acs_word))
		return "";
	return TEXT(in, " %s costs those ports their isolation.%s",
		    in->host->lockdown ? "Under lockdown only the ACS parameter can open ports; it"
				       : "The ACS parameter",
		    p2p_acs_word_caveat(in->host->kernel));
}

static bool has_every_word(const struct p2p_inspection *in,
			   const struct p2p_judged_findings *findings)
{
	struct p2p_goal goal = p2p_boot_goal(in, findings);

	EACH(word, goal.wanted)
		if (p2p_cmdline_has(in->arena, in->cmdline, *word) != P2P_YES)
			return false;
	return true;
}

static void describe_boot_step(const struct builder *b, const struct p2p_judged_findings *findings,
			       struct p2p_cure_step *step)
{
	const struct p2p_inspection *in = b->in;
	struct p2p_edit edit = p2p_edit_make(in->arena, in->cmdline, p2p_boot_goal(in, findings));
	struct p2p_strings added = {}, removed = {}, parts = {};
	bool has_word_for_fix = false, is_pending = b->is_pending;

	EACH(word, edit.add)
		if (!awaits_reboot(in, *word)) {
			P2P_APPEND(in->arena, added, *word);
			has_word_for_fix |= p2p_fix_may_add(in, *word);
		}
	EACH(removal, edit.remove)
		if (!awaits_reboot(in, removal->word)) {
			P2P_APPEND(in->arena, removed, removal->word);
			has_word_for_fix = true;
		}
	if (added.count)
		P2P_APPEND(in->arena, parts, TEXT(in, "add %s", p2p_join(in->arena, added, " ")));
	if (removed.count)
		P2P_APPEND(in->arena, parts,
			   TEXT(in, "take out %s", p2p_join(in->arena, removed, " ")));
	if (b->has_bad_words && !is_pending)
		P2P_APPEND(in->arena, parts, "mend the words that do not work");

	step->reboot = true;
	step->automatic = has_word_for_fix &&
			  (!in->host->loader || p2p_loader_is_automatic(in->host->loader));
	if (!parts.count && is_pending) {
		step->what =
			"Reboot, so that the kernel gets the words that 'p2pctl fix' has changed.";
		return;
	}
	if (!parts.count && has_every_word(in, findings)) {
		step->what =
			"The kernel has the words that should help, but they have not. Look for the same setting in the firmware's setup: ACS, the IOMMU or Resizable BAR.";
		return;
	}
	if (b->was_lost && step->automatic) {
		step->automatic = false;
		step->what = TEXT(
			in,
			"This boot lacks a word that 'p2pctl fix' has set. Boot the usual entry. If this is it, %s by hand, in whatever boots this machine. This says how:",
			p2p_join(in->arena, parts, ", "));
		step->command = "sudo p2pctl cmdline";
		return;
	}
	step->what =
		"The word that would help conflicts with one that the policy requires. This shows the line:";
	if (parts.count)
		step->what = TEXT(in, "On the kernel command line, %s and reboot.%s This %s:",
				  p2p_join(in->arena, parts, ", "), describe_acs_cost(in, added),
				  step->automatic ? "makes the edit" : "says how");
	step->command = step->automatic ? "sudo p2pctl fix" : "sudo p2pctl cmdline";
}

/* Within a severity, what stops P2P comes before what slows it, and that before the rest. */
static int rank_of(const struct p2p_judged_finding *judged)
{
	enum p2p_remedy_kind kind = judged->remedy->kind;

	return kind == P2P_REMEDY_NO_CURE || kind == P2P_REMEDY_TEST ? 0 : (int)judged->effect;
}

static void add_findings_of(struct builder *b, const struct p2p_judged_findings *findings,
			    enum p2p_severity severity)
{
	for (int rank = P2P_VERDICT_REFUSED; rank >= 0; rank--)
		EACH(judged, *findings)
			if (judged->severity == severity && rank_of(judged) == rank &&
			    (severity > P2P_INFO || judged->remedy->is_offer))
				b->cure.step_of[judged - findings->items] = add_finding(b, judged);
}

static void add_test_step(struct builder *b, const struct p2p_results *results)
{
	const struct p2p_cure_step step = {
		.what = "Prove it with a transfer:",
		.command = "sudo p2pctl test",
	};

	/* The step for a failed transfer is a test already. */
	EACH(judged, results->findings)
		if (judged->severity > P2P_INFO && judged->remedy->kind == P2P_REMEDY_TEST &&
		    judged->remedy->command)
			return;
	EACH(pair, b->in->pairs)
		if (p2p_pair_is_testable(pair) &&
		    !results->judgements[pair - b->in->pairs.items].works) {
			P2P_APPEND(b->in->arena, b->cure, step);
			return;
		}
}

struct p2p_cure p2p_cure_make(const struct p2p_inspection *in, const struct p2p_results *results)
{
	struct builder b = { .in = in };

	b.cure.step_of = p2p_alloc(in->arena, results->findings.count, sizeof(size_t));
	if (!b.cure.step_of)
		return b.cure;
	for (int severity = P2P_FAIL; severity >= 0; severity--)
		add_findings_of(&b, &results->findings, (enum p2p_severity)severity);
	if (b.cure.boot_step)
		describe_boot_step(&b, &results->findings, &b.cure.items[b.cure.boot_step - 1]);
	add_test_step(&b, results);
	return b.cure;
}
