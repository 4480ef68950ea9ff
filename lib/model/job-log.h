/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What a job's log, or a benchmark's table, says. */

#include "model/address.h"
#include "model/group-test.h"

/* Two GPUs of one host. One that the log only numbers has an address in P2P_PLACEHOLDER_DOMAIN. */
struct p2p_log_pair {
	p2p_address a, b;
	enum p2p_job_transport transport;
	uint64_t mb_per_s, host_mb_per_s; /* of copies, with P2P on and off: the slower direction */
};

struct p2p_log_pairs {
	struct p2p_log_pair *items;
	size_t count;
};

struct p2p_log_host {
	const char *name; /* NULL if the log does not show it */
	struct p2p_addresses gpus;
	uint64_t ranks;                   /* of its largest communicator here; 0 if not logged */
	struct p2p_log_pairs connections; /* that NCCL or RCCL made */
	struct p2p_log_pairs copies;      /* of p2pBandwidthLatencyTest */
	bool is_this_machine;             /* the facts have all of its GPUs */
};

/* A line that collectives.yaml knows. */
struct p2p_log_message {
	enum p2p_log_meaning {
		P2P_LOG_NOTE,
		P2P_LOG_HINT,   /* at the cause of a hang */
		P2P_LOG_NO_P2P, /* it says why P2P was not used */
		P2P_LOG_FATAL,
		P2P_LOG_FATAL_P2P, /* turning P2P off cures it */
	} meaning;
	const char *quote, *cause, *cure;
};

struct p2p_job_log {
	const char *library, *version; /* NULL if it does not say */
	enum p2p_job_transport transport;
	LIST(struct p2p_log_host) hosts;
	LIST(struct p2p_log_message) messages;
	const char *p2p_disable,
		*p2p_level; /* the variables' values, where the library took them */
	uint64_t ranks;     /* the job has at least so many */
	bool spans_hosts;
	bool uses_gpudirect, lacks_gpudirect; /* on some connection over an RDMA NIC */

	bool has_failed;
	const char *warning; /* the likeliest cause of that, in the library's words; or NULL */
	bool has_timed_out;
	uint64_t timed_out_at; /* the collective's number, from 1; 0 if the log does not say */

	/* From a table of nccl-tests or rccl-tests. */
	bool has_results, has_wrong_results;
	uint64_t bus_mb_per_s; /* the best at a size where latency does not count; or 0 */
};

static inline p2p_address p2p_log_gpu_by_number(uint64_t number)
{
	return P2P_ADDRESS(P2P_PLACEHOLDER_DOMAIN, MIN(number, 0xff), 0);
}

static inline bool p2p_log_gpu_is_numbered(p2p_address gpu)
{
	return P2P_DOMAIN(gpu) == P2P_PLACEHOLDER_DOMAIN;
}
