/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <stdarg.h>

#include "base/macro.h"

/*
 * Allocations that are freed together. Running out of memory sets `failed`, and functions that
 * make a string then return "", so a caller needs to test for failure only once, at the end.
 */
struct p2p_arena {
	struct p2p_block *blocks;
	bool failed;
};

struct p2p_strings {
	const char **items;
	size_t count;
};

void p2p_arena_done(struct p2p_arena *arena);

/* Zeroed memory, or NULL. */
void *p2p_alloc(struct p2p_arena *arena, size_t count, size_t size);

/* Returns the items, moved if need be, with room for one more; or NULL. Used by P2P_PUSH(). */
void *p2p_grow(struct p2p_arena *arena, void *items, size_t count, size_t size);

/* Appends a zeroed element to a LIST and yields its address, or NULL. Earlier ones may move. */
#define P2P_PUSH(arena, list)                                                                      \
	({                                                                                         \
		void *grown_ = p2p_grow(arena, (list).items, (list).count,                         \
					sizeof(__typeof__((list).items[0])));                      \
		if (grown_)                                                                        \
			(list).items = grown_;                                                     \
		grown_ ? &(list).items[(list).count++] : NULL;                                     \
	})

#define P2P_APPEND(arena, list, ...)                                                               \
	do {                                                                                       \
		__auto_type slot_ = P2P_PUSH(arena, list);                                         \
		if (slot_)                                                                         \
			*slot_ = __VA_ARGS__;                                                      \
	} while (0)

const char *p2p_format(struct p2p_arena *arena, const char *format, ...) PRINTF(2, 3);
const char *p2p_vformat(struct p2p_arena *arena, const char *format, va_list args) PRINTF(2, 0);
const char *p2p_join(struct p2p_arena *arena, struct p2p_strings strings, const char *separator);
const char *p2p_join_as_list(struct p2p_arena *arena, struct p2p_strings strings); /* a, b and c */
struct p2p_strings p2p_split(struct p2p_arena *arena, const char *text, char separator);
bool p2p_strings_have(struct p2p_strings strings, const char *text);
bool p2p_strings_equal(struct p2p_strings a, struct p2p_strings b);
struct p2p_strings p2p_strings_without(struct p2p_arena *arena, struct p2p_strings strings,
				       struct p2p_strings unwanted);

/* Copies text from a file or a device, escaped so that it is safe to print. NULL gives NULL. */
const char *p2p_import(struct p2p_arena *arena, const char *text);
