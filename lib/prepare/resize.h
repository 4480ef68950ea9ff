/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Which apertures p2pd-prepare is to grow, and what it must enumerate again for that. */

#include "prepare/inputs.h"

/* An endpoint below the root port, as it was found. */
struct p2p_resize_endpoint {
	const char *label;
	const char *path; /* by which it is found again, since buses may be renumbered */
	uint16_t vendor, device;
	uint8_t bars;            /* a bit for each memory BAR that it has */
	uint64_t register_bytes; /* its largest BAR that is not prefetchable */

	/* A GPU's aperture. The sizes are 0 for other endpoints. */
	uint8_t index;
	uint64_t old_bytes, new_bytes;
	bool changes; /* it is to grow, or to get the address that it lacks */
};

struct p2p_resize {
	const char *root_port;
	LIST(struct p2p_resize_endpoint) endpoints;
};

struct p2p_resize_plan {
	struct p2p_resize *items;
	size_t count;
	struct p2p_prepare_outcomes refusals;
};

struct p2p_resize_plan p2p_resize_plan_make(const struct p2p_prepare_inputs *in);

/* Adds the modules that must not load while the cards are resized. */
void p2p_resize_add_modules(struct p2p_arena *arena, const struct p2p_resize *job,
			    struct p2p_strings *modules);
