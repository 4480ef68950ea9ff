/* SPDX-License-Identifier: GPL-2.0-or-later */

/* libnvidia-ml.so.1 */

#include "base/macro.h"
#include "fake.h"
#include "nvml-abi.h"

int nvmlInit_v2(void)
{
	while (fake_lies("nvml-hang"))
		pause();
	if (fake_lies("nvml-crash"))
		abort();
	return NVML_SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **ret_device)
{
	*ret_device = (void *)address;
	return fake_gpu_at(address) == FAKE_HOST ? NVML_ERROR_NOT_FOUND : NVML_SUCCESS;
}

/* With FAKE_ONLY, a pair is lied about if it includes that GPU. */
static bool pair_lies(const char *lie, const char *a, const char *b)
{
	const char *only = getenv("FAKE_ONLY");

	return fake_lies(lie) && (!only || streq(only, a) || streq(only, b));
}

int nvmlDeviceGetP2PStatus(void *device, void *peer, int index, int *ret_status)
{
	*ret_status = NVML_P2P_STATUS_OK;
	if (index == NVML_P2P_CAPS_INDEX_NVLINK && !pair_lies("nvlink", device, peer) &&
	    !fake_lies("dead-links"))
		*ret_status = NVML_P2P_STATUS_NOT_SUPPORTED;
	if (index == NVML_P2P_CAPS_INDEX_WRITE && fake_lies("read-only"))
		*ret_status = NVML_P2P_STATUS_DISABLED_BY_REGKEY;
	if (pair_lies("refuse", device, peer))
		*ret_status = NVML_P2P_STATUS_CHIPSET_NOT_SUPPORTED;
	return fake_lies("mute") ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

int nvmlDeviceGetMemoryInfo(void *device, nvmlMemory_t *ret_memory)
{
	ret_memory->total = strtoull(getenv("FAKE_VRAM") ?: "0", NULL, 10) << 30;
	return ret_memory->total ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

int nvmlDeviceGetDisplayActive(void *device, int *ret_active)
{
	*ret_active = streq(getenv("FAKE_DISPLAY"), device) ? NVML_FEATURE_ENABLED : 0;
	return NVML_SUCCESS;
}

int nvmlDeviceGetPcieReplayCounter(void *device, unsigned *ret_count)
{
	*ret_count = 1000 + (pair_lies("replays", device, device) ? fake_count_crossings() : 0);
	return NVML_SUCCESS;
}

int nvmlDeviceSetCpuAffinity(void *device)
{
	fake_move_near();
	return NVML_SUCCESS;
}

int nvmlDeviceGetNvLinkState(void *device, unsigned link, int *ret_active)
{
	*ret_active = link == 3 && !fake_lies("dead-links") ? NVML_FEATURE_ENABLED : 0;
	return NVML_SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, void *ret_processes)
{
	*count = pair_lies("busy", device, device);
	return *count ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

/* nvmlDeviceGetGraphicsRunningProcesses_v3 is left out, as in an older driver. */

int nvmlDeviceGetMigMode(void *device, unsigned *ret_current, unsigned *ret_pending)
{
	*ret_current = *ret_pending = fake_lies("mig") ? NVML_DEVICE_MIG_ENABLE : 0;
	return NVML_SUCCESS;
}
