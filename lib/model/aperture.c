/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/aperture.h"

static unsigned largest_bar(const struct p2p_device *dev)
{
	uint64_t most = 0;
	unsigned index = 0;

	for (unsigned i = 0; i < P2P_BARS; i++) {
		uint64_t bytes = MAX(dev->fn->bar[i].bytes, dev->fn->regs.bar[i].bytes);

		if (bytes > most) {
			most = bytes;
			index = i;
		}
	}
	return index;
}

static unsigned aperture_index(const struct p2p_device *dev)
{
	if (dev->class != P2P_CLASS_GPU)
		return largest_bar(dev);
	switch (dev->fn->vendor) {
	case P2P_VENDOR_AMD:
		return 0;
	case P2P_VENDOR_INTEL:
		return 2;
	case P2P_VENDOR_NVIDIA: /* the second memory BAR */
		if (dev->fn->bar[1].bytes)
			return 1;
		return dev->fn->regs.bar[0].wide || dev->fn->bar[2].bytes ? 2 : 1;
	default:
		return largest_bar(dev);
	}
}

struct p2p_aperture p2p_aperture_of(const struct p2p_device *dev)
{
	unsigned index = aperture_index(dev);
	const struct p2p_bar_register *reg = &dev->fn->regs.bar[index];
	const struct p2p_bar *bar = &dev->fn->bar[index];
	struct p2p_aperture aperture = {
		.index = index,
		.assigned = bar->assigned,
		.start = bar->start,
		.bytes = bar->bytes ?: reg->bytes,
		.vram = dev->vram,
		.zeroed = bar->assigned == P2P_YES && dev->fn->regs.bars_read && !reg->address,
	};

	/* A hex dump has no word from the kernel, only the register. */
	if (aperture.assigned == P2P_UNKNOWN && dev->fn->regs.bars_read) {
		aperture.assigned = p2p_tristate(reg->address);
		aperture.start = reg->address;
	}
	/* Some firmware understates what it offers, and the kernel knows better. */
	if (reg->max_bytes)
		aperture.max_bytes = MAX(reg->max_bytes, aperture.bytes);
	if (aperture.assigned == P2P_NO)
		aperture.start = aperture.bytes = 0;
	return aperture;
}

bool p2p_aperture_is_beyond_reach(const struct p2p_aperture *bar, const struct p2p_device *dev)
{
	return dev->model && dev->model->dma_bits && bar->assigned == P2P_YES &&
	       (bar->start + MAX(bar->bytes, 1) - 1) >> dev->model->dma_bits;
}
