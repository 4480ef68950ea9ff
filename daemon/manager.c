/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>
#include <malloc.h>
#include <systemd/sd-daemon.h>

#include "manager.h"
#include "report/build.h"
#include "report/metrics.h"

#define LOCK_ATTEMPTS 20
#define LOCK_PAUSE (100 * MSEC)

void manager_done(struct manager *m)
{
	sd_event_unref(m->event);
	free(m->report_json);
	p2p_pass_free(m->pass);
	p2p_engine_free(m->engine);
	log_done(&m->log);
	p2p_arena_done(&m->repaired_arena);
	p2p_arena_done(&m->arena);
}

int manager_listen(struct manager *m, struct listener listener)
{
	P2P_APPEND(&m->arena, m->listeners, listener);
	return m->arena.failed ? -ENOMEM : 0;
}

static int run_pass(struct manager *m, enum cause cause, struct p2p_request request,
		    struct p2p_pass **ret, struct p2p_error *err)
{
	struct p2p_facts *facts = NULL;
	uint64_t now = p2p_now();
	int r;

	/* A pass that recurs by itself must not wake a sleeping device. */
	if (cause_can_recur(cause))
		r = p2p_engine_read_without_waking(m->engine, m->pass->read_back, &facts, err);
	else
		r = p2p_engine_read(m->engine, &facts, err);
	if (r < 0)
		return r;
	/* Whoever asks wants fresh facts, and may have just fixed what made the writes fail. */
	if (cause == CAUSE_RELOAD || cause == CAUSE_REQUEST) {
		p2p_ledger_retry_now(&m->engine->state.ledger);
		m->engine->log_stale_at = 0;
	}
	return p2p_reconcile(m->engine, facts, request, now, ret, err);
}

static int publish(struct manager *m, const struct p2p_pass *old)
{
	const struct p2p_report *report = &m->pass->diagnosis.report;
	struct p2p_error err;

	free(m->report_json);
	m->report_json = p2p_report_to_text(report);

	AUTO(freep) char *metrics = p2p_report_metrics(report);
	if (!m->report_json || !metrics)
		return -ENOMEM;
	m->report_bytes = strlen(m->report_json);

	/* Only a debug line: the pass has already made a finding of any trouble with /run/p2pd. */
	if (p2p_store_publish(&m->engine->store, m->report_json, metrics, &err) < 0)
		log_line(&m->log, LOG_DEBUG, "Cannot publish the report: %s", err.text);
	if (!old || !streq(report->summary, old->diagnosis.report.summary))
		sd_notifyf(false, "STATUS=%s", report->summary);
	return 0;
}

static void announce_writes(struct manager *m, struct p2p_outcomes outcomes, enum cause cause)
{
	log_writes(&m->log, &m->pass->diagnosis.inspection, outcomes, cause);
	EACH(listener, m->listeners)
		if (listener->after_writes)
			listener->after_writes(listener->userdata, outcomes, cause);
}

static void append_changes(struct p2p_arena *arena, struct p2p_report_changes *to,
			   struct p2p_report_changes changes)
{
	EACH(change, changes)
		P2P_APPEND(arena, *to,
			   (struct p2p_report_change){ p2p_format(arena, "%s", change->address),
						       change->action, change->old, change->new });
}

/* The report of a request lists only what that request wrote. */
static void list_repaired_ports(struct manager *m, enum cause cause)
{
	struct p2p_report *report = &m->pass->diagnosis.report;
	struct p2p_report_changes all = {};

	if (cause != CAUSE_REQUEST)
		append_changes(&m->pass->arena, &all, m->repaired);
	append_changes(&m->pass->arena, &all, report->changes);
	report->changes = all;
	m->repaired = (struct p2p_report_changes){};
	p2p_arena_done(&m->repaired_arena);
}

static int announce_pass(struct manager *m, const struct p2p_pass *old, enum cause cause)
{
	int r = 0;

	log_line(&m->log, LOG_DEBUG, "Pass (%s): %s", cause_name(cause),
		 m->pass->diagnosis.report.summary);
	log_boot(&m->log, m->pass, cause);
	announce_writes(m, m->pass->outcomes, cause);
	log_findings(&m->log, old, m->pass, cause);
	list_repaired_ports(m, cause);
	EACH(listener, m->listeners)
		if (r >= 0 && listener->before_report)
			r = listener->before_report(listener->userdata, m->pass, cause);
	if (r >= 0)
		r = publish(m, old);
	EACH(listener, m->listeners)
		if (r >= 0 && listener->after_report)
			listener->after_report(listener->userdata, old);
	return r;
}

/* A daemon that has exited is noticed. One that keeps serving an old report is not. */
static int give_up(struct manager *m, int error, const char *why)
{
	log_line(&m->log, LOG_ERR, "Cannot go on: %s", why);
	sd_event_exit(m->event, EXIT_FAILURE);
	return error;
}

static int run_and_announce(struct manager *m, enum cause cause, struct p2p_request request,
			    struct p2p_error *err)
{
	struct p2p_pass *old = m->pass;

	int r = run_pass(m, cause, request, &m->pass, err);
	if (r == -ENODEV)
		return r;
	if (r < 0)
		return give_up(m, r, err->text);

	r = announce_pass(m, old, cause);
	p2p_pass_free(old);
	malloc_trim(0);
	return r < 0 ? give_up(m, r, strerror(-r)) : 0;
}

int manager_pass(struct manager *m, enum cause cause)
{
	struct p2p_error err;

	return run_and_announce(m, cause, (struct p2p_request){}, &err);
}

int manager_request(struct manager *m, struct p2p_request request, struct p2p_error *err)
{
	return run_and_announce(m, CAUSE_REQUEST, request, err);
}

void manager_repair_ports(struct manager *m, struct p2p_facts *facts, enum cause cause)
{
	AUTO(p2p_pass_freep) struct p2p_pass *repair = NULL;
	struct p2p_error err;

	int r = p2p_repair_ports(m->engine, facts, p2p_now(), &repair, &err);
	if (r < 0) {
		give_up(m, r, err.text);
		return;
	}
	announce_writes(m, repair->outcomes, cause);
	append_changes(&m->repaired_arena, &m->repaired,
		       p2p_report_changes_made(&repair->arena, repair->outcomes));
}

static int configure_and_pass(struct manager *m, enum cause cause)
{
	const struct p2p_config *config = &m->engine->config;
	struct p2p_error err;

	int r = p2p_engine_configure(m->engine, &err);
	m->log.level = config->settings.log_level;
	if (r < 0) {
		log_line(&m->log, LOG_ERR, "The installation is damaged: %s", err.text);
		return r;
	}
	if (config->error.code)
		log_policy_error(&m->log, config, cause);
	return manager_pass(m, cause);
}

int manager_start(struct manager *m)
{
	struct p2p_engine *engine = m->engine;
	struct p2p_error err;

	/* A p2pctl may hold the lock for a moment. The first pass reports any other holder. */
	for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		if (p2p_store_lock(&engine->store, &err) != -EBUSY)
			break;
		usleep(LOCK_PAUSE);
	}
	p2p_store_load(&engine->store, &engine->state);
	return configure_and_pass(m, CAUSE_BOOT);
}

int manager_reload(struct manager *m)
{
	sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, p2p_clock(CLOCK_MONOTONIC));

	int r = configure_and_pass(m, CAUSE_RELOAD);
	sd_notify(false, "READY=1");
	return r;
}
