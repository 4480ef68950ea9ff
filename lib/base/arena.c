/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdalign.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/text.h"

#define LONG_LIST 512

/* Each allocation is a malloc() of its own, so that sanitizers see every boundary. */
struct p2p_block {
	struct p2p_block *next;
	alignas(max_align_t) char data[];
};

void p2p_arena_done(struct p2p_arena *arena)
{
	while (arena->blocks) {
		struct p2p_block *block = arena->blocks;

		arena->blocks = block->next;
		free(block);
	}
	arena->failed = false;
}

void *p2p_alloc(struct p2p_arena *arena, size_t count, size_t size)
{
	struct p2p_block *block = NULL;
	size_t bytes;

	if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2)
		block = calloc(1, sizeof(*block) + bytes);
	if (!block) {
		arena->failed = true;
		return NULL;
	}
	block->next = arena->blocks;
	arena->blocks = block;
	return block->data;
}

/*
 * A list's capacity follows from its count, so it needs no field. It doubles, but a long list grows
 * eightfold: every outgrown copy stays in the arena, while pages not yet used cost nothing.
 */
static size_t capacity_for(size_t count)
{
	size_t capacity = count ? 1 : 0;

	while (capacity < count)
		capacity *= capacity < LONG_LIST ? 2 : 8;
	return capacity;
}

void *p2p_grow(struct p2p_arena *arena, void *items, size_t count, size_t size)
{
	if (count < capacity_for(count))
		return items;

	void *grown = p2p_alloc(arena, capacity_for(count + 1), size);
	if (grown && count)
		memcpy(grown, items, count * size);
	return grown;
}

const char *p2p_vformat(struct p2p_arena *arena, const char *format, va_list args)
{
	va_list copy;

	va_copy(copy, args);
	int length = vsnprintf(NULL, 0, format, copy);
	va_end(copy);

	if (length < 0) {
		arena->failed = true;
		return "";
	}

	char *text = p2p_alloc(arena, (size_t)length + 1, 1);
	if (!text)
		return "";
	vsnprintf(text, (size_t)length + 1, format, args);
	return text;
}

const char *p2p_format(struct p2p_arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = p2p_vformat(arena, format, args);
	va_end(args);
	return text;
}

const char *p2p_join(struct p2p_arena *arena, struct p2p_strings strings, const char *separator)
{
	size_t size = 1;

	EACH(item, strings)
		size += strlen(*item) + strlen(separator);

	char *text = p2p_alloc(arena, size, 1);
	if (!text)
		return "";

	char *end = text;
	EACH(item, strings) {
		if (item != strings.items)
			end = stpcpy(end, separator);
		end = stpcpy(end, *item);
	}
	return text;
}

const char *p2p_join_as_list(struct p2p_arena *arena, struct p2p_strings strings)
{
	if (strings.count < 2)
		return p2p_join(arena, strings, "");
	strings.count--;
	return p2p_format(arena, "%s and %s", p2p_join(arena, strings, ", "),
			  strings.items[strings.count]);
}

struct p2p_strings p2p_split(struct p2p_arena *arena, const char *text, char separator)
{
	struct p2p_strings parts = {};

	for (;;) {
		const char *end = strchrnul(text, separator);

		P2P_APPEND(arena, parts, p2p_format(arena, "%.*s", (int)(end - text), text));
		if (!*end)
			return parts;
		text = end + 1;
	}
}

bool p2p_strings_have(struct p2p_strings strings, const char *text)
{
	EACH(item, strings)
		if (streq(*item, text))
			return true;
	return false;
}

const char *p2p_import(struct p2p_arena *arena, const char *text)
{
	if (!text)
		return NULL;

	size_t size = p2p_text_escape(NULL, 0, text) + 1;
	char *copy = p2p_alloc(arena, size, 1);
	if (!copy)
		return "";
	p2p_text_escape(copy, size, text);
	return copy;
}

bool p2p_strings_equal(struct p2p_strings a, struct p2p_strings b)
{
	if (a.count != b.count)
		return false;
	for (size_t i = 0; i < a.count; i++)
		if (!streq(a.items[i], b.items[i]))
			return false;
	return true;
}

struct p2p_strings p2p_strings_without(struct p2p_arena *arena, struct p2p_strings strings,
				       struct p2p_strings unwanted)
{
	struct p2p_strings kept = {};

	EACH(text, strings)
		if (!p2p_strings_have(unwanted, *text))
			P2P_APPEND(arena, kept, *text);
	return kept;
}
