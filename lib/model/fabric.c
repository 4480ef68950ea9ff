/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/fabric.h"

const char *const p2p_transport_names[] = { "pcie", "nvlink", "xgmi", NULL };

static bool are_twins(const struct p2p_device *a, const struct p2p_device *b)
{
	return a->class == P2P_CLASS_GPU && b->class == P2P_CLASS_GPU &&
	       a->fn->vendor == b->fn->vendor && a->fn->device == b->fn->device;
}

/* Modules are 3D controllers, unlike a card that drives the machine's display. */
bool p2p_gpu_is_on_nvswitch(const struct p2p_snapshot *snap, const struct p2p_device *gpu)
{
	return snap->has_nvswitch && p2p_device_is_gpu_of(gpu, P2P_VENDOR_NVIDIA) &&
	       gpu->fn->class_code >> 8 == 0x0302;
}

/* A link's other end may be unknown. If only two GPUs have links up, those links join them. */
static bool are_the_only_ones_with_nvlinks(const struct p2p_snapshot *snap,
					   const struct p2p_device *a, const struct p2p_device *b)
{
	if (!a->fn->nvlinks_up || !b->fn->nvlinks_up || a->fn->fabric_links.count ||
	    a->fn->fabric_links_known)
		return false;
	EACH(dev, snap->devices)
		if (dev->fn->nvlinks_up && dev != a && dev != b)
			return false;
	return true;
}

static bool nvlink_is_ruled_out(const struct p2p_snapshot *snap, const struct p2p_device *gpu)
{
	return gpu->fn->vendor == P2P_VENDOR_NVIDIA && snap->host->nvidia_pcie_only;
}

enum p2p_transport p2p_transport_between(const struct p2p_snapshot *snap,
					 const struct p2p_device *a, const struct p2p_device *b)
{
	if (a->class != P2P_CLASS_GPU || b->class != P2P_CLASS_GPU)
		return P2P_TRANSPORT_PCIE;

	enum p2p_nvml_status answer = p2p_nvml_status_between(a->fn, b->fn);
	if (answer == P2P_NVML_NVLINK)
		return P2P_TRANSPORT_NVLINK;
	if (nvlink_is_ruled_out(snap, a))
		return P2P_TRANSPORT_PCIE;
	/* With an NVSwitch, the driver never falls back to PCIe. */
	if (are_twins(a, b) && p2p_gpu_is_on_nvswitch(snap, a))
		return P2P_TRANSPORT_NVLINK;
	if (answer == P2P_NVML_PCIE)
		return P2P_TRANSPORT_PCIE;
	if (p2p_addresses_have(a->fn->fabric_links, b->address) ||
	    p2p_addresses_have(b->fn->fabric_links, a->address))
		return a->fn->vendor == P2P_VENDOR_AMD ? P2P_TRANSPORT_XGMI : P2P_TRANSPORT_NVLINK;
	return are_the_only_ones_with_nvlinks(snap, a, b) ? P2P_TRANSPORT_NVLINK
							  : P2P_TRANSPORT_PCIE;
}

static bool shows_all_its_links(const struct p2p_snapshot *snap, const struct p2p_function *gpu)
{
	if (gpu->fabric_links_known)
		return true;
	if (gpu->vendor == P2P_VENDOR_AMD)
		return p2p_facts_provide(snap->facts, P2P_PROVIDES_XGMI) && gpu->driver;
	return gpu->nvlinks_known && (!gpu->nvlinks_up || gpu->fabric_links.count);
}

bool p2p_link_may_be_hidden(const struct p2p_hardware *hw, const struct p2p_snapshot *snap,
			    const struct p2p_device *a, const struct p2p_device *b)
{
	if (!are_twins(a, b) || !p2p_function_in(a->fn, hw->linkable))
		return false;
	if (p2p_nvml_status_between(a->fn, b->fn) || nvlink_is_ruled_out(snap, a))
		return false;
	return !shows_all_its_links(snap, a->fn) && !shows_all_its_links(snap, b->fn);
}
