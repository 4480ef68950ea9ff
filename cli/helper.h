/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Runs p2p-probe, and outlives whatever becomes of it: a crash, or a hang inside a driver. */

#include "cli.h"

struct helper_call {
	const char *const *arguments; /* after the program's name, and ending in NULL */
	uint64_t timeout;
	/* Gets each line of standard output and standard error, not yet made safe to print. */
	void (*on_line)(const char *line, void *userdata);
	void *userdata;
};

struct helper_exit {
	bool timed_out, interrupted; /* in either case the helper was sent SIGKILL */
	int status, signal;          /* its exit status, or else the signal that ended it */
	pid_t survivor;              /* the helper, if SIGKILL did not end it */
};

/* Returns a negative errno if the helper could not be started. */
int helper_run(struct cli *cli, const struct helper_call *call, struct helper_exit *ret);

/*
 * From now on SIGINT, SIGTERM and SIGHUP wait for the next helper_run(), and interrupt only that.
 * Otherwise they end p2pctl, and the helper with it.
 */
void helper_defer_interrupts(void);
