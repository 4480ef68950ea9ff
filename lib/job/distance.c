/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/distance.h"
#include "source/attributes.h"

#define BROADCOM 0x1000

/* NCCL tells the levels apart by the top digit of the subsystem's device ID. */
static const struct {
	uint16_t device;
	uint32_t outer, inner;
} chips[] = {
	{ 0xc010, 0x1000a000, 0x1000a000 }, /* PEX880xx */
	{ 0xc030, 0x10000000, 0x10001000 }, /* PEX890xx */
};

/* The upstream port of the switch that a card or another switch hangs on, or NULL. */
static const struct p2p_device *switch_above(const struct p2p_device *dev)
{
	return dev && dev->parent ? dev->parent->parent : NULL;
}

static bool has_ids(const struct p2p_root *root, const struct p2p_device *port, uint16_t device,
		    uint32_t subsystem)
{
	return port && port->fn->vendor == BROADCOM && port->fn->device == device &&
	       (p2p_sysfs_subsystem(root, port->fn) & 0xfffff000) == subsystem;
}

static bool looks_inner(const struct p2p_root *root, const struct p2p_device *port)
{
	for (size_t i = 0; i < ELEMENTS(chips); i++)
		if (has_ids(root, port, chips[i].device, chips[i].inner) &&
		    has_ids(root, switch_above(port), chips[i].device, chips[i].outer))
			return true;
	return false;
}

/* NCCL merges from the top down, and a level that has been merged takes in no other. */
static const struct p2p_device *chip_of(const struct p2p_root *root, const struct p2p_device *gpu)
{
	const struct p2p_device *own = switch_above(gpu->card);
	bool is_inner = false;

	for (const struct p2p_device *port = own; looks_inner(root, port);
	     port = switch_above(port))
		is_inner = !is_inner;
	return is_inner ? switch_above(own) : own;
}

enum p2p_level p2p_job_distance(const struct p2p_job_host *host, const struct p2p_pair *pair)
{
	enum p2p_level level = p2p_pair_level(pair);

	if (level == P2P_LEVEL_PXB && host->root &&
	    chip_of(host->root, pair->a) == chip_of(host->root, pair->b))
		return P2P_LEVEL_PIX;
	return level;
}
