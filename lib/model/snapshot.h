/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The facts as a tree, with what each function is. Nothing changes a snapshot once it is made. */

#include "model/hardware.h"

/* A `group_below` for endpoints that are in several IOMMU groups, or in none that is known. */
#define P2P_SEVERAL_GROUPS UINT32_MAX

/* A function in its place. */
struct p2p_device {
	const struct p2p_function *fn;
	p2p_address address;
	const char *label;
	size_t index; /* in the snapshot's list */

	const struct p2p_device *parent;
	const struct p2p_device *card;  /* the topmost bridge inside its card, or itself */
	const struct p2p_device *guest; /* a function at or below it that VFIO has or will get */
	unsigned depth;

	enum p2p_type type; /* inferred from the tree where the registers are unread */
	enum p2p_class class;
	unsigned classes, classes_below; /* a bit for each enum p2p_class that matches */
	uint64_t vram;                   /* a GPU's; 0 for unknown */
	const struct p2p_family *family;
	const struct p2p_model *model;
	bool in_card, external, chipset;
	uint32_t group_below; /* the one IOMMU group of all endpoints below it, as in its facts */
};

struct p2p_devices {
	const struct p2p_device **items;
	size_t count;
};

struct p2p_snapshot {
	const struct p2p_facts *facts;
	const struct p2p_host *host;
	LIST(const struct p2p_device) devices; /* by address */
	bool has_nvswitch;
};

/* It points into `facts` and `hw`. NULL if out of memory. */
const struct p2p_snapshot *p2p_snapshot_make(struct p2p_arena *arena, const struct p2p_facts *facts,
					     const struct p2p_hardware *hw);

static inline bool p2p_device_is_rdma(const struct p2p_device *dev)
{
	return dev->classes & 1U << P2P_CLASS_RDMA;
}

static inline bool p2p_device_is_gpu_of(const struct p2p_device *dev, uint16_t vendor)
{
	return dev->class == P2P_CLASS_GPU && dev->fn->vendor == vendor;
}

/* The device at this address or, for _from, the first at or after it. NULL if there is none. */
const struct p2p_device *p2p_snapshot_find(const struct p2p_snapshot *snap, p2p_address address);
const struct p2p_device *p2p_snapshot_find_from(const struct p2p_snapshot *snap,
						p2p_address address);

/* The same by an address as text. NULL too for text that is no address. */
const struct p2p_device *p2p_snapshot_find_label(const struct p2p_snapshot *snap,
						 const char *label);

/* 1000:c010. NULL if the ID is unknown or only guessed from a name, and for a NULL `dev`. */
const char *p2p_device_known_id(struct p2p_arena *arena, const struct p2p_device *dev);
