/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "config/policy.h"
#include "model/aperture.h"

/* A device that the policy wants to be able to talk to the others. */
struct p2p_peer {
	const struct p2p_device *dev;
	const struct p2p_peer_rule *rule;
	struct p2p_aperture aperture;
	uint64_t demanded_bar; /* the largest size that any matching rule asks for, or 0 */
	const char *label;     /* gpu0 */
};

struct p2p_peers {
	LIST(struct p2p_peer) all;    /* by address */
	LIST(struct p2p_peer) active; /* those that are not a guest's */
	const bool *on_path;          /* by device index: it is a peer, or a bridge above one */
};

int p2p_peers_find(struct p2p_arena *arena, const struct p2p_snapshot *snap,
		   const struct p2p_policy *policy, struct p2p_peers *ret);
