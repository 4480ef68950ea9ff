/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "pci/address.h"

#define P2P_CONFIG_MAX_BYTES MIB

struct p2p_node {
	enum {
		P2P_NODE_SCALAR,
		P2P_NODE_LIST,
		P2P_NODE_MAP, /* keys and values take turns in `children` */
	} kind;
	const char *text; /* a scalar's; "" for null */
	size_t line, column;
	size_t weight; /* nodes at and below it, with aliases expanded */
	LIST(const struct p2p_node *) children;
};

/* One file being read. What is kept from it lives in `arena`. */
struct p2p_yaml {
	const char *path;
	struct p2p_arena *arena;
	struct p2p_error *err;
};

/* The tree lives in `scratch`. An empty document gives a null scalar. */
int p2p_yaml_parse(const struct p2p_yaml *yaml, struct p2p_buffer *text, struct p2p_arena *scratch,
		   const struct p2p_node **ret);

#define p2p_yaml_fail(yaml, node, format, ...)                                                     \
	p2p_fail((yaml)->err, -EINVAL, "%s:%zu:%zu: " format, (yaml)->path, (node)->line,          \
		 (node)->column, ##__VA_ARGS__)

/*
 * Visits a list's items. A lone value counts as a list of one, and null or an absent node as an
 * empty one.
 */
const struct p2p_node *p2p_yaml_item(const struct p2p_node *node, size_t index);
#define EACH_YAML(item, node)                                                                      \
	for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)               \
		for (const struct p2p_node *item; ((item) = p2p_yaml_item(node, item##_index));    \
		     item##_index++)

/* Sorts a map's values by the NULL-terminated `keys`. An absent key leaves NULL in `values`. */
int p2p_yaml_map(const struct p2p_yaml *yaml, const struct p2p_node *node, const char *const *keys,
		 const struct p2p_node **values);

/* These leave `*ret` alone for an absent (NULL) node, so it can hold the default. */
int p2p_yaml_string(const struct p2p_yaml *yaml, const struct p2p_node *node, const char **ret);
int p2p_yaml_word(const struct p2p_yaml *yaml, const struct p2p_node *node,
		  const char *const *words, unsigned *ret);
int p2p_yaml_count(const struct p2p_yaml *yaml, const struct p2p_node *node, uint64_t least,
		   uint64_t most, uint64_t *ret);
int p2p_yaml_size(const struct p2p_yaml *yaml, const struct p2p_node *node, uint64_t *ret);
int p2p_yaml_address(const struct p2p_yaml *yaml, const struct p2p_node *node, p2p_address *ret);

/* These take one value or a list, and add to `*ret`. _flags sets bit N for word N. */
int p2p_yaml_strings(const struct p2p_yaml *yaml, const struct p2p_node *node,
		     struct p2p_strings *ret);
int p2p_yaml_ids(const struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_ids *ret);
int p2p_yaml_flags(const struct p2p_yaml *yaml, const struct p2p_node *node,
		   const char *const *words, unsigned *ret);
