/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "enforce/apply.h"
#include "enforce/port.h"
#include "model/tree.h"

#define ATTEMPTS 3

/* From write_port(), for a port that it left alone because its original is not on disk. */
#define NOT_SAVED 1

/* One port that has something to be written or given back. */
struct job {
	const struct p2p_step *step;
	struct p2p_ledger_entry *entry;
	struct p2p_outcome *outcome;
};

struct jobs {
	struct job *items;
	size_t count;
};

struct applier {
	const struct p2p_apply_context *context;
	struct p2p_ledger *ledger;
	struct p2p_error *err;
	int save_result;
};

static void record_originals(const struct job *job)
{
	struct p2p_ledger_entry *entry = job->entry;

	if (entry->saved)
		return;
	entry->saved = true;
	entry->original_acs = p2p_step_control(job->step);
	entry->original_power = job->step->port->fn->power;
}

/* Notes what we are about to change. A crash between saving that and doing it is harmless. */
static void record_intent(const struct job *job)
{
	const struct p2p_step *step = job->step;
	struct p2p_ledger_entry *entry = job->entry;
	uint16_t target = p2p_step_target(step, job->outcome->found);
	uint16_t changed = target ^ job->outcome->found;

	/* Even if another program has made the change, p2pd must restore the original. */
	if (entry->saved)
		changed |= (target ^ entry->original_acs) & step->mask;

	if (step->hold == P2P_HOLD_LOCKDOWN)
		changed = 0;
	record_originals(job);
	if ((changed & ~entry->owned) || (step->power && !entry->pinned) || entry->isolated)
		entry->durable = false;
	entry->owned |= changed;
	entry->pinned |= step->power == P2P_POWER_ON;
	entry->isolated = false;
}

static void record_isolation(const struct job *job)
{
	record_originals(job);
	job->entry->pinned |= job->step->stays_awake && job->step->power;
}

/* After one save has failed, no other is tried in this pass. */
static void save(struct applier *a)
{
	if (a->save_result == 0)
		a->save_result = p2p_store_save(a->context->store, a->context->state, a->err);
}

/* Clear a port only once its original value is on disk. Giving it back is always safe. */
static bool may_write(const struct job *job)
{
	return job->step->action != P2P_ACTION_ENFORCE || job->entry->durable;
}

/* Whether the write to power/control pins the port awake, rather than restoring the original. */
static bool pins(const struct job *job)
{
	return job->step->action == P2P_ACTION_ENFORCE || job->step->stays_awake;
}

static void write_power(const struct applier *a, const struct job *job)
{
	const struct p2p_step *step = job->step;

	if (job->outcome->power != step->power)
		job->entry->power_failure =
			p2p_port_write_power(a->context->store->root, step->port->fn, step->power);
	if (job->entry->power_failure == 0)
		job->outcome->power = step->power;
	else
		job->entry->failed_power = step->power;
}

static int write_acs(const struct applier *a, const struct job *job, int config)
{
	const struct p2p_step *step = job->step;
	struct p2p_outcome *outcome = job->outcome;
	unsigned attempts_left = job->entry->failure ? 1 : ATTEMPTS;

	while (p2p_step_target(step, outcome->result) != outcome->result) {
		if (attempts_left == 0)
			return P2P_FAILURE_IGNORED;
		attempts_left--;
		if (step->locked_down || a->ledger->refused)
			return -EPERM;

		int r = p2p_port_write_acs(config, step->port->fn,
					   p2p_step_target(step, outcome->result));
		if (r == -EPERM)
			a->ledger->refused = true;
		if (r < 0)
			return r;
		r = p2p_port_read_acs(config, step->port->fn, &outcome->result);
		if (r < 0)
			return r;
	}
	outcome->written = outcome->result != outcome->found;
	return 0;
}

static int write_port(struct applier *a, const struct job *job)
{
	const struct p2p_step *step = job->step;
	struct p2p_outcome *outcome = job->outcome;

	/* Without a change of power state, which resumes the port, the facts still hold. */
	if (!step->power && p2p_step_target(step, outcome->found) == outcome->found)
		return 0;
	if (!step->power && step->locked_down)
		return -EPERM;

	AUTO(closep) int config = p2p_port_open(a->context->store->root, step->port->fn);
	if (config < 0)
		return config;

	/* Read afresh: pinning has resumed the port, and the kernel may have set ACS again. */
	int r = p2p_port_read_acs(config, step->port->fn, &outcome->found);
	if (r < 0)
		return r;
	outcome->result = outcome->found;
	if (step->action == P2P_ACTION_ENFORCE)
		record_intent(job);
	if (!may_write(job))
		save(a);
	if (!may_write(job))
		return NOT_SAVED;
	return write_acs(a, job, config);
}

static void note_given_back(const struct job *job)
{
	struct p2p_ledger_entry *entry = job->entry;

	entry->corrected = false;
	entry->isolated = job->step->action == P2P_ACTION_ISOLATE;
	/* Isolation may take bits that the original lacked, and those are ours to undo too. */
	if (entry->isolated)
		entry->owned |= (job->outcome->result ^ entry->original_acs) & P2P_ACS_BITS;
	else
		entry->owned = 0;
}

static void note_enforced(const struct applier *a, const struct job *job)
{
	struct p2p_ledger_entry *entry = job->entry;
	struct p2p_outcome *outcome = job->outcome;
	uint16_t rule_bits = p2p_step_rule_mask(job->step);

	/* The bits outside the rule are back at their originals. */
	entry->owned &= rule_bits;
	entry->goal_mask &= rule_bits;
	entry->goal_value &= rule_bits;
	outcome->repair = outcome->written && entry->corrected;
	entry->corrected |= outcome->written;
	if (!outcome->repair)
		return;
	memmove(&entry->repaired_at[1], &entry->repaired_at[0],
		sizeof(entry->repaired_at) - sizeof(uint64_t));
	entry->repaired_at[0] = a->context->now;
	entry->repairs++;
	a->ledger->repairs++;
}

/* The first write toward a new goal is no repair. Old failures are forgotten, but for lockdown. */
static void set_goal(const struct job *job)
{
	struct p2p_ledger_entry *entry = job->entry;

	if (entry->goal_mask == job->step->mask && entry->goal_value == job->step->value)
		return;
	entry->goal_mask = job->step->mask;
	entry->goal_value = job->step->value;
	entry->corrected = false;
	if (entry->failure != -EPERM)
		entry->failure = 0;
}

static void run_job(struct applier *a, const struct job *job)
{
	const struct p2p_step *step = job->step;
	struct p2p_ledger_entry *entry = job->entry;
	bool at_target = p2p_step_target(step, job->outcome->found) == job->outcome->found;

	if (!step->action || !may_write(job) || (step->suspended && !at_target))
		return;
	set_goal(job);

	int r = write_port(a, job);
	if (r == NOT_SAVED)
		return;
	if (r == -ENODEV) {
		job->outcome->gone = true;
		return;
	}
	job->outcome->newly_failed = r < 0 && r != entry->failure;
	entry->failure = r;
	if (r < 0)
		entry->retry_at = a->context->retry_at;
	else if (step->action == P2P_ACTION_ENFORCE)
		note_enforced(a, job);
	else
		note_given_back(job);
}

/* The plan counted on the ports below to stop redirecting. `stuck` are those that have not. */
static void run_job_above(struct applier *a, struct job job, struct p2p_devices stuck)
{
	struct p2p_step step = *job.step;

	EACH(port, stuck)
		if (p2p_device_leads_to(step.port, *port) &&
		    (step.mask & ~step.value & P2P_ACS_UPSTREAM_FORWARDING)) {
			step.keeps_forwarding = true;
			step.value |= job.entry->original_acs & P2P_ACS_UPSTREAM_FORWARDING;
		}
	job.step = &step;
	run_job(a, &job);
}

/*
 * A port must forward upstream while one below it redirects: so isolate downward, and open upward.
 */
static void run_jobs(struct applier *a, struct p2p_arena *scratch, struct jobs jobs)
{
	struct p2p_devices stuck = {};

	EACH(job, jobs)
		if (job->step->action != P2P_ACTION_ENFORCE || job->step->keeps_forwarding)
			run_job(a, job);
	for (size_t i = jobs.count; i-- > 0;) {
		const struct job *job = &jobs.items[i];

		if (job->step->action == P2P_ACTION_ENFORCE && !job->step->keeps_forwarding)
			run_job_above(a, *job, stuck);
		job->outcome->failure = job->entry->failure;
		if (job->entry->failure &&
		    p2p_port_redirects_upstream(job->step->port, job->outcome->result))
			P2P_APPEND(scratch, stuck, job->step->port);
	}
}

/* Copies the step's entry into the ledger. NULL if out of memory. */
static struct p2p_ledger_entry *store_entry(struct p2p_ledger *ledger, const struct p2p_step *step)
{
	struct p2p_ledger_entry *entry =
		p2p_table_ensure(&ledger->entries, step->entry.key, sizeof(*entry));

	if (!entry)
		return NULL;

	const char *own_key = entry->key;
	*entry = step->entry;
	entry->key = own_key;
	entry->power_failure = 0;
	return entry;
}

int p2p_plan_apply(const struct p2p_plan *plan, const struct p2p_apply_context *context,
		   struct p2p_outcomes outcomes, struct p2p_error *err)
{
	struct applier a = { .context = context, .ledger = &context->state->ledger, .err = err };
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct jobs jobs = {};

	for (size_t i = 0; i < plan->steps.count; i++) {
		const struct p2p_step *step = &plan->steps.items[i];

		outcomes.items[i] = (struct p2p_outcome){
			.step = step,
			.found = p2p_step_control(step),
			.result = p2p_step_control(step),
			.power = step->port->fn->power,
		};
		if (step->action || step->entry.saved)
			P2P_APPEND(&scratch, jobs,
				   (struct job){ step, store_entry(a.ledger, step),
						 &outcomes.items[i] });
	}
	if (scratch.failed || a.ledger->entries.arena.failed)
		return p2p_fail_memory(err);

	EACH(job, jobs)
		if (job->step->action == P2P_ACTION_ENFORCE)
			record_intent(job);
		else if (job->step->action == P2P_ACTION_ISOLATE)
			record_isolation(job);
	/* Originals come first, also if they were saved once and the file has gone since. */
	EACH(job, jobs)
		if (!may_write(job) || (job->step->action && !context->store->saved))
			save(&a);
	/* All pins come first: each resumes the ports above it too, and a resume resets ACS. */
	EACH(job, jobs)
		if (pins(job) && job->step->power && may_write(job))
			write_power(&a, job);
	run_jobs(&a, &scratch, jobs);
	/* Ports that are given back may sleep again, now that none is left to write. */
	EACH(job, jobs) {
		if (pins(job) || !job->step->power)
			continue;
		write_power(&a, job);
		job->entry->pinned = job->entry->power_failure < 0;
	}
	return a.save_result;
}

void p2p_ledger_retry_now(struct p2p_ledger *ledger)
{
	EACH(row, ledger->entries.rows) {
		struct p2p_ledger_entry *entry = *row;

		entry->retry_at = 0;
	}
}
