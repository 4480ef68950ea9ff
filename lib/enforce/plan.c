/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "enforce/plan.h"
#include "boot/acs-option.h"

const char *const p2p_mode_names[] = { "enforce", "audit", "paused", NULL };
const char *const p2p_hold_names[] = { "none", "vfio", "external", "lockdown", NULL };
const char *const p2p_action_names[] = { "none", "enforce", "isolate", "restore", NULL };

struct planner {
	const struct p2p_circumstances *given;
	struct p2p_state *state;
};

uint16_t p2p_step_deviation(const struct p2p_step *step, uint16_t control)
{
	if (!p2p_step_is_managed(step) || step->port->regs.acs != P2P_YES)
		return 0;
	/* A bit that the port lacks is off for good. */
	return ((control & step->port->regs.acs_supported) ^ step->rule->value) & step->rule->mask;
}

static void observe(const struct planner *p, struct p2p_record *record,
		    const struct p2p_device *port)
{
	bool guest = p2p_device_scope(port)->guest;

	record->dev = port;
	record->classes_below |= port->classes_below;
	if (record->guest && !guest && p->given->watching)
		record->held_until = p->given->now + P2P_HOLD_TIME;
	record->guest = guest;

	/* The kernel forms IOMMU groups from the bits it finds, until the port is bound. */
	if (record->instance != port->instance) {
		record->instance = port->instance;
		record->wait_until = p->state->observed && p->given->watching
					     ? p->given->now + P2P_BIND_TIME
					     : 0;
		record->failure = 0;
	}
	if (port->driver)
		record->wait_until = 0;
}

/* With the saved state gone, take it that we changed the port, from what the kernel sets. */
static void assume_originals(const struct planner *p, const struct p2p_step *step)
{
	const struct p2p_registers *regs = &step->port->regs;
	struct p2p_record *record = step->record;

	if (!p->state->lost || !p2p_device_is_placed(step->port) || record->saved ||
	    !p2p_step_is_managed(step) || regs->acs != P2P_YES)
		return;
	record->saved = record->pinned = true;
	record->original_acs = regs->acs_control | (P2P_ACS_ISOLATE & regs->acs_supported);
	record->original_power = P2P_POWER_AUTO;
	record->owned = record->original_acs ^ regs->acs_control;
	record->durable = false;
}

static enum p2p_hold hold_of(const struct planner *p, const struct p2p_step *step)
{
	if (!p2p_step_is_watched(step))
		return P2P_HOLD_NONE;
	if (step->port->external)
		return P2P_HOLD_EXTERNAL;
	if (!p->given->policy->ignore_vfio &&
	    (step->record->guest || p->given->now < step->record->held_until))
		return P2P_HOLD_VFIO;
	return p->given->snap->host.lockdown || p->state->refused ? P2P_HOLD_LOCKDOWN
								  : P2P_HOLD_NONE;
}

static bool kernel_sets(const struct planner *p, const struct p2p_device *port)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_cmdline line = p2p_cmdline_parse(&arena, p->given->snap->host.cmdline);

	return p2p_acs_entries_name(&arena, p2p_acs_entries(&arena, line, P2P_DISABLE_REDIR),
				    port) ||
	       p2p_acs_entries_name(&arena, p2p_acs_entries(&arena, line, P2P_CONFIG_ACS), port);
}

static void plan_hold(const struct planner *p, struct p2p_step *step)
{
	const struct p2p_record *record = step->record;

	if (!record->owned)
		return;
	step->action = P2P_ACTION_ISOLATE;
	/* A port that the kernel itself opens was never isolated in its eyes. */
	step->value = record->original_acs | (kernel_sets(p, step->port) ? 0 : P2P_ACS_ISOLATE);
	/* Once it is isolated, others may add bits, but not take ours away. */
	step->mask = record->isolated ? step->value : P2P_ACS_BITS;
}

static void plan_enforce(struct p2p_step *step)
{
	const struct p2p_record *record = step->record;

	/* Bits that an earlier rule or a hold changed, and this rule leaves out, go back. */
	step->action = P2P_ACTION_ENFORCE;
	step->mask = step->rule->mask | record->owned;
	step->value = step->rule->value | (record->original_acs & ~step->rule->mask);
	/* Under lockdown there is only the kernel parameter, which may leave other bits on. */
	if (step->hold == P2P_HOLD_LOCKDOWN && step->rule->want == P2P_WANT_CLEAR)
		step->mask = P2P_ACS_REDIRECT;
	/* Where we cannot write, staying awake helps only a port that we cleared in time. */
	if (step->port->power == P2P_POWER_AUTO && (step->hold == P2P_HOLD_NONE || record->owned))
		step->power = P2P_POWER_ON;
}

static void decide(const struct planner *p, struct p2p_step *step)
{
	const struct p2p_circumstances *given = p->given;
	const struct p2p_record *record = step->record;
	bool enforcing = given->mode == P2P_MODE_ENFORCE && !given->frozen;
	bool releasing = given->restoring || (enforcing && !p2p_step_is_managed(step));

	if (releasing && record->pinned)
		step->power = record->original_power;
	if (p2p_step_must_isolate(step)) {
		plan_hold(p, step);
	} else if (releasing && record->owned) {
		step->action = P2P_ACTION_RESTORE;
		step->mask = P2P_ACS_BITS;
		step->value = record->original_acs;
	} else if (enforcing && !releasing && !step->waiting) {
		plan_enforce(step);
	}
	step->mask &= step->port->regs.acs_supported;
	step->value &= step->mask;
	step->suspended = record->failure && given->now < record->retry_at && !given->retry &&
			  record->goal_mask == step->mask && record->goal_value == step->value;
}

int p2p_plan_build(const struct p2p_circumstances *given, struct p2p_state *state,
		   struct p2p_arena *arena, struct p2p_plan *ret, struct p2p_error *err)
{
	const struct planner p = { given, state };
	struct p2p_plan plan = {};

	EACH(record, state->records)
		(*record)->dev = NULL;
	EACH(item, given->snap->devices) {
		struct p2p_device *port = *item;

		if (!p2p_device_is_port(port))
			continue;

		struct p2p_record *record = p2p_state_record(state, port);
		struct p2p_step *step = record ? P2P_PUSH(arena, plan) : NULL;
		if (!step)
			return p2p_fail_memory(err);
		observe(&p, record, port);
		step->port = port;
		step->record = record;
		step->rule = p2p_policy_acs_rule(given->policy, port, record->classes_below);
		if (port->acs_misplaced && p2p_step_is_managed(step))
			port->regs.acs = P2P_UNKNOWN;
		assume_originals(&p, step);
		step->hold = hold_of(&p, step);
		step->waiting = given->now < record->wait_until ||
				(!given->snap->from_file && !p2p_device_is_placed(port));
		step->found = step->result = port->regs.acs_control;
		if (port->regs.acs == P2P_YES)
			decide(&p, step);
		if (p2p_step_is_watched(step))
			p2p_snapshot_find(given->snap, p2p_device_scope(port)->address)->guarded =
				true;
	}
	EACH(item, given->snap->devices)
		(*item)->guarded |= (*item)->parent && (*item)->parent->guarded;
	*ret = plan;
	return 0;
}

static int step_compare(const void *key, const void *element)
{
	return COMPARE(((const struct p2p_device *)key)->address,
		       ((const struct p2p_step *)element)->port->address);
}

const struct p2p_step *p2p_plan_find(struct p2p_plan plan, const struct p2p_device *port)
{
	return plan.count ? bsearch(port, plan.items, plan.count, sizeof(*plan.items), step_compare)
			  : NULL;
}
