/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "pci/snapshot.h"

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

struct p2p_pair {
	const struct p2p_device *a, *b;
	const struct p2p_device *turn; /* the upstream port of the switch where their paths meet */
	enum p2p_relation relation;
	enum p2p_route route;
	unsigned ceiling;                         /* MB/s; 0 for unknown */
	LIST(const struct p2p_device *) blockers; /* by address */
};

struct p2p_pair p2p_pair_trace(struct p2p_arena *arena, const struct p2p_device *a,
			       const struct p2p_device *b);

/*
 * Where traffic stops climbing from either end: the route crosses each device below this one.
 * NULL if it goes all the way to the CPU, as redirected traffic does.
 */
const struct p2p_device *p2p_pair_summit(const struct p2p_pair *pair);
