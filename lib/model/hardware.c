/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/hardware.h"

const char *const p2p_class_names[] = { "other", "gpu", "nic", "nvme", "rdma", NULL };

enum p2p_class p2p_hardware_class(const struct p2p_hardware *hw, const struct p2p_function *fn)
{
	unsigned base = fn->class_code >> 16, kind = fn->class_code >> 8;

	if (fn->virtual_function)
		return P2P_CLASS_NONE;
	if (base == 0x02 || kind == 0x0c06)
		return P2P_CLASS_NIC;
	if (kind == 0x0108)
		return P2P_CLASS_NVME;
	if (base != 0x03 && base != 0x12) /* display controllers and accelerators */
		return P2P_CLASS_NONE;
	if (p2p_function_in(fn, hw->not_gpus) || p2p_function_in(fn, hw->emulated))
		return P2P_CLASS_NONE;
	/* A display controller that is not a 3D one needs a known maker: most others are BMCs. */
	if (base == 0x12 || kind == 0x0302 || p2p_function_in(fn, hw->gpus))
		return P2P_CLASS_GPU;
	return P2P_CLASS_NONE;
}

const struct p2p_family *p2p_hardware_family(const struct p2p_hardware *hw,
					     const struct p2p_function *fn)
{
	if (!p2p_function_is_bridge(fn))
		return NULL;
	EACH(family, hw->families)
		if (p2p_function_in(fn, family->ids))
			return family;
	return NULL;
}

const struct p2p_model *p2p_hardware_model(const struct p2p_hardware *hw,
					   const struct p2p_function *fn)
{
	EACH(model, hw->models)
		if (p2p_function_in(fn, model->ids))
			return model;
	return NULL;
}

const struct p2p_family *p2p_hardware_chip(const struct p2p_hardware *hw,
					   const struct p2p_function *gpu)
{
	EACH(chip, hw->chips)
		if (p2p_function_in(gpu, chip->ids))
			return chip;
	return NULL;
}

uint64_t p2p_hardware_vram(const struct p2p_hardware *hw, const struct p2p_function *gpu)
{
	if (gpu->vram || gpu->id_guessed)
		return gpu->vram;
	EACH(vram, hw->vram)
		if (p2p_function_in(gpu, vram->ids))
			return vram->bytes;
	return 0;
}

uint64_t p2p_hardware_vram_at_most(const struct p2p_hardware *hw, const struct p2p_function *gpu)
{
	EACH(vram, hw->vram_at_most)
		if (p2p_function_in(gpu, vram->ids))
			return vram->bytes;
	return 0;
}

bool p2p_hardware_is_rdma(const struct p2p_hardware *hw, const struct p2p_function *fn)
{
	unsigned kind = fn->class_code >> 8;

	if (p2p_hardware_class(hw, fn) != P2P_CLASS_NIC)
		return false;
	return fn->rdma_name || fn->rdma_by_maker || kind == 0x0207 || kind == 0x0c06 ||
	       p2p_strings_have(hw->rdma_drivers, fn->driver);
}

enum p2p_host_p2p p2p_hardware_host_p2p(const struct p2p_hardware *hw,
					const struct p2p_function *bridge)
{
	/* With no device ID, only an AMD bridge can be judged: the table has a rule for all of
	 * them. */
	if (!bridge->device && bridge->vendor != P2P_VENDOR_AMD_CPU)
		return P2P_HOST_P2P_UNKNOWN;
	EACH(listed, hw->host_bridges)
		if (p2p_function_in(bridge, listed->ids))
			return listed->support;
	return P2P_HOST_P2P_UNLISTED;
}
