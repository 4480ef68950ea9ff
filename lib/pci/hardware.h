/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "pci/snapshot.h"

/* What is known about kinds of hardware. It comes from hardware.yaml, which explains each list. */

struct p2p_family {
	const char *name;
	struct p2p_ids ids;
	struct p2p_strings names;
};

struct p2p_model {
	struct p2p_ids ids;
	struct p2p_strings names;
	const char *name;
	uint64_t vram, dma_bits;
};

enum p2p_carriage {
	P2P_CARRIAGE_UNKNOWN,
	P2P_CARRIAGE_CARRIES,
	P2P_CARRIAGE_WITHIN,   /* between its own root ports; to another bridge it is unlisted */
	P2P_CARRIAGE_UNLISTED, /* the kernel's P2PDMA test refuses it; the hardware may work */
	P2P_CARRIAGE_REFUSES,
};

struct p2p_host_bridge {
	struct p2p_ids ids;
	enum p2p_carriage carriage;
};

struct p2p_vendor {
	uint16_t id;
	struct p2p_strings names;
};

struct p2p_hardware {
	LIST(struct p2p_family) families;
	LIST(struct p2p_model) models;
	LIST(struct p2p_host_bridge) host_bridges;
	LIST(struct p2p_vendor) vendors;
	struct p2p_ids gpus, not_gpus, card_bridges, chipsets, external, emulated;
};

static inline bool p2p_device_in(const struct p2p_device *dev, struct p2p_ids ids)
{
	return p2p_ids_have(ids, dev->vendor, dev->device);
}

/* The class that IDs alone suggest. p2p_snapshot_resolve() has the last word. */
enum p2p_class p2p_hardware_class(const struct p2p_hardware *hw, const struct p2p_device *dev);
const struct p2p_model *p2p_hardware_model(const struct p2p_hardware *hw,
					   const struct p2p_device *dev);

/* Whether the host bridge above `dev` carries traffic from one root port to another. */
enum p2p_carriage p2p_hardware_carriage(const struct p2p_hardware *hw,
					const struct p2p_snapshot *snap,
					const struct p2p_device *dev);

/* Links the devices of a sorted snapshot into a tree, and derives what each one is. */
void p2p_snapshot_resolve(struct p2p_snapshot *snap, const struct p2p_hardware *hw);
