/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Puts the findings' remedies in order, and makes one step of those that are the same. */

#include "judge/cure.h"
#include "check/remedy.h"
#include "judge/boot-step.h"
#include "judge/verdict.h"

struct builder {
	const struct p2p_inspection *in;
	const struct p2p_results *results;
	struct p2p_boot_steps boot;
	struct p2p_cure_step fix; /* the one step for all that `p2pctl fix` can do */
	struct p2p_cure cure;
	const char *retest; /* the command that repeats a failed test once its causes are cured */
};

static const char *describe_opening(const struct p2p_inspection *in,
				    const struct p2p_judged_findings *findings)
{
	const char *text = NULL;

	EACH(judged, *findings) {
		if (judged->severity == P2P_INFO || judged->remedy->kind != P2P_REMEDY_OPEN_PORTS)
			continue;
		if (judged->remedy->lack_of_rule)
			return TEXT(
				in,
				"%s Let p2pd open them, so that the devices below can reach each other unchecked by the IOMMU.",
				judged->remedy->lack_of_rule);
		text = "Let p2pd set ACS on the switch's ports, and keep it so.";
	}
	return text;
}

static struct p2p_cure_step make_fix_step(const struct builder *b)
{
	const char *opening = describe_opening(b->in, &b->results->findings);
	const char *edit = p2p_boot_action_describe(&b->boot, P2P_BOOT_BY_FIX);
	const char *both = opening && edit ? TEXT(b->in, "%s %s", opening, edit) : NULL;

	return (struct p2p_cure_step){
		.kind = edit ? P2P_REMEDY_PARAMETERS : P2P_REMEDY_OPEN_PORTS,
		.what = TEXT(b->in, "%s This shows its plan, and asks first:", both ?: opening ?: edit ?: ""),
		.command = "sudo p2pctl fix",
		.automatic = true,
		.reboot = edit,
	};
}

static struct p2p_cure_step make_boot_step(const struct builder *b, const struct p2p_remedy *remedy)
{
	enum p2p_boot_action action = p2p_boot_action_for(&b->boot, remedy);
	struct p2p_cure_step step = { .what = p2p_boot_action_describe(&b->boot, action),
				      .reboot = true };

	if (action == P2P_BOOT_BY_FIX)
		return b->fix;
	if (action == P2P_BOOT_REBOOT)
		step.kind = P2P_REMEDY_REBOOT;
	if (action == P2P_BOOT_BY_HAND)
		step.kind = P2P_REMEDY_PARAMETERS;
	if (action == P2P_BOOT_BY_HAND || action == P2P_BOOT_CONFLICT) {
		step.what = TEXT(b->in, "%s This says how:", step.what);
		step.command = "sudo p2pctl cmdline";
	}
	return step;
}

static struct p2p_cure_step make_step(const struct builder *b,
				      const struct p2p_judged_finding *judged)
{
	const struct p2p_remedy *remedy = judged->remedy;
	enum p2p_remedy_kind kind = remedy->kind;

	if (kind == P2P_REMEDY_OPEN_PORTS)
		return b->fix;
	/* What could not be read is no reason to edit the kernel command line yet. */
	if (kind == P2P_REMEDY_PARAMETERS && judged->severity == P2P_UNSURE)
		kind = P2P_REMEDY_BY_HAND;
	if (kind == P2P_REMEDY_PARAMETERS || kind == P2P_REMEDY_REBOOT ||
	    p2p_goal_takes_offer(b->boot.goal, judged))
		return make_boot_step(b, remedy);
	return (struct p2p_cure_step){ kind, remedy->text, remedy->command,
				       .reboot = remedy->needs_reboot };
}

static size_t *step_number_of(const struct builder *b, const struct p2p_judged_finding *judged)
{
	return &b->cure.step_of[judged - b->results->findings.items];
}

/* Notes that the step should end the finding. The first such step is the finding's own. */
static void link_to_step(struct builder *b, const struct p2p_judged_finding *judged, size_t number)
{
	const char *code = judged->finding->kind->code;

	if (!number || number > b->cure.count)
		return;

	struct p2p_cure_step *step = &b->cure.items[number - 1];
	if (!p2p_strings_have(step->codes, code))
		P2P_APPEND(b->in->arena, step->codes, code);
	if (!*step_number_of(b, judged))
		*step_number_of(b, judged) = number;
}

/* Returns the number of the step that says the same, which it adds if there is none. */
static size_t add_step(struct builder *b, struct p2p_cure_step wanted)
{
	EACH(step, b->cure)
		if (streq(step->what, wanted.what) && streq(step->command, wanted.command))
			return (size_t)(step - b->cure.items) + 1;
	P2P_APPEND(b->in->arena, b->cure, wanted);
	return b->cure.count;
}

static const struct p2p_cure_step prepare_step = {
	.kind = P2P_REMEDY_PREPARE,
	.what = "Or let p2pd cure small BARs and IOMMU translation early in each boot, with no kernel parameter and no BIOS setting. That has run only on emulated hardware, never on a real GPU. This shows its plan, and asks first:",
	.command = "sudo p2pctl fix --prepare",
	.reboot = true,
};

static void add_remedy(struct builder *b, const struct p2p_judged_finding *judged)
{
	const struct p2p_remedy *remedy = judged->remedy;
	const struct p2p_cure_step in_firmware = { .what = remedy->in_firmware, .reboot = true };
	bool has_firmware_step = remedy->in_firmware && judged->severity != P2P_UNSURE;

	if (has_firmware_step && remedy->firmware_first)
		link_to_step(b, judged, add_step(b, in_firmware));
	link_to_step(b, judged, add_step(b, make_step(b, judged)));
	if (has_firmware_step)
		link_to_step(b, judged, add_step(b, in_firmware));
	if (remedy->offers_prepare && judged->severity != P2P_UNSURE)
		link_to_step(b, judged, add_step(b, prepare_step));
}

static bool is_test_result(const struct p2p_judged_finding *judged)
{
	const struct p2p_finding *finding = judged->finding;

	/* A job that has gone wrong over a pair was a test of it too. */
	return finding->kind->check == P2P_CHECK_TEST ||
	       (finding->kind->check == P2P_CHECK_JOB && finding->pair && finding->effect);
}

/* Whether the suspect may be why the transfer went wrong. */
static bool may_explain(const struct p2p_judged_finding *suspect, const struct p2p_finding *result)
{
	const struct p2p_finding *finding = suspect->finding;

	if (suspect->severity == P2P_INFO || suspect->effect == P2P_VERDICT_GOOD ||
	    is_test_result(suspect))
		return false;
	if (result->kind == KIND(TEST_REFUSED) && suspect->effect == P2P_VERDICT_DEGRADED)
		return false;
	/* Data that has moved was not refused. */
	if (suspect->effect == P2P_VERDICT_REFUSED && result->effect != P2P_VERDICT_REFUSED &&
	    result->kind != KIND(TEST_ERROR))
		return false;
	if (result->pair)
		return p2p_finding_bears_on(finding, result->pair);
	return finding->kind->observed && p2p_device_leads_to(finding->dev, result->dev);
}

/* A bad result is cured by the steps of the findings that may explain it, if there are any. */
static void add_test_result(struct builder *b, const struct p2p_judged_finding *result)
{
	EACH(suspect, b->results->findings) {
		if (!may_explain(suspect, result->finding))
			continue;
		add_remedy(b, suspect);
		link_to_step(b, result, *step_number_of(b, suspect));
	}
	if (!*step_number_of(b, result))
		add_remedy(b, result);
	else if (!b->retest)
		b->retest = result->remedy->command;
}

static int compare_priority(const void *a, const void *b)
{
	const struct p2p_judged_finding *x = *(const struct p2p_judged_finding *const *)a;
	const struct p2p_judged_finding *y = *(const struct p2p_judged_finding *const *)b;
	int order = COMPARE(y->severity > P2P_INFO, x->severity > P2P_INFO);

	if (order == 0)
		order = COMPARE(y->finding->kind->urgent, x->finding->kind->urgent);
	if (order == 0)
		order = COMPARE(y->decides, x->decides);
	if (order == 0)
		order = COMPARE(y->severity, x->severity);
	if (order == 0)
		order = COMPARE(y->effect, x->effect);
	if (order == 0)
		order = COMPARE(x, y);
	return order;
}

static bool needs_step(const struct builder *b, const struct p2p_judged_finding *judged)
{
	if (judged->ignored)
		return false;
	return judged->severity > P2P_INFO || judged->remedy->is_offer ||
	       p2p_goal_takes_offer(b->boot.goal, judged);
}

static void add_findings(struct builder *b)
{
	LIST(const struct p2p_judged_finding *) queue = {};

	EACH(judged, b->results->findings)
		if (needs_step(b, judged))
			P2P_APPEND(b->in->arena, queue, judged);
	if (!queue.count)
		return;
	qsort(queue.items, queue.count, sizeof(const struct p2p_judged_finding *),
	      compare_priority);
	if (queue.items[0]->severity > P2P_INFO)
		b->cure.lead = queue.items[0];
	EACH(judged, queue)
		if (is_test_result(*judged))
			add_test_result(b, *judged);
		else
			add_remedy(b, *judged);
}

static bool has_pair_to_prove(const struct builder *b)
{
	EACH(pair, b->in->pairs)
		if (p2p_pair_awaits_test(b->in, pair) &&
		    !p2p_judgement_rules_out(&b->results->judgements[pair - b->in->pairs.items]))
			return true;
	return false;
}

static void add_test_step(struct builder *b)
{
	EACH(step, b->cure)
		if (step->kind == P2P_REMEDY_TEST)
			return;
	if (b->retest)
		add_step(b,
			 (struct p2p_cure_step){ P2P_REMEDY_TEST, "Then test again:", b->retest });
	else if (has_pair_to_prove(b))
		add_step(b, (struct p2p_cure_step){ P2P_REMEDY_TEST, "Prove it with a transfer:",
						    "sudo p2pctl test" });
}

struct p2p_cure p2p_cure_make(const struct p2p_inspection *in, const struct p2p_results *results)
{
	struct builder b = { in, results, p2p_boot_steps_make(in, &results->findings) };

	b.cure.step_of = p2p_alloc(in->arena, results->findings.count, sizeof(size_t));
	if (!b.cure.step_of)
		return b.cure;
	b.fix = make_fix_step(&b);
	add_findings(&b);
	add_test_step(&b);
	return b.cure;
}
