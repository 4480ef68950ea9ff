/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/numbering.h"

static bool is_bound_anywhere(const struct p2p_facts *facts, const char *driver)
{
	EACH(fn, facts->functions)
		if (streq((*fn)->driver, driver))
			return true;
	return false;
}

/* A driver that has no GPU may not have loaded yet. NVIDIA's loads when a job first asks for it. */
bool p2p_function_is_in_runtime(const struct p2p_facts *facts, const struct p2p_function *gpu)
{
	const char *driver = gpu->vendor == P2P_VENDOR_AMD ? "amdgpu" : "nvidia";

	if (!gpu->driver)
		return !p2p_function_is_guest(gpu) && !is_bound_anywhere(facts, driver);
	return streq(gpu->driver, driver) && !gpu->kfd_left_out;
}

bool p2p_gpu_is_in_runtime(const struct p2p_snapshot *snap, const struct p2p_device *dev)
{
	return (p2p_device_is_gpu_of(dev, P2P_VENDOR_NVIDIA) ||
		p2p_device_is_gpu_of(dev, P2P_VENDOR_AMD)) &&
	       p2p_function_is_in_runtime(snap->facts, dev->fn);
}

/* ROCm does not start until KFD has a GPU. Until then, the order of addresses is the best guess. */
static bool kfd_is_empty(const struct p2p_snapshot *snap)
{
	EACH(dev, snap->devices)
		if (dev->fn->kfd_node || dev->fn->kfd_numbers.count)
			return false;
	return p2p_facts_provide(snap->facts, P2P_PROVIDES_DRIVERS);
}

int64_t p2p_gpu_number(const struct p2p_snapshot *snap, const struct p2p_device *gpu)
{
	const struct p2p_facts *facts = snap->facts;
	int64_t number = 0;

	if (!p2p_gpu_is_in_runtime(snap, gpu))
		return -1;
	if (gpu->fn->kfd_numbers.count)
		return gpu->fn->kfd_numbers.items[0].number;
	if (gpu->fn->vendor == P2P_VENDOR_AMD && !kfd_is_empty(snap))
		return -1;
	/* nvidia-smi's tables list every GPU. A part of lspci's output may lack an earlier one. */
	if (facts->incomplete && !facts->lacks_lspci)
		return -1;

	for (const struct p2p_device *dev = snap->devices.items; dev != gpu; dev++)
		number += dev->fn->vendor == gpu->fn->vendor && p2p_gpu_is_in_runtime(snap, dev);
	return number;
}
