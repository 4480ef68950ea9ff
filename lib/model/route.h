/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/fabric.h"
#include "model/tree.h"

enum p2p_relation {
	P2P_RELATION_UNKNOWN,
	P2P_PIX,
	P2P_PXB,
	P2P_PHB,
	P2P_NODE,
	P2P_SYS,
};

enum p2p_route {
	P2P_ROUTE_UNKNOWN,
	P2P_ROUTE_DIRECT,
	P2P_ROUTE_REDIRECTED,
	P2P_ROUTE_HOST,
};

extern const char *const p2p_relation_names[], *const p2p_route_names[];

/* What the hardware does with traffic between two devices. */
struct p2p_pair {
	const struct p2p_device *a, *b;
	const struct p2p_device *gpu, *nic; /* the same two, if they are a GPU and an RDMA NIC */
	enum p2p_transport transport;
	bool link_may_be_hidden; /* NVLink or xGMI may join them after all */

	/* The rest is about PCIe, whatever the transport. */
	const struct p2p_device *common_bridge; /* the lowest that is above both, or NULL */
	const struct p2p_device *turn; /* the upstream port of the switch where their paths meet */
	enum p2p_relation relation;
	enum p2p_relation table_relation; /* as a pasted table of nvidia-smi gives it */
	bool on_one_node; /* they are known to be in one NUMA node, or the machine has no other */
	enum p2p_route route;
	unsigned ceiling;            /* MB/s; 0 for unknown */
	struct p2p_devices blockers; /* ports of that switch, by address */
	bool translated;             /* the IOMMU must see the traffic, whatever ACS says */

	/*
	 * A lower port that redirects into a port of that switch which does not forward upstream.
	 */
	const struct p2p_device *unforwarded;

	/* Why it was traced. */
	bool of_peers, to_nearest_nic;
};

struct p2p_pair p2p_pair_trace(struct p2p_arena *arena, const struct p2p_hardware *hw,
			       const struct p2p_snapshot *snap, const struct p2p_device *a,
			       const struct p2p_device *b);

/* Orders devices by how near they are to `dev`: a lower number is nearer. */
unsigned p2p_distance(const struct p2p_device *dev, const struct p2p_device *other);

static inline bool p2p_pair_is_gpus(const struct p2p_pair *pair)
{
	return pair->a->class == P2P_CLASS_GPU && pair->b->class == P2P_CLASS_GPU;
}

static inline bool p2p_pair_is_gpus_of(const struct p2p_pair *pair, uint16_t vendor)
{
	return p2p_device_is_gpu_of(pair->a, vendor) && p2p_device_is_gpu_of(pair->b, vendor);
}

/*
 * The bridge in which traffic really turns: the route crosses each device below this one. NULL if
 * it goes all the way to the CPU, as redirected traffic does.
 */
const struct p2p_device *p2p_pair_actual_turn(const struct p2p_pair *pair);

/* Whether the host bridge above `dev` is known to pass traffic from one root port to another. */
enum p2p_host_p2p p2p_host_p2p_support(const struct p2p_hardware *hw,
				       const struct p2p_snapshot *snap,
				       const struct p2p_device *dev);
