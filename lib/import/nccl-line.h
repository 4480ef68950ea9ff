/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What NCCL and RCCL print under NCCL_DEBUG=INFO. */

#include "model/group-test.h"

/* From a line such as "Channel 00/0 : 0[0] -> 1[1] via P2P/IPC". */
struct p2p_job_connection {
	uint64_t from, to; /* ranks */
	enum p2p_job_transport transport;
};

bool p2p_job_log_connection(const char *line, struct p2p_job_connection *ret);

/* The text of a warning, or NULL if the line is none. */
const char *p2p_job_log_warning(const char *line);

/* What a job has used, given one more of its connections. */
enum p2p_job_transport p2p_job_transport_add(enum p2p_job_transport so_far,
					     enum p2p_job_transport connection);
