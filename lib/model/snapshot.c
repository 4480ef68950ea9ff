/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/snapshot.h"

const struct p2p_device *p2p_snapshot_find_from(const struct p2p_snapshot *snap,
						p2p_address address)
{
	size_t index = p2p_facts_position(snap->facts, address);

	return index < snap->devices.count ? &snap->devices.items[index] : NULL;
}

const struct p2p_device *p2p_snapshot_find(const struct p2p_snapshot *snap, p2p_address address)
{
	const struct p2p_device *dev = p2p_snapshot_find_from(snap, address);

	return dev && dev->address == address ? dev : NULL;
}

const struct p2p_device *p2p_snapshot_find_label(const struct p2p_snapshot *snap, const char *label)
{
	p2p_address address;

	return p2p_address_parse(label, &address) ? p2p_snapshot_find(snap, address) : NULL;
}

const char *p2p_device_known_id(struct p2p_arena *arena, const struct p2p_device *dev)
{
	if (!dev || !dev->fn->device || dev->fn->id_guessed)
		return NULL;
	return p2p_format(arena, "%s", p2p_function_id(dev->fn).text);
}

/* Root, upstream, downstream, upstream: PCI Express allows no other order. */
static enum p2p_type infer_type(const struct p2p_device *dev)
{
	if (dev->fn->regs.type != P2P_TYPE_UNKNOWN || !p2p_function_is_bridge(dev->fn))
		return dev->fn->regs.type;
	if (dev->fn->gap)
		return P2P_TYPE_DOWNSTREAM; /* it may be one, and then its ACS is in question */
	if (!dev->parent)
		return P2P_TYPE_ROOT;
	if (dev->parent->type == P2P_TYPE_ROOT || dev->parent->type == P2P_TYPE_DOWNSTREAM)
		return P2P_TYPE_UPSTREAM;
	if (dev->parent->type == P2P_TYPE_UPSTREAM)
		return P2P_TYPE_DOWNSTREAM;
	return P2P_TYPE_UNKNOWN;
}

/* A Ryzen's graphics share a slot with the processor's own security and USB functions. */
static bool shares_slot_with_amd_cpu(const struct p2p_snapshot *snap, const struct p2p_device *dev)
{
	p2p_address slot = dev->address & ~(p2p_address)7;

	for (unsigned function = 0; function < 8; function++) {
		const struct p2p_device *sibling = p2p_snapshot_find(snap, slot | function);

		if (sibling && sibling->fn->vendor == P2P_VENDOR_AMD_CPU)
			return true;
	}
	return false;
}

static bool is_integrated(const struct p2p_snapshot *snap, const struct p2p_device *gpu)
{
	bool intel = gpu->fn->vendor == P2P_VENDOR_INTEL;

	if (intel && gpu->address == P2P_ADDRESS(0, 0, 2 << 3))
		return true;
	/* A hypervisor may put a card anywhere. */
	if (snap->host->virtual_machine)
		return false;
	if (gpu->type == P2P_TYPE_INTEGRATED || (intel && gpu->address <= 0xff))
		return true;
	return gpu->fn->vendor == P2P_VENDOR_AMD && shares_slot_with_amd_cpu(snap, gpu);
}

/* Climbs from a GPU through the switches that are part of its card. */
static void find_card(const struct p2p_hardware *hw, struct p2p_device *devices,
		      struct p2p_device *gpu)
{
	while (gpu->card->parent && gpu->card->parent->type == P2P_TYPE_DOWNSTREAM) {
		const struct p2p_device *down = gpu->card->parent, *up = down->parent;

		if (!up || gpu->card->fn->gap || down->fn->gap)
			return;
		if (!p2p_function_in(up->fn, hw->card_bridges))
			return;
		devices[up->index].in_card = true;
		devices[down->index].in_card = true;
		gpu->card = up;
	}
}

/* Intel's chipset root ports are devices 1a to 1d; the processor's own have low numbers. */
static bool is_chipset(const struct p2p_hardware *hw, const struct p2p_device *dev)
{
	unsigned slot = P2P_SLOT(dev->address);

	if (p2p_function_in(dev->fn, hw->chipsets))
		return true;
	return dev->fn->vendor == P2P_VENDOR_INTEL && dev->type == P2P_TYPE_ROOT && slot >= 0x1a &&
	       slot <= 0x1d;
}

/* Its parent has been classified already. */
static void classify(const struct p2p_snapshot *snap, const struct p2p_hardware *hw,
		     struct p2p_device *devices, struct p2p_device *dev)
{
	const struct p2p_function *fn = dev->fn;

	if (fn->parent) {
		dev->parent = p2p_snapshot_find(snap, fn->parent->address);
		dev->depth = dev->parent->depth + 1;
	}
	dev->type = infer_type(dev);
	dev->card = dev;
	dev->family = p2p_hardware_family(hw, fn);
	dev->chipset = is_chipset(hw, dev);
	dev->external = fn->removable || p2p_function_in(fn, hw->external) ||
			(dev->parent && dev->parent->external);
	dev->class = p2p_hardware_class(hw, fn);
	if (dev->class == P2P_CLASS_GPU && is_integrated(snap, dev))
		dev->class = P2P_CLASS_NONE;
	dev->classes = 1U << dev->class;
	if (p2p_hardware_is_rdma(hw, fn))
		dev->classes |= 1U << P2P_CLASS_RDMA;
	if (dev->class == P2P_CLASS_GPU) {
		dev->vram = p2p_hardware_vram(hw, fn);
		dev->model = p2p_hardware_model(hw, fn);
		find_card(hw, devices, dev);
	}
	if (dev->parent && dev->parent->in_card && dev->parent->type == P2P_TYPE_UPSTREAM)
		dev->in_card = true;
}

static void report_group(struct p2p_device *parent, const struct p2p_device *dev)
{
	uint32_t group = dev->group_below;

	if (!p2p_function_is_bridge(dev->fn))
		group = dev->fn->iommu_group ?: P2P_SEVERAL_GROUPS;
	if (!parent->group_below)
		parent->group_below = group;
	else if (group && group != parent->group_below)
		parent->group_below = P2P_SEVERAL_GROUPS;
}

/* Tells the parent what lies below it. Its children have told it already. */
static void report_upward(struct p2p_device *devices, struct p2p_device *dev)
{
	if (p2p_function_is_guest(dev->fn))
		dev->guest = dev;
	if (!dev->parent)
		return;

	struct p2p_device *parent = &devices[dev->parent->index];
	parent->classes_below |= dev->classes_below | dev->classes;
	parent->external |= dev->fn->removable;
	report_group(parent, dev);
	if (dev->guest)
		parent->guest = dev->guest;
}

/* A source that shows neither the CPU nor a bridge cannot show a hypervisor. */
static bool is_on_bare_metal(const struct p2p_facts *facts, const struct p2p_function *fn)
{
	if (facts->host.virtual_machine)
		return false;
	return p2p_facts_provide(facts, P2P_PROVIDES_CPU) || fn->parent;
}

static bool shows_nvswitch(const struct p2p_hardware *hw, const struct p2p_facts *facts,
			   const struct p2p_function *fn)
{
	if (p2p_function_is_guest(fn))
		return false;
	if (p2p_function_in(fn, hw->nvswitches))
		return true;
	/* A guest may be given such GPUs without their fabric, or with the host managing it. */
	return is_on_bare_metal(facts, fn) && p2p_function_in(fn, hw->switched_gpus);
}

const struct p2p_snapshot *p2p_snapshot_make(struct p2p_arena *arena, const struct p2p_facts *facts,
					     const struct p2p_hardware *hw)
{
	size_t count = facts->functions.count;
	struct p2p_snapshot *snap = p2p_alloc(arena, 1, sizeof(*snap));
	struct p2p_device *devices = p2p_alloc(arena, count, sizeof(*devices));

	if (!snap || !devices)
		return NULL;
	*snap = (struct p2p_snapshot){ facts, &facts->host, { devices, count } };
	for (size_t i = 0; i < count; i++) {
		const struct p2p_function *fn = facts->functions.items[i];

		devices[i] = (struct p2p_device){
			.fn = fn, .address = fn->address, .label = fn->label, .index = i
		};
		if (shows_nvswitch(hw, facts, fn))
			snap->has_nvswitch = true;
	}
	/* Parents sort before their children. */
	for (size_t i = 0; i < count; i++)
		classify(snap, hw, devices, &devices[i]);
	for (size_t i = count; i-- > 0;)
		report_upward(devices, &devices[i]);
	return snap;
}
