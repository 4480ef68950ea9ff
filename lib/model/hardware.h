/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What is known about kinds of hardware. It comes from hardware.yaml, which explains each list. */

#include "model/facts.h"

enum p2p_class {
	P2P_CLASS_NONE,
	P2P_CLASS_GPU,
	P2P_CLASS_NIC,
	P2P_CLASS_NVME,
	P2P_CLASS_RDMA, /* never a device's own class: an RDMA NIC is a NIC, and matches this too */
};

extern const char *const p2p_class_names[];

struct p2p_family {
	const char *name;
	struct p2p_ids ids;
	struct p2p_strings names;
};

struct p2p_model {
	struct p2p_ids ids;
	struct p2p_strings names;
	const char *name;
	uint64_t dma_bits, nvlinks;
};

/* Whether a host bridge passes traffic from one root port to another. Later values are worse. */
enum p2p_host_p2p {
	P2P_HOST_P2P_UNKNOWN,
	P2P_HOST_P2P_SUPPORTED,
	P2P_HOST_P2P_SAME_BRIDGE, /* between its own root ports; to another bridge it is unlisted */
	P2P_HOST_P2P_NEWLY_LISTED, /* only kernels from 2026 on accept it */
	P2P_HOST_P2P_UNLISTED,     /* the kernel's P2PDMA test refuses it; the hardware may work */
	P2P_HOST_P2P_DISPUTED,     /* unlisted, and some owners report that peer reads fail */
};

struct p2p_host_bridge {
	struct p2p_ids ids;
	enum p2p_host_p2p support;
};

struct p2p_vendor {
	uint16_t id;
	struct p2p_strings names;
};

struct p2p_vram {
	struct p2p_ids ids;
	uint64_t bytes;
};

enum p2p_xid_cause {
	P2P_XID_APPLICATION,
	P2P_XID_DRIVER,
	P2P_XID_HARDWARE,
};

struct p2p_xid {
	uint64_t code;
	enum p2p_xid_cause cause;
	const char *meaning;
};

struct p2p_hardware {
	LIST(struct p2p_family) families, chips;
	LIST(struct p2p_vram) vram, vram_at_most;
	LIST(struct p2p_xid) xids;
	struct p2p_strings rdma_drivers;
	LIST(struct p2p_model) models;
	LIST(struct p2p_host_bridge) host_bridges;
	LIST(struct p2p_vendor) vendors;
	struct p2p_ids gpus, not_gpus, card_bridges, chipsets, external, emulated;
	struct p2p_ids linkable, nvswitches, switched_gpus, fixed_bars, need_atomics, coherent_gpus;
	struct p2p_ids grace, no_p2p_across_sockets, rdma_needs_bridge, unlinkable, linked_in_pairs;
	struct p2p_ids switch_functions;
};

/* The class that IDs alone suggest. Its place in the tree can still rule a GPU out. */
enum p2p_class p2p_hardware_class(const struct p2p_hardware *hw, const struct p2p_function *fn);

/* These give NULL for hardware that is not listed. Only a bridge has a family. */
const struct p2p_family *p2p_hardware_family(const struct p2p_hardware *hw,
					     const struct p2p_function *fn);
const struct p2p_model *p2p_hardware_model(const struct p2p_hardware *hw,
					   const struct p2p_function *fn);

const struct p2p_family *p2p_hardware_chip(const struct p2p_hardware *hw,
					   const struct p2p_function *gpu);

/* The size of VRAM from the source, or else from the table of models. 0 if neither has it. */
uint64_t p2p_hardware_vram(const struct p2p_hardware *hw, const struct p2p_function *gpu);

/* The largest VRAM of a model that comes in several sizes. 0 if it is not listed. */
uint64_t p2p_hardware_vram_at_most(const struct p2p_hardware *hw, const struct p2p_function *gpu);

bool p2p_hardware_is_rdma(const struct p2p_hardware *hw, const struct p2p_function *fn);

/* `bridge` is the first function on a root bus. */
enum p2p_host_p2p p2p_hardware_host_p2p(const struct p2p_hardware *hw,
					const struct p2p_function *bridge);
