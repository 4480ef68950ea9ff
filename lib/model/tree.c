/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/tree.h"

bool p2p_device_is_port(const struct p2p_device *dev)
{
	return (dev->type == P2P_TYPE_ROOT || dev->type == P2P_TYPE_DOWNSTREAM) &&
	       dev->fn->regs.acs != P2P_NO;
}

bool p2p_device_redirects(const struct p2p_device *dev)
{
	return dev->fn->regs.acs == P2P_YES && (dev->fn->regs.acs_control & P2P_ACS_REDIRECT);
}

const struct p2p_device *p2p_device_top(const struct p2p_device *dev)
{
	while (dev->parent)
		dev = dev->parent;
	return dev;
}

const char *p2p_device_path(struct p2p_arena *arena, const struct p2p_device *dev)
{
	const char *top = p2p_device_top(dev)->label;
	const size_t hop = strlen("/00.0"), start = strlen(top);
	char *path = p2p_alloc(arena, start + hop * dev->depth + 1, 1);

	if (!path)
		return "";
	stpcpy(path, top);
	for (; dev->parent; dev = dev->parent) {
		char *place = path + start + hop * (dev->depth - 1);

		/* A label ends in ":00.0". */
		memcpy(place, dev->label + strlen(dev->label) - hop, hop);
		place[0] = '/';
	}
	return path;
}

const struct p2p_device *p2p_device_guest_reach(const struct p2p_device *port)
{
	const struct p2p_device *reach = port;

	for (; port; port = port->parent)
		if (port->type == P2P_TYPE_UPSTREAM)
			reach = port;
	return reach;
}

bool p2p_device_leads_to(const struct p2p_device *dev, const struct p2p_device *below)
{
	while (below && below->depth > dev->depth)
		below = below->parent;
	return below == dev;
}

size_t p2p_device_count_gpus(const struct p2p_snapshot *snap, const struct p2p_device *dev)
{
	size_t count = 0;

	EACH(below, snap->devices)
		count += below->class == P2P_CLASS_GPU && p2p_device_leads_to(dev, below);
	return count;
}

bool p2p_device_is_part_of(const struct p2p_device *dev, const struct p2p_device *main)
{
	if (dev->fn->vendor != main->fn->vendor)
		return false;
	/* On a root bus, one slot holds parts of the chipset that have nothing in common. */
	if (dev->parent && dev->address >> 3 == main->address >> 3)
		return true;
	return p2p_device_leads_to(main->card, dev);
}

bool p2p_device_is_placed(const struct p2p_device *dev)
{
	while (dev && !dev->fn->gap)
		dev = dev->parent;
	return !dev;
}
