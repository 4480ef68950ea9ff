/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "compare/traits.h"

/* One trait of one machine that is not as expected. */
struct p2p_difference {
	size_t machine; /* its index */
	struct p2p_trait found, expected;
};

struct p2p_differences {
	struct p2p_difference *items; /* by machine, then by trait */
	size_t count;
};

/* Expects the most common value of each trait; in a tie, and so of two machines, the earliest's. */
struct p2p_differences p2p_compare(struct p2p_arena *arena, const struct p2p_traits *machines,
				   size_t count);

static inline bool p2p_difference_is_for_worse(const struct p2p_difference *difference)
{
	const struct p2p_trait *found = &difference->found, *expected = &difference->expected;

	return found->merit < expected->merit && (!found->saves_power || expected->saves_power);
}

/* "gpu0's BAR 32G to 256M" */
const char *p2p_difference_as_change(struct p2p_arena *arena,
				     const struct p2p_difference *difference);

/* "gpu3's link is x8, the rest x16" */
const char *p2p_difference_as_oddity(struct p2p_arena *arena,
				     const struct p2p_difference *difference);
