/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* A line as its words, for text that comes with any prefix. */

#include "base/macro.h"

struct p2p_words {
	char text[8192]; /* as much as any line that is read */
	const char *items[4096];
	size_t count;
};

void p2p_words_split(struct p2p_words *words, const char *line);

/* "" for an index out of range, as one that has gone below zero is. */
static inline const char *p2p_word(const struct p2p_words *words, size_t index)
{
	return index < words->count ? words->items[index] : "";
}

/* The index of the first such word, or the count. */
size_t p2p_words_find(const struct p2p_words *words, const char *word);
