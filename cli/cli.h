/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "engine.h"

enum {
	EXIT_OK,
	EXIT_FAIL,
	EXIT_USAGE,
	EXIT_UNKNOWN,
};

struct cli {
	const char *root, *from;
	struct p2p_strings policies, operands;
	bool json, dry_run, strict, dot;
	uint64_t timeout;

	struct p2p_arena arena;
	struct p2p_engine *engine;
	struct p2p_pass *pass; /* if we looked for ourselves */
	json_object *report;   /* ours or the daemon's */
};

/* Verbs, and the functions below that return int, give an exit status. They have said why. */
int verb_status(struct cli *cli);
int verb_check(struct cli *cli);
int verb_topo(struct cli *cli);
int verb_explain(struct cli *cli);
int verb_apply(struct cli *cli);
int verb_restore(struct cli *cli);
int verb_reload(struct cli *cli);
int verb_validate(struct cli *cli);
int verb_cmdline(struct cli *cli);
int verb_capture(struct cli *cli);
int verb_wait(struct cli *cli);

int complain(int status, const char *format, ...) PRINTF(2, 3);
int print_json(json_object *object);
int status_of(const struct cli *cli, const char *state);

/* Runs a pass in this process, on the machine or on --from, and sets `pass` and `report`. */
int load_configuration(struct cli *cli, struct p2p_snapshot **ret_file);
int run_pass(struct cli *cli, struct p2p_request request, struct p2p_snapshot *file);
int look(struct cli *cli);

/* These fail with ESRCH if there is no daemon to ask. */
int daemon_fetch_report(struct cli *cli, struct p2p_error *err);
int daemon_call(struct cli *cli, const char *method, struct p2p_error *err);
int complain_of_call(const struct p2p_error *err);

/* Takes the daemon's report if it runs and no option rules that out. Else looks. */
int obtain_report(struct cli *cli);

/* Prints the report, as text or JSON, and returns its state's exit status. */
int print_report(struct cli *cli);
void print_state(json_object *report);
void print_findings(struct cli *cli, json_object *findings, bool numbered);
struct p2p_label link_label(json_object *link);
struct p2p_label ceiling_label(json_object *pair);
