/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "daemon.h"
#include "report/report.h"

#define EXIT_USAGE 2

const char *const trigger_names[] = { "poll", "udev", "resume", "reload", "request", "boot" };

static const char usage[] =
	"Usage: p2pd [OPTION...]\n"
	"Keeps PCIe ACS as the policy wants it, and checks what else GPU peer-to-peer needs.\n"
	"\n"
	"      --root DIR   use sys, proc, etc and run below DIR\n"
	"  -h, --help       show this help\n"
	"      --version    show the version\n"
	"\n"
	"It is meant to run as p2pd.service. See p2pd(8) and p2pctl(1).\n";

static void publish(struct daemon *d, const struct p2p_pass *old, enum trigger trigger)
{
	json_object *report = d->pass->report;
	AUTO(freep) char *metrics = p2p_report_metrics(report);
	const char *summary = p2p_get_string(report, "summary");
	struct p2p_error err;

	log_pass(d, old, trigger);
	/* The pass has met the same trouble with /run/p2pd, and made a finding of it. */
	if (p2p_store_publish(&d->engine->store, d->report, metrics ?: "", &err) < 0)
		log_line(d, LOG_DEBUG, "Cannot publish the report: %s", err.text);
	if (old)
		bus_announce(d, old->report, trigger);
	if (!old || !streq(summary, p2p_get_string(old->report, "summary")))
		sd_notifyf(false, "STATUS=%s", summary);
}

int daemon_pass(struct daemon *d, enum trigger trigger, enum p2p_intent intent)
{
	const struct p2p_request request = {
		.intent = intent,
		.watching = true,
		.timed = trigger == TRIGGER_POLL,
		.retry = trigger >= TRIGGER_RELOAD,
		.read_journal = trigger != TRIGGER_UDEV && trigger != TRIGGER_RESUME,
		.previous = d->pass ? d->pass->snap : NULL,
		.now = p2p_now(),
	};
	struct p2p_pass *old = d->pass, *pass = NULL;
	struct p2p_error err;

	/* First, so that the pass has all descriptors to itself. */
	p2p_watch_free(STEAL(d->watch));

	int r = p2p_pass_run(d->engine, &request, NULL, &pass, &err);
	const char *text = r < 0 ? NULL : p2p_json_text(pass->report, false);
	if (text)
		d->watch = p2p_watch_new(&d->engine->root, pass->snap, pass->inspection.plan);
	if (!d->watch) {
		/* Better no daemon, which shows, than one that goes on with an old report. */
		log_line(d, LOG_ERR, "Cannot go on: %s", r < 0 ? err.text : "out of memory");
		p2p_pass_free(pass);
		sd_event_exit(d->event, EXIT_FAILURE);
		return r ?: -ENOMEM;
	}
	d->pass = pass;
	d->report = text;
	log_line(d, LOG_DEBUG, "Pass (%s): %s", trigger_names[trigger],
		 p2p_get_string(pass->report, "summary"));
	publish(d, old, trigger);
	p2p_pass_free(old);
	triggers_rearm(d);
	malloc_trim(0);
	return 0;
}

static int configure(struct daemon *d, enum trigger trigger)
{
	struct p2p_error err;
	int r = p2p_engine_configure(d->engine, &err);

	if (r < 0)
		log_line(d, LOG_ERR, "The installation is damaged: %s", err.text);
	else if (d->engine->config_error.code)
		log_policy_error(d, trigger);
	return r;
}

int daemon_reload(struct daemon *d)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%lld",
		   now.tv_sec * 1000000LL + now.tv_nsec / 1000);

	int r = configure(d, TRIGGER_RELOAD) ?: daemon_pass(d, TRIGGER_RELOAD, P2P_INTENT_MAINTAIN);
	sd_notify(false, "READY=1");
	return r;
}

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata)
{
	daemon_reload(userdata);
	return 0;
}

/* A signal with no handler ends the loop. Nothing is written on the way out. */
static int open_loop(struct daemon *d)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);

	int r = sd_event_default(&d->event);
	if (r >= 0)
		r = sd_event_add_signal(d->event, NULL, SIGHUP, on_hangup, d);
	if (r >= 0)
		r = sd_event_add_signal(d->event, NULL, SIGINT, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(d->event, NULL, SIGTERM, NULL, NULL);
	return r < 0 ? r : sd_event_set_watchdog(d->event, true);
}

/* A p2pctl may hold the lock for a moment. The first pass reports any other holder. */
static void load_state(struct p2p_engine *engine)
{
	struct p2p_error err;

	for (int attempt = 0; attempt < 20 && p2p_store_lock(&engine->store, &err) == -EBUSY;
	     attempt++)
		usleep(100 * MSEC);
	p2p_store_load(&engine->store, &engine->state);
}

static void daemon_done(struct daemon *d)
{
	bus_stop(d);
	triggers_free(d->triggers);
	sd_event_unref(d->event);
	p2p_watch_free(d->watch);
	p2p_pass_free(d->pass);
	p2p_engine_free(d->engine);
}

static int run(const char *root)
{
	AUTO(daemon_done) struct daemon d = {};
	struct p2p_error err;

	umask(0022);
	log_open(&d);
	if (p2p_engine_new(root, NULL, &d.engine, &err) < 0) {
		log_line(&d, LOG_ERR, "%s", err.text);
		return EXIT_USAGE;
	}

	/* Events are watched before the first scan, so that none falls between the two. */
	int r = open_loop(&d);
	if (r >= 0)
		r = triggers_start(&d);
	if (r < 0) {
		log_line(&d, LOG_ERR, "Cannot set up the event loop: %s", strerror(-r));
		return EXIT_FAILURE;
	}
	load_state(d.engine);
	if (configure(&d, TRIGGER_BOOT) < 0 ||
	    daemon_pass(&d, TRIGGER_BOOT, P2P_INTENT_MAINTAIN) < 0)
		return EXIT_FAILURE;
	r = bus_start(&d);
	if (r >= 0) {
		sd_notify(false, "READY=1");
		r = triggers_run_loop(&d);
	}
	if (r < 0)
		log_line(&d, LOG_ERR, "The event loop failed: %s", strerror(-r));
	sd_notify(false, "STOPPING=1");
	return r == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "root", required_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'v' },
		{},
	};
	const char *root = NULL;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) >= 0;) {
		if (option == 'h')
			return fputs(usage, stdout) < 0;
		if (option == 'v')
			return puts("p2pd " VERSION_STRING) < 0;
		if (option != 'r')
			return EXIT_USAGE;
		root = optarg;
	}
	if (optind < argc) {
		fputs("p2pd takes no arguments. To look or to act, use p2pctl.\n", stderr);
		return EXIT_USAGE;
	}
	return run(root);
}
