/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "enforce/apply.h"
#include "enforce/port.h"
#include "model/tree.h"

#define ATTEMPTS 3

/* From write_port(), for a port that it left alone because its original is not on disk. */
#define NOT_SAVED 1

/* One port that has something to be written or given back. */
struct job {
	const struct p2p_planned_port *planned;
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
	entry->original_acs = p2p_planned_control(job->planned);
	entry->original_power = job->planned->port->fn->power;
}

/* Notes what we are about to change. A crash between saving that and doing it is harmless. */
static void record_intent(const struct job *job)
{
	const struct p2p_planned_port *planned = job->planned;
	struct p2p_ledger_entry *entry = job->entry;
	uint16_t target = p2p_planned_target(planned, job->outcome->found);
	uint16_t changed = target ^ job->outcome->found;

	/* Even if another program has made the change, p2pd must restore the original. */
	if (entry->saved)
		changed |= (target ^ entry->original_acs) & planned->mask;

	if (planned->hold == P2P_HOLD_LOCKDOWN)
		changed = 0;
	record_originals(job);
	if ((changed & ~entry->owned) || (planned->power && !entry->pinned) || entry->isolated)
		entry->durable = false;
	entry->owned |= changed;
	entry->pinned |= planned->power == P2P_POWER_ON;
	entry->isolated = false;
}

static void record_isolation(const struct job *job)
{
	record_originals(job);
	job->entry->pinned |= job->planned->stays_awake && job->planned->power;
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
	return job->planned->action != P2P_ACTION_ENFORCE || job->entry->durable;
}

/* Whether the write to power/control pins the port awake, rather than restoring the original. */
static bool pins(const struct job *job)
{
	return job->planned->action == P2P_ACTION_ENFORCE || job->planned->stays_awake;
}

static void write_power(const struct applier *a, const struct job *job)
{
	const struct p2p_planned_port *planned = job->planned;

	if (job->outcome->power != planned->power)
		job->entry->power_failure = p2p_port_write_power(a->context->store->root,
								 planned->port->fn, planned->power);
	if (job->entry->power_failure == 0)
		job->outcome->power = planned->power;
	else
		job->entry->failed_power = planned->power;
}

static int write_acs(const struct applier *a, const struct job *job, int config)
{
	const struct p2p_planned_port *planned = job->planned;
	struct p2p_outcome *outcome = job->outcome;
	unsigned attempts_left = job->entry->failure ? 1 : ATTEMPTS;

	while (p2p_planned_target(planned, outcome->result) != outcome->result) {
		if (attempts_left == 0)
			return P2P_FAILURE_IGNORED;
		attempts_left--;
		if (planned->locked_down || a->ledger->refused)
			return -EPERM;

		int r = p2p_port_write_acs(config, planned->port->fn,
					   p2p_planned_target(planned, outcome->result));
		if (r == -EPERM)
			a->ledger->refused = true;
		if (r < 0)
			return r;
		r = p2p_port_read_acs(config, planned->port->fn, &outcome->result);
		if (r < 0)
			return r;
	}
	outcome->written = outcome->result != outcome->found;
	return 0;
}

static int write_port(struct applier *a, const struct job *job)
{
	const struct p2p_planned_port *planned = job->planned;
	struct p2p_outcome *outcome = job->outcome;

	/* Without a change of power state, which resumes the port, the facts still hold. */
	if (!planned->power && p2p_planned_target(planned, outcome->found) == outcome->found)
		return 0;
	if (!planned->power && planned->locked_down)
		return -EPERM;

	AUTO(closep) int config = p2p_port_open(a->context->store->root, planned->port->fn);
	if (config < 0)
		return config;

	/* Read afresh: pinning has resumed the port, and the kernel may have set ACS again. */
	int r = p2p_port_read_acs(config, planned->port->fn, &outcome->found);
	if (r < 0)
		return r;
	outcome->result = outcome->found;
	if (planned->action == P2P_ACTION_ENFORCE)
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
	entry->isolated = job->planned->action == P2P_ACTION_ISOLATE;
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
	uint16_t rule_bits = p2p_planned_rule_mask(job->planned);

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

	if (entry->goal_mask == job->planned->mask && entry->goal_value == job->planned->value)
		return;
	entry->goal_mask = job->planned->mask;
	entry->goal_value = job->planned->value;
	entry->corrected = false;
	if (entry->failure != -EPERM)
		entry->failure = 0;
}

static void run_job(struct applier *a, const struct job *job)
{
	const struct p2p_planned_port *planned = job->planned;
	struct p2p_ledger_entry *entry = job->entry;
	bool at_target = p2p_planned_target(planned, job->outcome->found) == job->outcome->found;

	if (!planned->action || !may_write(job) || (planned->suspended && !at_target))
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
	else if (planned->action == P2P_ACTION_ENFORCE)
		note_enforced(a, job);
	else
		note_given_back(job);
}

/* The plan counted on the ports below to stop redirecting. `stuck` are those that have not. */
static void run_job_above(struct applier *a, struct job job, struct p2p_devices stuck)
{
	struct p2p_planned_port planned = *job.planned;

	EACH(port, stuck)
		if (p2p_device_leads_to(planned.port, *port) &&
		    (planned.mask & ~planned.value & P2P_ACS_UPSTREAM_FORWARDING)) {
			planned.keeps_forwarding = true;
			planned.value |= job.entry->original_acs & P2P_ACS_UPSTREAM_FORWARDING;
		}
	job.planned = &planned;
	run_job(a, &job);
}

/*
 * A port must forward upstream while one below it redirects: so isolate downward, and open upward.
 */
static void run_jobs(struct applier *a, struct p2p_arena *scratch, struct jobs jobs)
{
	struct p2p_devices stuck = {};

	EACH(job, jobs)
		if (job->planned->action != P2P_ACTION_ENFORCE || job->planned->keeps_forwarding)
			run_job(a, job);
	for (size_t i = jobs.count; i-- > 0;) {
		const struct job *job = &jobs.items[i];

		if (job->planned->action == P2P_ACTION_ENFORCE && !job->planned->keeps_forwarding)
			run_job_above(a, *job, stuck);
		job->outcome->failure = job->entry->failure;
		if (job->entry->failure &&
		    p2p_port_redirects_upstream(job->planned->port, job->outcome->result))
			P2P_APPEND(scratch, stuck, job->planned->port);
	}
}

/* Copies the planned port's entry into the ledger. NULL if out of memory. */
static struct p2p_ledger_entry *store_entry(struct p2p_ledger *ledger,
					    const struct p2p_planned_port *planned)
{
	struct p2p_ledger_entry *entry =
		p2p_table_ensure(&ledger->entries, planned->entry.key, sizeof(*entry));

	if (!entry)
		return NULL;

	const char *own_key = entry->key;
	*entry = planned->entry;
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

	for (size_t i = 0; i < plan->ports.count; i++) {
		const struct p2p_planned_port *planned = &plan->ports.items[i];

		outcomes.items[i] = (struct p2p_outcome){
			.planned = planned,
			.found = p2p_planned_control(planned),
			.result = p2p_planned_control(planned),
			.power = planned->port->fn->power,
		};
		if (planned->action || planned->entry.saved)
			P2P_APPEND(&scratch, jobs,
				   (struct job){ planned, store_entry(a.ledger, planned),
						 &outcomes.items[i] });
	}
	if (scratch.failed || a.ledger->entries.arena.failed)
		return p2p_fail_memory(err);

	EACH(job, jobs)
		if (job->planned->action == P2P_ACTION_ENFORCE)
			record_intent(job);
		else if (job->planned->action == P2P_ACTION_ISOLATE)
			record_isolation(job);
	/* Originals come first, also if they were saved once and the file has gone since. */
	EACH(job, jobs)
		if (!may_write(job) || (job->planned->action && !context->store->saved))
			save(&a);
	/* All pins come first: each resumes the ports above it too, and a resume resets ACS. */
	EACH(job, jobs)
		if (pins(job) && job->planned->power && may_write(job))
			write_power(&a, job);
	run_jobs(&a, &scratch, jobs);
	/* Ports that are given back may sleep again, now that none is left to write. */
	EACH(job, jobs) {
		if (pins(job) || !job->planned->power)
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
