/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plan/plan.h"
#include "cmdline/acs-option.h"
#include "config/match.h"

const char *const p2p_mode_names[] = { "enforce", "audit", "paused", NULL };
const char *const p2p_action_names[] = { "none", "enforce", "isolate", "restore", NULL };

uint16_t p2p_planned_deviation(const struct p2p_planned_port *planned, uint16_t control)
{
	const struct p2p_registers *regs = &planned->port->fn->regs;

	if (!p2p_planned_is_managed(planned) || regs->acs != P2P_YES)
		return 0;
	/* A bit that the port does not support counts as off. */
	return ((control & regs->acs_supported) ^ planned->rule->value) &
	       p2p_planned_rule_mask(planned);
}

static struct p2p_ledger_entry look_up_entry(const struct p2p_ledger *ledger, const char *key,
					     const struct p2p_device *port)
{
	const struct p2p_ledger_entry *found = p2p_table_find(&ledger->entries, key);
	struct p2p_ledger_entry entry = found ? *found : (struct p2p_ledger_entry){ .key = key };

	/* A port that the kernel has added again gets a fresh try, and that write is no repair. */
	if (entry.instance && entry.instance != port->fn->instance) {
		entry.failure = 0;
		entry.corrected = false;
	}
	entry.instance = port->fn->instance;
	return entry;
}

/* With the ledger lost, assume that p2pd changed the port, and that it had the kernel's bits. */
static void assume_originals(struct p2p_planned_port *planned)
{
	struct p2p_ledger_entry *entry = &planned->entry;

	entry->saved = true;
	entry->original_acs = p2p_planned_control(planned) | planned->kernel_bits;
	entry->original_power = P2P_POWER_AUTO;
	entry->owned = entry->original_acs ^ p2p_planned_control(planned);
	entry->pinned = true;
	entry->durable = false;
}

/*
 * A port that was open and pinned when first seen is as we leave ours, and its record may have been
 * deleted without a trace. So a restore does not trust that original.
 */
static void doubt_original(struct p2p_planned_port *planned)
{
	struct p2p_ledger_entry *entry = &planned->entry;
	uint16_t original = entry->saved ? entry->original_acs : p2p_planned_control(planned);
	enum p2p_power power = entry->saved ? entry->original_power : planned->port->fn->power;

	if (power != P2P_POWER_ON || !(planned->kernel_bits & ~original))
		return;
	entry->saved = true;
	entry->original_acs = original | planned->kernel_bits;
	entry->original_power = power;
	entry->owned |= planned->kernel_bits & ~p2p_planned_control(planned);
	entry->durable = false;
}

static void plan_restore(struct p2p_planned_port *planned)
{
	planned->action = P2P_ACTION_RESTORE;
	planned->mask = P2P_ACS_BITS;
	planned->value = planned->entry.original_acs;
}

static void plan_isolate(struct p2p_planned_port *planned)
{
	const struct p2p_ledger_entry *entry = &planned->entry;

	planned->action = P2P_ACTION_ISOLATE;
	if (planned->isolates_guest || !planned->kernel_option)
		planned->value = P2P_ACS_ISOLATE & ~planned->configured_off;
	if (entry->owned)
		planned->value |= entry->original_acs;
	if (planned->stays_awake)
		planned->power = planned->port->fn->power == P2P_POWER_AUTO ? P2P_POWER_ON
									    : P2P_POWER_UNKNOWN;
	/* Once our own changes are undone, others may add bits, but not take these away. */
	planned->mask = entry->owned && !entry->isolated ? P2P_ACS_BITS : planned->value;
}

static bool needs_isolating(const struct p2p_planned_port *planned)
{
	const struct p2p_ledger_entry *entry = &planned->entry;

	if (p2p_planned_must_isolate(planned))
		return entry->owned || planned->isolates_guest;
	if (!planned->isolates_guest)
		return false;
	if (!planned->paused || !entry->owned || planned->stays_awake)
		return true;

	/* For a pause, putting the original back is enough if that isolates. */
	return p2p_device_isolating_bits(planned->port) & ~entry->original_acs;
}

static void plan_enforce(struct p2p_planned_port *planned)
{
	const struct p2p_ledger_entry *entry = &planned->entry;
	uint16_t rule_mask = p2p_planned_rule_mask(planned);

	/* Bits that an earlier rule or a hold changed, and this rule leaves out, go back. */
	planned->action = P2P_ACTION_ENFORCE;
	planned->mask = rule_mask | entry->owned;
	planned->value = (planned->rule->value & rule_mask) | (entry->original_acs & ~rule_mask);
	/* Under lockdown there is only the kernel parameter, which may leave other bits on. */
	if (planned->hold == P2P_HOLD_LOCKDOWN && planned->rule->want == P2P_WANT_CLEAR)
		planned->mask = P2P_ACS_REDIRECT & rule_mask;
	/* A port that sleeps wakes with ACS on. Under lockdown, pin only one that we cleared. */
	if (planned->port->fn->power == P2P_POWER_AUTO &&
	    (planned->hold == P2P_HOLD_NONE || entry->owned))
		planned->power = P2P_POWER_ON;
}

static bool may_enforce(const struct p2p_inputs *inputs, const struct p2p_device *port)
{
	if (p2p_inputs_mode(inputs) != P2P_MODE_ENFORCE || inputs->config->frozen ||
	    inputs->opens_nothing)
		return false;
	return !inputs->only.count || p2p_strings_have(inputs->only, port->label);
}

static void choose_action(const struct p2p_inputs *inputs, struct p2p_planned_port *planned)
{
	const struct p2p_ledger_entry *entry = &planned->entry;
	bool enforcing = may_enforce(inputs, planned->port);
	bool pruning = enforcing || (inputs->intent == P2P_INTENT_PRUNE && !inputs->config->frozen);
	bool giving_back = planned->paused || (pruning && !p2p_planned_is_managed(planned));

	if (giving_back && entry->pinned)
		planned->power = entry->original_power;
	if (needs_isolating(planned))
		plan_isolate(planned);
	else if (giving_back && entry->owned)
		plan_restore(planned);
	else if (enforcing && !giving_back && !planned->waiting &&
		 !p2p_planned_must_isolate(planned))
		plan_enforce(planned);
	planned->mask &= planned->port->fn->regs.acs_supported;
	planned->value &= planned->mask;

	bool same_goal = entry->goal_mask == planned->mask && entry->goal_value == planned->value;
	planned->suspended = entry->failure && same_goal && inputs->now < entry->retry_at;
}

static void note_deadline(struct p2p_plan *plan, uint64_t now, uint64_t deadline)
{
	if (deadline > now)
		plan->due = MIN(plan->due, deadline);
}

struct planner {
	struct p2p_arena *arena;
	const struct p2p_inputs *inputs;
	struct p2p_acs_entries configured, disabled; /* the kernel's two ACS options */
	bool kernel_isolates;
	bool *redirects_below; /* by device index */
};

static void note_pause(const struct planner *p, struct p2p_planned_port *planned)
{
	const struct p2p_pause *pause = &p->inputs->pause;
	const struct p2p_place *place = p2p_places_behind(p->arena, pause->devices, planned->port);

	planned->paused = pause->all || place;
	if (place)
		planned->paused_for = p2p_format(p->arena, "%s", place->address);
}

/* Notes the ACS bits that the kernel and its parameters set on the port. */
static void note_others_settings(const struct planner *p, struct p2p_planned_port *planned)
{
	const struct p2p_device *port = planned->port;
	const struct p2p_acs_entry *entry = p2p_acs_entries_find(p->arena, p->configured, port);
	const struct p2p_acs_rule *rule = planned->rule;

	bool disabled = p2p_acs_entries_name(p->arena, p->disabled, port);

	planned->kernel_option = disabled || entry;
	planned->kernel_bits = P2P_ACS_ISOLATE;
	if (disabled)
		planned->kernel_bits &= ~P2P_ACS_REDIRECT;
	if (entry) {
		planned->kernel_bits = (planned->kernel_bits & ~entry->mask) | entry->value;
		planned->configured_off = entry->mask & ~entry->value;
	}
	planned->kernel_bits &= port->fn->regs.acs_supported;
	if (p->kernel_isolates)
		planned->may_be_open = port->fn->regs.gone ||
				       (port->fn->regs.acs == P2P_YES &&
					(planned->kernel_bits & ~p2p_planned_control(planned)));
	if (!p2p_planned_is_managed(planned))
		return;
	if (entry)
		planned->configured = (entry->value ^ rule->value) & entry->mask & rule->mask &
				      port->fn->regs.acs_supported;
	planned->keeps_forwarding = p->redirects_below[port->index] &&
				    (rule->mask & ~rule->value & P2P_ACS_UPSTREAM_FORWARDING);
}

/*
 * Whether the IOMMU groups claim an isolation that only this port can give. An open port merges the
 * groups below it, but never with those below its siblings: so a kernel parameter that opens a
 * switch can still leave each device on it in a group of its own.
 */
static bool groups_rely_on(const struct planner *p, const struct p2p_planned_port *planned)
{
	const struct p2p_device *reach = p2p_device_guest_reach(planned->port);
	bool kernel_opens = p2p_device_isolating_bits(planned->port) & ~planned->kernel_bits;

	if (!p->kernel_isolates)
		return false;
	if (reach->group_below == P2P_SEVERAL_GROUPS)
		return true;
	return !kernel_opens && reach->group_below != reach->fn->iommu_group;
}

static void note_guests(const struct planner *p, const struct p2p_history *history,
			struct p2p_planned_port *planned)
{
	if (planned->paused_for || p2p_guard_has_guest(p->inputs, planned->port, history))
		planned->isolates_guest =
			p2p_device_is_placed(planned->port) && groups_rely_on(p, planned);
}

static void make_up_for_lost_records(const struct planner *p, struct p2p_planned_port *planned)
{
	const struct p2p_inputs *inputs = p->inputs;

	if (!planned->rule || planned->port->fn->regs.acs != P2P_YES ||
	    !p2p_device_is_placed(planned->port))
		return;

	if (inputs->ledger->lost && !planned->entry.saved && p2p_planned_is_managed(planned))
		assume_originals(planned);
	else if (inputs->intent == P2P_INTENT_RESTORE && planned->paused &&
		 (p->kernel_isolates || inputs->ledger->lost))
		doubt_original(planned);
}

/* Another program may have opened a port that we had given back, and a guest would not know. */
static void reclaim_isolation(const struct planner *p, struct p2p_planned_port *planned)
{
	struct p2p_ledger_entry *entry = &planned->entry;
	bool for_guest =
		planned->paused_for || (planned->paused && p->inputs->intent == P2P_INTENT_RESTORE);

	if (for_guest && entry->saved && p2p_planned_is_managed(planned) &&
	    planned->port->fn->regs.acs == P2P_YES)
		entry->owned |=
			entry->original_acs & ~p2p_planned_control(planned) & P2P_ACS_ISOLATE;
}

static bool will_redirect(const struct p2p_planned_port *planned)
{
	uint16_t control = p2p_planned_control(planned);

	/*
	 * Nothing below a port that the kernel is still adding has traffic yet, so it counts as
	 * written.
	 */
	if (planned->waiting && planned->hold == P2P_HOLD_NONE)
		control ^= p2p_planned_deviation(planned, control);
	else if (!planned->locked_down && !planned->suspended)
		control = p2p_planned_target(planned, control);
	return p2p_port_redirects_upstream(planned->port, control);
}

static struct p2p_planned_port plan_port(const struct planner *p, const struct p2p_device *port,
					 struct p2p_plan *plan)
{
	static const struct p2p_history no_history;
	const struct p2p_inputs *inputs = p->inputs;
	const char *key = p2p_device_key(p->arena, port);
	const struct p2p_history *history =
		p2p_table_find(&inputs->memory->histories, key) ?: &no_history;
	struct p2p_planned_port planned = {
		.port = port,
		.rule = p2p_policy_acs_rule(inputs->config->policy, port,
					    history->classes_below | port->classes_below),
		.entry = look_up_entry(inputs->ledger, key, port),
		.waiting = p2p_guard_must_wait(inputs, port, history),
	};

	note_pause(p, &planned);
	note_others_settings(p, &planned);
	note_guests(p, history, &planned);
	make_up_for_lost_records(p, &planned);
	reclaim_isolation(p, &planned);
	if (p2p_planned_is_ours(&planned))
		planned.hold = p2p_guard_hold(inputs, port, history);
	if (planned.hold == P2P_HOLD_NONE && planned.entry.failure == -EPERM &&
	    planned.entry.retry_at > inputs->now)
		planned.hold = P2P_HOLD_LOCKDOWN;
	planned.locked_down = inputs->snap->host->lockdown || planned.hold == P2P_HOLD_LOCKDOWN;
	planned.stays_awake =
		planned.isolates_guest && !planned.locked_down &&
		(p2p_device_isolating_bits(port) & ~planned.kernel_bits & ~planned.configured_off);
	if (port->fn->regs.acs == P2P_YES)
		choose_action(inputs, &planned);

	note_deadline(plan, inputs->now, history->held_until);
	note_deadline(plan, inputs->now, history->wait_until);
	if (planned.entry.failure)
		note_deadline(plan, inputs->now, planned.entry.retry_at);
	return planned;
}

struct p2p_plan p2p_plan_make(struct p2p_arena *arena, const struct p2p_inputs *inputs)
{
	const struct p2p_snapshot *snap = inputs->snap;
	struct p2p_cmdline line = p2p_cmdline_parse(arena, snap->host->cmdline);
	const struct planner p = {
		.arena = arena,
		.inputs = inputs,
		.configured = p2p_acs_entries(arena, line, P2P_CONFIG_ACS),
		.disabled = p2p_acs_entries(arena, line, P2P_DISABLE_REDIR),
		/* Xen hides its IOMMU. Linux asks for ACS before it looks at amd_iommu=off. */
		.kernel_isolates = snap->host->iommu_present || snap->host->xen ||
				   p2p_cmdline_has(arena, line, "amd_iommu=off") == P2P_YES,
		.redirects_below = p2p_alloc(arena, snap->devices.count, sizeof(bool)),
	};
	struct p2p_plan plan = { .due = UINT64_MAX };
	size_t ports = 0;

	EACH(dev, snap->devices)
		ports += p2p_device_is_port(dev);
	plan.ports.items = p2p_alloc(arena, ports, sizeof(struct p2p_planned_port));
	if (!plan.ports.items || !p.redirects_below)
		return plan;
	plan.ports.count = ports;

	/*
	 * Children sort after their parents, and what becomes of them decides a parent's
	 * forwarding.
	 */
	for (size_t i = snap->devices.count; i-- > 0;) {
		const struct p2p_device *dev = &snap->devices.items[i];
		bool redirects = p.redirects_below[i];

		if (p2p_device_is_port(dev)) {
			struct p2p_planned_port *planned = &plan.ports.items[--ports];

			*planned = plan_port(&p, dev, &plan);
			redirects |= will_redirect(planned);
		}
		if (dev->parent)
			p.redirects_below[dev->parent->index] |= redirects;
	}
	return plan;
}

static int compare_by_address(const void *key, const void *element)
{
	const struct p2p_device *port = key;
	const struct p2p_planned_port *planned = element;

	return COMPARE(port->address, planned->port->address);
}

const struct p2p_planned_port *p2p_plan_find(const struct p2p_plan *plan,
					     const struct p2p_device *port)
{
	if (!plan->ports.count)
		return NULL;
	return bsearch(port, plan->ports.items, plan->ports.count, sizeof(struct p2p_planned_port),
		       compare_by_address);
}
