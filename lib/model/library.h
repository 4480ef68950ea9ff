/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* For which routes NCCL and RCCL use P2P. The rules are those of their graph/paths.cc. */

#include "model/route.h"

/* Their kinds of path, nearest first. They use P2P on a path that is no farther than a level. */
enum p2p_level {
	P2P_LEVEL_UNSET,
	P2P_LEVEL_LOC,    /* one GPU; as a level, P2P is off */
	P2P_LEVEL_FABRIC, /* NVLink or xGMI */
	P2P_LEVEL_PIX,
	P2P_LEVEL_PXB,
	P2P_LEVEL_PHB, /* one NUMA node, whatever its host bridges */
	P2P_LEVEL_SYS,
};

/* What the choice depends on, besides the machine. */
struct p2p_library_job {
	const char *library; /* nccl or rccl */
	const char *version; /* NULL for a current one */
	size_t gpus;         /* of the job on this host */
};

/* nccl or rccl. */
static inline const char *p2p_collective_library(unsigned vendor)
{
	return vendor == P2P_VENDOR_AMD ? "rccl" : "nccl";
}

/* Unset if the route is unknown. */
enum p2p_level p2p_pair_level(const struct p2p_pair *pair);

/* NVL or XGMI. Each library ignores the other's word. */
const char *p2p_fabric_level_name(const char *library);

/* From the values of NCCL_P2P_DISABLE and NCCL_P2P_LEVEL, which may be NULL. */
enum p2p_level p2p_level_parse(const char *library, const char *disable, const char *level);

/* The assignment that asks for a level. */
const char *p2p_level_assignment(const char *library, enum p2p_level level);

/* The level that the library takes if none is asked for. `gpu` is one of the job's. */
enum p2p_level p2p_default_level(const struct p2p_host *host, const struct p2p_device *gpu,
				 struct p2p_library_job job);

/* Whether it may keep to that level whatever is asked for, as recent versions of RCCL do. */
bool p2p_level_may_be_ignored(const struct p2p_host *host, const struct p2p_device *gpu,
			      struct p2p_library_job job);

#define P2P_LEVEL_IS_IGNORED                                                                       \
	"Recent RCCL, such as that of ROCm 7.2, ignores NCCL_P2P_LEVEL and NCCL_P2P_DISABLE unless the processor is AMD's."
