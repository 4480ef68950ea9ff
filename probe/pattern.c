/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>
#include <stdio.h>

#include "pattern.h"

/* Odd, so that no word repeats; and irregular, so that every bit changes often. */
#define STEP UINT64_C(0x9e3779b97f4a7c15)

struct pattern pattern_of(uint64_t seed)
{
	return (struct pattern){ seed, STEP };
}

/* Not linear in the rank, or counting one rank twice could make up for leaving two out. */
struct pattern pattern_of_rank(uint64_t seed, uint64_t rank)
{
	uint64_t mixed = (seed + rank) * STEP;

	return pattern_of((mixed ^ mixed >> 32) * STEP);
}

void pattern_fill(struct pattern pattern, uint64_t start, uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		words[i] = pattern.first + (start + i) * pattern.step;
}

static void note_wrong_word(struct damage *damage, uint64_t index, uint64_t found, uint64_t wanted)
{
	if (!damage->wrong) {
		damage->first = index;
		damage->first_found = found;
		damage->first_wanted = wanted;
	}
	damage->last = index;
	damage->wrong++;
	damage->poison += found == POISON;
	damage->ones += found == UINT64_MAX;
	damage->zeros += found == 0;
}

void pattern_check(struct pattern pattern, uint64_t start, const uint64_t *words, size_t count,
		   struct damage *damage)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t wanted = pattern.first + (start + i) * pattern.step;

		if (words[i] != wanted)
			note_wrong_word(damage, start + i, words[i], wanted);
	}
	damage->checked += count;
}

struct description damage_describe(const struct damage *damage)
{
	struct description description;
	const char *how = "are wrong";

	if (damage->poison == damage->checked)
		return (struct description){ "nothing arrived" };
	if (damage->ones == damage->checked)
		return (struct description){
			"every word is all ones, as from a PCIe read that failed"
		};

	if (damage->poison == damage->wrong)
		how = "never arrived";
	else if (damage->ones == damage->wrong)
		how = "are all ones";
	else if (damage->zeros == damage->wrong)
		how = "are zero";
	snprintf(description.text, sizeof(description.text),
		 "%" PRIu64 " of %" PRIu64 " words %s, at offsets 0x%" PRIx64 " to 0x%" PRIx64
		 "; the first is %016" PRIx64 " and not %016" PRIx64,
		 damage->wrong, damage->checked, how, damage->first * WORD_BYTES,
		 (damage->last + 1) * WORD_BYTES - 1, damage->first_found, damage->first_wanted);
	return description;
}
