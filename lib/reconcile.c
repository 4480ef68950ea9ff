/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "reconcile.h"
#include "plan/observe.h"
#include "report/build.h"
#include "store/transfers.h"

/* A pass while it runs. */
struct run {
	struct p2p_engine *engine;
	struct p2p_request request;
	uint64_t now;
	struct p2p_pass *pass;
	const struct p2p_snapshot *snap; /* of the facts as they were read */
	struct p2p_strings scope;
	bool is_alone; /* no pass follows */
	const char *store_error;
	struct p2p_error *err;
};

void p2p_pass_free(struct p2p_pass *pass)
{
	if (!pass)
		return;
	p2p_facts_free(pass->read_back);
	p2p_facts_free(pass->facts);
	p2p_arena_done(&pass->arena);
	free(pass);
}

int p2p_intent_check(const struct p2p_config *config, enum p2p_intent intent, struct p2p_error *err)
{
	if (config->frozen && (intent == P2P_INTENT_APPLY || intent == P2P_INTENT_PRUNE))
		return p2p_fail(err, -EINVAL, "%s; nothing was written", config->error.text);
	if (config->settings.audit && intent == P2P_INTENT_APPLY)
		return p2p_fail(err, -EROFS,
				"Mode=audit is set in " P2P_SETTINGS_PATH ", so no port is opened");
	return 0;
}

static void run_done(struct run *run)
{
	p2p_pass_free(run->pass);
}

/* A store that fails is a finding, and the first failure is the one to report. */
static void note_store_result(struct run *run, int result)
{
	if (result < 0 && !run->store_error)
		run->store_error = p2p_format(&run->pass->arena, "%s", run->err->text);
}

/* Takes the facts and the writer's lock, and begins or ends a pause. */
static int begin(struct run *run, struct p2p_facts *facts)
{
	struct p2p_engine *engine = run->engine;

	run->pass = calloc(1, sizeof(*run->pass));
	if (!run->pass) {
		p2p_facts_free(facts);
		return p2p_fail_memory(run->err);
	}
	run->pass->facts = facts;
	run->snap = p2p_snapshot_make(&run->pass->arena, facts, &engine->data.hardware);
	if (!run->snap)
		return p2p_fail_memory(run->err);

	int r = p2p_store_lock(&engine->store, run->err);
	if (r == -EBUSY)
		return r;
	note_store_result(run, r);
	if (run->request.intent == P2P_INTENT_MAINTAIN)
		return 0;

	struct p2p_pause_change change;
	r = p2p_pause_request(&run->pass->arena, run->snap, engine->config.policy,
			      engine->store.pause, run->request, &change, run->err);
	if (r < 0)
		return r;
	run->scope = change.scope;
	note_store_result(run, p2p_store_pause(&engine->store, change.after, run->err));
	return 0;
}

static int begin_in_series(struct run *run, struct p2p_facts *facts)
{
	struct p2p_engine *engine = run->engine;

	int r = begin(run, facts);
	if (r < 0)
		return r;
	if (p2p_observe(&engine->state.memory, run->snap, &engine->config, run->now) < 0)
		return p2p_fail_memory(run->err);
	return 0;
}

static struct p2p_inputs inputs_for(const struct run *run, const struct p2p_snapshot *snap)
{
	struct p2p_inputs inputs = p2p_engine_inputs(run->engine, snap, run->now);

	inputs.intent = run->request.intent;
	/* With no daemon to hold them for a guest later, only the ports asked for are opened. */
	if (run->is_alone) {
		inputs.opens_nothing = inputs.intent != P2P_INTENT_APPLY;
		inputs.only = run->scope;
	}
	inputs.store_error = run->store_error;
	return inputs;
}

/* Whether the plan has originals, if only assumed ones, for each port that may be open. */
static bool accounts_for_every_port(const struct p2p_plan *plan)
{
	EACH(planned, plan->ports)
		if ((planned->may_be_open || p2p_planned_is_managed(planned)) &&
		    !planned->entry.saved)
			return false;
	return true;
}

static int plan_and_apply(struct run *run)
{
	struct p2p_engine *engine = run->engine;
	struct p2p_pass *pass = run->pass;
	const struct p2p_inputs inputs = inputs_for(run, run->snap);
	const struct p2p_apply_context context = {
		.state = &engine->state,
		.store = &engine->store,
		.now = run->now,
		.retry_at = run->now + engine->config.settings.recheck_interval,
	};

	pass->plan = p2p_plan_make(&pass->arena, &inputs);
	pass->outcomes.count = pass->plan.ports.count;
	pass->outcomes.items =
		p2p_alloc(&pass->arena, pass->outcomes.count, sizeof(struct p2p_outcome));
	if (pass->arena.failed)
		return p2p_fail_memory(run->err);

	if (inputs.intent == P2P_INTENT_RESTORE && inputs.pause.all && !engine->config.frozen &&
	    accounts_for_every_port(&pass->plan))
		engine->state.ledger.lost = false;
	note_store_result(run, p2p_plan_apply(&pass->plan, &context, pass->outcomes, run->err));
	note_store_result(run, p2p_store_save(&engine->store, &engine->state, run->err));
	return 0;
}

static void amend_port(struct p2p_facts *facts, const struct p2p_outcome *outcome)
{
	const struct p2p_function *before = outcome->planned->port->fn;

	if (outcome->result == before->regs.acs_control && outcome->power == before->power &&
	    !outcome->gone)
		return;

	struct p2p_function *port = p2p_facts_amend(facts, before->address);
	if (!port)
		return;
	port->regs.acs_control = outcome->result;
	port->power = outcome->power;
	if (outcome->gone) {
		port->regs.gone = true;
		port->regs.acs = P2P_UNKNOWN;
	}
}

/* NULL if out of memory. */
static const struct p2p_snapshot *read_back(struct run *run)
{
	struct p2p_pass *pass = run->pass;

	pass->read_back = p2p_facts_fork(pass->facts);
	if (!pass->read_back)
		return NULL;
	EACH(outcome, pass->outcomes)
		amend_port(pass->read_back, outcome);
	p2p_engine_read_history(run->engine, pass->read_back, run->now);
	if (pass->read_back->arena.failed)
		return NULL;
	return p2p_snapshot_make(&pass->arena, pass->read_back, &run->engine->data.hardware);
}

static uint64_t next_due(const struct p2p_inspection *in)
{
	uint64_t due = in->plan.due;

	EACH(peer, in->peers.all) {
		uint64_t settles_at = p2p_memory_settles_at(in->inputs.memory, peer->dev);

		if (settles_at > in->inputs.now)
			due = MIN(due, settles_at);
	}
	return due;
}

/* Plans, applies, reads back and diagnoses. */
static int finish(struct run *run, struct p2p_pass **ret)
{
	struct p2p_pass *pass = run->pass;

	int r = plan_and_apply(run);
	if (r < 0)
		return r;

	const struct p2p_snapshot *snap = read_back(run);
	if (!snap)
		return p2p_fail_memory(run->err);

	const struct p2p_inputs inputs = inputs_for(run, snap);
	r = p2p_diagnose(&pass->arena, &inputs, &run->engine->names, &pass->diagnosis, run->err);
	if (r < 0)
		return r;
	pass->diagnosis.report.changes = p2p_report_changes_made(&pass->arena, pass->outcomes);
	pass->diagnosis.report.scope = run->scope;

	/* An outdated pass of a test must not count again if the change is undone. */
	EACH(transfer, pass->diagnosis.inspection.tests.outdated)
		p2p_transfer_forget(&run->engine->root, *transfer, &(struct p2p_error){});
	pass->due = next_due(&pass->diagnosis.inspection);

	if (pass->arena.failed)
		return p2p_fail_memory(run->err);
	*ret = STEAL(run->pass);
	return 0;
}

int p2p_reconcile(struct p2p_engine *engine, struct p2p_facts *facts, struct p2p_request request,
		  uint64_t now, struct p2p_pass **ret, struct p2p_error *err)
{
	AUTO(run_done) struct run run = { engine, request, now, .err = err };

	int r = begin_in_series(&run, facts);
	if (r < 0)
		return r;
	return finish(&run, ret);
}

int p2p_reconcile_once(struct p2p_engine *engine, struct p2p_facts *facts,
		       struct p2p_request request, uint64_t now, struct p2p_pass **ret,
		       struct p2p_error *err)
{
	AUTO(run_done) struct run run = { engine, request, now, .is_alone = true, .err = err };

	int r = begin(&run, facts);
	if (r < 0)
		return r;
	if (p2p_observe_once(&engine->state.memory, run.snap) < 0)
		return p2p_fail_memory(err);
	return finish(&run, ret);
}

int p2p_repair_ports(struct p2p_engine *engine, struct p2p_facts *facts, uint64_t now,
		     struct p2p_pass **ret, struct p2p_error *err)
{
	AUTO(run_done) struct run run = { .engine = engine, .now = now, .err = err };

	int r = begin_in_series(&run, facts);
	if (r < 0)
		return r;
	r = plan_and_apply(&run);
	if (r < 0)
		return r;
	*ret = STEAL(run.pass);
	return 0;
}
