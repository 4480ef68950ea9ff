/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/checks.h"
#include "check/remedy.h"

static const char *describe(const struct p2p_inspection *in, const struct p2p_planned_port *planned)
{
	const struct p2p_acs_rule *rule = planned->rule;
	uint16_t control = p2p_planned_control(planned), mask = rule->mask & ~planned->configured;
	uint16_t wanted = (control & ~mask) | (rule->value & mask);
	const char *effect = "";

	if (control & P2P_ACS_REDIRECT)
		effect = ", which sends peer traffic through the CPU";
	return TEXT(in, "ACS control is %04x%s; rule '%s' wants %04x", control, effect,
		    rule->rule.name, wanted);
}

static const char *reason_for_hold(const struct p2p_inspection *in,
				   const struct p2p_planned_port *planned)
{
	const struct p2p_device *guest = p2p_device_guest_reach(planned->port)->guest;

	if (planned->hold == P2P_HOLD_EXTERNAL)
		return "it is an external port";
	if (!guest && planned->paused_for)
		return TEXT(in, "its switch is paused for %s", planned->paused_for);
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

static bool lacks_isolation(const struct p2p_planned_port *planned)
{
	uint16_t control = p2p_planned_control(planned);

	if (p2p_planned_exposes_guest(planned))
		return true;
	if (planned->stays_awake && planned->port->fn->power == P2P_POWER_AUTO)
		return true;
	return planned->action == P2P_ACTION_ISOLATE &&
	       p2p_planned_target(planned, control) != control;
}

static struct p2p_remedy remedy_for_isolation(const struct p2p_inspection *in,
					      const struct p2p_planned_port *planned)
{
	const char *warning =
		"Start no guest on this switch: it could reach its neighbours' memory.";
	struct p2p_remedy remedy = { .needs_reboot = true };

	if (planned->configured_off & P2P_ACS_ISOLATE ||
	    (planned->kernel_option && planned->locked_down))
		remedy.text = TEXT(
			in,
			"%s A kernel parameter opens the port, and p2pd may not shut it. Take the port out of pci=disable_acs_redir or pci=config_acs and reboot or, if you trust the guest, put 'vfio: ignore' in the policy.",
			warning);
	else if (planned->locked_down || planned->entry.failure)
		remedy.text = TEXT(
			in,
			"%s %s, so reboot, and keep whatever opened the port from running again.",
			warning,
			planned->locked_down ? "Kernel lockdown forbids the write"
					     : "The write did not take effect");
	else
		remedy = (struct p2p_remedy){ .text = TEXT(in, "%s This shuts it:", warning),
					      .command = "sudo p2pctl isolate" };
	return remedy;
}

static void report_lack_of_isolation(const struct p2p_inspection *in, struct p2p_findings *out,
				     const struct p2p_planned_port *planned)
{
	uint16_t control = p2p_planned_control(planned),
		 wanted = p2p_planned_target(planned, control);

	if (planned->isolates_guest)
		wanted |= p2p_device_isolating_bits(planned->port);

	const char *reason = reason_for_hold(in, planned);
	const char *summary = TEXT(in, "ACS control is %04x, although %s; it should be %04x",
				   control, reason, wanted);
	if (control == wanted)
		summary = TEXT(
			in,
			"It may sleep, and pci=disable_acs_redir opens it on waking, although %s",
			reason);
	FINDING(out, KIND(ACS_NOT_ISOLATED), .dev = planned->port, .summary = summary,
		.remedy = remedy_for_isolation(in, planned));
}

static void report_hold(const struct p2p_inspection *in, struct p2p_findings *out,
			const struct p2p_planned_port *planned)
{
	const struct p2p_finding_kind *kind =
		planned->hold == P2P_HOLD_VFIO ? KIND(ACS_VFIO) : KIND(ACS_EXTERNAL);

	FINDING(out, kind, .dev = planned->port,
		.summary = TEXT(in, "Held at %04x, whatever rule '%s' wants, because %s",
				p2p_planned_control(planned), planned->rule->rule.name,
				reason_for_hold(in, planned)),
		.remedy = p2p_remedy_for_port(in, planned));
}

static const struct p2p_finding_kind *kind_of_deviation(const struct p2p_planned_port *planned,
							uint16_t deviation)
{
	if (planned->hold == P2P_HOLD_LOCKDOWN)
		return KIND(ACS_LOCKDOWN);
	if (planned->entry.failure)
		return KIND(ACS_STUCK);
	if (planned->waiting)
		return KIND(ACS_PENDING);
	if (deviation & p2p_planned_control(planned) & P2P_ACS_REDIRECT)
		return KIND(ACS_REDIRECTS);
	return KIND(ACS_DIFFERS);
}

/* Where the rule gives way to what others have set up. */
static void check_yielded_bits(const struct p2p_inspection *in, struct p2p_findings *out,
			       const struct p2p_planned_port *planned)
{
	const struct p2p_rule *rule = &planned->rule->rule;
	uint16_t control = p2p_planned_control(planned);

	if (planned->configured)
		FINDING(out, KIND(ACS_CONFIG_ACS), .dev = planned->port,
			.summary = TEXT(
				in,
				"Rule '%s' and pci=config_acs disagree about %s; the kernel parameter wins",
				rule->name, p2p_acs_bit_names[__builtin_ctz(planned->configured)]),
			.remedy.text = P2P_ADVICE_CONFIG_ACS);
	if (planned->keeps_forwarding && (control & P2P_ACS_UPSTREAM_FORWARDING) &&
	    !p2p_planned_deviation(planned, control))
		FINDING(out, KIND(ACS_FORWARDING), .dev = planned->port,
			.summary = TEXT(
				in,
				"Upstream Forwarding stays on, whatever rule '%s' wants, because a switch port below it redirects",
				rule->name),
			.remedy.text =
				"Nothing is needed: that bit does not redirect, and redirected traffic needs it.");
}

static void check_managed(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_planned_port *planned)
{
	uint16_t deviation = p2p_planned_deviation(planned, p2p_planned_control(planned));
	uint16_t unsupported = planned->rule->value & ~planned->port->fn->regs.acs_supported;
	const struct p2p_finding_kind *kind = kind_of_deviation(planned, deviation & ~unsupported);

	check_yielded_bits(in, out, planned);
	if (unsupported)
		FINDING(out, KIND(ACS_UNSUPPORTED), .dev = planned->port,
			.summary = TEXT(in, "Rule '%s' wants %s on, which this port does not have",
					planned->rule->rule.name,
					p2p_acs_bit_names[__builtin_ctz(unsupported)]),
			.remedy.text = TEXT(
				in, "Take that bit out of the rule in %s, or narrow its match.",
				planned->rule->rule.file));
	deviation &= ~unsupported;
	if (deviation && (planned->rule->want == P2P_WANT_BITS || deviation & P2P_ACS_REDIRECT))
		FINDING(out, kind, .dev = planned->port,
			.severity = planned->waiting ? P2P_UNSURE : P2P_FAIL,
			.provisional = planned->waiting, .summary = describe(in, planned),
			.remedy = p2p_remedy_for_port(in, planned));
	else if (deviation)
		FINDING(out, KIND(ACS_OTHER_BITS), .dev = planned->port,
			.summary = describe(in, planned),
			.remedy.text = "Nothing is needed: the bits that differ do not redirect.");
	else if (planned->hold == P2P_HOLD_LOCKDOWN)
		FINDING(out, KIND(ACS_LOCKDOWN), .dev = planned->port, .severity = P2P_INFO,
			.summary = "As wanted, but under kernel lockdown p2pd could not repair it",
			.remedy.text =
				"Nothing is needed if the firmware or a kernel parameter sets it. Else see 'p2pctl cmdline'.");
}

static void check_port(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_planned_port *planned)
{
	const struct p2p_device *port = planned->port;

	if (port->fn->regs.acs != P2P_YES) {
		FINDING(out, KIND(ACS_UNREADABLE), .dev = port,
			.summary =
				port->fn->regs.gone
					? "The port reads as all ones, so its ACS control is unknown"
					: "ACS control could not be read",
			.remedy = p2p_remedy_unread(in, port));
		return;
	}
	if (planned->entry.power_failure)
		FINDING(out, KIND(ACS_UNPINNED), .dev = port,
			.summary = TEXT(in, "power/control cannot be set to '%s' (%s)",
					p2p_power_names[planned->entry.failed_power],
					strerror(-planned->entry.power_failure)),
			.remedy.text =
				"A port that sleeps wakes with ACS on. Mount /sys read-write, or boot with pcie_port_pm=off.");
	if (planned->action == P2P_ACTION_RESTORE && planned->entry.failure)
		FINDING(out, KIND(ACS_NOT_RESTORED), .dev = port,
			.summary = TEXT(
				in,
				"ACS control is %04x, and its original, %04x, cannot be written",
				p2p_planned_control(planned), planned->entry.original_acs),
			.remedy.text = "Reboot before you rely on this port's isolation.",
			.remedy.needs_reboot = true);
	else if (lacks_isolation(planned))
		report_lack_of_isolation(in, out, planned);
	else if (p2p_planned_is_managed(planned) && p2p_planned_must_isolate(planned))
		report_hold(in, out, planned);
	else if (p2p_planned_is_managed(planned) && planned->paused_for)
		FINDING(out, KIND(ACS_PAUSED), .dev = port,
			.summary = TEXT(
				in,
				"Left at %04x, whatever rule '%s' wants, because its switch is paused for %s",
				p2p_planned_control(planned), planned->rule->rule.name,
				planned->paused_for),
			.remedy = p2p_remedy_paused(in, planned));
	else if (p2p_planned_is_managed(planned))
		check_managed(in, out, planned);
}

/* A port that is not watched, but bears our pin, and that a restore could not vouch for. */
static bool may_have_been_ours(const struct p2p_planned_port *planned)
{
	return planned->paused && planned->rule && planned->may_be_open &&
	       planned->port->fn->power == P2P_POWER_ON;
}

void p2p_check_acs(const struct p2p_inspection *in, struct p2p_findings *out)
{
	size_t unread = 0;

	EACH(planned, in->plan.ports) {
		if (p2p_planned_is_watched(planned) || may_have_been_ours(planned))
			check_port(in, out, planned);
		unread += planned->port->fn->regs.type == P2P_TYPE_UNKNOWN &&
			  !planned->port->fn->regs.gone && !planned->port->fn->asleep;
	}
	/* Without root nothing is known, which must not look like a machine with nothing to do. */
	if (unread && unread == in->plan.ports.count)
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
