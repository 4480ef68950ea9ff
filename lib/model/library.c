/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "model/library.h"

enum p2p_level p2p_pair_level(const struct p2p_pair *pair)
{
	if (pair->transport != P2P_TRANSPORT_PCIE)
		return P2P_LEVEL_FABRIC;
	if (pair->relation == P2P_RELATION_UNKNOWN)
		return P2P_LEVEL_UNSET;
	if (pair->turn)
		return pair->relation == P2P_PIX ? P2P_LEVEL_PIX : P2P_LEVEL_PXB;
	if (pair->relation == P2P_PHB || pair->on_one_node)
		return P2P_LEVEL_PHB;
	return P2P_LEVEL_SYS;
}

const char *p2p_fabric_level_name(const char *library)
{
	return streq(library, "rccl") ? "XGMI" : "NVL";
}

enum p2p_level p2p_level_parse(const char *library, const char *disable, const char *level)
{
	static const enum p2p_level by_number[] = { P2P_LEVEL_LOC, P2P_LEVEL_PIX, P2P_LEVEL_PXB,
						    P2P_LEVEL_PHB, P2P_LEVEL_SYS };
	const struct {
		const char *name;
		enum p2p_level level;
	} by_name[] = {
		{ "LOC", P2P_LEVEL_LOC },    { p2p_fabric_level_name(library), P2P_LEVEL_FABRIC },
		{ "NVB", P2P_LEVEL_FABRIC }, { "PIX", P2P_LEVEL_PIX },
		{ "PXB", P2P_LEVEL_PXB },    { "PXN", P2P_LEVEL_PXB },
		{ "PHB", P2P_LEVEL_PHB },    { "SYS", P2P_LEVEL_SYS },
		{ "C2C", P2P_LEVEL_FABRIC }, { "P2C", P2P_LEVEL_PXB },
	};

	if (disable && strtol(disable, NULL, 0) == 1)
		return P2P_LEVEL_LOC;
	for (size_t i = 0; i < ELEMENTS(by_name); i++)
		if (streq(level, by_name[i].name))
			return by_name[i].level;
	if (!level || !isdigit((uint8_t)level[0]))
		return P2P_LEVEL_UNSET;

	unsigned long number = strtoul(level, NULL, 0);
	return by_number[MIN(number, ELEMENTS(by_number) - 1)];
}

const char *p2p_level_assignment(const char *library, enum p2p_level level)
{
	static const char *const assignments[] = {
		[P2P_LEVEL_LOC] = "NCCL_P2P_DISABLE=1", [P2P_LEVEL_FABRIC] = "NCCL_P2P_LEVEL=NVL",
		[P2P_LEVEL_PIX] = "NCCL_P2P_LEVEL=PIX", [P2P_LEVEL_PXB] = "NCCL_P2P_LEVEL=PXB",
		[P2P_LEVEL_PHB] = "NCCL_P2P_LEVEL=PHB", [P2P_LEVEL_SYS] = "NCCL_P2P_LEVEL=SYS",
	};

	if (level == P2P_LEVEL_FABRIC && streq(library, "rccl"))
		return "NCCL_P2P_LEVEL=XGMI";
	return assignments[level];
}

static bool has_amd_cpu(const struct p2p_host *host, const struct p2p_device *gpu)
{
	return (host->cpu_vendor ?: p2p_device_top(gpu)->fn->vendor) == P2P_VENDOR_AMD_CPU;
}

static bool is_older(struct p2p_library_job job, const char *version)
{
	return job.version && p2p_version_compare(job.version, version) < 0;
}

enum p2p_level p2p_default_level(const struct p2p_host *host, const struct p2p_device *gpu,
				 struct p2p_library_job job)
{
	if (!has_amd_cpu(host, gpu))
		return P2P_LEVEL_PXB;
	if (streq(job.library, "rccl") || job.gpus <= 2 || is_older(job, "2.23"))
		return P2P_LEVEL_SYS;
	return P2P_LEVEL_PXB;
}

/* RCCL 2.21 obeys. It is not known which later version is the first that does not. */
bool p2p_level_may_be_ignored(const struct p2p_host *host, const struct p2p_device *gpu,
			      struct p2p_library_job job)
{
	return streq(job.library, "rccl") && !has_amd_cpu(host, gpu) && !is_older(job, "2.22");
}
