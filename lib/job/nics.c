/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/nics.h"
#include "cmdline/quote.h"

/* In NCCL's list, a comma parts names and a colon starts a port. */
static bool can_be_listed(const char *name)
{
	return name && p2p_needs_no_quotes(name) && !strpbrk(name, ",:=");
}

/* Adds the names of the GPU's best NICs, and returns whether it has any. */
static bool add_nics_of(const struct p2p_job_host *host, const struct p2p_job_gpu *gpu,
			struct p2p_strings *names)
{
	const struct p2p_report_pair *best = p2p_job_nic(host, gpu);
	bool has_one = false;

	EACH(path, host->report->nics) {
		if (!best || !streq(path->a, best->a) || path->verdict != best->verdict ||
		    !can_be_listed(path->nic_name))
			continue;
		has_one = true;
		if (!p2p_strings_have(*names, path->nic_name))
			P2P_APPEND(host->arena, *names, path->nic_name);
	}
	return has_one;
}

/* An unsafe path that the job could take, or NULL. Without our list, it may take any NIC. */
static const struct p2p_report_pair *find_unsafe(const struct p2p_launch *launch,
						 struct p2p_strings names)
{
	bool is_listed = p2p_environment_get(launch->settings, "NCCL_IB_HCA");

	EACH(path, launch->host->report->nics)
		if (path->verdict == P2P_VERDICT_UNSAFE && p2p_launch_has(launch, path->a) &&
		    (!is_listed || p2p_strings_have(names, path->nic_name)))
			return path;
	return NULL;
}

void p2p_launch_set_nics(struct p2p_launch *launch)
{
	const struct p2p_job_host *host = launch->host;
	struct p2p_strings names = {};
	bool all_have_one = true;

	EACH(gpu, launch->gpus)
		all_have_one &= add_nics_of(host, *gpu, &names);
	launch->uses_rdma = names.count;
	if (all_have_one)
		p2p_launch_suggest(
			launch,
			p2p_format(host->arena, "NCCL_IB_HCA==%s",
				   p2p_join(host->arena, names, ",")),
			"these RDMA NICs are nearest to the GPUs, for a job that spans hosts. The second = asks for exact names.");

	const struct p2p_report_pair *unsafe = find_unsafe(launch, names);
	if (unsafe)
		p2p_launch_require(launch, "NCCL_NET_GDR_LEVEL=LOC",
				   p2p_format(host->arena, "GPUDirect RDMA is unsafe with %s. %s",
					      unsafe->nic_name ?: unsafe->b, unsafe->reason));
	else if (names.count && streq(launch->library, "rccl") &&
		 host->in->host->amd_peer_memory != P2P_YES)
		p2p_launch_suggest(
			launch, "NCCL_DMABUF_ENABLE=1",
			"with no peer-memory module, GPUDirect RDMA needs dma-buf, which RCCL uses only if it is told to.");
}
