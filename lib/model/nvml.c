/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/nvml.h"

const char *const p2p_nvml_status_names[] = {
	"unknown",  "nvlink",       "pcie", "chipset",     "gpu",
	"topology", "registry-key", "mig",  "unsupported", NULL,
};

const char *p2p_nvml_refusal(enum p2p_nvml_status status)
{
	static const char *const reasons[] = {
		[P2P_NVML_CHIPSET] = "the chipset is not supported",
		[P2P_NVML_GPU] = "the GPU is not supported",
		[P2P_NVML_TOPOLOGY] = "the PCIe topology is not supported",
		[P2P_NVML_REGISTRY_KEY] = "a registry key disables it",
		[P2P_NVML_MIG] = "one of them is in MIG mode",
		[P2P_NVML_UNSUPPORTED] = "it is not supported",
	};

	return reasons[status];
}
