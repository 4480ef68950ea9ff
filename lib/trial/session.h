/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* One run of `p2pctl test`: what was asked for, what has come of it, and whether it goes on. */

#include "check/inspection.h"
#include "config/collectives.h"
#include "report/gpus.h"
#include "trial/helper.h"
#include "trial/trial.h"

/* All GPUs at once. The figures are those of the worst round. */
struct p2p_load {
	struct p2p_gpus gpus;
	enum p2p_result result; /* skipped if it was not run */
	const char *detail;     /* the figures and their limit, or what went wrong */
	const char *errors;
	bool moved_data;
	uint64_t mb_per_s, ceiling;         /* of all flows together; or 0 */
	const struct p2p_report_hop *limit; /* the link above this sets the ceiling; or NULL */
	size_t flows, flows_on_limit;
	bool crosses_cpu;
};

/* One all-reduce. */
struct p2p_attempt {
	struct p2p_strings environment; /* what was added */
	enum p2p_result result;
	const char *detail;
	enum p2p_job_transport transport;
	uint64_t bus_mb_per_s;                 /* or 0 */
	uint64_t p2p_percent;                  /* of its connections */
	size_t unused_paths;                   /* connections that left a sound P2P path unused */
	const struct p2p_job_message *message; /* what the log says of the cause; or NULL */
	unsigned progress;                     /* how far it got; only for comparing */
	bool moved_data;
};

struct p2p_collective {
	struct p2p_gpus gpus;
	const char *library, *version, *path;
	struct p2p_strings inherited;
	LIST(struct p2p_attempt) tried; /* none if it was not run */
	struct p2p_attempt best;
	struct p2p_attempt fault; /* the one that did the harm, or else the worst if none worked */
	enum p2p_result harm;     /* as in struct p2p_group_test */
	bool is_searched;         /* no setting was left untried */
	bool is_p2p_slower;       /* which is why `best` leaves it unused */
	const char *cure;         /* for a cause that the log names; or NULL */
	const char *errors;
};

struct p2p_test_callbacks {
	void (*show_progress)(const char *text);
	bool (*confirm)(const char *question);
	void (*on_fault_kept)(void *userdata);
	void *userdata;
};

struct p2p_test_run {
	struct p2p_arena *arena;
	const struct p2p_root *root;
	const struct p2p_report *report;
	/* It has the driver's latest answer, which a daemon's `report` may lack. */
	const struct p2p_report *own_report;
	const struct p2p_inspection *inspection; /* NULL if results are not kept */
	struct p2p_job_data job_data;
	struct p2p_test_callbacks callbacks;
	struct p2p_helper_options helper_options;
	enum p2p_method method;
	bool force;

	struct p2p_gpus gpus; /* those that may be used */
	bool gpus_were_named;
	struct p2p_trials trials;
	struct p2p_load load;
	struct p2p_collective collective;
	struct p2p_strings runtimes; /* the paths of those that were used */
	struct p2p_strings notes;
	const char *stopped;     /* why it was cut short; or NULL */
	const char *store_error; /* why a result could not be stored; or NULL */

	struct p2p_helper *helper;
	const char *activity; /* for the progress line */
	enum p2p_tristate may_go_on;
};

static inline uint64_t p2p_run_size(const struct p2p_test_run *run)
{
	return run->helper_options.size;
}

/* Says on the progress line what the next commands are for. */
void p2p_run_begin(struct p2p_test_run *run, const char *format, ...) PRINTF(2, 3);
void p2p_run_show_phase(const char *phase, void *userdata); /* which is the run */

void p2p_run_note(struct p2p_test_run *run, const char *format, ...) PRINTF(2, 3);

/* Has one worker carry out a command. */
struct p2p_reply p2p_run_command(struct p2p_test_run *run, size_t worker, const char *format, ...)
	PRINTF(3, 4);

/* The same for all that have been sent one. A failure that leaves a GPU dead stops the run. */
struct p2p_reply p2p_run_await(struct p2p_test_run *run);

/* After a hang or corruption. It asks once, unless --force has answered. */
bool p2p_run_may_go_on(struct p2p_test_run *run, const char *question);

/* Whether each of its ends is one of these, or the host. */
bool p2p_trial_is_among(const struct p2p_trial *trial, struct p2p_gpus gpus);

/* Such as "gpu0, gpu1". */
const char *p2p_gpus_label(struct p2p_arena *arena, struct p2p_gpus gpus);
