/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <linux/pci_regs.h>

#include "import/merge.h"

static bool ids_differ(const struct p2p_function *a, const struct p2p_function *b)
{
	if (!a->vendor || !b->vendor || a->regs.gone || b->regs.gone)
		return false;
	if (a->vendor != b->vendor)
		return true;
	return a->device && b->device && !a->id_guessed && !b->id_guessed && a->device != b->device;
}

/* Where the control word is not in its usual place, lspci's text shows another register. */
static bool acs_differs(const struct p2p_function *a, const struct p2p_function *b)
{
	const struct p2p_registers id = { .vendor = a->vendor, .device = a->device };

	if (a->regs.acs != P2P_YES || b->regs.acs != P2P_YES)
		return false;
	return p2p_acs_control_offset(&id) == PCI_ACS_CTRL &&
	       ((a->regs.acs_control ^ b->regs.acs_control) & P2P_ACS_BITS);
}

static bool known_and_unequal(uint64_t a, uint64_t b)
{
	return a && b && a != b;
}

/* What differs, or NULL. A link's speed does not count, since an idle GPU lowers it. */
static const char *find_difference(const struct p2p_function *a, const struct p2p_function *b)
{
	if (ids_differ(a, b))
		return "IDs";
	if (!a->regs.gone && !b->regs.gone &&
	    known_and_unequal(a->class_code >> 16, b->class_code >> 16))
		return "classes";
	if (known_and_unequal(a->regs.secondary, b->regs.secondary))
		return "buses below it";
	if (acs_differs(a, b))
		return "ACS settings";
	if (known_and_unequal(a->regs.width, b->regs.width))
		return "link widths";
	for (unsigned i = 0; i < P2P_BARS; i++)
		if (known_and_unequal(a->regs.bar[i].bytes, b->regs.bar[i].bytes))
			return "BAR sizes";
	return NULL;
}

int p2p_function_check_same(const struct p2p_function *a, const struct p2p_function *b,
			    struct p2p_error *err)
{
	const char *difference = find_difference(a, b);

	if (difference)
		return p2p_fail(err, -EINVAL, NOT_ONE_MACHINE "%s appears with two different %s",
				a->label, difference);
	return 0;
}

/* Both may have seen the same message, so counts are not added. */
static void merge_logged(struct p2p_arena *arena, struct p2p_logged *into,
			 const struct p2p_logged *from)
{
	into->aer_fatal = MAX(into->aer_fatal, from->aer_fatal);
	into->aer_nonfatal = MAX(into->aer_nonfatal, from->aer_nonfatal);
	into->fell_off_bus |= from->fell_off_bus;
	into->fell_off_bus_earlier |= from->fell_off_bus_earlier;
	into->no_atomics |= from->no_atomics;
	into->page_fault |= from->page_fault;
	into->reset |= from->reset;
	EACH(peer, from->refused_peers)
		if (!p2p_addresses_have(into->refused_peers, *peer))
			P2P_APPEND(arena, into->refused_peers, *peer);
	for (size_t i = 0; i < sizeof(into->xids.bits); i++) {
		into->xids.bits[i] |= from->xids.bits[i];
		into->earlier_xids.bits[i] |= from->earlier_xids.bits[i];
	}
}

static void copy_table(struct p2p_arena *arena, struct p2p_gpu_table *into,
		       const struct p2p_gpu_table *from)
{
	*into = *from;
	into->gpus = (__typeof__(into->gpus)){};
	EACH(gpu, from->gpus) {
		struct p2p_table_gpu copy = *gpu;

		copy.model = gpu->model ? p2p_format(arena, "%s", gpu->model) : NULL;
		copy.remotes = (struct p2p_addresses){};
		EACH(remote, gpu->remotes)
			P2P_APPEND(arena, copy.remotes, *remote);
		P2P_APPEND(arena, into->gpus, copy);
	}
}

int p2p_facts_merge(struct p2p_facts *capture, const struct p2p_facts *text, struct p2p_error *err)
{
	EACH(fn, text->functions) {
		struct p2p_function *captured = p2p_facts_edit(capture, (*fn)->address);

		if (!captured && capture->incomplete)
			continue;
		if (!captured)
			return p2p_fail(err, -EINVAL, NOT_ONE_MACHINE "the capture has no %s",
					(*fn)->label);

		int r = p2p_function_check_same(captured, *fn, err);
		if (r < 0)
			return r;
		captured->vram = captured->vram ?: (*fn)->vram;
	}
	EACH(logged, text->log) {
		struct p2p_logged *captured = p2p_facts_edit_log(capture, logged->address);

		if (captured)
			merge_logged(&capture->arena, captured, logged);

		struct p2p_function *fn = p2p_facts_edit(capture, logged->address);
		if (fn)
			fn->iommu_faults = MAX(fn->iommu_faults, logged->iommu_faults);
	}
	capture->source.provides |= text->source.provides & P2P_PROVIDES_KERNEL_LOG;
	for (size_t tool = 0; tool < P2P_SMI_TOOLS; tool++)
		copy_table(&capture->arena, &capture->tables[tool], &text->tables[tool]);
	return 0;
}
