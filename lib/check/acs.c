/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "boot/suggest.h"
#include "check/check.h"
#include "enforce/apply.h"

#define REMEDY_UNSAVED                                                                             \
	"No port is changed until its original state is saved. Make /run/p2pd writable."

static const char *remedy_lockdown(const struct p2p_inspection *in, const struct p2p_step *step)
{
	/* It is the same for every port, and takes a walk over all of them to make. */
	EACH(finding, in->findings)
		if (streq(finding->code, "acs.lockdown") && finding->severity == P2P_FAIL)
			return finding->remedy;
	return TEXT(
		in,
		"Kernel lockdown, which Secure Boot often turns on, forbids the write. Boot with this instead; it merges IOMMU groups, and 'p2pctl cmdline' escapes it for GRUB:\n  %s",
		p2p_suggest_acs_word(in->arena, in->given.snap, in->plan)
			?: "(no kernel parameter can do this)");
}

const char *p2p_remedy_port(const struct p2p_inspection *in, const struct p2p_step *step)
{
	const struct p2p_circumstances *given = &in->given;

	if (!step->rule)
		return TEXT(
			in,
			"No rule matches the ports in the way. Clearing them lets the devices below reach each other unchecked by the IOMMU. If that is acceptable:%s",
			p2p_remedy_profile(in, "any-switch"));
	if (step->rule->want == P2P_WANT_KEEP ||
	    (step->rule->want == P2P_WANT_BITS &&
	     (~step->rule->mask | step->rule->value) & step->result & P2P_ACS_REDIRECT))
		return TEXT(
			in,
			"Rule '%s' in %s leaves redirection on. For a direct route, give it 'want: no-redirect'.",
			step->rule->rule.name, step->rule->rule.file);
	if (step->hold == P2P_HOLD_VFIO)
		return "Clearing ACS would let a guest reach the memory of its neighbours on this switch, so isolation wins over speed. Give guests devices on another switch or, if you trust them, put 'vfio: ignore' in the policy.";
	if (step->hold == P2P_HOLD_EXTERNAL)
		return "Anything can be plugged into a Thunderbolt or USB4 port, so it keeps its isolation. Use internal slots for peers.";
	if (step->hold == P2P_HOLD_LOCKDOWN)
		return remedy_lockdown(in, step);
	if (given->frozen)
		return P2P_REMEDY_FROZEN;
	if (step->record->failure == P2P_FAILURE_IGNORED)
		return "The port ignores writes. Switch firmware or a BMC may own it: turn ACS off there or in the BIOS.";
	if (step->record->failure)
		return TEXT(in,
			    "The write failed (%s). p2pd needs root, and /sys mounted read-write.",
			    strerror(-step->record->failure));
	if (in->store_error && step->action && !step->record->durable)
		return REMEDY_UNSAVED;
	if (given->mode == P2P_MODE_AUDIT)
		return "p2pd is set to watch only. Set Mode=enforce in /etc/p2pd/p2pd.conf, then run 'sudo p2pctl reload'.";
	if (given->mode == P2P_MODE_PAUSED)
		return "p2pd is paused by 'p2pctl restore'. To go on:\n  sudo p2pctl apply";
	if (step->waiting)
		return "The port is new. p2pd writes it as soon as the kernel is done with it.";
	return "Let p2pd set these ports and keep them so:\n  sudo systemctl enable --now p2pd";
}

static const char *describe(struct p2p_inspection *in, const struct p2p_step *step)
{
	const struct p2p_acs_rule *rule = step->rule;
	uint16_t wanted = (step->result & ~rule->mask) | rule->value;

	return TEXT(in, "ACS control is %04x%s; rule '%s' wants %04x", step->result,
		    step->result & P2P_ACS_REDIRECT ? ", which sends peer traffic through the CPU"
						    : "",
		    rule->rule.name, wanted);
}

static void check_held(struct p2p_inspection *in, const struct p2p_step *step)
{
	const struct p2p_device *guest = p2p_device_scope(step->port)->guest;
	bool vfio = step->hold == P2P_HOLD_VFIO;
	const char *why = !vfio   ? "it is an external port"
			  : guest ? TEXT(in, "%s is bound to or reserved for VFIO", guest->label)
				  : "a device below it was a guest's moments ago";

	if (step->action == P2P_ACTION_ISOLATE &&
	    p2p_step_target(step, step->result) != step->result)
		FINDING(in, .code = "acs.not-isolated", .severity = P2P_FAIL, .dev = step->port,
			.summary = TEXT(
				in,
				"ACS control is still %04x as p2pd left it, although %s; it should be %04x",
				step->result, why, p2p_step_target(step, step->result)),
			.remedy =
				"Start no guest on this switch: it could reach its neighbours' memory. Run 'sudo p2pctl restore', and reboot if that fails.");
	else if (p2p_step_is_managed(step))
		FINDING(in, .code = vfio ? "acs.vfio" : "acs.external", .dev = step->port,
			.severity = P2P_WARN,
			.summary = TEXT(in, "Held at %04x, whatever rule '%s' wants, because %s",
					step->result, step->rule->rule.name, why),
			.remedy = p2p_remedy_port(in, step));
}

static const char *failure_code(const struct p2p_step *step, uint16_t deviation)
{
	if (step->hold == P2P_HOLD_LOCKDOWN)
		return "acs.lockdown";
	if (step->record->failure)
		return "acs.stuck";
	if (step->waiting)
		return "acs.pending";
	return deviation & step->result & P2P_ACS_REDIRECT ? "acs.redirects" : "acs.differs";
}

static void check_managed(struct p2p_inspection *in, const struct p2p_step *step)
{
	uint16_t deviation = p2p_step_deviation(step, step->result);
	uint16_t unsupported = step->rule->value & ~step->port->regs.acs_supported;

	if (unsupported)
		FINDING(in, .code = "acs.unsupported", .severity = P2P_FAIL, .dev = step->port,
			.summary = TEXT(in, "Rule '%s' wants %s on, which this port does not have",
					step->rule->rule.name,
					p2p_acs_bit_names[__builtin_ctz(unsupported)]),
			.remedy = TEXT(in,
				       "Take that bit out of the rule in %s, or narrow its match.",
				       step->rule->rule.file));
	deviation &= ~unsupported;
	if (deviation && (step->rule->want == P2P_WANT_BITS || deviation & P2P_ACS_REDIRECT))
		FINDING(in, .code = failure_code(step, deviation),
			.severity = step->waiting ? P2P_UNSURE : P2P_FAIL,
			.provisional = step->waiting, .dev = step->port,
			.summary = describe(in, step), .remedy = p2p_remedy_port(in, step));
	else if (deviation)
		FINDING(in, .code = "acs.other-bits", .dev = step->port,
			.summary = describe(in, step),
			.remedy = "Nothing is needed: the bits that differ do not redirect.");
	else if (step->hold == P2P_HOLD_LOCKDOWN)
		FINDING(in, .code = "acs.lockdown", .dev = step->port,
			.summary = "As wanted, but under kernel lockdown p2pd could not repair it",
			.remedy =
				"Nothing is needed if the firmware or a kernel parameter sets it. Else see 'p2pctl cmdline'.");
}

static void check_port(struct p2p_inspection *in, const struct p2p_step *step)
{
	const struct p2p_device *port = step->port;

	if (port->regs.acs != P2P_YES) {
		FINDING(in, .code = "acs.unreadable", .severity = P2P_UNSURE, .dev = port,
			.summary =
				port->regs.gone
					? "The port reads as all ones, so its ACS control is unknown"
					: "ACS control could not be read",
			.remedy = p2p_remedy_unread(in, port));
		return;
	}
	if (step->power_failure)
		FINDING(in, .code = "acs.unpinned", .severity = P2P_WARN, .dev = port,
			.summary =
				TEXT(in, "power/control cannot be set to '%s' (%s)",
				     p2p_power_names[step->power], strerror(-step->power_failure)),
			.remedy =
				"A port that sleeps wakes with ACS on. Mount /sys read-write, or boot with pcie_port_pm=off.");
	if (p2p_step_must_isolate(step))
		check_held(in, step);
	else if (step->action == P2P_ACTION_RESTORE && step->record->failure)
		FINDING(in, .code = "acs.not-restored", .severity = P2P_FAIL, .dev = port,
			.summary = TEXT(
				in,
				"ACS control is %04x, and its original, %04x, cannot be written",
				step->result, step->record->original_acs),
			.remedy = "Reboot before you rely on this port's isolation.");
	else if (p2p_step_is_managed(step))
		check_managed(in, step);
}

void p2p_check_acs(struct p2p_inspection *in)
{
	size_t unread = 0;

	EACH(step, in->plan) {
		if (p2p_step_is_watched(step))
			check_port(in, step);
		unread += step->port->regs.type == P2P_TYPE_UNKNOWN && !step->port->regs.gone &&
			  !step->port->asleep;
	}
	/* Without root nothing is known, which must not look like a machine with nothing to do. */
	if (unread && unread == in->plan.count && !in->given.watching)
		FINDING(in, .code = "acs.unreadable", .severity = P2P_UNSURE,
			.summary = "No bridge's capabilities could be read",
			.remedy = p2p_remedy_unread(in, NULL));
	if (in->store_error)
		FINDING(in, .code = "acs.unsaved", .severity = P2P_WARN,
			.summary = TEXT(in, "The state cannot be saved: %s", in->store_error),
			.remedy = REMEDY_UNSAVED);
	if (in->state->lost)
		FINDING(in, .code = "acs.originals-lost", .severity = P2P_WARN,
			.summary =
				"/run/p2pd/state.json was damaged or deleted, and the ports' original values with it",
			.remedy =
				"'p2pctl restore' will set the kernel's usual isolation instead. It, or a reboot, ends this warning.");
}
