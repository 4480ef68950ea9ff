/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Runs p2p-probe, and outlives whatever becomes of its workers: a crash, or a hang in a driver. */

#include "base/error.h"
#include "model/protocol.h"
#include "model/transfer.h"

struct p2p_helper;

struct p2p_helper_options {
	const char *path;
	struct p2p_strings wrapper; /* a command that takes the helper as its last arguments */
	const char *library;        /* from --library, or NULL */
	uint64_t size;
	uint64_t timeout; /* for each command */
};

/* What became of one command. Its texts are safe to print. */
struct p2p_reply {
	enum p2p_result result; /* skipped if the run was cut short */
	const char *detail;
	struct p2p_strings facts;
	bool moved_data;
};

/* Either may be NULL. A line of the log is not yet safe to print. */
struct p2p_helper_listener {
	void (*on_phase)(const char *phase, void *userdata);
	void (*on_log)(const char *line, void *userdata);
	void *userdata;
};

int p2p_helper_start(struct p2p_arena *arena, const struct p2p_helper_options *options,
		     struct p2p_helper **ret, struct p2p_error *err);
void p2p_helper_free(struct p2p_helper *helper);
DEFINE_AUTO(struct p2p_helper *, p2p_helper_free)

void p2p_helper_listen(struct p2p_helper *helper, struct p2p_helper_listener listener);

/* Call it before a long pause, in which the helper would take p2pctl for dead. */
void p2p_helper_end_workers(struct p2p_helper *helper);

/* Ends all workers. Each new one is first given these commands, which have no answer. */
void p2p_helper_reset(struct p2p_helper *helper, struct p2p_strings setup);

/* Starts the worker if need be. */
void p2p_helper_send(struct p2p_helper *helper, size_t number, const char *command);

/*
 * Waits for all workers that have a command, or for the first that fails, and returns the reply
 * that decides. If any is then dead or still busy, all are ended, since they depend on each other.
 */
struct p2p_reply p2p_helper_await(struct p2p_helper *helper);

/* To its last command. */
const struct p2p_reply *p2p_helper_reply_of(const struct p2p_helper *helper, size_t number);

/* Why no further command can run, or NULL. */
const char *p2p_helper_cut_short(const struct p2p_helper *helper);

/* The value of the first fact of that name; NULL or 0 if there is none. */
const char *p2p_reply_text(const struct p2p_reply *reply, const char *name);
uint64_t p2p_reply_number(const struct p2p_reply *reply, const char *name);
