/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/tristate.h"
#include "config/yaml-tree.h"
#include "model/address.h"

/* Typed values from a YAML tree. Errors go to `yaml`, and after one these read nothing more. */

/*
 * Visits a list's items. A lone value counts as a list of one, and null or an absent node as an
 * empty one.
 */
const struct p2p_node *p2p_yaml_item(const struct p2p_node *node, size_t index);
#define EACH_YAML(item, node)                                                                      \
	for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)               \
		for (const struct p2p_node *item; ((item) = p2p_yaml_item(node, item##_index));    \
		     item##_index++)

/* Checks that the node is a map or null, whose keys are in the NULL-terminated list, once each. */
void p2p_yaml_check_keys(struct p2p_yaml *yaml, const struct p2p_node *node,
			 const char *const *keys);

/* The value of a key, in any case. NULL if the key is absent, or `map` is not a map. */
const struct p2p_node *p2p_yaml_get(const struct p2p_node *map, const char *key);

/* These leave `*ret` alone for an absent (NULL) node, so it can hold the default. */
void p2p_yaml_string(struct p2p_yaml *yaml, const struct p2p_node *node, const char **ret);
void p2p_yaml_word(struct p2p_yaml *yaml, const struct p2p_node *node, const char *const *words,
		   unsigned *ret);
void p2p_yaml_bool(struct p2p_yaml *yaml, const struct p2p_node *node, enum p2p_tristate *ret);
void p2p_yaml_count(struct p2p_yaml *yaml, const struct p2p_node *node, uint64_t least,
		    uint64_t most, uint64_t *ret);
void p2p_yaml_size(struct p2p_yaml *yaml, const struct p2p_node *node, uint64_t *ret);
void p2p_yaml_address(struct p2p_yaml *yaml, const struct p2p_node *node, p2p_address *ret);

/* These take one value or a list, and add to `*ret`. _flags sets bit N for word N. */
void p2p_yaml_strings(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_strings *ret);
void p2p_yaml_ids(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_ids *ret);
void p2p_yaml_flags(struct p2p_yaml *yaml, const struct p2p_node *node, const char *const *words,
		    unsigned *ret);
