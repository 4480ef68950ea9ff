/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What NVIDIA's driver answers, through NVML, when asked whether two GPUs have P2P. */

#include "base/macro.h"

enum p2p_nvml_status {
	P2P_NVML_UNKNOWN, /* it was not asked, or did not answer */

	/* It grants both reads and writes, over this link. */
	P2P_NVML_NVLINK,
	P2P_NVML_PCIE,

	/* It refuses, for this reason. */
	P2P_NVML_CHIPSET,
	P2P_NVML_GPU,
	P2P_NVML_TOPOLOGY,
	P2P_NVML_REGISTRY_KEY,
	P2P_NVML_MIG,
	P2P_NVML_UNSUPPORTED,
};

extern const char *const p2p_nvml_status_names[];

/* A GPU's answer for one other GPU. */
struct p2p_nvml_answer {
	const char *peer; /* its address */
	enum p2p_nvml_status status;
};

struct p2p_nvml_answers {
	struct p2p_nvml_answer *items;
	size_t count;
};

/* The reason for a refusal, as a clause. NULL if the status is no refusal. */
const char *p2p_nvml_refusal(enum p2p_nvml_status status);
