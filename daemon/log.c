/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The journal: changes, not passes. Without a journal, the same lines go to standard error. */

#include <stdio.h>
#include <sys/uio.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/journal.h"
#include "check/remedy.h"
#include "log.h"

/* How many entries may come in a row. After that it is one a minute. */
#define PORT_BURST 12     /* repairs of one port, and likewise isolations */
#define FINDINGS_BURST 40 /* passes that log a change in the findings */

enum event {
	EVENT_ACS_SET,
	EVENT_ACS_BOOT,
	EVENT_ACS_DRIFT,
	EVENT_ACS_RESTORED,
	EVENT_ACS_FAILED,
	EVENT_FINDING,
	EVENT_FINDING_CLEARED,
	EVENT_POLICY_ERROR,
	EVENT_TEST_FAILED,
	EVENT_BOOT_WORSE,
};

/* Each ID has an entry in p2pd.catalog. */
static const struct {
	const char *name, *id;
	int priority;
} events[] = {
	[EVENT_ACS_SET] = { "acs-set", "63582407d5bc4f4aabce01c3660dc911", LOG_NOTICE },
	[EVENT_ACS_BOOT] = { "acs-boot", "836e705b911f4ff9b25920f43898f9cd", LOG_WARNING },
	[EVENT_ACS_DRIFT] = { "acs-drift", "d6b7abd6dab54eddae4bc0b1baf64079", LOG_WARNING },
	[EVENT_ACS_RESTORED] = { "acs-restored", "de6253e2edbd48b08bf4ddcd34bde9ae", LOG_NOTICE },
	[EVENT_ACS_FAILED] = { "acs-failed", "1bded939f39d4731a220b788f238aa8a", LOG_ERR },
	[EVENT_FINDING] = { "finding", "63f5e75c88074ea1b8ddff925574cd3d", LOG_WARNING },
	[EVENT_FINDING_CLEARED] = { "finding-cleared", "e2b7062120904e268bb979cfd37edaf6",
				    LOG_INFO },
	[EVENT_POLICY_ERROR] = { "policy-error", "838803ea001f4ff38c01f1de491a9b48", LOG_ERR },
	[EVENT_TEST_FAILED] = { "test-failed", "5c1f0b7e9a3d4e62b8c47d21f6a09e35", LOG_ERR },
	[EVENT_BOOT_WORSE] = { "boot-worse", "a7e41c90b35d4f18962c0d5be87f3a64", LOG_WARNING },
};

/* One port's rate limits. */
struct port_limits {
	const char *key;
	uint64_t repairs_spent_until, isolations_spent_until;
	unsigned unlogged_repairs;
};

/* Makes the journal entries of one pass or repair. */
struct logger {
	const struct log *log;
	enum cause cause;
	struct p2p_arena arena;
	struct p2p_strings fields; /* of the entry being made */
};

#define FIELD(l, ...) P2P_APPEND(&(l)->arena, (l)->fields, p2p_format(&(l)->arena, __VA_ARGS__))

static void logger_done(struct logger *l)
{
	p2p_arena_done(&l->arena);
}

void log_init(struct log *log)
{
	log->level = LOG_INFO;
	log->to_journal = p2p_stderr_is_journal();
}

void log_done(struct log *log)
{
	p2p_table_done(&log->ports);
}

static void send_entry(struct logger *l, int priority, const char *prefix, const char *message)
{
	struct iovec vector[16];
	int count = 0;

	FIELD(l, "MESSAGE=%s", message);
	FIELD(l, "PRIORITY=%d", priority);
	FIELD(l, "SYSLOG_IDENTIFIER=p2pd");
	EACH(field, l->fields)
		if (count < (int)ELEMENTS(vector))
			vector[count++] = (struct iovec){ (char *)*field, strlen(*field) };
	l->fields = (struct p2p_strings){};
	if (priority > l->log->level)
		return;
	if (!l->log->to_journal || sd_journal_sendv(vector, count) < 0)
		fprintf(stderr, "%s: %s\n", prefix, message);
}

void log_line(const struct log *log, int priority, const char *format, ...)
{
	AUTO(logger_done) struct logger l = { .log = log };
	va_list args;

	va_start(args, format);
	send_entry(&l, priority, "p2pd", p2p_vformat(&l.arena, format, args));
	va_end(args);
}

static void PRINTF(3, 4) log_event(struct logger *l, enum event event, const char *format, ...)
{
	va_list args;

	FIELD(l, "MESSAGE_ID=%s", events[event].id);
	FIELD(l, "P2PD_EVENT=%s", events[event].name);
	FIELD(l, "P2PD_TRIGGER=%s", cause_name(l->cause));
	va_start(args, format);
	send_entry(l, events[event].priority, events[event].name,
		   p2p_vformat(&l->arena, format, args));
	va_end(args);
}

void log_policy_error(const struct log *log, const struct p2p_config *config, enum cause cause)
{
	AUTO(logger_done) struct logger l = { .log = log, .cause = cause };

	FIELD(&l, "P2PD_CHECK=policy");
	log_event(&l, EVENT_POLICY_ERROR, "%s (%s)", config->error.text,
		  config->frozen ? "no port is opened until this is corrected"
				 : "the running policy stays");
}

void log_boot(const struct log *log, const struct p2p_pass *pass, enum cause cause)
{
	AUTO(logger_done) struct logger l = { .log = log, .cause = cause };
	size_t count = 0;

	EACH(outcome, pass->outcomes)
		if (p2p_planned_deviation(outcome->planned, outcome->found) & outcome->found &
		    P2P_ACS_REDIRECT)
			count++;
	if (!count || !pass->diagnosis.inspection.inputs.memory->first_in_boot)
		return;
	FIELD(&l, "P2PD_PORTS=%zu", count);
	log_event(
		&l, EVENT_ACS_BOOT,
		"The firmware or the kernel had ACS on, on %zu port%s, sending peer traffic through the CPU",
		count, plural(count));
}

/* A token bucket that holds `burst` entries, and gains one a minute. */
static bool within_rate_limit(uint64_t *spent_until, unsigned burst)
{
	uint64_t now = p2p_now();

	*spent_until = MAX(*spent_until, now);
	if (*spent_until >= now + burst * MINUTE)
		return false;
	*spent_until += MINUTE;
	return true;
}

static void add_port_fields(struct logger *l, const struct p2p_outcome *outcome, uint16_t new)
{
	FIELD(l, "P2PD_DEVICE=%s", outcome->planned->port->label);
	FIELD(l, "P2PD_OLD=0x%04x", outcome->found);
	FIELD(l, "P2PD_NEW=0x%04x", new);
	FIELD(l, "P2PD_CHECK=acs");
}

/* Returns how the message starts. */
static const char *add_write_fields(struct logger *l, const struct p2p_outcome *outcome)
{
	add_port_fields(l, outcome, outcome->result);
	return p2p_format(&l->arena, "%s: ACS control %04x -> %04x", outcome->planned->port->label,
			  outcome->found, outcome->result);
}

static void log_repair(struct logger *l, struct port_limits *limits,
		       const struct p2p_outcome *outcome)
{
	const char *skipped = "";

	if (!within_rate_limit(&limits->repairs_spent_until, PORT_BURST)) {
		limits->unlogged_repairs++;
		return;
	}
	if (limits->unlogged_repairs)
		skipped = p2p_format(&l->arena, "; %u repairs before this one were not logged",
				     limits->unlogged_repairs);
	limits->unlogged_repairs = 0;
	log_event(l, EVENT_ACS_DRIFT, "%s: it had changed behind our back (trigger: %s)%s",
		  add_write_fields(l, outcome), cause_name(l->cause), skipped);
}

static void log_isolation(struct logger *l, struct port_limits *limits,
			  const struct p2p_outcome *outcome)
{
	if (!within_rate_limit(&limits->isolations_spent_until, PORT_BURST))
		return;
	const char *why = "for a paused device";
	if (outcome->planned->hold == P2P_HOLD_VFIO)
		why = "for VFIO";
	else if (outcome->planned->hold == P2P_HOLD_EXTERNAL)
		why = "to an external port";
	log_event(l, EVENT_ACS_RESTORED, "%s: isolation given back %s",
		  add_write_fields(l, outcome), why);
}

static void log_write(struct logger *l, struct log *log, const struct p2p_outcome *outcome)
{
	const struct p2p_planned_port *planned = outcome->planned;
	struct port_limits *limits =
		p2p_table_ensure(&log->ports, planned->entry.key, sizeof(*limits));

	if (!limits)
		return;
	if (outcome->repair)
		log_repair(l, limits, outcome);
	else if (planned->action == P2P_ACTION_ISOLATE || planned->paused_for)
		log_isolation(l, limits, outcome);
	else if (planned->action == P2P_ACTION_RESTORE)
		log_event(l, EVENT_ACS_RESTORED, "%s: its original", add_write_fields(l, outcome));
	else
		log_event(l, EVENT_ACS_SET, "%s, as rule '%s' wants%s",
			  add_write_fields(l, outcome), planned->rule->rule.name,
			  planned->keeps_forwarding
				  ? ", but for Upstream Forwarding, which a port below needs"
				  : "");
}

static void log_failure(struct logger *l, const struct p2p_outcome *outcome)
{
	uint16_t target = p2p_planned_target(outcome->planned, outcome->found);
	const char *why = strerror(-outcome->failure);

	if (outcome->failure == P2P_FAILURE_IGNORED)
		why = "the port ignores writes";
	add_port_fields(l, outcome, target);
	log_event(l, EVENT_ACS_FAILED, "%s: ACS control stays %04x and not %04x: %s",
		  outcome->planned->port->label, outcome->result, target, why);
}

/* Lockdown is one fact, however many ports it stops. Log it once, for the first of them. */
static void log_lockdown(struct logger *l, const struct p2p_inspection *in,
			 struct p2p_outcomes outcomes)
{
	const struct p2p_outcome *first = NULL;

	EACH(outcome, outcomes) {
		if (outcome->failure != -EPERM)
			continue;
		if (!outcome->newly_failed)
			return;
		if (!first)
			first = outcome;
	}
	if (!first)
		return;

	struct p2p_remedy remedy = { .text = "The kernel is locked down." };
	if (p2p_planned_is_managed(first->planned) && !p2p_planned_must_isolate(first->planned))
		remedy = p2p_remedy_lockdown(in);
	add_port_fields(l, first, p2p_planned_target(first->planned, first->found));
	log_event(l, EVENT_ACS_FAILED, "ACS control cannot be written on any port. %s",
		  p2p_remedy_describe(&l->arena, &remedy));
}

void log_writes(struct log *log, const struct p2p_inspection *in, struct p2p_outcomes outcomes,
		enum cause cause)
{
	AUTO(logger_done) struct logger l = { .log = log, .cause = cause };

	EACH(outcome, outcomes) {
		if (outcome->written)
			log_write(&l, log, outcome);
		if (outcome->newly_failed && outcome->failure != -EPERM)
			log_failure(&l, outcome);
	}
	log_lockdown(&l, in, outcomes);
}

static bool is_logged(const struct p2p_report_finding *finding)
{
	return finding->severity > P2P_INFO && !finding->provisional;
}

static bool has_same_subject(const struct p2p_report_finding *a, const struct p2p_report_finding *b)
{
	return streq(a->code, b->code) && streq(a->device, b->device) && streq(a->peer, b->peer);
}

/* Summaries hold counts that change, so they are compared only for findings with no device. */
static bool is_unchanged(const struct p2p_report_finding *a, const struct p2p_report_finding *b)
{
	return has_same_subject(a, b) && a->severity == b->severity &&
	       (a->device || streq(a->summary, b->summary));
}

static bool pass_has(const struct p2p_pass *pass, const struct p2p_report_finding *finding,
		     bool (*matches)(const struct p2p_report_finding *,
				     const struct p2p_report_finding *))
{
	if (!pass)
		return false;
	EACH(other, pass->diagnosis.report.findings)
		if (is_logged(other) && matches(other, finding))
			return true;
	return false;
}

/* Returns how the message starts. */
static const char *add_finding_fields(struct logger *l, const struct p2p_report_finding *finding)
{
	FIELD(l, "P2PD_CHECK=%s", p2p_check_names[finding->check]);
	FIELD(l, "P2PD_CODE=%s", finding->code);
	FIELD(l, "P2PD_SEVERITY=%s", p2p_severity_names[finding->severity]);
	if (finding->device)
		FIELD(l, "P2PD_DEVICE=%s", finding->device);
	if (finding->peer)
		FIELD(l, "P2PD_PEER=%s", finding->peer);
	return p2p_format(&l->arena, "%s%s%s%s%s", finding->code, finding->device ? " on " : "",
			  finding->device ?: "", finding->peer ? " and " : "", finding->peer ?: "");
}

/* Whether `a` has a finding to log that `b` lacks. */
static bool has_other_findings(const struct p2p_pass *a, const struct p2p_pass *b)
{
	EACH(finding, a->diagnosis.report.findings)
		if (is_logged(finding) && !pass_has(b, finding, is_unchanged))
			return true;
	return false;
}

static bool is_failed_test(const struct p2p_report_finding *finding)
{
	return finding->check == P2P_CHECK_TEST &&
	       (finding->severity == P2P_FAIL || p2p_report_finding_is(finding, KIND(TEST_ERROR)));
}

static void log_differences(struct logger *l, const struct p2p_pass *old,
			    const struct p2p_pass *new)
{
	EACH(finding, new->diagnosis.report.findings) {
		if (!is_logged(finding) || pass_has(old, finding, is_unchanged))
			continue;
		if (is_failed_test(finding))
			log_event(l, EVENT_TEST_FAILED, "%s: %s", add_finding_fields(l, finding),
				  finding->summary);
		if (p2p_report_finding_is(finding, KIND(DRIFT_SINCE_BOOT)))
			log_event(l, EVENT_BOOT_WORSE, "%s", finding->summary);
		FIELD(l, "P2PD_REMEDY=%s", finding->remedy);
		log_event(l, EVENT_FINDING, "%s (%s): %s", add_finding_fields(l, finding),
			  p2p_severity_names[finding->severity], finding->summary);
	}
	if (!old)
		return;
	EACH(finding, old->diagnosis.report.findings)
		if (is_logged(finding) && !pass_has(new, finding, has_same_subject))
			log_event(l, EVENT_FINDING_CLEARED, "%s has cleared",
				  add_finding_fields(l, finding));
}

void log_findings(struct log *log, const struct p2p_pass *old, const struct p2p_pass *pass,
		  enum cause cause)
{
	AUTO(logger_done) struct logger l = { .log = log, .cause = cause };

	if (old && !has_other_findings(pass, old) && !has_other_findings(old, pass))
		return;

	bool muted = cause_can_recur(cause) &&
		     !within_rate_limit(&log->findings_spent_until, FINDINGS_BURST);
	if (!muted)
		log_differences(&l, old, pass);
	else if (!log->findings_muted)
		log_line(log, LOG_WARNING,
			 "Findings change too often to log each; 'p2pctl' shows the current ones");
	log->findings_muted = muted;
}
