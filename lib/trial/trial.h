/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* One row of `p2pctl test`: the transfers in one direction, and what they add up to. */

#include "report/report.h"

struct p2p_way_result {
	enum p2p_result result;
	const char *detail; /* NULL if the way was not tried */
	uint64_t mb_per_s;  /* or 0 */
	bool moved_data;
};

struct p2p_trial {
	const struct p2p_report_peer *from, *to; /* one may be NULL, for the host */
	const struct p2p_report_pair *pair;      /* NULL with the host */
	const char *hazard;                      /* why it may hang or crash the machine; or NULL */
	const char *obstacle;                    /* why it is skipped; or NULL */
	bool is_declined;                        /* the obstacle is its hazard */
	uint64_t ceiling;                        /* MB/s; 0 if none is known or applies */

	struct p2p_way_result ways[P2P_WAYS];
	uint64_t latency_ns;            /* or 0 */
	const char *fabric;             /* the link that was used in place of PCIe, or NULL */
	struct p2p_strings environment; /* what two processes needed to share a buffer */
	const char *errors;             /* what was seen on the links meanwhile, or NULL */
	const char *remark;             /* on how the result was kept, or NULL */
};

struct p2p_trials {
	struct p2p_trial *items;
	size_t count;
};

static inline const char *p2p_end_address(const struct p2p_report_peer *end)
{
	return end ? end->address : P2P_HOST;
}

static inline const char *p2p_end_label(const struct p2p_report_peer *end)
{
	return end ? end->label : P2P_HOST;
}

/* Such as "kernel writes". */
const char *p2p_way_title(enum p2p_way way);

/* Whether moves of this size reached less than `share` percent of `reference`, if that is known. */
bool p2p_rate_is_below(uint64_t mb_per_s, uint64_t size, uint64_t reference, unsigned share);

/* NULL if there is none. */
struct p2p_trial *p2p_trials_find(struct p2p_trials trials, const struct p2p_report_peer *from,
				  const struct p2p_report_peer *to);

/* The first of the ways with the worst result, which is the trial's. */
enum p2p_way p2p_trial_worst_way(const struct p2p_trial *trial);
enum p2p_result p2p_trial_result(const struct p2p_trial *trial);

/* Whether that way has gone wrong, and kernel writes and all others that ran have passed. */
bool p2p_trial_failed_only_in(const struct p2p_trial *trial, enum p2p_way way);

/* Whether its kernel writes ran, and every way that ran was intact. False for NULL. */
bool p2p_trial_writes_intact(const struct p2p_trial *trial);

/* Whether data that was under way hung or came damaged. */
bool p2p_trial_has_done_harm(const struct p2p_trial *trial);

/* In one direction: of the fastest way, or of the slowest if it is slow. 0 after a failure. */
uint64_t p2p_trial_rate(const struct p2p_trial *trial);

/* What is worth saying beyond the speeds; "" if nothing is. */
const char *p2p_trial_remarks(struct p2p_arena *arena, const struct p2p_trial *trial);

/* The same with the speeds. */
const char *p2p_trial_describe(struct p2p_arena *arena, const struct p2p_trial *trial);
