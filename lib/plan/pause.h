/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* A pause: the ports that `p2pctl restore` has exempted from the policy. */

#include "base/error.h"
#include "config/policy.h"

enum p2p_intent {
	P2P_INTENT_MAINTAIN, /* do what the mode says */
	P2P_INTENT_APPLY,    /* end a pause first */
	P2P_INTENT_RESTORE,  /* begin a pause */
	P2P_INTENT_PRUNE,    /* in any mode, restore the ports that no rule manages any more */
};

struct p2p_request {
	enum p2p_intent intent;
	struct p2p_strings devices; /* as the user named them; none for the whole machine */
};

/* A device's address, which works after its removal, and its path, which survives renumbering. */
struct p2p_place {
	const char *address, *path;
};

struct p2p_places {
	struct p2p_place *items;
	size_t count;
};

struct p2p_pause {
	bool all;
	struct p2p_places devices; /* the switches above these are isolated, whatever `all` says */
};

/* The effect of a request on the pause. Its strings live in the arena. */
struct p2p_pause_change {
	struct p2p_pause after;
	struct p2p_strings scope; /* the devices named and the ports that they concern, or none */
};

/* Fails with ENODEV for a name that is no device's. */
int p2p_pause_request(struct p2p_arena *arena, const struct p2p_snapshot *snap,
		      const struct p2p_policy *policy, struct p2p_pause before,
		      struct p2p_request request, struct p2p_pause_change *ret,
		      struct p2p_error *err);

/* The first of the places whose isolation depends on this port, or that lies above it; or NULL. */
const struct p2p_place *p2p_places_behind(struct p2p_arena *arena, struct p2p_places places,
					  const struct p2p_device *port);

struct p2p_place p2p_place_copy(struct p2p_arena *arena, struct p2p_place place);
