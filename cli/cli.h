/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "engine.h"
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
	const char *root;
	struct p2p_strings from, policies, operands;
	bool json, dry_run, strict, dot, verbose, force, yes, undo, keep, has_timeout;
	uint64_t timeout, size;
	enum p2p_method method;

	struct p2p_arena arena;
	struct p2p_engine *engine;
	struct p2p_facts *facts;        /* if we looked for ourselves, */
	struct p2p_diagnosis diagnosis; /* and what we made of them */
	struct p2p_pass *pass;          /* if we wrote for ourselves */
	struct p2p_arena daemon_report; /* if we asked the daemon, */
	const char *daemon_json;        /* and what it said, with any members that are new to us */
	bool call_failed;         /* whatever its report, which may be of a later pass, says */
	struct p2p_report report; /* from one of the three */
};

void cli_done(struct cli *cli);

int complain(int status, const char *format, ...) PRINTF(2, 3);
void print_warnings(struct p2p_strings warnings);
int status_of(const struct cli *cli, enum p2p_severity state);

/* These return `status`, unless they fail to print. A NULL `object` means that memory ran out. */
int print_json(json_object *object, int status);
int print_report_json(const struct cli *cli, int status);
