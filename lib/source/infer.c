/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "source/infer.h"
#include "cmdline/reservation.h"

/* The bridges of one domain that lead to each bus, as far as their registers say. */
struct bus_map {
	unsigned domain;
	const struct p2p_function *bridge[256];
	bool is_root[256];
};

static void mark_virtual_functions(struct p2p_facts *facts, const struct p2p_function *physical)
{
	const struct p2p_registers *regs = &physical->regs;

	for (p2p_address i = 0; i < regs->vf_count && regs->vf_offset; i++) {
		p2p_address address = physical->address + regs->vf_offset + i * regs->vf_stride;
		struct p2p_function *fn = p2p_facts_edit(facts, address);

		if (!fn || fn->virtual_function || p2p_function_is_bridge(fn))
			return;
		fn->virtual_function = true;
	}
}

/* A DPU shows virtio devices on bare metal, but no emulated bridge or display. */
static bool shows_hypervisor(const struct p2p_hardware *hw, const struct p2p_function *fn)
{
	unsigned base_class = fn->class_code >> 16;

	return (base_class == 0x03 || base_class == 0x06) && p2p_function_in(fn, hw->emulated);
}

static bool needs_a_bridge(const struct p2p_hardware *hw, const struct p2p_function *fn)
{
	switch (fn->regs.type) {
	case P2P_TYPE_UNKNOWN:
		return p2p_hardware_family(hw, fn) || p2p_hardware_class(hw, fn) == P2P_CLASS_GPU;
	case P2P_TYPE_UPSTREAM:
	case P2P_TYPE_DOWNSTREAM:
		return true;
	case P2P_TYPE_ENDPOINT:
		return p2p_hardware_class(hw, fn) != P2P_CLASS_NONE;
	default:
		return false;
	}
}

static bool lacks_its_bridge(const struct p2p_facts *facts, const struct p2p_hardware *hw,
			     const struct bus_map *map, const struct p2p_function *fn)
{
	unsigned bus = P2P_BUS(fn->address);

	if (fn->parent)
		return fn->parent->regs.secondary != bus;
	return !map->is_root[bus] && !facts->host.virtual_machine && needs_a_bridge(hw, fn);
}

static void attach(const struct p2p_facts *facts, const struct p2p_hardware *hw,
		   struct bus_map *map, struct p2p_function *fn)
{
	unsigned bus = P2P_BUS(fn->address);

	if (map->domain != P2P_DOMAIN(fn->address))
		*map = (struct bus_map){ .domain = P2P_DOMAIN(fn->address) };
	if (bus == 0 || fn->regs.type == P2P_TYPE_ROOT || fn->class_code >> 8 == 0x0600)
		map->is_root[bus] = true;

	if (!fn->parent)
		fn->parent = map->bridge[bus];
	if (!p2p_facts_provide(facts, P2P_PROVIDES_TREE) && !fn->virtual_function)
		fn->gap = lacks_its_bridge(facts, hw, map, fn);

	/* Buses are numbered depth first, so a deeper bridge comes later and takes its share. */
	if (p2p_function_is_bridge(fn) && fn->regs.secondary > bus) {
		unsigned last = MAX(fn->regs.subordinate, fn->regs.secondary);

		for (unsigned below = fn->regs.secondary; below <= last; below++)
			map->bridge[below] = fn;
	}
}

void p2p_facts_infer(struct p2p_facts *facts, const struct p2p_hardware *hw)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct bus_map map = {};

	EACH(fn, facts->functions) {
		if (!p2p_facts_provide(facts, P2P_PROVIDES_CPU) && shows_hypervisor(hw, *fn))
			facts->host.virtual_machine = true;
		mark_virtual_functions(facts, *fn);
	}
	EACH(fn, facts->functions)
		attach(facts, hw, &map, *fn);
	p2p_reservations_mark(facts, p2p_cmdline_parse(&scratch, facts->host.cmdline));
	facts->arena.failed |= scratch.failed;
}
