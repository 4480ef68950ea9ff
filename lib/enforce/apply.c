/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "enforce/apply.h"
#include "enforce/port.h"

#define ATTEMPTS 3

struct applier {
	struct p2p_state *state;
	struct p2p_store *store;
	uint64_t now, retry_at;
	struct p2p_error *err;
	int unsaved;
};

/* Notes what we are about to change. A crash between saving that and doing it is harmless. */
static void claim(struct p2p_step *step, uint16_t control)
{
	struct p2p_record *record = step->record;
	uint16_t changed = p2p_step_target(step, control) ^ control;

	if (step->hold == P2P_HOLD_LOCKDOWN)
		changed = 0;
	if (!record->saved) {
		record->saved = true;
		record->original_acs = step->port->regs.acs_control;
		record->original_power = step->port->power;
	}
	if ((changed & ~record->owned) || (step->power && !record->pinned) || record->isolated)
		record->durable = false;
	record->owned |= changed;
	record->pinned |= step->power == P2P_POWER_ON;
	record->isolated = false;
}

static void save(struct applier *a)
{
	a->unsaved = a->unsaved ?: p2p_store_save(a->store, a->state, a->err);
}

/* Giving back needs nothing saved. Taking does. */
static bool may_write(const struct p2p_step *step)
{
	return step->action != P2P_ACTION_ENFORCE || step->record->durable;
}

static void write_power(struct applier *a, struct p2p_step *step)
{
	if (step->port->power != step->power)
		step->power_failure = p2p_port_write_power(a->store->root, step->port, step->power);
	if (step->power_failure == 0)
		step->port->power = step->power;
}

static int write_acs(struct applier *a, struct p2p_step *step, int config, unsigned attempts)
{
	for (unsigned attempt = 0; p2p_step_target(step, step->result) != step->result; attempt++) {
		if (attempt == attempts)
			return P2P_FAILURE_IGNORED;
		if (step->hold == P2P_HOLD_LOCKDOWN || a->state->refused)
			return -EPERM;

		int r = p2p_port_write_acs(config, step->port, p2p_step_target(step, step->result));
		a->state->refused = r == -EPERM;
		r = r ?: p2p_port_read_acs(config, step->port, &step->result);
		if (r < 0)
			return r;
	}
	step->written = step->result != step->found;
	return 0;
}

/* Returns 1 if it may not write. */
static int bring_about(struct applier *a, struct p2p_step *step)
{
	AUTO(closep) int config = p2p_port_open(a->store->root, step->port);

	/* Read afresh: pinning has resumed the port, and the kernel may have set ACS again. */
	int r = config < 0 ? config : p2p_port_read_acs(config, step->port, &step->found);
	if (r < 0)
		return r;
	step->result = step->found;
	if (step->action == P2P_ACTION_ENFORCE)
		claim(step, step->found);
	if (!may_write(step))
		save(a);
	if (!may_write(step))
		return 1;
	return write_acs(a, step, config, step->record->failure ? 1 : ATTEMPTS);
}

static void note_success(struct applier *a, struct p2p_step *step)
{
	struct p2p_record *record = step->record;

	record->failure = 0;
	if (step->action != P2P_ACTION_ENFORCE) {
		record->isolated = step->action == P2P_ACTION_ISOLATE;
		record->owned = record->isolated
					? record->owned | ((step->result ^ record->original_acs) &
							   P2P_ACS_BITS)
					: 0;
		record->corrected = false;
		return;
	}
	record->owned &= step->rule->mask;
	record->goal_mask &= step->rule->mask;
	record->goal_value &= step->rule->mask;
	step->repair = step->written && record->corrected;
	record->corrected |= step->written;
	if (!step->repair)
		return;
	memmove(&record->repaired_at[1], &record->repaired_at[0],
		sizeof(record->repaired_at) - sizeof(uint64_t));
	record->repaired_at[0] = a->now;
	record->repairs++;
	a->state->repairs++;
}

static void apply_step(struct applier *a, struct p2p_step *step)
{
	struct p2p_record *record = step->record;

	/* Reaching a new goal is no repair. Failing to is news, unless lockdown is why. */
	if (record->goal_mask != step->mask || record->goal_value != step->value) {
		record->goal_mask = step->mask;
		record->goal_value = step->value;
		record->corrected = false;
		record->failure = record->failure == -EPERM ? -EPERM : 0;
	}

	/* A port that is as wanted, and was not just resumed, needs no second look. */
	bool settled = p2p_step_target(step, step->found) == step->found && !step->power;
	bool hopeless = step->hold == P2P_HOLD_LOCKDOWN && !step->power;
	int r = settled ? 0 : hopeless ? -EPERM : bring_about(a, step);
	step->port->regs.acs_control = step->result;
	if (r == 0) {
		note_success(a, step);
	} else if (r == -ENODEV) {
		step->port->regs.gone = true;
		step->port->regs.acs = P2P_UNKNOWN;
	} else if (r < 0) {
		step->failed = record->failure != r;
		record->failure = r;
		record->retry_at = a->retry_at;
		if (r == -EPERM && step->hold == P2P_HOLD_NONE)
			step->hold = P2P_HOLD_LOCKDOWN;
	}
}

int p2p_plan_apply(struct p2p_plan plan, struct p2p_state *state, struct p2p_store *store,
		   uint64_t now, uint64_t retry_at, struct p2p_error *err)
{
	struct applier a = { state, store, now, retry_at, err, 0 };

	EACH(step, plan)
		if (step->action == P2P_ACTION_ENFORCE)
			claim(step, step->found);
	/* Originals come first, also if they were saved once and the file has gone since. */
	EACH(step, plan)
		if (!may_write(step) || (step->action && !store->saved))
			save(&a);

	/* All pins come first: each resumes the ports above it too, and a resume turns ACS on. */
	EACH(step, plan)
		if (step->action == P2P_ACTION_ENFORCE && step->power && may_write(step))
			write_power(&a, step);
	EACH(step, plan)
		if (step->action && may_write(step) &&
		    (!step->suspended || p2p_step_target(step, step->found) == step->found))
			apply_step(&a, step);
	EACH(step, plan) {
		if (step->action == P2P_ACTION_ENFORCE || !step->power)
			continue;
		write_power(&a, step);
		step->record->pinned = step->power_failure < 0;
	}
	return a.unsaved;
}
