/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "bus.h"
#include "private-socket.h"
#include "triggers.h"

#define EXIT_USAGE 2
#define MMAP_THRESHOLD (32 * 1024)

static const char usage[] =
	"Usage: p2pd [OPTION...]\n"
	"Keeps PCIe ACS as the policy wants it, and checks what else GPU peer-to-peer needs.\n"
	"\n"
	"      --root DIR   use sys, proc, etc and run below DIR\n"
	"  -h, --help       show this help\n"
	"      --version    show the version\n"
	"\n"
	"It is meant to run as p2pd.service. See p2pd(8) and p2pctl(1).\n";

static const struct trigger_type *const triggers[] = {
	&trigger_uevent,     &trigger_fake_uevent, &trigger_sysfs_write,
	&trigger_proc_write, &trigger_reset,       &trigger_resume,
};

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata)
{
	manager_reload(userdata);
	return 0;
}

/* A signal with no handler ends the loop. Nothing is written on the way out. */
static int open_loop(struct manager *m)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);

	int r = sd_event_default(&m->event);
	if (r >= 0)
		r = sd_event_add_signal(m->event, NULL, SIGHUP, on_hangup, m);
	if (r >= 0)
		r = sd_event_add_signal(m->event, NULL, SIGINT, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(m->event, NULL, SIGTERM, NULL, NULL);
	if (r < 0)
		return r;
	return sd_event_set_watchdog(m->event, true);
}

static int run(const char *root)
{
	AUTO(manager_done) struct manager manager = {};
	AUTO(scheduler_done) struct scheduler scheduler = {};
	AUTO(private_socket_done) struct private_socket private_socket = {};
	AUTO(bus_done) struct bus bus = {};
	struct p2p_error err;

	/* Large blocks are mapped, so that their unused and freed pages are not resident. */
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
	umask(0022);
	log_init(&manager.log);
	if (p2p_engine_new(root, NULL, &manager.engine, &err) < 0) {
		log_line(&manager.log, LOG_ERR, "%s", err.text);
		return EXIT_USAGE;
	}

	/* Events are watched before the first pass, so that none falls between the two. */
	int r = open_loop(&manager);
	if (r >= 0)
		r = scheduler_start(&scheduler, &manager);
	if (r >= 0)
		r = private_socket_start(&private_socket, &manager);
	for (size_t i = 0; r >= 0 && i < ELEMENTS(triggers); i++)
		r = scheduler_add(&scheduler, triggers[i]);
	if (r < 0) {
		log_line(&manager.log, LOG_ERR, "Cannot set up the event loop: %s", strerror(-r));
		return EXIT_FAILURE;
	}
	if (manager_start(&manager) < 0)
		return EXIT_FAILURE;
	r = bus_start(&bus, &manager);
	if (r >= 0)
		r = scheduler_run(&scheduler);
	if (r < 0)
		log_line(&manager.log, LOG_ERR, "The event loop failed: %s", strerror(-r));
	sd_notify(false, "STOPPING=1");

	/* Removing the kernel's probes can take seconds, in which `restore` must get the lock. */
	p2p_store_done(&manager.engine->store);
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
