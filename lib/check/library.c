/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The third question about a pair: will NCCL or RCCL use P2P by default? */

#include "check/library.h"
#include "check/checks.h"
#include "model/library.h"

/* The maker of the pair's GPUs if it has such a library, and else 0. */
static uint16_t maker_of(const struct p2p_pair *pair)
{
	const struct p2p_device *gpu = pair->gpu ?: pair->a;
	uint16_t vendor = gpu->fn->vendor;

	if (!pair->nic && !p2p_pair_is_gpus_of(pair, vendor))
		return 0;
	return vendor == P2P_VENDOR_NVIDIA || vendor == P2P_VENDOR_AMD ? vendor : 0;
}

static const char *library_name(const struct p2p_pair *pair)
{
	return p2p_library_title(p2p_collective_library(maker_of(pair)));
}

static size_t count_gpus(const struct p2p_inspection *in, uint16_t vendor, size_t enough)
{
	size_t count = 0;

	EACH(peer, in->peers.active)
		if (p2p_device_is_gpu_of(peer->dev, vendor) && ++count == enough)
			break;
	return count;
}

static bool is_used_by_default(const struct p2p_inspection *in, const struct p2p_pair *pair,
			       size_t gpus)
{
	const struct p2p_job_log *log = in->snap->facts->job;
	const struct p2p_library_job job = { p2p_collective_library(maker_of(pair)),
					     log ? log->version : NULL, gpus };

	if (pair->nic)
		return p2p_function_in(pair->gpu->fn, in->hardware->coherent_gpus);
	return p2p_pair_level(pair) <= p2p_default_level(in->host, pair->a, job);
}

const char *p2p_library_environment(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	uint16_t maker = maker_of(pair);
	enum p2p_level level = p2p_pair_level(pair);

	if (pair->route != P2P_ROUTE_HOST || level < P2P_LEVEL_PHB || !maker ||
	    is_used_by_default(in, pair, count_gpus(in, maker, 3)))
		return NULL;
	if (pair->nic)
		return level == P2P_LEVEL_PHB ? "NCCL_NET_GDR_LEVEL=PHB" : "NCCL_NET_GDR_LEVEL=SYS";
	return p2p_level_assignment(p2p_collective_library(maker), level);
}

const char *p2p_library_subject(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	if (is_used_by_default(in, pair, 2))
		return TEXT(in, "%s on three or more GPUs", library_name(pair));
	return library_name(pair);
}

static bool may_ignore_it(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	const struct p2p_library_job job = { p2p_collective_library(maker_of(pair)) };

	return !pair->nic && p2p_level_may_be_ignored(in->host, pair->a, job);
}

static bool library_is_blind(const struct p2p_inspection *in)
{
	bool has_a_choice = false;

	if (!in->host->virtual_machine)
		return false;
	EACH(pair, in->pairs) {
		if (pair->turn)
			return false;
		has_a_choice |= maker_of(pair) && pair->transport == P2P_TRANSPORT_PCIE;
	}
	return has_a_choice && in->pairs.count > 1;
}

void p2p_check_library(const struct p2p_inspection *in, struct p2p_findings *out)
{
	if (library_is_blind(in)) {
		FINDING(out, KIND(LIBRARY_FLAT_TOPOLOGY),
			.summary =
				"This guest shows no switch, so NCCL cannot tell which devices are near each other either, unless NCCL_TOPO_FILE tells it",
			.remedy.text =
				"Point NCCL_TOPO_FILE at a description of the host's real tree, or have the hypervisor show its switches and NUMA nodes.");
		return;
	}
	EACH(pair, in->pairs) {
		const char *setting = p2p_library_environment(in, pair);

		if (setting)
			FINDING(out, KIND(LIBRARY_LEVEL), ABOUT_PAIR(pair),
				.summary = TEXT(
					in,
					"By default %s uses no P2P on this route, and copies through host memory",
					p2p_library_subject(in, pair)),
				.remedy.text = TEXT(
					in,
					"That is often no slower. To use P2P, set %s, and measure both ways.%s",
					setting,
					may_ignore_it(in, pair) ? " " P2P_LEVEL_IS_IGNORED : ""));
	}
}
