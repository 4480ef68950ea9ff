/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * A table of fields describes a struct's members. One table gives JSON in both directions, and for
 * the report also the bus properties and the metrics. A table ends with {}.
 */

#include <stdio.h>

#include "base/json.h"

/* An optional number that is not known. */
#define P2P_NO_NUMBER INT64_C(-1)

enum p2p_field_type {
	P2P_FIELD_STRING,   /* const char * */
	P2P_FIELD_WORD,     /* an enum, which indexes `words` */
	P2P_FIELD_BOOL,     /* bool */
	P2P_FIELD_TRISTATE, /* enum p2p_tristate, as a boolean that is null if unknown */
	P2P_FIELD_NUMBER,   /* any unsigned integer; int64_t if optional */
	P2P_FIELD_STRINGS,  /* struct p2p_strings */
	P2P_FIELD_OBJECT,   /* a pointer to a struct of `fields`; NULL is null */
	P2P_FIELD_LIST,     /* a LIST of structs of `fields` */
};

struct p2p_field {
	const char *key;
	enum p2p_field_type type;
	size_t offset;
	size_t size;              /* of the member; for an object or a list, of one struct in it */
	const char *const *words; /* ends with NULL */
	const struct p2p_field *fields;
	bool optional;        /* a NULL string, the first word or P2P_NO_NUMBER stands for null */
	bool verbatim;        /* a stored string that is never printed, and so is read unescaped */
	unsigned fallback;    /* what a report's word is read as if it is missing or unknown */
	const char *property; /* its name on the bus, where an object has it as a property */
};

/* Each of these makes a row. Further members of the row may follow, as in `.optional = true`. */
// clang-format off
#define P2P_MEMBER(owner, member) (((owner *)0)->member)
#define P2P_TYPED_FIELD(key, field_type, owner, member, ...) \
	{ (key), (field_type), offsetof(owner, member), \
	  sizeof(__typeof__(P2P_MEMBER(owner, member))), __VA_ARGS__ }
#define P2P_FIELD(key, owner, member, ...) \
	P2P_TYPED_FIELD(key, _Generic(P2P_MEMBER(owner, member), \
				      bool: P2P_FIELD_BOOL, \
				      const char *: P2P_FIELD_STRING, \
				      struct p2p_strings: P2P_FIELD_STRINGS, \
				      default: P2P_FIELD_NUMBER), \
			owner, member, .words = NULL, __VA_ARGS__)
#define P2P_WORD_FIELD(key, owner, member, list, ...) \
	P2P_TYPED_FIELD(key, P2P_FIELD_WORD, owner, member, .words = (list), __VA_ARGS__)
#define P2P_OBJECT_FIELD(key, owner, member, table) \
	{ (key), P2P_FIELD_OBJECT, offsetof(owner, member), \
	  sizeof(*P2P_MEMBER(owner, member)), .fields = (table) }
#define P2P_LIST_FIELD(key, owner, member, table, ...) \
	{ (key), P2P_FIELD_LIST, offsetof(owner, member), \
	  sizeof(*P2P_MEMBER(owner, member).items), .fields = (table), __VA_ARGS__ }
// clang-format on

/* A member's value, whatever its type. What does not apply to that type is zero. */
struct p2p_value {
	bool is_null;
	const char *string; /* a word too */
	uint64_t number;    /* 0 or 1 for a boolean; the index of a word */
	const void *items;  /* strings, a list's structs, or an object as a list of one */
	size_t count;
};

/* Every member of a NULL `object` is null. */
struct p2p_value p2p_field_get(const struct p2p_field *field, const void *object);

/* One struct of a list's value. */
static inline const void *p2p_value_item(const struct p2p_field *field, struct p2p_value list,
					 size_t index)
{
	return (const char *)list.items + index * field->size;
}

bool p2p_field_equal(const struct p2p_field *field, const void *a, const void *b);

/*
 * For stored files. Members that are zero, null or empty are left out, and missing ones are left
 * as they were. A value of the wrong type or range is an error. Strings are made safe to print.
 */
void p2p_fields_write(struct p2p_json to, const struct p2p_field *fields, const void *object);
int p2p_fields_read(json_object *from, const struct p2p_field *fields, void *object,
		    struct p2p_arena *arena, struct p2p_error *err);

/*
 * For reports, which may come from an older or a newer program. Every member is written. One that
 * is missing or not understood is read as null, empty or its fallback. Test the arena afterwards.
 */
void p2p_fields_write_all(struct p2p_json to, const struct p2p_field *fields, const void *object);
void p2p_fields_read_leniently(json_object *from, const struct p2p_field *fields, void *object,
			       struct p2p_arena *arena);

/* Prints what p2p_fields_write_all() writes, a list element at a time. False if out of memory. */
bool p2p_fields_print(FILE *out, const struct p2p_field *fields, const void *object);
