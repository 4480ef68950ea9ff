/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <json.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"

DEFINE_AUTO(json_object *, json_object_put)

/*
 * An object or an array that is being built. For an array, pass NULL as the key. Running out of
 * memory sets `*failed`, so the caller needs to test only once, at the end.
 */
struct p2p_json {
	json_object *node;
	bool *failed;
};

struct p2p_json p2p_json_root(bool *failed);
struct p2p_json p2p_json_object(struct p2p_json to, const char *key);
struct p2p_json p2p_json_array(struct p2p_json to, const char *key);

void p2p_json_null(struct p2p_json to, const char *key);
void p2p_json_string(struct p2p_json to, const char *key, const char *value); /* NULL is null */
void p2p_json_bool(struct p2p_json to, const char *key, bool value);
void p2p_json_number(struct p2p_json to, const char *key, uint64_t value);
void p2p_json_thousandths(struct p2p_json to, const char *key, uint64_t value); /* 1500 is 1.500 */
void p2p_json_strings(struct p2p_json to, const char *key, struct p2p_strings values);

/* An object from NAME=VALUE assignments. Keys are not copied, so it puts the names in the arena. */
void p2p_json_environment(struct p2p_json to, struct p2p_arena *arena, const char *key,
			  struct p2p_strings environment);

/* The text belongs to the object. NULL if out of memory. */
const char *p2p_json_text(json_object *object, bool pretty);
int p2p_json_parse(const char *text, json_object **ret, struct p2p_error *err);

/* Reading is forgiving: what is missing, null or of another type gives NULL, "" or 0. */
json_object *p2p_get(json_object *object, const char *key);
const char *p2p_get_string(json_object *object, const char *key);
uint64_t p2p_get_number(json_object *object, const char *key);
size_t p2p_get_length(json_object *array);

/* Stops at an element that is null. */
#define EACH_JSON(item, array)                                                                     \
	for (struct {                                                                              \
		     json_object *of;                                                              \
		     size_t index;                                                                 \
		     bool done;                                                                    \
	     } item##_ = { (array), 0, false };                                                    \
	     !item##_.done; item##_.done = true)                                                   \
		for (json_object * item;                                                           \
		     item##_.index < p2p_get_length(item##_.of) &&                                 \
		     ((item) = json_object_array_get_idx(item##_.of, item##_.index));              \
		     item##_.index++)
