/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/remedy.h"
#include "check/acs-parameter.h"

#define REMEDY_VFIO                                                                                \
	"Clearing ACS would let a guest reach the memory of its neighbours on this switch, so isolation wins over speed. Give guests devices on another switch or, if you trust them, put 'vfio: ignore' in the policy."
#define REMEDY_EXTERNAL                                                                            \
	"Anything can be plugged into a Thunderbolt or USB4 port, so it keeps its isolation. Use internal slots for peers."

struct p2p_remedy p2p_remedy_unread(const struct p2p_inspection *in, const struct p2p_device *dev)
{
	if (dev && dev->fn->regs.gone)
		return (struct p2p_remedy){
			.text = "The device has stopped answering. Look for link errors in the kernel log, check its power and cables, and power-cycle the machine.",
			.needs_reboot = true,
		};
	if (dev && dev->fn->left_asleep)
		return (struct p2p_remedy){
			.text = "The device is asleep. 'p2pctl check' wakes it and reads it."
		};
	return (struct p2p_remedy){ .text = in->snap->facts->source.unread_remedy,
				    .command = in->snap->facts->source.remedy_command };
}

void p2p_note_not_in_file(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_finding_kind *kind, const char *what)
{
	if (in->peers.active.count)
		FINDING(out, kind, .summary = TEXT(in, "This file does not show %s", what),
			.remedy.text = "A capture does:",
			.remedy.command = "sudo p2pctl capture > machine.json");
}

/* With ports of its own to manage, it runs already or another step starts it. */
static bool daemon_needs_starting(const struct p2p_inspection *in)
{
	EACH(planned, in->plan.ports)
		if (p2p_planned_is_managed(planned))
			return false;
	return !in->inputs.memory->is_current;
}

struct p2p_remedy p2p_remedy_profile(const struct p2p_inspection *in, const char *text,
				     const char *name, const char *prefix)
{
	const char *start = daemon_needs_starting(in) ? "\nsudo systemctl enable --now p2pd" : "";

	return (struct p2p_remedy){
		.text = text,
		.command = TEXT(
			in,
			"sudo cp %s/profiles/%s.yaml /etc/p2pd/policy.d/%s%s.yaml%s\nsudo p2pctl reload",
			in->inputs.data->folder, name, prefix, name, start),
	};
}

struct p2p_remedy p2p_remedy_parameters(const struct p2p_inspection *in, const char *parameters)
{
	return (struct p2p_remedy){
		.kind = P2P_REMEDY_PARAMETERS,
		.text = TEXT(
			in,
			"Add %s to the kernel command line ('p2pctl cmdline' says how) and reboot.",
			parameters),
		.parameters = parameters,
		.needs_reboot = true,
	};
}

struct p2p_remedy p2p_remedy_acs_parameter(const struct p2p_inspection *in, const char *why)
{
	return (struct p2p_remedy){
		.kind = in->acs_parameter ? P2P_REMEDY_PARAMETERS : P2P_REMEDY_BY_HAND,
		.text = TEXT(
			in,
			"%s%s Boot with this, which costs those ports their isolation; 'p2pctl cmdline' says how:",
			why, p2p_acs_parameter_caveat(in->host->kernel)),
		.command = in->acs_parameter ?: "(no kernel parameter can do this)",
		.parameters = in->acs_parameter,
		.needs_reboot = true,
	};
}

struct p2p_remedy p2p_remedy_lockdown(const struct p2p_inspection *in)
{
	return p2p_remedy_acs_parameter(
		in, "Kernel lockdown, which Secure Boot often turns on, forbids the write.");
}

struct p2p_remedy p2p_remedy_paused(const struct p2p_inspection *in,
				    const struct p2p_planned_port *planned)
{
	if (!planned->paused_for)
		return (struct p2p_remedy){ .text = "p2pd is paused by 'p2pctl restore'. To go on:",
					    .command = "sudo p2pctl apply" };
	return (struct p2p_remedy){ .text = "Once no guest has the device, end its pause:",
				    .command =
					    TEXT(in, "sudo p2pctl apply %s", planned->paused_for) };
}

bool p2p_pair_awaits_test(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	bool lacks_driver = p2p_source_provides(in, P2P_PROVIDES_DRIVERS) &&
			    (!pair->a->fn->driver || !pair->b->fn->driver);

	return p2p_pair_is_testable(pair) && !lacks_driver && !p2p_tests_of(&in->tests, pair);
}

struct p2p_remedy p2p_remedy_test(const struct p2p_inspection *in, const struct p2p_pair *pair,
				  const char *if_failed)
{
	if (!p2p_pair_awaits_test(in, pair))
		return (struct p2p_remedy){ .text = TEXT(in, "If transfers fail, %s.", if_failed) };
	return (struct p2p_remedy){
		.kind = P2P_REMEDY_TEST,
		.text = TEXT(in, "If transfers fail, %s. This tries one:", if_failed),
		.command = "sudo p2pctl test"
	};
}

const char *p2p_how_to_turn_iommu_off(const struct p2p_inspection *in)
{
	if (in->host->arm)
		return "turn the SMMU off in the firmware's settings";
	return "turn the IOMMU off in the BIOS (on AMD: AMD CBS, NBIO Common Options; on Intel: VT-d)";
}

static bool rule_leaves_redirection_on(const struct p2p_planned_port *planned)
{
	const struct p2p_acs_rule *rule = planned->rule;
	uint16_t not_cleared = ~rule->mask | rule->value;

	if (rule->want == P2P_WANT_BITS)
		return not_cleared & p2p_planned_control(planned) & P2P_ACS_REDIRECT;
	return rule->want == P2P_WANT_KEEP;
}

/* Why p2pd does not set the port, and what the owner must do about that; or NULL. */
static const char *describe_obstacle(const struct p2p_inspection *in,
				     const struct p2p_planned_port *planned)
{
	enum p2p_mode mode = p2p_inputs_mode(&in->inputs);

	if (rule_leaves_redirection_on(planned))
		return TEXT(
			in,
			"Rule '%s' in %s leaves redirection on. For a direct route, give it 'want: no-redirect'.",
			planned->rule->rule.name, planned->rule->rule.file);
	if (planned->hold == P2P_HOLD_VFIO && p2p_device_lacks_isolation(planned->port))
		return "The port is open, and no IOMMU group relies on it: the switch is all one group, or there is no IOMMU. A guest can reach the other devices on this switch, so give it all of them or none.";
	if (planned->hold == P2P_HOLD_VFIO && !p2p_device_guest_reach(planned->port)->guest)
		return "The hold ends within seconds. If p2pd is stopped, then run 'sudo p2pctl apply'.";
	if (planned->hold == P2P_HOLD_VFIO)
		return REMEDY_VFIO;
	if (planned->hold == P2P_HOLD_EXTERNAL)
		return REMEDY_EXTERNAL;

	if (in->inputs.config->frozen)
		return P2P_ADVICE_FROZEN;
	if (planned->entry.failure == P2P_FAILURE_IGNORED)
		return "The port ignores writes. Switch firmware or a BMC may own it: turn ACS off there or in the BIOS.";
	if (planned->entry.failure)
		return TEXT(in,
			    "The write failed (%s). p2pd needs root, and /sys mounted read-write.",
			    strerror(-planned->entry.failure));
	if (in->inputs.store_error && planned->action && !planned->entry.durable)
		return P2P_ADVICE_UNSAVED;
	if (mode == P2P_MODE_AUDIT)
		return "p2pd is set to watch only. Set Mode=enforce in /etc/p2pd/p2pd.conf, then run 'sudo p2pctl reload'.";
	if (planned->waiting && !planned->paused)
		return "The port is new. p2pd writes it as soon as the kernel is done with it.";
	return NULL;
}

struct p2p_remedy p2p_remedy_for_port(const struct p2p_inspection *in,
				      const struct p2p_planned_port *planned)
{
	const char *obstacle = describe_obstacle(in, planned);

	if (planned->hold == P2P_HOLD_LOCKDOWN && !rule_leaves_redirection_on(planned))
		return p2p_remedy_lockdown(in);
	if (obstacle)
		return (struct p2p_remedy){ .text = obstacle,
					    .needs_reboot =
						    planned->entry.failure == P2P_FAILURE_IGNORED };
	if (planned->paused)
		return p2p_remedy_paused(in, planned);
	return (struct p2p_remedy){ .kind = P2P_REMEDY_OPEN_PORTS,
				    .text = "Let p2pd set these ports and keep them so:",
				    .command = "sudo systemctl enable --now p2pd" };
}

/* An owner who narrows a rule leaves ports out on purpose, and must be reminded of that. */
static const char *describe_lack_of_rule(const struct p2p_inspection *in)
{
	EACH(rule, in->policy->acs)
		if (rule->by_owner && rule->want != P2P_WANT_KEEP)
			return TEXT(in, "Rule '%s' in %s leaves out the ports in the way.",
				    rule->rule.name, rule->rule.file);
	return "No rule matches the ports in the way.";
}

static struct p2p_remedy remedy_for_port_without_rule(const struct p2p_inspection *in,
						      const struct p2p_pair *pair,
						      const struct p2p_device *port)
{
	const struct p2p_planned_port *planned = p2p_plan_find(&in->plan, port);
	bool has_guest = p2p_device_guest_reach(port)->guest;

	if (port->chipset)
		return (struct p2p_remedy){
			.text = "The chipset's own ports are in the way. Move the cards to slots that are wired to the processor, or to a PCIe switch.",
			.needs_reboot = true,
		};
	if (port->external)
		return (struct p2p_remedy){ .text = REMEDY_EXTERNAL };
	if (has_guest && !in->policy->ignore_vfio)
		return (struct p2p_remedy){ .text = REMEDY_VFIO };
	if (planned && planned->paused_for)
		return p2p_remedy_paused(in, planned);
	if (in->host->lockdown)
		return p2p_remedy_lockdown(in);

	const char *lack_of_rule = describe_lack_of_rule(in);
	const char *text = TEXT(
		in,
		"%s This profile opens every such port that has no rule, so that the devices below can reach each other unchecked by the IOMMU. If that is acceptable:",
		lack_of_rule);
	struct p2p_remedy remedy = p2p_remedy_profile(
		in, text, pair->nic ? "gpu-nic" : "any-switch", P2P_FIRST_DROP_IN);
	remedy.lack_of_rule = lack_of_rule;
	if (port->type == P2P_TYPE_DOWNSTREAM && !has_guest &&
	    p2p_inputs_mode(&in->inputs) == P2P_MODE_ENFORCE && !in->inputs.config->frozen)
		remedy.kind = P2P_REMEDY_OPEN_PORTS;
	return remedy;
}

/* `planned` is NULL for a function that is no port. */
static enum p2p_severity severity_of(const struct p2p_planned_port *planned)
{
	if (!planned)
		return P2P_FAIL;
	if (p2p_planned_must_isolate(planned) || planned->paused_for ||
	    (planned->rule && planned->rule->want == P2P_WANT_KEEP))
		return P2P_WARN;
	return planned->waiting ? P2P_UNSURE : P2P_FAIL;
}

void p2p_advise_on_ports(const struct p2p_inspection *in, const struct p2p_pair *pair,
			 struct p2p_devices ports, struct p2p_finding *finding)
{
	const struct p2p_device *worst = ports.items[0];

	EACH(port, ports)
		if (severity_of(p2p_plan_find(&in->plan, *port)) >
		    severity_of(p2p_plan_find(&in->plan, worst)))
			worst = *port;

	const struct p2p_planned_port *planned = p2p_plan_find(&in->plan, worst);
	finding->severity = severity_of(planned);
	finding->provisional = finding->severity == P2P_UNSURE;
	if (!planned || !planned->rule) {
		finding->remedy = remedy_for_port_without_rule(in, pair, worst);
	} else if (planned->configured & P2P_ACS_REDIRECT) {
		finding->severity = P2P_WARN;
		finding->remedy = (struct p2p_remedy){ .text = P2P_ADVICE_CONFIG_ACS };
	} else {
		finding->remedy = p2p_remedy_for_port(in, planned);
	}
	EACH(port, ports)
		P2P_APPEND(in->arena, finding->remedy.ports, *port);
}

static bool crosses_redirecting_root_port(const struct p2p_pair *pair)
{
	return pair && pair->route == P2P_ROUTE_HOST &&
	       (p2p_device_redirects(p2p_device_top(pair->a)) ||
		p2p_device_redirects(p2p_device_top(pair->b)));
}

const char *p2p_things_to_try(const struct p2p_inspection *in, const struct p2p_device *gpu,
			      const struct p2p_pair *pair, enum p2p_result result)
{
	bool may_change_platform = !in->host->virtual_machine && !p2p_is_on_grace(in, gpu);
	struct p2p_strings tries = {};

	if (pair && pair->transport != P2P_TRANSPORT_PCIE)
		return "power-cycle the machine; reseat the cards and their bridges";
	if (result == P2P_RESULT_SLOW)
		P2P_APPEND(in->arena, tries, "stop other work on the GPUs");
	else if (may_change_platform && gpu->fn->iommu != P2P_IOMMU_OFF)
		P2P_APPEND(in->arena, tries,
			   TEXT(in, "%s, which leaves no protection against DMA and no guests",
				p2p_how_to_turn_iommu_off(in)));
	if (may_change_platform && crosses_redirecting_root_port(pair))
		P2P_APPEND(
			in->arena, tries,
			TEXT(in,
			     "clear ACS on the root ports, by copying %s/profiles/root-ports.yaml to /etc/p2pd/policy.d",
			     in->inputs.data->folder));
	P2P_APPEND(
		in->arena, tries,
		"reseat the cards, risers and cables, and keep the cables away from power leads");
	return p2p_join(in->arena, tries, "; ");
}
