/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "judge/boot-step.h"
#include "check/acs-parameter.h"

static bool awaits_reboot(const struct p2p_inspection *in, const char *parameter)
{
	EACH(fixed, in->snap->facts->fixed)
		if (streq(fixed->text, parameter) && streq(fixed->boot_id, in->host->boot_id))
			return true;
	return false;
}

/* The edit that puts this parameter in force. A file shows no loader, so `fix` is worth a try. */
static struct p2p_edit *edit_for(struct p2p_boot_steps *steps, const char *parameter)
{
	bool can_edit = !steps->was_lost && !p2p_loader_is_out_of_reach(steps->in->host->loader);

	return can_edit && p2p_fix_may_add(steps->in, parameter) ? &steps->by_fix : &steps->by_hand;
}

struct p2p_boot_steps p2p_boot_steps_make(const struct p2p_inspection *in,
					  const struct p2p_judged_findings *findings)
{
	struct p2p_boot_steps steps = { in, p2p_boot_goal(in, findings) };
	struct p2p_edit edit = p2p_edit_make(in->arena, in->cmdline, steps.goal);

	EACH(judged, *findings) {
		const struct p2p_remedy *remedy = judged->remedy;

		if (judged->severity == P2P_INFO)
			continue;
		if (judged->finding->kind == KIND(CMDLINE_FIX_LOST))
			steps.was_lost = true;
		else if (remedy->kind == P2P_REMEDY_REBOOT)
			steps.is_pending = true;
		else if (remedy->kind == P2P_REMEDY_PARAMETERS && !remedy->parameters)
			steps.needs_correction = true;
	}
	EACH(parameter, edit.add) {
		struct p2p_edit *share = edit_for(&steps, *parameter);

		if (!awaits_reboot(in, *parameter))
			P2P_APPEND(in->arena, share->add, *parameter);
	}
	EACH(removal, edit.remove) {
		struct p2p_edit *share = edit_for(&steps, removal->in_way_of);

		if (!awaits_reboot(in, removal->text))
			P2P_APPEND(in->arena, share->remove, *removal);
	}
	return steps;
}

static bool edit_serves(const struct p2p_edit *edit, struct p2p_cmdline parameters)
{
	EACH(parameter, parameters) {
		if (p2p_strings_have(edit->add, parameter->text))
			return true;
		EACH(removal, edit->remove)
			if (streq(removal->in_way_of, parameter->text))
				return true;
	}
	return false;
}

enum p2p_boot_action p2p_boot_action_for(const struct p2p_boot_steps *steps,
					 const struct p2p_remedy *remedy)
{
	struct p2p_cmdline parameters = p2p_cmdline_parse(steps->in->arena, remedy->parameters);

	if (edit_serves(&steps->by_hand, parameters))
		return P2P_BOOT_BY_HAND;
	if (edit_serves(&steps->by_fix, parameters))
		return P2P_BOOT_BY_FIX;
	/* One reboot serves the pending edit and a further one. */
	if (steps->is_pending && !p2p_edit_is_empty(&steps->by_fix))
		return P2P_BOOT_BY_FIX;
	if (steps->is_pending)
		return P2P_BOOT_REBOOT;
	if (!remedy->parameters)
		return P2P_BOOT_BY_HAND;
	if (p2p_kernel_has_parameters(steps->in, remedy->parameters))
		return P2P_BOOT_NO_HELP;
	return P2P_BOOT_CONFLICT;
}

static const char *describe_acs_cost(const struct p2p_inspection *in, const struct p2p_edit *edit)
{
	if (!p2p_strings_have(edit->add, in->acs_parameter))
		return "";
	return TEXT(in, " %s costs those ports their isolation.%s",
		    in->host->lockdown ? "Under lockdown only the ACS parameter can open ports; it"
				       : "The ACS parameter",
		    p2p_acs_parameter_caveat(in->host->kernel));
}

/* NULL if there is nothing to do. */
static const char *describe_edit(const struct p2p_inspection *in, const struct p2p_edit *edit,
				 bool needs_correction)
{
	struct p2p_strings removed = p2p_edit_removed(in->arena, edit), parts = {};

	if (edit->add.count)
		P2P_APPEND(in->arena, parts,
			   TEXT(in, "add %s", p2p_join(in->arena, edit->add, " ")));
	if (removed.count)
		P2P_APPEND(in->arena, parts,
			   TEXT(in, "take out %s", p2p_join(in->arena, removed, " ")));
	if (needs_correction)
		P2P_APPEND(in->arena, parts, "correct the parameters that do not work");
	if (!parts.count)
		return NULL;
	return TEXT(in, "On the kernel command line, %s and reboot.%s",
		    p2p_join(in->arena, parts, ", "), describe_acs_cost(in, edit));
}

static const char *describe_by_hand(const struct p2p_boot_steps *steps)
{
	const char *edit = describe_edit(steps->in, &steps->by_hand,
					 steps->needs_correction && !steps->is_pending);

	if (!steps->was_lost)
		return edit;
	return TEXT(
		steps->in,
		"This boot lacks a change that 'p2pctl fix' has made. If you chose the fallback entry, boot the usual one. Otherwise something overrides the change: run 'sudo p2pctl fix --undo', and make it by hand in whatever boots this machine.%s%s",
		edit ? " " : "", edit ?: "");
}

const char *p2p_boot_action_describe(const struct p2p_boot_steps *steps,
				     enum p2p_boot_action action)
{
	switch (action) {
	case P2P_BOOT_BY_FIX:
		return describe_edit(steps->in, &steps->by_fix, false);
	case P2P_BOOT_BY_HAND:
		return describe_by_hand(steps);
	case P2P_BOOT_REBOOT:
		return "Reboot, so that the kernel gets the parameters that 'p2pctl fix' has changed.";
	case P2P_BOOT_NO_HELP:
		return "The kernel has the parameters that should help, but they have not. Look for the same setting in the firmware's setup: ACS, the IOMMU or Resizable BAR.";
	default:
		return "The kernel parameter that would help conflicts with one that the policy requires.";
	}
}
