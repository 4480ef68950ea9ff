/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The tables of nccl-tests, rccl-tests and p2pBandwidthLatencyTest. */

#include "import/job-hosts.h"

struct p2p_job_tables {
	enum p2p_job_matrix {
		P2P_MATRIX_OTHER,
		P2P_MATRIX_P2P_OFF,
		P2P_MATRIX_P2P_ON,
	} matrix; /* whose rows follow */
	size_t columns;
};

void p2p_job_tables_parse(struct p2p_job_tables *tables, struct p2p_draft_hosts *hosts,
			  struct p2p_job_log *log, const struct p2p_words *words);
