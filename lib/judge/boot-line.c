/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "judge/boot-line.h"
#include "check/acs-parameter.h"
#include "cmdline/acs-option.h"
#include "cmdline/parameters.h"

static struct p2p_cmdline parameters_of(const struct p2p_inspection *in,
					const struct p2p_judged_finding *judged)
{
	return p2p_cmdline_parse(in->arena, judged->remedy->parameters);
}

/* A provisional finding asks for nothing: a GPU whose driver has yet to load may need nothing. */
static bool needs_parameters(const struct p2p_judged_finding *judged)
{
	return judged->remedy->parameters && judged->severity > P2P_INFO && !judged->provisional;
}

bool p2p_goal_takes_offer(struct p2p_goal goal, const struct p2p_judged_finding *judged)
{
	const char *along_with = judged->remedy->along_with;

	/* An owner whose policy names the parameter has chosen their own. */
	return along_with && !judged->ignored && p2p_strings_have(goal.wanted, along_with) &&
	       !p2p_strings_have(goal.kept, along_with);
}

static void add_wanted(const struct p2p_inspection *in, const struct p2p_judged_finding *judged,
		       struct p2p_goal *goal)
{
	struct p2p_cmdline parameters = parameters_of(in, judged);

	EACH(parameter, parameters)
		if (!p2p_strings_have(goal->wanted, parameter->text))
			P2P_APPEND(in->arena, goal->wanted, parameter->text);
}

struct p2p_goal p2p_boot_goal(const struct p2p_inspection *in,
			      const struct p2p_judged_findings *findings)
{
	struct p2p_goal goal = { .kept = in->policy->cmdline,
				 .arm = in->host->arm,
				 .cpu_vendor = in->host->cpu_vendor };

	EACH(judged, *findings)
		if (needs_parameters(judged))
			add_wanted(in, judged, &goal);
	EACH(judged, *findings)
		if (p2p_goal_takes_offer(goal, judged))
			add_wanted(in, judged, &goal);
	return goal;
}

static bool is_acs_parameter(const char *parameter)
{
	return strstr(parameter, P2P_DISABLE_REDIR) || strstr(parameter, P2P_CONFIG_ACS);
}

bool p2p_fix_may_add(const struct p2p_inspection *in, const char *parameter)
{
	if (is_acs_parameter(parameter) && p2p_inputs_mode(&in->inputs) != P2P_MODE_ENFORCE)
		return false;
	return !p2p_parameter_turns_iommu_off(in->arena, parameter);
}

struct p2p_goal p2p_boot_goal_for_fix(const struct p2p_inspection *in,
				      const struct p2p_judged_findings *findings)
{
	struct p2p_goal goal = p2p_boot_goal(in, findings);
	struct p2p_strings all = goal.wanted;

	goal.wanted = (struct p2p_strings){};
	EACH(parameter, all)
		if (p2p_fix_may_add(in, *parameter))
			P2P_APPEND(in->arena, goal.wanted, *parameter);
	return goal;
}

const char *p2p_parameter_cost(const struct p2p_inspection *in, const char *parameter)
{
	struct p2p_cmdline line = p2p_cmdline_parse(in->arena, parameter);
	enum p2p_tristate passthrough = p2p_cmdline_passthrough(in->arena, line, NULL);

	if (is_acs_parameter(parameter))
		return TEXT(
			in,
			"Devices below those ports can reach each other unchecked, so give none of them to a guest. It merges the IOMMU groups below each port, but not across ports, so the groups do not show that.%s",
			p2p_acs_parameter_caveat(in->host->kernel));
	if (p2p_parameter_turns_iommu_off(in->arena, parameter))
		return "With no IOMMU there is no protection against DMA, and no device can go to a guest.";
	if (passthrough == P2P_YES)
		return "There is less protection against DMA: devices can reach all memory.";
	if (passthrough == P2P_NO)
		return "All DMA passes through the IOMMU, which is a little slower.";
	if (p2p_cmdline_has(in->arena, line, "intel_iommu=on") == P2P_YES)
		return "It turns the IOMMU on, and ACS with it.";
	if (p2p_cmdline_has(in->arena, line, "pci=realloc") == P2P_YES)
		return "On a few boards, a device fails to start once its BARs have moved.";
	if (streq(parameter, "amdgpu.runpm=0"))
		return "Idle GPUs no longer power down.";
	if (streq(parameter, "amdgpu.cwsr_enable=0"))
		return "GPU programs cannot be preempted or debugged.";
	return "None that p2pd knows of.";
}

static struct p2p_parameter_change explain_addition(const struct p2p_inspection *in,
						    const struct p2p_judged_findings *findings,
						    const char *parameter)
{
	struct p2p_parameter_change change = { .text = parameter,
					       .reason = "",
					       .cost = p2p_parameter_cost(in, parameter) };

	EACH(finding, *findings) {
		const char *code = finding->finding->kind->code;

		if (!needs_parameters(finding) && !finding->remedy->along_with)
			continue;

		struct p2p_cmdline parameters = parameters_of(in, finding);
		EACH(asked, parameters) {
			if (!streq(asked->text, parameter) || p2p_strings_have(change.codes, code))
				continue;
			if (!change.codes.count)
				change.reason = TEXT(in, "%s [%s]", finding->summary, code);
			P2P_APPEND(in->arena, change.codes, code);
		}
	}
	return change;
}

static struct p2p_parameter_change explain_removal(const struct p2p_inspection *in,
						   const struct p2p_judged_findings *findings,
						   const struct p2p_removal *removal)
{
	struct p2p_parameter_change change = explain_addition(in, findings, removal->in_way_of);

	change.text = removal->text;
	change.removed = true;
	change.reason = TEXT(in, "It is in the way of %s", removal->in_way_of);
	change.cost = "What it was there for no longer holds.";
	if (p2p_parameter_turns_iommu_off(in->arena, removal->text))
		change.cost =
			"This turns the IOMMU on. If it was off to avoid a fault, that may come back.";
	return change;
}

struct p2p_parameter_changes p2p_edit_explain(const struct p2p_inspection *in,
					      const struct p2p_judged_findings *findings,
					      const struct p2p_edit *edit)
{
	struct p2p_parameter_changes changes = {};

	EACH(parameter, edit->add)
		P2P_APPEND(in->arena, changes, explain_addition(in, findings, *parameter));
	EACH(removal, edit->remove)
		P2P_APPEND(in->arena, changes, explain_removal(in, findings, removal));
	return changes;
}

struct p2p_strings p2p_parameters_for_one_boot(const struct p2p_inspection *in)
{
	struct p2p_strings parameters = p2p_cmdline_parameters(in->arena, in->cmdline);
	struct p2p_strings found = {};

	EACH(parameter, parameters)
		if (p2p_parameter_is_for_one_boot(*parameter, parameters) &&
		    !p2p_strings_have(in->policy->cmdline, *parameter))
			P2P_APPEND(in->arena, found, *parameter);
	return found;
}
