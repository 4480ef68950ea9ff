/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What the checks of a job's log share. */

#include "check/finding.h"
#include "check/inspection.h"

/* The machine's pair for one of the log's, or NULL. */
const struct p2p_pair *p2p_job_find_pair(const struct p2p_inspection *in,
					 const struct p2p_log_host *host,
					 const struct p2p_log_pair *logged);

/* What the log shows of one of the machine's pairs. */
enum p2p_job_use {
	P2P_JOB_USE_NONE,     /* the job did not have both, or the log does not place its GPUs */
	P2P_JOB_USE_UNLOGGED, /* it had both; the log names other connections, and may be cut */
	P2P_JOB_USE_WITHOUT_P2P,
	P2P_JOB_USE_LIKELY, /* it had both, and the log names no connection */
	P2P_JOB_USE_P2P,
};

enum p2p_job_use p2p_job_use_of(const struct p2p_job_log *job, const struct p2p_pair *pair);

/* Whether the job may have used P2P between GPUs that the log does not place on the machine. */
bool p2p_job_has_unplaced_p2p(const struct p2p_inspection *in);

/* Adds the finding, with its effect on the pairs that used P2P, and doubt on any that may have. */
void p2p_job_blame_pairs(const struct p2p_inspection *in, struct p2p_findings *out,
			 struct p2p_finding finding);
