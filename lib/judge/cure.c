/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "judge/cure.h"
#include "check/acs-word.h"
#include "check/boot-line.h"

/* Codes, or their beginnings, whose remedies need a reboot or the power off. */
static const char *const need_reboot[] = {
	"acs.not-restored",
	"acs.stuck",
	"aer.",
	"driver.amdgpu-atomics",
	"driver.amdgpu-no-link",
	"driver.amdgpu-p2p-built-out",
	"driver.amdgpu-p2p-off",
	"driver.no-compute",
	"driver.nvidia-p2p-off",
	"fabric.inactive",
	"gpu.",
	"inventory.unresponsive",
	"iommu.dma-mask",
	"iommu.detour",
	"iommu.mismatch",
	"iommu.translated",
	"link.below-policy",
	"link.narrow",
	"link.slot",
	"link.slow",
	"rebar.small",
	"rebar.unassigned",
	"rebar.zeroed",
	"route.chipset",
	"route.refused",
};

struct builder {
	const struct p2p_inspection *in;
	struct p2p_cure cure;
	struct p2p_strings remedies; /* that of each step; NULL for the kernel command line's */
	bool has_bad_words;
};

static bool needs_reboot(const struct p2p_finding *finding)
{
	/* For a refusal that is in doubt, the step is a test. */
	if (finding->automatic ||
	    (finding->check == P2P_CHECK_ROUTE && finding->effect == P2P_VERDICT_UNKNOWN))
		return false;
	/* Owners report that a driver is unsafe, and another takes a reboot to load. */
	if (finding->check == P2P_CHECK_ADVISORY)
		return finding->effect == P2P_VERDICT_UNSAFE;
	for (size_t i = 0; i < ELEMENTS(need_reboot); i++)
		if (startswith(finding->code, need_reboot[i]))
			return true;
	return false;
}

/* A remedy's indented lines, which come last, are its command. */
static struct p2p_cure_step split_remedy(struct p2p_arena *arena, const char *remedy)
{
	struct p2p_strings lines = p2p_split(arena, remedy, '\n'), commands = {};

	for (size_t i = 1; i < lines.count; i++)
		P2P_APPEND(arena, commands, lines.items[i] + strspn(lines.items[i], " "));
	return (struct p2p_cure_step){
		.what = lines.count ? lines.items[0] : "",
		.command = commands.count ? p2p_join(arena, commands, "\n") : NULL,
	};
}

/* Returns the number of the step for this remedy, which it adds if need be. 0 if out of memory. */
static size_t add_to_step(struct builder *b, const char *remedy, const struct p2p_finding *finding)
{
	struct p2p_arena *arena = b->in->arena;
	size_t index = 0;

	while (index < b->remedies.count && !streq(b->remedies.items[index], remedy))
		index++;
	if (index == b->remedies.count) {
		P2P_APPEND(arena, b->remedies, remedy);
		P2P_APPEND(arena, b->cure, split_remedy(arena, remedy ?: ""));
	}
	if (index >= b->cure.count)
		return 0;

	struct p2p_cure_step *step = &b->cure.items[index];
	step->automatic |= finding->automatic;
	step->reboot |= needs_reboot(finding);
	if (!p2p_strings_have(step->codes, finding->code))
		P2P_APPEND(arena, step->codes, finding->code);
	return index + 1;
}

static void add_finding(struct builder *b, struct p2p_finding *finding)
{
	bool is_bad_word = finding->check == P2P_CHECK_CMDLINE && finding->severity == P2P_WARN &&
			   !streq(finding->code, "cmdline.fix-lost") &&
			   !streq(finding->code, "cmdline.fix-unfinished");
	bool lacks_word = finding->word && finding->severity != P2P_UNSURE;

	if (!is_bad_word && !lacks_word) {
		finding->step = add_to_step(b, finding->remedy, finding);
		return;
	}
	if (finding->besides_first)
		add_to_step(b, finding->besides, finding);
	finding->step = add_to_step(b, NULL, finding);
	b->has_bad_words |= is_bad_word && !streq(finding->code, "cmdline.reboot-pending");
	if (finding->besides)
		add_to_step(b, finding->besides, finding);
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

static bool has_every_word(const struct p2p_inspection *in, const struct p2p_findings *findings)
{
	struct p2p_goal goal = p2p_boot_goal(in, findings);

	EACH(word, goal.wanted)
		if (p2p_cmdline_has(in->arena, in->cmdline, *word) != P2P_YES)
			return false;
	return true;
}

static bool was_lost(const struct p2p_findings *findings)
{
	EACH(finding, *findings)
		if (finding->severity > P2P_INFO && streq(finding->code, "cmdline.fix-lost"))
			return true;
	return false;
}

static void describe_boot_step(const struct builder *b, const struct p2p_findings *findings,
			       struct p2p_cure_step *step)
{
	const struct p2p_inspection *in = b->in;
	struct p2p_edit edit = p2p_edit_make(in->arena, in->cmdline, p2p_boot_goal(in, findings));
	struct p2p_strings added = {}, removed = {}, parts = {};
	bool has_word_for_fix = false,
	     is_pending = p2p_strings_have(step->codes, "cmdline.reboot-pending");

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
	if (was_lost(findings) && step->automatic) {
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
static int rank_of(const struct p2p_finding *finding)
{
	return finding->has_no_cure ? 0 : (int)finding->effect;
}

static void add_findings_of(struct builder *b, struct p2p_findings *findings,
			    enum p2p_severity severity)
{
	for (int rank = P2P_VERDICT_REFUSED; rank >= 0; rank--)
		EACH(finding, *findings)
			if (finding->severity == severity && rank_of(finding) == rank &&
			    (severity > P2P_INFO || finding->is_offer))
				add_finding(b, finding);
}

static void add_test_step(struct builder *b, const struct p2p_judgement *judgements)
{
	const struct p2p_cure_step step = {
		.what = "Prove it with a transfer:",
		.command = "sudo p2pctl test",
	};

	/* The step for a failed transfer is a test already. */
	EACH(other, b->cure)
		if (other->command && startswith(other->command, "sudo p2pctl test --force"))
			return;
	EACH(pair, b->in->pairs)
		if (p2p_pair_is_testable(pair) && !judgements[pair - b->in->pairs.items].works) {
			P2P_APPEND(b->in->arena, b->cure, step);
			return;
		}
}

struct p2p_cure p2p_cure_make(const struct p2p_inspection *in,
			      const struct p2p_judgement *judgements, struct p2p_findings *findings)
{
	struct builder b = { .in = in };

	for (int severity = P2P_FAIL; severity >= 0; severity--)
		add_findings_of(&b, findings, (enum p2p_severity)severity);
	for (size_t i = 0; i < MIN(b.cure.count, b.remedies.count); i++)
		if (!b.remedies.items[i]) {
			describe_boot_step(&b, findings, &b.cure.items[i]);
			b.cure.boot_step = i + 1;
		}
	add_test_step(&b, judgements);
	return b.cure;
}
