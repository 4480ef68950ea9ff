/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AUTO(destructor) __attribute__((cleanup(destructor)))
#define PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#define ELEMENTS(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Yields the pointer and leaves NULL behind, so that AUTO() has nothing to free. */
#define STEAL(pointer)                                                                             \
	({                                                                                         \
		__auto_type stolen_ = (pointer);                                                   \
		(pointer) = NULL;                                                                  \
		stolen_;                                                                           \
	})

/* Defines destructorp(), the form of a destructor that AUTO() takes. */
#define DEFINE_AUTO(type, destructor)                                                              \
	static inline void destructor##p(type *object)                                             \
	{                                                                                          \
		if (*object)                                                                       \
			destructor(*object);                                                       \
	}

/* Points `item` at each element of a struct that holds `items` and `count`. */
#define EACH(item, list)                                                                           \
	for (__typeof__((list).items[0]) *item = (list).items;                                     \
	     (item) && (item) < (list).items + (list).count; (item)++)

#define LIST(type)                                                                                 \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count;                                                                      \
	}

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* NULL equals only NULL. */
static inline bool streq(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Returns what follows the prefix, or NULL. */
static inline const char *startswith(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* The list ends with NULL. */
static inline bool contains_any(const char *text, const char *const *fragments)
{
	for (; *fragments; fragments++)
		if (strstr(text, *fragments))
			return true;
	return false;
}

static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}
