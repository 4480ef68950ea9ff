/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Turns a list of functions into a tree, and works out what each one is. */

#include "pci/hardware.h"

/* The bridges of one domain that lead to each bus, as far as their registers say. */
struct bus_map {
	unsigned domain;
	struct p2p_device *bridge[256];
	bool root[256];
};

static void mark_virtual_functions(struct p2p_snapshot *snap, const struct p2p_device *physical)
{
	const struct p2p_registers *regs = &physical->regs;

	for (p2p_address i = 0; i < regs->vf_count && regs->vf_offset; i++) {
		struct p2p_device *dev = p2p_snapshot_find(
			snap, physical->address + regs->vf_offset + i * regs->vf_stride);

		if (!dev || dev->virtual_function || p2p_device_is_bridge(dev))
			return;
		dev->virtual_function = true;
	}
}

static bool needs_a_bridge(const struct p2p_hardware *hw, const struct p2p_device *dev)
{
	enum p2p_type type = dev->regs.type;

	if (type == P2P_TYPE_UNKNOWN)
		return dev->family || p2p_hardware_class(hw, dev) == P2P_CLASS_GPU;
	return type == P2P_TYPE_UPSTREAM || type == P2P_TYPE_DOWNSTREAM ||
	       (type == P2P_TYPE_ENDPOINT && p2p_hardware_class(hw, dev) != P2P_CLASS_NONE);
}

static void attach(struct p2p_snapshot *snap, const struct p2p_hardware *hw, struct bus_map *map,
		   struct p2p_device *dev)
{
	unsigned bus = P2P_BUS(dev->address);

	if (map->domain != P2P_DOMAIN(dev->address))
		*map = (struct bus_map){ .domain = P2P_DOMAIN(dev->address) };
	map->root[bus] |=
		bus == 0 || dev->regs.type == P2P_TYPE_ROOT || dev->class_code >> 8 == 0x0600;

	if (!dev->parent)
		dev->parent = map->bridge[bus];
	if (snap->source == P2P_SOURCE_LSPCI && !dev->virtual_function)
		dev->gap = dev->parent ? dev->parent->regs.secondary != bus
				       : !map->root[bus] && !snap->host.virtual_machine &&
						 needs_a_bridge(hw, dev);
	if (dev->parent) {
		dev->depth = dev->parent->depth + 1;
		dev->parent->children += !dev->gap;
	}
	/* Buses are numbered depth first, so a deeper bridge comes later and takes its share. */
	if (p2p_device_is_bridge(dev) && dev->regs.secondary > bus)
		for (unsigned b = dev->regs.secondary;
		     b <= MAX(dev->regs.subordinate, dev->regs.secondary); b++)
			map->bridge[b] = dev;
}

/* Root, upstream, downstream, upstream: PCI Express allows no other order. */
static enum p2p_type infer_type(const struct p2p_device *dev)
{
	if (dev->regs.type != P2P_TYPE_UNKNOWN || !p2p_device_is_bridge(dev))
		return dev->regs.type;
	if (dev->gap)
		return P2P_TYPE_DOWNSTREAM; /* it may be one, and then its ACS is in question */
	if (!dev->parent)
		return P2P_TYPE_ROOT;
	if (dev->parent->type == P2P_TYPE_ROOT || dev->parent->type == P2P_TYPE_DOWNSTREAM)
		return P2P_TYPE_UPSTREAM;
	return dev->parent->type == P2P_TYPE_UPSTREAM ? P2P_TYPE_DOWNSTREAM : P2P_TYPE_UNKNOWN;
}

static bool is_integrated(const struct p2p_snapshot *snap, const struct p2p_device *dev)
{
	if (dev->vendor == P2P_VENDOR_INTEL && dev->address == P2P_ADDRESS(0, 0, 2 << 3))
		return true;
	/* A hypervisor may put a card anywhere. */
	if (snap->host.virtual_machine)
		return false;
	if (dev->type == P2P_TYPE_INTEGRATED ||
	    (dev->vendor == P2P_VENDOR_INTEL && dev->address <= 0xff))
		return true;

	/* A Ryzen's graphics share a slot with the processor's own security and USB functions. */
	for (unsigned function = 0; dev->vendor == P2P_VENDOR_AMD && function < 8; function++) {
		const struct p2p_device *sibling =
			p2p_snapshot_find(snap, (dev->address & ~(p2p_address)7) | function);

		if (sibling && sibling->vendor == P2P_VENDOR_AMD_CPU)
			return true;
	}
	return false;
}

static void find_card(const struct p2p_hardware *hw, struct p2p_device *gpu)
{
	while (gpu->card->parent && gpu->card->parent->type == P2P_TYPE_DOWNSTREAM) {
		struct p2p_device *down = gpu->card->parent, *up = down->parent;

		if (!up || gpu->card->gap || down->gap || !p2p_device_in(up, hw->card_bridges))
			return;
		up->in_card = down->in_card = true;
		gpu->card = up;
	}
}

/* Intel's chipset root ports are devices 1a to 1d; the processor's own have low numbers. */
static bool is_chipset(const struct p2p_hardware *hw, const struct p2p_device *dev)
{
	unsigned slot = P2P_SLOT(dev->address);

	return p2p_device_in(dev, hw->chipsets) ||
	       (dev->vendor == P2P_VENDOR_INTEL && dev->type == P2P_TYPE_ROOT && slot >= 0x1a &&
		slot <= 0x1d);
}

static void classify(const struct p2p_snapshot *snap, const struct p2p_hardware *hw,
		     struct p2p_device *dev)
{
	dev->type = infer_type(dev);
	dev->card = dev;
	dev->chipset = is_chipset(hw, dev);
	dev->external = dev->removable || p2p_device_in(dev, hw->external) ||
			(dev->parent && dev->parent->external);
	dev->class = p2p_hardware_class(hw, dev);
	if (dev->class == P2P_CLASS_GPU && is_integrated(snap, dev))
		dev->class = P2P_CLASS_NONE;
	if (dev->class == P2P_CLASS_GPU) {
		dev->model = p2p_hardware_model(hw, dev);
		find_card(hw, dev);
	}
	if (dev->parent && dev->parent->in_card && dev->parent->type == P2P_TYPE_UPSTREAM)
		dev->in_card = true;
}

/* Tells the parent what lies below it. Children sort after their parents. */
static void report_upward(struct p2p_device *dev)
{
	struct p2p_device *parent = dev->parent;

	if (p2p_device_is_guest(dev))
		dev->guest = dev;
	if (!parent)
		return;
	parent->classes_below |= dev->classes_below | 1U << dev->class;
	parent->external |= dev->removable;
	if (dev->guest)
		parent->guest = dev->guest;
}

void p2p_snapshot_resolve(struct p2p_snapshot *snap, const struct p2p_hardware *hw)
{
	struct bus_map map = {};

	EACH(item, snap->devices) {
		struct p2p_device *dev = *item;

		/* A DPU shows virtio devices on bare metal, but no emulated bridge or display. */
		if (snap->source == P2P_SOURCE_LSPCI && p2p_device_in(dev, hw->emulated) &&
		    (dev->class_code >> 16 == 0x03 || dev->class_code >> 16 == 0x06))
			snap->host.virtual_machine = true;
		EACH(family, hw->families)
			if (p2p_device_is_bridge(dev) && p2p_device_in(dev, family->ids))
				dev->family = family;
		mark_virtual_functions(snap, dev);
	}
	EACH(item, snap->devices) {
		attach(snap, hw, &map, *item);
		classify(snap, hw, *item);
	}
	for (size_t i = snap->devices.count; i-- > 0;)
		report_upward(snap->devices.items[i]);
}
