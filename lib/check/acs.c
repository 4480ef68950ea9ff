/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/checks.h"
#include "check/remedy.h"

static const char *describe(const struct p2p_inspection *in, const struct p2p_step *step)
{
	const struct p2p_acs_rule *rule = step->rule;
	uint16_t control = p2p_step_control(step), mask = rule->mask & ~step->configured;
	uint16_t wanted = (control & ~mask) | (rule->value & mask);
	const char *effect = "";

	if (control & P2P_ACS_REDIRECT)
		effect = ", which sends peer traffic through the CPU";
	return TEXT(in, "ACS control is %04x%s; rule '%s' wants %04x", control, effect,
		    rule->rule.name, wanted);
}

static const char *reason_for_hold(const struct p2p_inspection *in, const struct p2p_step *step)
{
	const struct p2p_device *guest = p2p_device_guest_reach(step->port)->guest;

	if (step->hold == P2P_HOLD_EXTERNAL)
		return "it is an external port";
	if (!guest && step->paused_for)
		return TEXT(in, "its switch is paused for %s", step->paused_for);
	if (!guest)
		return "a device below it was a guest's moments ago";
	if (guest->fn->mediated)
		return TEXT(in, "%s has a mediated device for a guest", guest->label);
	if (guest->fn->reserved_at_boot)
		return TEXT(
			in,
			"%s has no driver, and modprobe.d or the kernel command line reserves it for a guest",
			guest->label);
	return TEXT(in, "%s is bound to or reserved for VFIO or Xen", guest->label);
}

static bool lacks_isolation(const struct p2p_step *step)
{
	uint16_t control = p2p_step_control(step);

	if (p2p_step_exposes_guest(step))
		return true;
	if (step->stays_awake && step->port->fn->power == P2P_POWER_AUTO)
		return true;
	return step->action == P2P_ACTION_ISOLATE && p2p_step_target(step, control) != control;
}

static struct p2p_remedy remedy_for_isolation(const struct p2p_inspection *in,
					      const struct p2p_step *step)
{
	const char *warning =
		"Start no guest on this switch: it could reach its neighbours' memory.";
	struct p2p_remedy remedy = { .needs_reboot = true };

	if (step->configured_off & P2P_ACS_ISOLATE || (step->kernel_option && step->locked_down))
		remedy.text = TEXT(
			in,
			"%s A kernel parameter opens the port, and p2pd may not shut it. Take the port out of pci=disable_acs_redir or pci=config_acs and reboot or, if you trust the guest, put 'vfio: ignore' in the policy.",
			warning);
	else if (step->locked_down || step->entry.failure)
		remedy.text = TEXT(
			in,
			"%s %s, so reboot, and keep whatever opened the port from running again.",
			warning,
			step->locked_down ? "Kernel lockdown forbids the write"
					  : "The write did not take effect");
	else
		remedy = (struct p2p_remedy){ .text = TEXT(in, "%s This shuts it:", warning),
					      .command = "sudo p2pctl isolate" };
	return remedy;
}

static void report_lack_of_isolation(const struct p2p_inspection *in, struct p2p_findings *out,
				     const struct p2p_step *step)
{
	uint16_t control = p2p_step_control(step), wanted = p2p_step_target(step, control);

	if (step->isolates_guest)
		wanted |= p2p_device_isolating_bits(step->port);

	const char *reason = reason_for_hold(in, step);
	const char *summary = TEXT(in, "ACS control is %04x, although %s; it should be %04x",
				   control, reason, wanted);
	if (control == wanted)
		summary = TEXT(
			in,
			"It may sleep, and pci=disable_acs_redir opens it on waking, although %s",
			reason);
	FINDING(out, KIND(ACS_NOT_ISOLATED), .dev = step->port, .summary = summary,
		.remedy = remedy_for_isolation(in, step));
}

static void report_hold(const struct p2p_inspection *in, struct p2p_findings *out,
			const struct p2p_step *step)
{
	const struct p2p_finding_kind *kind =
		step->hold == P2P_HOLD_VFIO ? KIND(ACS_VFIO) : KIND(ACS_EXTERNAL);

	FINDING(out, kind, .dev = step->port,
		.summary = TEXT(in, "Held at %04x, whatever rule '%s' wants, because %s",
				p2p_step_control(step), step->rule->rule.name,
				reason_for_hold(in, step)),
		.remedy = p2p_remedy_for_port(in, step));
}

static const struct p2p_finding_kind *kind_of_deviation(const struct p2p_step *step,
							uint16_t deviation)
{
	if (step->hold == P2P_HOLD_LOCKDOWN)
		return KIND(ACS_LOCKDOWN);
	if (step->entry.failure)
		return KIND(ACS_STUCK);
	if (step->waiting)
		return KIND(ACS_PENDING);
	if (deviation & p2p_step_control(step) & P2P_ACS_REDIRECT)
		return KIND(ACS_REDIRECTS);
	return KIND(ACS_DIFFERS);
}

/* Where the rule gives way to what others have set up. */
static void check_yielded_bits(const struct p2p_inspection *in, struct p2p_findings *out,
			       const struct p2p_step *step)
{
	const struct p2p_rule *rule = &step->rule->rule;
	uint16_t control = p2p_step_control(step);

	if (step->configured)
		FINDING(out, KIND(ACS_CONFIG_ACS), .dev = step->port,
			.summary = TEXT(
				in,
				"Rule '%s' and pci=config_acs disagree about %s; the kernel parameter wins",
				rule->name, p2p_acs_bit_names[__builtin_ctz(step->configured)]),
			.remedy.text = P2P_ADVICE_CONFIG_ACS);
	if (step->keeps_forwarding && (control & P2P_ACS_UPSTREAM_FORWARDING) &&
	    !p2p_step_deviation(step, control))
		FINDING(out, KIND(ACS_FORWARDING), .dev = step->port,
			.summary = TEXT(
				in,
				"Upstream Forwarding stays on, whatever rule '%s' wants, because a switch port below it redirects",
				rule->name),
			.remedy.text =
				"Nothing is needed: that bit does not redirect, and redirected traffic needs it.");
}

static void check_managed(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_step *step)
{
	uint16_t deviation = p2p_step_deviation(step, p2p_step_control(step));
	uint16_t unsupported = step->rule->value & ~step->port->fn->regs.acs_supported;
	const struct p2p_finding_kind *kind = kind_of_deviation(step, deviation & ~unsupported);

	check_yielded_bits(in, out, step);
	if (unsupported)
		FINDING(out, KIND(ACS_UNSUPPORTED), .dev = step->port,
			.summary = TEXT(in, "Rule '%s' wants %s on, which this port does not have",
					step->rule->rule.name,
					p2p_acs_bit_names[__builtin_ctz(unsupported)]),
			.remedy.text = TEXT(
				in, "Take that bit out of the rule in %s, or narrow its match.",
				step->rule->rule.file));
	deviation &= ~unsupported;
	if (deviation && (step->rule->want == P2P_WANT_BITS || deviation & P2P_ACS_REDIRECT))
		FINDING(out, kind, .dev = step->port,
			.severity = step->waiting ? P2P_UNSURE : P2P_FAIL,
			.provisional = step->waiting, .summary = describe(in, step),
			.remedy = p2p_remedy_for_port(in, step));
	else if (deviation)
		FINDING(out, KIND(ACS_OTHER_BITS), .dev = step->port, .summary = describe(in, step),
			.remedy.text = "Nothing is needed: the bits that differ do not redirect.");
	else if (step->hold == P2P_HOLD_LOCKDOWN)
		FINDING(out, KIND(ACS_LOCKDOWN), .dev = step->port, .severity = P2P_INFO,
			.summary = "As wanted, but under kernel lockdown p2pd could not repair it",
			.remedy.text =
				"Nothing is needed if the firmware or a kernel parameter sets it. Else see 'p2pctl cmdline'.");
}

static void check_port(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_step *step)
{
	const struct p2p_device *port = step->port;

	if (port->fn->regs.acs != P2P_YES) {
		FINDING(out, KIND(ACS_UNREADABLE), .dev = port,
			.summary =
				port->fn->regs.gone
					? "The port reads as all ones, so its ACS control is unknown"
					: "ACS control could not be read",
			.remedy = p2p_remedy_unread(in, port));
		return;
	}
	if (step->entry.power_failure)
		FINDING(out, KIND(ACS_UNPINNED), .dev = port,
			.summary = TEXT(in, "power/control cannot be set to '%s' (%s)",
					p2p_power_names[step->entry.failed_power],
					strerror(-step->entry.power_failure)),
			.remedy.text =
				"A port that sleeps wakes with ACS on. Mount /sys read-write, or boot with pcie_port_pm=off.");
	if (step->action == P2P_ACTION_RESTORE && step->entry.failure)
		FINDING(out, KIND(ACS_NOT_RESTORED), .dev = port,
			.summary = TEXT(
				in,
				"ACS control is %04x, and its original, %04x, cannot be written",
				p2p_step_control(step), step->entry.original_acs),
			.remedy.text = "Reboot before you rely on this port's isolation.",
			.remedy.needs_reboot = true);
	else if (lacks_isolation(step))
		report_lack_of_isolation(in, out, step);
	else if (p2p_step_is_managed(step) && p2p_step_must_isolate(step))
		report_hold(in, out, step);
	else if (p2p_step_is_managed(step) && step->paused_for)
		FINDING(out, KIND(ACS_PAUSED), .dev = port,
			.summary = TEXT(
				in,
				"Left at %04x, whatever rule '%s' wants, because its switch is paused for %s",
				p2p_step_control(step), step->rule->rule.name, step->paused_for),
			.remedy = p2p_remedy_paused(in, step));
	else if (p2p_step_is_managed(step))
		check_managed(in, out, step);
}

/* A port that is not watched, but bears our pin, and that a restore could not vouch for. */
static bool may_have_been_ours(const struct p2p_step *step)
{
	return step->paused && step->rule && step->may_be_open &&
	       step->port->fn->power == P2P_POWER_ON;
}

void p2p_check_acs(const struct p2p_inspection *in, struct p2p_findings *out)
{
	size_t unread = 0;

	EACH(step, in->plan.steps) {
		if (p2p_step_is_watched(step) || may_have_been_ours(step))
			check_port(in, out, step);
		unread += step->port->fn->regs.type == P2P_TYPE_UNKNOWN &&
			  !step->port->fn->regs.gone && !step->port->fn->asleep;
	}
	/* Without root nothing is known, which must not look like a machine with nothing to do. */
	if (unread && unread == in->plan.steps.count)
		FINDING(out, KIND(ACS_UNREADABLE),
			.summary = "No bridge's capabilities could be read",
			.remedy = p2p_remedy_unread(in, NULL));
	if (in->inputs.store_error)
		FINDING(out, KIND(ACS_UNSAVED),
			.summary =
				TEXT(in, "The state cannot be saved: %s", in->inputs.store_error),
			.remedy.text = P2P_ADVICE_UNSAVED);
	if (in->inputs.ledger->lost)
		FINDING(out, KIND(ACS_ORIGINALS_LOST),
			.summary =
				"/run/p2pd/state.json was damaged or deleted, and the ports' original values with it",
			.remedy.text =
				"'p2pctl restore' will set the kernel's usual isolation instead. It, or a reboot, ends this warning.");
}
