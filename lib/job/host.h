/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The GPUs that a job could be given, and what is known of each two. */

#include "judge/results.h"
#include "report/gpus.h"

struct p2p_job_gpu {
	const struct p2p_report_peer *peer;
	const struct p2p_device *dev;
	const char *objection; /* why no job can have it, as a clause; or NULL */
	const char *uuid;      /* NVIDIA's, or NULL */
	bool is_dead;
	bool is_hidden; /* by the owner's own list of visible devices; it is given only by name */
	bool is_for_display; /* likewise */
	bool is_busy;
};

struct p2p_job_gpus {
	const struct p2p_job_gpu **items;
	size_t count;
};

struct p2p_job_pair {
	const struct p2p_report_pair *judged;
	const struct p2p_pair *traced;
	bool are_unlike;    /* they refuse each other because they are different cards */
	bool harms_library; /* P2P between them is unsafe for NCCL or RCCL */
};

struct p2p_job_host {
	struct p2p_arena *arena;
	const struct p2p_root *root; /* NULL for a machine from a file */
	const struct p2p_inspection *in;
	const struct p2p_report *report;
	LIST(struct p2p_job_gpu) gpus; /* by address */
	struct p2p_job_pair *pairs;    /* a row for each GPU */
};

/*
 * Only root can read the registers, so `report` may be the daemon's. Its verdicts and links then
 * count, and the inspection adds what any user can read.
 */
int p2p_job_host_init(struct p2p_job_host *host, const struct p2p_root *root,
		      const struct p2p_inspection *in, const struct p2p_results *results,
		      const struct p2p_report *report, struct p2p_error *err);

/* For two different GPUs that have no objection. */
static inline const struct p2p_job_pair *p2p_job_pair(const struct p2p_job_host *host,
						      const struct p2p_job_gpu *a,
						      const struct p2p_job_gpu *b)
{
	return &host->pairs[(size_t)(a - host->gpus.items) * host->gpus.count +
			    (size_t)(b - host->gpus.items)];
}

/* The path to its nearest RDMA NIC that has the best verdict, or NULL. */
const struct p2p_report_pair *p2p_job_nic(const struct p2p_job_host *host,
					  const struct p2p_job_gpu *gpu);

/* Such as "gpu0-3". */
const char *p2p_job_gpus_label(struct p2p_arena *arena, struct p2p_job_gpus gpus);
