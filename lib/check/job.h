/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What the checks of a job's log share. */

#include "check/finding.h"
#include "check/inspection.h"

/* The machine's pair for one of the log's, or NULL. */
const struct p2p_pair *p2p_job_find_pair(const struct p2p_inspection *in,
					 const struct p2p_log_host *host,
					 const struct p2p_log_pair *logged);

struct p2p_traced_pairs {
	const struct p2p_pair **items;
	size_t count;
};

/* The machine's pairs that used P2P or, where the log names no path, that are among its GPUs. */
struct p2p_traced_pairs p2p_job_suspect_pairs(const struct p2p_inspection *in);

/* Adds the finding with this effect on each of those pairs, or about the machine if there is none.
 */
void p2p_job_blame_pairs(const struct p2p_inspection *in, struct p2p_findings *out,
			 struct p2p_finding finding, enum p2p_verdict effect);

#define P2P_ADVICE_LOST_WRITES                                                                     \
	"The usual causes are a translating IOMMU, which iommu=pt ends; ACS; and a driver that wrongly claims P2P. On the machine, 'sudo p2pctl check' finds these, and 'sudo p2pctl test' finds the settings that help. By hand, try NCCL_PROTO=Simple, and last NCCL_P2P_DISABLE=1."
