/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "pci/hardware.h"

enum p2p_class p2p_hardware_class(const struct p2p_hardware *hw, const struct p2p_device *dev)
{
	unsigned base = dev->class_code >> 16, kind = dev->class_code >> 8;

	if (dev->virtual_function)
		return P2P_CLASS_NONE;
	if (base == 0x02 || kind == 0x0c06)
		return P2P_CLASS_NIC;
	if (kind == 0x0108)
		return P2P_CLASS_NVME;
	if (p2p_device_in(dev, hw->not_gpus) || p2p_device_in(dev, hw->emulated))
		return P2P_CLASS_NONE;
	/* Display controllers need a known maker: most others are BMCs. */
	if (base == 0x12 || kind == 0x0302 || (base == 0x03 && p2p_device_in(dev, hw->gpus)))
		return P2P_CLASS_GPU;
	return P2P_CLASS_NONE;
}

const struct p2p_model *p2p_hardware_model(const struct p2p_hardware *hw,
					   const struct p2p_device *dev)
{
	EACH(model, hw->models)
		if (p2p_device_in(dev, model->ids))
			return model;
	return NULL;
}

static enum p2p_carriage bridge_carriage(const struct p2p_hardware *hw,
					 const struct p2p_device *dev)
{
	/* Of a bridge known only by its maker, only AMD's can be told. */
	if (!dev || (!dev->device && dev->vendor != P2P_VENDOR_AMD_CPU))
		return P2P_CARRIAGE_UNKNOWN;
	EACH(bridge, hw->host_bridges)
		if (p2p_device_in(dev, bridge->ids))
			return bridge->carriage;
	return P2P_CARRIAGE_UNLISTED;
}

enum p2p_carriage p2p_hardware_carriage(const struct p2p_hardware *hw,
					const struct p2p_snapshot *snap,
					const struct p2p_device *dev)
{
	/* As the kernel does: any Zen, else by the first function on the root bus. */
	if (snap->host.cpu_vendor == P2P_VENDOR_AMD_CPU && snap->host.cpu_family)
		return snap->host.cpu_family >= 0x17 ? P2P_CARRIAGE_CARRIES : P2P_CARRIAGE_UNLISTED;

	p2p_address root_bus = p2p_device_top(dev)->address & ~(p2p_address)0xff;
	enum p2p_carriage own = bridge_carriage(hw, p2p_snapshot_find_from(snap, root_bus));
	const struct p2p_device *first = p2p_snapshot_find(snap, 0);

	if (own == P2P_CARRIAGE_CARRIES || own == P2P_CARRIAGE_WITHIN)
		return own;
	return first || snap->source == P2P_SOURCE_LSPCI ? bridge_carriage(hw, first) : own;
}
