/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The journal: changes, not passes. Without a journal, the same lines go to standard error. */

#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "check/codes.h"
#include "daemon.h"
#include "enforce/apply.h"

/* So that nothing that flaps can flood the journal. */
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
};

struct logger {
	const struct daemon *d;
	enum trigger trigger;
	struct p2p_arena arena;
	struct p2p_strings fields; /* of the entry being made */
};

#define FIELD(l, ...) P2P_APPEND(&(l)->arena, (l)->fields, p2p_format(&(l)->arena, __VA_ARGS__))

static void logger_done(struct logger *l)
{
	p2p_arena_done(&l->arena);
}

void log_open(struct daemon *d)
{
	struct stat st;

	d->to_journal =
		fstat(STDERR_FILENO, &st) == 0 &&
		streq(getenv("JOURNAL_STREAM"),
		      p2p_label("%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino).text);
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
	if (l->d->engine && priority > l->d->engine->settings.log_level)
		return;
	if (!l->d->to_journal || sd_journal_sendv(vector, count) < 0)
		fprintf(stderr, "%s: %s\n", prefix, message);
}

void log_line(const struct daemon *d, int priority, const char *format, ...)
{
	AUTO(logger_done) struct logger l = { .d = d };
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
	FIELD(l, "P2PD_TRIGGER=%s", trigger_names[l->trigger]);
	va_start(args, format);
	send_entry(l, events[event].priority, events[event].name,
		   p2p_vformat(&l->arena, format, args));
	va_end(args);
}

void log_policy_error(const struct daemon *d, enum trigger trigger)
{
	AUTO(logger_done) struct logger l = { .d = d, .trigger = trigger };

	FIELD(&l, "P2PD_CHECK=policy");
	log_event(&l, EVENT_POLICY_ERROR, "%s (%s)", d->engine->config_error.text,
		  d->engine->frozen ? "nothing is written until this is mended"
				    : "the running policy stays");
}

static void log_boot(struct logger *l, const struct p2p_inspection *in)
{
	size_t count = 0;

	EACH(step, in->plan)
		count += (p2p_step_deviation(step, step->found) & step->found & P2P_ACS_REDIRECT) !=
			 0;
	if (!count)
		return;
	FIELD(l, "P2PD_PORTS=%zu", count);
	log_event(
		l, EVENT_ACS_BOOT,
		"The firmware or the kernel had ACS on, on %zu port%s, sending peer traffic through the CPU",
		count, plural(count));
}

/* Takes one from an allowance of `burst` that grows back by one a minute. */
static bool may_log(uint64_t *debt, uint64_t now, unsigned burst)
{
	*debt = MAX(*debt, now);
	if (*debt >= now + burst * MINUTE)
		return false;
	*debt += MINUTE;
	return true;
}

static bool may_log_write(const struct p2p_step *step, uint64_t now)
{
	if (step->repair)
		return may_log(&step->record->repair_debt, now, PORT_BURST);
	return step->action != P2P_ACTION_ISOLATE ||
	       may_log(&step->record->isolation_debt, now, PORT_BURST);
}

static void add_port_fields(struct logger *l, const struct p2p_step *step, uint16_t new)
{
	FIELD(l, "P2PD_DEVICE=%s", step->port->label);
	FIELD(l, "P2PD_OLD=0x%04x", step->found);
	FIELD(l, "P2PD_NEW=0x%04x", new);
	FIELD(l, "P2PD_CHECK=acs");
}

static void log_write(struct logger *l, const struct p2p_step *step)
{
	const char *change = p2p_format(&l->arena, "%s: ACS control %04x -> %04x",
					step->port->label, step->found, step->result);
	unsigned unlogged = step->record->unlogged;

	add_port_fields(l, step, step->result);
	if (step->repair) {
		step->record->unlogged = 0;
		log_event(l, EVENT_ACS_DRIFT, "%s: it had changed behind our back (trigger: %s)%s",
			  change, trigger_names[l->trigger],
			  unlogged ? p2p_format(&l->arena,
						"; %u repairs before this one were not logged",
						unlogged)
				   : "");
	} else if (step->action == P2P_ACTION_ENFORCE) {
		log_event(l, EVENT_ACS_SET, "%s, as rule '%s' wants", change,
			  step->rule->rule.name);
	} else {
		log_event(l, EVENT_ACS_RESTORED, "%s: %s", change,
			  step->action == P2P_ACTION_RESTORE ? "its original"
			  : step->hold == P2P_HOLD_VFIO
				  ? "isolation given back for VFIO"
				  : "isolation given back to an external port");
	}
}

static void log_failure(struct logger *l, const struct p2p_inspection *in,
			const struct p2p_step *step)
{
	int failure = step->record->failure;

	add_port_fields(l, step, p2p_step_target(step, step->found));
	if (failure == -EPERM)
		log_event(l, EVENT_ACS_FAILED, "ACS control cannot be written on any port. %s",
			  step->hold == P2P_HOLD_LOCKDOWN && p2p_step_is_managed(step)
				  ? p2p_remedy_port(in, step)
				  : "The kernel is locked down.");
	else
		log_event(l, EVENT_ACS_FAILED, "%s: ACS control stays %04x and not %04x: %s",
			  step->port->label, step->result, p2p_step_target(step, step->found),
			  failure == P2P_FAILURE_IGNORED ? "the port ignores writes"
							 : strerror(-failure));
}

static void log_ports(struct logger *l, const struct p2p_inspection *in)
{
	bool lockdown_told = false;

	/* Lockdown is one fact, however many ports it stops. */
	EACH(step, in->plan)
		lockdown_told |= step->record->failure == -EPERM && !step->failed;
	EACH(step, in->plan) {
		bool locked = step->record->failure == -EPERM;

		if (step->written && may_log_write(step, in->given.now))
			log_write(l, step);
		else
			step->record->unlogged += step->repair;
		if (step->failed && !(locked && lockdown_told))
			log_failure(l, in, step);
		lockdown_told |= locked;
	}
}

static bool is_logged(const struct p2p_finding *finding)
{
	return finding->severity > P2P_INFO && !finding->provisional;
}

static bool pass_has(const struct p2p_pass *pass, const struct p2p_finding *finding,
		     bool same_severity)
{
	if (!pass)
		return false;
	EACH(other, pass->inspection.findings)
		if (is_logged(other) && streq(other->code, finding->code) &&
		    streq(other->device, finding->device) &&
		    streq(other->peer ? other->peer->label : NULL,
			  finding->peer ? finding->peer->label : NULL) &&
		    (!same_severity ||
		     (other->severity == finding->severity &&
		      (finding->device || streq(other->summary, finding->summary)))))
			return true;
	return false;
}

/* Returns how the message starts. */
static const char *add_finding_fields(struct logger *l, const struct p2p_finding *finding)
{
	FIELD(l, "P2PD_CHECK=%s", p2p_check_names[finding->check]);
	FIELD(l, "P2PD_CODE=%s", finding->code);
	FIELD(l, "P2PD_SEVERITY=%s", p2p_severity_names[finding->severity]);
	if (finding->device)
		FIELD(l, "P2PD_DEVICE=%s", finding->device);
	if (finding->peer)
		FIELD(l, "P2PD_PEER=%s", finding->peer->label);
	return p2p_format(&l->arena, "%s%s%s%s%s", finding->code, finding->device ? " on " : "",
			  finding->device ?: "", finding->peer ? " and " : "",
			  finding->peer ? finding->peer->label : "");
}

/* Whether `a` has a finding to log that `b` lacks. */
static bool has_other_findings(const struct p2p_pass *a, const struct p2p_pass *b)
{
	EACH(finding, a->inspection.findings)
		if (is_logged(finding) && !pass_has(b, finding, true))
			return true;
	return false;
}

static void log_findings(struct logger *l, const struct p2p_pass *old, const struct p2p_pass *new)
{
	EACH(finding, new->inspection.findings) {
		if (!is_logged(finding) || pass_has(old, finding, true))
			continue;
		FIELD(l, "P2PD_REMEDY=%s", finding->remedy);
		log_event(l, EVENT_FINDING, "%s (%s): %s", add_finding_fields(l, finding),
			  p2p_severity_names[finding->severity], finding->summary);
	}
	if (!old)
		return;
	EACH(finding, old->inspection.findings)
		if (is_logged(finding) && !pass_has(new, finding, false))
			log_event(l, EVENT_FINDING_CLEARED, "%s has cleared",
				  add_finding_fields(l, finding));
}

void log_pass(struct daemon *d, const struct p2p_pass *old, enum trigger trigger)
{
	AUTO(logger_done) struct logger l = { .d = d, .trigger = trigger };

	if (d->pass->first_in_boot)
		log_boot(&l, &d->pass->inspection);
	log_ports(&l, &d->pass->inspection);
	if (old && !has_other_findings(d->pass, old) && !has_other_findings(old, d->pass))
		return;

	/* Only what the poll finds can flap by itself. */
	bool muted = trigger == TRIGGER_POLL && !may_log(&d->log_debt, p2p_now(), FINDINGS_BURST);
	if (!muted)
		log_findings(&l, old, d->pass);
	else if (!d->findings_muted)
		log_line(d, LOG_WARNING,
			 "Findings change too often to log each; 'p2pctl' shows the current ones");
	d->findings_muted = muted;
}
