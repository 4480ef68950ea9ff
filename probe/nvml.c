/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <dlfcn.h>

#include "nvml-abi.h"
#include "nvml.h"
#include "runtime.h"

#define MOST_NVLINKS 18

static void *library;

/* Older drivers lack some functions. A missing one answers "not supported". */
#define NVML(name, ...)                                                                            \
	(dlsym(library, #name) ? CALL(library, name, __VA_ARGS__) : NVML_ERROR_NOT_SUPPORTED)

void *nvml_find(const char *address)
{
	void *device = NULL;

	library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
	if (!library || NVML(nvmlInit_v2) != NVML_SUCCESS ||
	    NVML(nvmlDeviceGetHandleByPciBusId_v2, address, &device) != NVML_SUCCESS)
		return NULL;
	return device;
}

bool nvml_uses_mig(void *device)
{
	unsigned current = 0, pending = 0;

	return device && NVML(nvmlDeviceGetMigMode, device, &current, &pending) == NVML_SUCCESS &&
	       current == NVML_DEVICE_MIG_ENABLE;
}

/* Given an empty list to fill, NVML returns the number of entries that it has. */
static unsigned count_compute_processes(void *device)
{
	unsigned count = 0;
	int r = NVML(nvmlDeviceGetComputeRunningProcesses_v3, device, &count, NULL);

	return r == NVML_ERROR_INSUFFICIENT_SIZE ? count : 0;
}

unsigned nvml_count_users(void *device)
{
	unsigned graphics = 0;

	if (!device)
		return 0;
	if (NVML(nvmlDeviceGetGraphicsRunningProcesses_v3, device, &graphics, NULL) !=
	    NVML_ERROR_INSUFFICIENT_SIZE)
		graphics = 0;
	return count_compute_processes(device) + graphics;
}

unsigned nvml_count_replays(void *device)
{
	unsigned count = 0;

	if (!device || NVML(nvmlDeviceGetPcieReplayCounter, device, &count) != NVML_SUCCESS)
		return 0;
	return count;
}

/* -1 if it is not known. */
static int p2p_status(void *device, void *peer, int index)
{
	int status = -1;

	return NVML(nvmlDeviceGetP2PStatus, device, peer, index, &status) == NVML_SUCCESS ? status
											  : -1;
}

static bool has_active_nvlink(void *device)
{
	for (unsigned link = 0; link < MOST_NVLINKS; link++) {
		int active = 0;

		if (NVML(nvmlDeviceGetNvLinkState, device, link, &active) == NVML_SUCCESS &&
		    active == NVML_FEATURE_ENABLED)
			return true;
	}
	return false;
}

/* For a pair that has P2P. */
static enum p2p_nvml_status link_between(void *device, void *peer)
{
	int status = p2p_status(device, peer, NVML_P2P_CAPS_INDEX_NVLINK);

	if (status < 0)
		return P2P_NVML_UNKNOWN;
	return status == NVML_P2P_STATUS_OK && has_active_nvlink(device) ? P2P_NVML_NVLINK
									 : P2P_NVML_PCIE;
}

/* Like NCCL, this counts P2P as granted only if both reads and writes are. */
enum p2p_nvml_status nvml_pair_status(void *device, void *peer)
{
	if (!device || !peer)
		return P2P_NVML_UNKNOWN;
	if (nvml_uses_mig(device) || nvml_uses_mig(peer))
		return P2P_NVML_MIG;

	int status = p2p_status(device, peer, NVML_P2P_CAPS_INDEX_READ);
	if (status == NVML_P2P_STATUS_OK)
		status = p2p_status(device, peer, NVML_P2P_CAPS_INDEX_WRITE);
	switch (status) {
	case NVML_P2P_STATUS_OK:
		return link_between(device, peer);
	case NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED:
		return P2P_NVML_CHIPSET;
	case NVML_P2P_STATUS_GPU_NOT_SUPPORTED:
		return P2P_NVML_GPU;
	case NVML_P2P_STATUS_IOH_TOPOLOGY_NOT_SUPPORTED:
		return P2P_NVML_TOPOLOGY;
	case NVML_P2P_STATUS_DISABLED_BY_REGKEY:
		return P2P_NVML_REGISTRY_KEY;
	case NVML_P2P_STATUS_NOT_SUPPORTED:
		return P2P_NVML_UNSUPPORTED;
	default:
		return P2P_NVML_UNKNOWN;
	}
}

void nvml_move_near(void *device)
{
	if (device)
		(void)NVML(nvmlDeviceSetCpuAffinity, device);
}

static void report_gpu(const char *address, void *device)
{
	nvmlMemory_t memory = {};
	int display = 0;

	if (NVML(nvmlDeviceGetMemoryInfo, device, &memory) != NVML_SUCCESS)
		memory.total = 0;
	if (NVML(nvmlDeviceGetDisplayActive, device, &display) != NVML_SUCCESS)
		display = 0;
	tell_fact("gpu %s %llu %d", address, memory.total, display == NVML_FEATURE_ENABLED);
	if (count_compute_processes(device))
		tell_fact("in-use %s", address);
}

void nvml_report(const char **addresses)
{
	void *devices[P2P_MOST_WORKERS];

	for (size_t i = 0; addresses[i] && i < ELEMENTS(devices); i++) {
		devices[i] = nvml_find(addresses[i]);
		if (devices[i])
			report_gpu(addresses[i], devices[i]);
		for (size_t j = 0; j < i; j++)
			tell_fact("pair %s %s %s", addresses[j], addresses[i],
				  p2p_nvml_status_names[nvml_pair_status(devices[j], devices[i])]);
	}
	answer(P2P_RESULT_OK, NULL);
}
