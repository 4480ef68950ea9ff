/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* One row of `p2pctl test`: a transfer in one direction, and what p2p-probe said of it. */

#include "base/root.h"
#include "report/report.h"

/* Shares of the ceiling, in percent. They are judgements, and no hardware has confirmed them. */
#define P2P_SHARE_SLOW 40U
#define P2P_SHARE_NORMAL 70U
#define P2P_SHARE_NORMAL_THROUGH_CPU 50U
#define P2P_SHARE_NORMAL_FOR_COLLECTIVES 50U

struct p2p_trial {
	const struct p2p_report_peer *from, *to; /* one may be NULL, for the host */
	const struct p2p_report_pair *pair;      /* NULL with the host */
	const char *hazard;                      /* why it may hang or crash the machine; or NULL */
	unsigned vendor;
	uint64_t ceiling; /* MB/s; 0 if none is known or applies */

	enum p2p_result result;
	enum p2p_method method;
	const char *detail; /* if it is not "" before the run, it is why the trial is skipped */
	const char *fabric; /* the link that was used in place of PCIe, or NULL */
	const char *errors; /* what the kernel counted or logged meanwhile, or NULL */
	struct p2p_strings rates; /* for each way of moving data, such as "copy engine 26.1" */
	uint64_t mb_per_s;        /* of the fastest way, or 0 */
	uint64_t least_mb_per_s;
	uint64_t latency_ns; /* or 0 */

	const char *phase;    /* what the helper was last doing */
	char stray_line[200]; /* the last line that the GPU runtime itself printed */
	bool moved_data, ran_kernels, reached_flags, has_result;
};

struct p2p_trials {
	struct p2p_trial *items;
	size_t count;
};

/* One run of `p2pctl test`. */
struct p2p_test_run {
	struct p2p_arena *arena;
	const struct p2p_root *root;
	const struct p2p_report *report;
	/* It has the driver's latest answer, which a daemon's `report` may lack. */
	const struct p2p_report *own_report;
	uint64_t size;
	enum p2p_method method;
	bool force;
	struct p2p_trials trials;
};

static inline const char *p2p_end_address(const struct p2p_report_peer *end)
{
	return end ? end->address : P2P_HOST;
}

static inline const char *p2p_end_label(const struct p2p_report_peer *end)
{
	return end ? end->label : P2P_HOST;
}

/* Takes one line of the helper's output. */
void p2p_trial_read_line(struct p2p_arena *arena, struct p2p_trial *trial, const char *line);

/* Judges the speed, once the helper has ended. */
void p2p_trial_finish(const struct p2p_test_run *run, struct p2p_trial *trial);

/* The speeds, the detail and the errors, as one text. */
const char *p2p_trial_describe(struct p2p_arena *arena, const struct p2p_trial *trial);
