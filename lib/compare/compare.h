/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Finds the traits in which machines differ from each other. */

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

/* The expected value of a trait is the most common one. In a tie, the earliest machine wins. */
struct p2p_differences p2p_compare(struct p2p_arena *arena, const struct p2p_traits *machines,
				   size_t count);

static inline bool p2p_difference_is_for_worse(const struct p2p_difference *difference)
{
	const struct p2p_trait *found = &difference->found, *expected = &difference->expected;

	return found->merit < expected->merit && (!found->saves_power || expected->saves_power);
}
