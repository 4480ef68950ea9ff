/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The test data, in which each word is unique to the run and its offset, and its verification. */

#include "base/error.h"

#define WORD_BYTES sizeof(uint64_t)

/* What the target holds beforehand. A failed PCIe read gives all ones, and fresh memory zeros. */
#define POISON UINT64_C(0xa5a5a5a5a5a5a5a5)

struct damage {
	uint64_t checked, wrong;      /* words */
	uint64_t poison, ones, zeros; /* of the wrong ones */
	uint64_t first, last;         /* their indices */
	uint64_t first_found, first_wanted;
};

/* Word N is `first` + N * `step`, so a sum of patterns is a pattern too. */
struct pattern {
	uint64_t first, step;
};

struct pattern pattern_of(uint64_t seed);
struct pattern pattern_of_rank(uint64_t seed, uint64_t rank);

static inline struct pattern pattern_add(struct pattern a, struct pattern b)
{
	return (struct pattern){ a.first + b.first, a.step + b.step };
}

/* `start` is the index of words[0] in the whole buffer. */
void pattern_fill(struct pattern pattern, uint64_t start, uint64_t *words, size_t count);
void pattern_check(struct pattern pattern, uint64_t start, const uint64_t *words, size_t count,
		   struct damage *damage);

struct description {
	char text[256];
};
struct description damage_describe(const struct damage *damage);
