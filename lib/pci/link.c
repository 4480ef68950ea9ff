/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "pci/link.h"

bool p2p_link_above(const struct p2p_device *dev, struct p2p_link *ret)
{
	const struct p2p_device *port = dev->parent;

	if (!port || port->in_card ||
	    (port->type != P2P_TYPE_ROOT && port->type != P2P_TYPE_DOWNSTREAM))
		return false;
	*ret = (struct p2p_link){};
	if (dev->gap)
		return true;

	/* Both ends report the same link. One of them may be unread. */
	const struct p2p_registers *status =
		dev->regs.speed && dev->regs.width ? &dev->regs : &port->regs;
	if (status->speed && status->width) {
		ret->speed = status->speed;
		ret->width = status->width;
	}
	ret->max_speed = MIN(dev->regs.max_speed, port->regs.max_speed);
	ret->max_width = MIN(dev->regs.max_width, port->regs.max_width);
	ret->speed = MIN(ret->speed, ret->max_speed ?: ret->speed);
	ret->width = MIN(ret->width, ret->max_width ?: ret->width);
	if (port->regs.target_speed < ret->max_speed && ret->speed <= port->regs.target_speed)
		ret->limit = port->regs.target_speed;
	return true;
}

bool p2p_link_is_a_gpus(const struct p2p_device *dev)
{
	return dev->class == P2P_CLASS_GPU || dev->in_card;
}

unsigned p2p_link_mb_per_s(unsigned speed, unsigned width)
{
	static const struct {
		unsigned megatransfers, data_bits, line_bits;
	} generations[] = {
		{ 2500, 8, 10 },     { 5000, 8, 10 },     { 8000, 128, 130 },
		{ 16000, 128, 130 }, { 32000, 128, 130 }, { 64000, 1, 1 },
	};

	if (speed < 1 || speed > ELEMENTS(generations))
		return 0;

	uint64_t bits = (uint64_t)width * generations[speed - 1].megatransfers *
			generations[speed - 1].data_bits;
	uint64_t divisor = UINT64_C(8) * generations[speed - 1].line_bits;
	return (unsigned)((bits + divisor / 2) / divisor);
}

struct p2p_label p2p_link_label(unsigned speed, unsigned width)
{
	return speed && width ? p2p_label("Gen%u x%u", speed, width) : p2p_label("unknown");
}
