/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "stages.h"
#include "cmdline/cmdline.h"
#include "journal.h"
#include "reconcile.h"
#include "source/host.h"
#include "store/preparation.h"
#include "tasks.h"

static bool is_switched_off(struct machine *m)
{
	struct p2p_host host = {};

	p2p_host_read(&m->engine->root, &m->arena, &host);
	return p2p_cmdline_has(&m->arena, p2p_cmdline_parse(&m->arena, host.cmdline),
			       "p2pd.prepare=0") == P2P_YES;
}

/* Until a run has finished, its record says that it was cut short. */
static enum p2p_prepare_state first_state(struct machine *m)
{
	const struct p2p_engine *engine = m->engine;
	const char *unfinished = p2p_prepared_boot_load(&engine->root, &m->arena);

	if (is_switched_off(m))
		return P2P_PREPARE_SKIPPED_BY_PARAMETER;
	if (engine->config.settings.audit)
		return P2P_PREPARE_SKIPPED_IN_AUDIT;
	if (unfinished && !streq(unfinished, engine->identity.boot_id))
		return P2P_PREPARE_SKIPPED_AFTER_FAILED_BOOT;
	return P2P_PREPARE_CUT_SHORT;
}

/*
 * Takes up the record that the initramfs may have left. `run` stays empty if the policy asks for
 * nothing, and is P2P_PREPARE_CUT_SHORT if there is work to be done.
 */
static int begin_run(struct machine *m, struct p2p_preparation *run, struct p2p_error *err)
{
	struct p2p_engine *engine = m->engine;

	int r = p2p_engine_configure(engine, err);
	if (r < 0)
		return r;
	if (engine->config.frozen)
		return p2p_fail(err, -EINVAL, "%s; nothing was changed", engine->config.error.text);
	/* After a crash the GPUs may still be writing, and only the dump matters. */
	if (!p2p_policy_prepares(engine->config.policy) ||
	    p2p_root_has(&engine->root, "/proc/vmcore"))
		return 0;
	r = p2p_store_lock(&engine->store, err);
	if (r < 0)
		return r;

	*run = p2p_preparation_load(&engine->root, &m->arena);
	run->state = first_state(m);
	r = p2p_preparation_save(&engine->root, run, err);
	if (r < 0 || run->state != P2P_PREPARE_CUT_SHORT)
		return r;
	return machine_look(m, err);
}

static int end_run(struct machine *m, struct p2p_preparation *run, struct p2p_error *err)
{
	run->state = P2P_PREPARE_FINISHED;
	run->usec += p2p_now() - m->started;
	return p2p_preparation_save(&m->engine->root, run, err);
}

/* Returns how many ports it has written. The state that it saves is the daemon's. */
static int write_ports(struct machine *m, enum p2p_intent intent, struct p2p_error *err)
{
	AUTO(p2p_pass_freep) struct p2p_pass *pass = NULL;
	struct p2p_facts *facts = NULL;

	p2p_store_load(&m->engine->store, &m->engine->state);

	int r = p2p_engine_read(m->engine, &facts, err);
	if (r < 0)
		return r;
	r = p2p_reconcile_once(m->engine, facts, (struct p2p_request){ intent }, p2p_now(), &pass,
			       err);
	return r < 0 ? r : (int)pass->diagnosis.report.changes.count;
}

/* It logs nothing: the unit reports for both. */
int stage_initramfs(struct machine *m, struct p2p_error *err)
{
	struct p2p_preparation run = {};

	int r = begin_run(m, &run, err);
	if (r < 0 || run.state != P2P_PREPARE_CUT_SHORT)
		return r;
	r = tasks_in_initramfs(m, &run, err);
	if (r < 0)
		return r;

	/* The ports come last, since the kernel groups a device by the ACS that it finds above it.
	 */
	r = write_ports(m, P2P_INTENT_APPLY, err);
	if (r < 0)
		return r;
	run.ports_opened = (uint32_t)r;
	return end_run(m, &run, err);
}

int stage_restore(struct machine *m, struct p2p_error *err)
{
	if (!p2p_store_has_state(&m->engine->root))
		return 0;

	int r = p2p_engine_configure(m->engine, err);
	if (r == 0)
		r = write_ports(m, P2P_INTENT_RESTORE, err);
	if (r < 0)
		return r;
	p2p_store_forget(&m->engine->store);
	return 0;
}

int stage_boot(struct machine *m, struct p2p_error *err)
{
	struct p2p_preparation run = {};

	int r = begin_run(m, &run, err);
	if (r < 0 || run.state == P2P_PREPARE_NOT_SEEN)
		return r;
	if (run.state == P2P_PREPARE_CUT_SHORT) {
		r = tasks_at_boot(m, &run, err);
		if (r < 0)
			return r;
		r = end_run(m, &run, err);
		if (r < 0)
			return r;
	}
	journal_report(&run);

	/* The initramfs has gone by its own copy of the settings, which may be older. */
	return run.state == P2P_PREPARE_SKIPPED_IN_AUDIT ? stage_restore(m, err) : 0;
}

int stage_recover(struct machine *m, struct p2p_error *err)
{
	const struct p2p_root *root = &m->engine->root;
	struct p2p_preparation run = p2p_preparation_load(root, &m->arena);

	if (run.state != P2P_PREPARE_CUT_SHORT)
		return 0;

	/* A run that is stuck in the kernel still has the lock, and may yet go on. */
	int r = p2p_store_lock(&m->engine->store, err);
	if (r == 0)
		r = p2p_engine_configure(m->engine, err);
	if (r == 0)
		r = tasks_recover(m, &run, err);
	journal_report(&run);
	return r;
}

int stage_finish(struct machine *m, struct p2p_error *err)
{
	const struct p2p_engine *engine = m->engine;

	if (!streq(p2p_prepared_boot_load(&engine->root, &m->arena), engine->identity.boot_id))
		return 0;
	return p2p_prepared_boot_save(&engine->root, NULL, err);
}
