/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The part of NVML that we use. A test holds it against nvml.h. */

enum {
	NVML_SUCCESS = 0,
	NVML_ERROR_NOT_SUPPORTED = 3,
	NVML_ERROR_NOT_FOUND = 6,
	NVML_ERROR_INSUFFICIENT_SIZE = 7,

	NVML_P2P_CAPS_INDEX_READ = 0,
	NVML_P2P_CAPS_INDEX_WRITE = 1,
	NVML_P2P_CAPS_INDEX_NVLINK = 2,

	NVML_P2P_STATUS_OK = 0,
	NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED = 1,
	NVML_P2P_STATUS_GPU_NOT_SUPPORTED = 2,
	NVML_P2P_STATUS_IOH_TOPOLOGY_NOT_SUPPORTED = 3,
	NVML_P2P_STATUS_DISABLED_BY_REGKEY = 4,
	NVML_P2P_STATUS_NOT_SUPPORTED = 5,

	NVML_DEVICE_MIG_ENABLE = 1,
	NVML_FEATURE_ENABLED = 1,
};

typedef struct {
	unsigned long long total;
	unsigned long long free;
	unsigned long long used;
} nvmlMemory_t;

int nvmlInit_v2(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **ret_device);
int nvmlDeviceGetP2PStatus(void *device, void *peer, int index, int *ret_status);
int nvmlDeviceGetNvLinkState(void *device, unsigned link, int *ret_active);
int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, void *ret_processes);
int nvmlDeviceGetGraphicsRunningProcesses_v3(void *device, unsigned *count, void *ret_processes);
int nvmlDeviceGetMigMode(void *device, unsigned *ret_current, unsigned *ret_pending);
int nvmlDeviceGetMemoryInfo(void *device, nvmlMemory_t *ret_memory);
int nvmlDeviceGetDisplayActive(void *device, int *ret_active);
int nvmlDeviceGetPcieReplayCounter(void *device, unsigned *ret_count);
int nvmlDeviceSetCpuAffinity(void *device);
