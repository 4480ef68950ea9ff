/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "engine.h"
#include "job/launch.h"
#include "reconcile.h"

enum {
	EXIT_OK,
	EXIT_FAIL,
	EXIT_USAGE,
	EXIT_UNKNOWN,
};

/*
 * One run of p2pctl. Unless it says otherwise, a function that returns int gives an exit status,
 * and has said why.
 */
struct cli {
	const char *root, *library, *image;
	struct p2p_strings from, policies, operands;
	struct p2p_strings wrapper; /* what follows -- for a verb that takes a command */
	bool json, dry_run, strict, dot, verbose, force, yes, undo, prepare, keep, has_timeout;
	uint64_t timeout, size, count;
	enum p2p_method method;
	enum p2p_launcher launcher;

	struct p2p_arena arena;
	struct p2p_engine *engine;
	struct p2p_facts *facts;        /* of the machine or the files, if p2pctl read them */
	struct p2p_diagnosis diagnosis; /* of `facts` */
	struct p2p_pass *pass;          /* if p2pctl wrote the ports itself */
	struct p2p_arena daemon_report; /* holds the daemon's report, if it was asked */
	const char *daemon_json;        /* that report as sent, with any newer members */
	bool call_failed;               /* even if the report, of a later pass, shows no fault */
	struct p2p_report report;       /* from the diagnosis, the pass or the daemon */
};

void cli_done(struct cli *cli);

/* The command that installs p2pd, if this is an unpacked archive and the machine has none; or NULL.
 */
const char *install_command(struct cli *cli);

int complain(int status, const char *format, ...) PRINTF(2, 3);
void print_warnings(struct p2p_strings warnings);
int status_of(const struct cli *cli, enum p2p_severity state);

/* These return `status`, unless they fail to print. A NULL `object` means that memory ran out. */
int print_json(json_object *object, int status);
int print_report_json(const struct cli *cli, int status);
