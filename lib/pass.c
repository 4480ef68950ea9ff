/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "enforce/apply.h"
#include "engine.h"
#include "pci/link.h"
#include "report/report.h"
#include "source/sysfs.h"

void p2p_pass_free(struct p2p_pass *pass)
{
	if (!pass)
		return;
	json_object_put(pass->report);
	p2p_snapshot_free(pass->snap);
	p2p_arena_done(&pass->arena);
	free(pass);
}

static int take_snapshot(struct p2p_engine *engine, const struct p2p_request *request,
			 struct p2p_pass *pass, struct p2p_error *err)
{
	struct p2p_sysfs_request reading = {
		.root = &engine->root,
		.hardware = &engine->data.hardware,
		.classes = request->read_all ? ~0U : 0,
		.let_sleep = request->timed,
		.previous = request->previous,
	};

	EACH(rule, engine->policy->peers)
		reading.classes |= rule->rule.match.classes ?: ~0U;
	return p2p_sysfs_read(&reading, &pass->snap, err);
}

static void note_store_error(struct p2p_pass *pass, int result, const struct p2p_error *err)
{
	if (result < 0 && !pass->inspection.store_error)
		pass->inspection.store_error = p2p_format(&pass->arena, "%s", err->text);
}

/* Takes the lock, and begins or ends a pause. A store that fails is a finding. */
static int prepare_store(struct p2p_engine *engine, const struct p2p_request *request,
			 struct p2p_pass *pass, struct p2p_error *err)
{
	int r = p2p_store_lock(&engine->store, err);

	if (r == -EBUSY)
		return r;
	note_store_error(pass, r, err);
	if (request->intent == P2P_INTENT_MAINTAIN)
		return 0;
	r = p2p_store_pause(&engine->store, request->intent == P2P_INTENT_RESTORE, err);
	note_store_error(pass, r, err);
	return 0;
}

static struct p2p_circumstances circumstances(const struct p2p_engine *engine,
					      const struct p2p_request *request,
					      const struct p2p_snapshot *snap)
{
	bool paused = request->intent == P2P_INTENT_RESTORE ||
		      (engine->store.paused && request->intent != P2P_INTENT_APPLY);

	return (struct p2p_circumstances){
		.snap = snap,
		.policy = engine->policy,
		.mode = engine->settings.audit ? P2P_MODE_AUDIT
			: paused               ? P2P_MODE_PAUSED
					       : P2P_MODE_ENFORCE,
		.frozen = engine->frozen,
		.restoring = paused,
		.watching = request->watching,
		.retry = request->retry,
		.now = request->now,
	};
}

static void enforce(struct p2p_engine *engine, const struct p2p_request *request,
		    struct p2p_pass *pass, struct p2p_error *err)
{
	if (request->intent == P2P_INTENT_RESTORE && !engine->frozen)
		engine->state.lost = false;

	int r = p2p_plan_apply(pass->inspection.plan, &engine->state, &engine->store, request->now,
			       request->now + engine->settings.recheck_interval, err);
	note_store_error(pass, r, err);
}

/* What only time can show: when a peer appeared, a link's best, errors that rise. */
static int remember(struct p2p_engine *engine, struct p2p_pass *pass, struct p2p_device *dev)
{
	struct p2p_record *record = dev->history = p2p_state_record(&engine->state, dev);
	const struct p2p_inspection *in = &pass->inspection;
	bool is_peer = p2p_policy_peer_rule(engine->policy, dev);
	struct p2p_link link;

	if (!record)
		return -ENOMEM;
	if (!record->appeared_at ||
	    (is_peer && record->instance && record->instance != dev->instance)) {
		record->appeared_at = in->given.now;
		record->correctable = dev->aer_correctable;
	}
	if (is_peer && !streq(record->peer, dev->label))
		record->peer = p2p_format(&engine->state.arena, "%s", dev->label);
	if (is_peer)
		record->instance = dev->instance;
	record->dev = dev;
	if (dev->aer_correctable > record->correctable)
		record->correctable_rose_at = in->given.now;
	record->correctable = dev->aer_correctable;
	if (p2p_link_above(dev, &link)) {
		record->best_speed = (uint8_t)MAX(record->best_speed, link.speed);
		record->best_width = (uint8_t)MAX(record->best_width, link.width);
	}
	return 0;
}

static int keep_history(struct p2p_engine *engine, struct p2p_pass *pass)
{
	EACH(dev, pass->snap->devices)
		if ((*dev)->on_path && p2p_device_is_placed(*dev) &&
		    remember(engine, pass, *dev) < 0)
			return -ENOMEM;

	/* A device that is here, and that the policy no longer calls a peer, has not vanished. */
	EACH(record, engine->state.records) {
		p2p_address address;

		if (!(*record)->peer || (*record)->dev ||
		    !p2p_address_parse((*record)->peer, &address))
			continue;

		const struct p2p_device *dev = p2p_snapshot_find(pass->snap, address);
		if (dev && strstr((*record)->key, p2p_device_id(dev).text) && !dev->on_path)
			(*record)->peer = NULL;
	}
	return 0;
}

static uint64_t next_due(const struct p2p_inspection *in)
{
	uint64_t due = UINT64_MAX, now = in->given.now;

	EACH(step, in->plan) {
		const struct p2p_record *record = step->record;
		const uint64_t times[] = { record->held_until, record->wait_until,
					   record->failure ? record->retry_at : 0 };

		for (size_t i = 0; i < ELEMENTS(times); i++)
			if (times[i] > now)
				due = MIN(due, times[i]);
	}
	EACH(peer, in->peers)
		if (p2p_peer_is_settling(in, peer->dev))
			due = MIN(due, peer->dev->history->appeared_at + P2P_SETTLE_TIME);
	return due;
}

int p2p_pass_run(struct p2p_engine *engine, const struct p2p_request *request,
		 struct p2p_snapshot *file, struct p2p_pass **ret, struct p2p_error *err)
{
	AUTO(p2p_snapshot_freep) struct p2p_snapshot *owned = file;
	AUTO(p2p_pass_freep) struct p2p_pass *pass = calloc(1, sizeof(*pass));
	bool writes = request->intent != P2P_INTENT_LOOK && !request->dry_run && !file;

	if (!pass)
		return p2p_fail_memory(err);
	pass->snap = STEAL(owned);

	struct p2p_inspection *in = &pass->inspection;
	*in = (struct p2p_inspection){
		.arena = &pass->arena,
		.data = &engine->data,
		.state = &engine->state,
		.config_error = engine->config_error.code
					? p2p_format(&pass->arena, "%s", engine->config_error.text)
					: NULL,
	};

	int r = writes ? prepare_store(engine, request, pass, err) : 0;
	if (r == 0 && !file)
		r = take_snapshot(engine, request, pass, err);
	if (r < 0)
		return r;
	in->given = circumstances(engine, request, pass->snap);
	r = p2p_plan_build(&in->given, &engine->state, &pass->arena, &in->plan, err);
	if (r < 0)
		return r;
	engine->state.observed = true;
	pass->first_in_boot = request->watching && !engine->frozen && !engine->state.boot_reported;
	engine->state.boot_reported |= pass->first_in_boot;
	if (writes)
		enforce(engine, request, pass, err);

	p2p_inspection_find_peers(in);
	if (request->watching && keep_history(engine, pass) < 0)
		return p2p_fail_memory(err);
	if (writes)
		note_store_error(pass, p2p_store_save(&engine->store, &engine->state, err), err);
	if (request->read_journal && in->peers.count && !file)
		p2p_faults_read_journal(&engine->faults, &engine->root, pass->snap->host.boot_id);
	p2p_faults_assign(&engine->faults, pass->snap);
	p2p_names_assign(&engine->names, &engine->data.hardware, pass->snap);

	pass->report = p2p_report_make(in, p2p_inspect(in), request->dry_run);
	pass->due = next_due(in);
	if (!pass->report || pass->snap->arena.failed)
		return p2p_fail_memory(err);
	*ret = STEAL(pass);
	return 0;
}
