/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What NCCL and RCCL print under NCCL_DEBUG=INFO. */

#include "import/words.h"
#include "model/group-test.h"

/* RANK[ID], where the ID is a bus ID or a device's number. */
struct p2p_job_end {
	uint64_t rank;
	char id[12]; /* in hexadecimal digits; "" where old versions give none */
};

/* From a line such as "Channel 00/0 : 0[0] -> 1[1] via P2P/IPC". */
struct p2p_job_connection {
	struct p2p_job_end from, to;
	enum p2p_job_transport transport;
	bool is_received; /* over a network, each end logs its half */
	bool uses_gpudirect;
	bool lacks_gpudirect; /* it goes over an RDMA NIC, but through host memory */
};

/* Whether the word at this index is the "via" of a connection. */
bool p2p_job_log_connection(const struct p2p_words *words, size_t via,
			    struct p2p_job_connection *ret);

/* The text of a warning, or NULL if the line is none. */
const char *p2p_job_log_warning(const char *line);

/* What a job has used, given one more of its connections. */
enum p2p_job_transport p2p_job_transport_add(enum p2p_job_transport so_far,
					     enum p2p_job_transport connection);
