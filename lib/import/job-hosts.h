/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The hosts, GPUs and connections that a job's log names, while it is being read. */

#include "base/error.h"
#include "import/nccl-line.h"
#include "model/hardware.h"

#define P2P_NO_DEVICE UINT64_MAX

/* CUDA's or HIP's number holds in one process. NVML's holds in one container. */
struct p2p_log_device {
	p2p_address address;
	uint64_t runtime_number, nvml_number;
};

struct p2p_draft_host {
	const char *name;
	uint64_t ranks;
	LIST(struct p2p_log_device) devices;
	LIST(struct p2p_job_connection) connections;
	struct p2p_log_pairs copies; /* with the runtime's numbers */
};

struct p2p_draft_hosts {
	struct p2p_arena *arena;
	struct p2p_draft_host **items;
	size_t count;
	struct p2p_draft_host *current; /* that of the last line to name one */
	bool is_too_large;
};

/* Makes it the current host. "" stands for the current one. */
void p2p_hosts_enter(struct p2p_draft_hosts *hosts, const char *name, bool is_torn);

/* These are about the current host. */
void p2p_hosts_add_device(struct p2p_draft_hosts *hosts, struct p2p_log_device device);
void p2p_hosts_add_connection(struct p2p_draft_hosts *hosts,
			      const struct p2p_job_connection *connection);
void p2p_hosts_add_copy(struct p2p_draft_hosts *hosts, struct p2p_log_pair copy);

/* NCCL's bus ID is an address without its punctuation. RCCL puts a partition for the function. */
bool p2p_bus_id_parse(const char *text, p2p_address *ret);

/* Fills in the log's hosts. Fails if none of them can be the machine that the facts show. */
int p2p_hosts_finish(const struct p2p_draft_hosts *hosts, const struct p2p_hardware *hw,
		     struct p2p_facts *machine, struct p2p_job_log *log, struct p2p_error *err);
