/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Typed values from YAML scalars. They are read as text, so 1000:c010 needs no quotes. */

#include <inttypes.h>

#include "config/yaml-tree.h"

static int expect_scalar(const struct p2p_yaml *yaml, const struct p2p_node *node)
{
	if (node->kind != P2P_NODE_SCALAR)
		return p2p_yaml_fail(yaml, node, "expected a single value, not a %s",
				     node->kind == P2P_NODE_LIST ? "list" : "map");
	return node->text[0] ? 0 : p2p_yaml_fail(yaml, node, "a value is missing");
}

/* An empty list would widen a match instead of narrowing it. */
static int expect_items(const struct p2p_yaml *yaml, const struct p2p_node *node)
{
	return !node || p2p_yaml_item(node, 0) ? 0
					       : p2p_yaml_fail(yaml, node, "a value is missing");
}

int p2p_yaml_string(const struct p2p_yaml *yaml, const struct p2p_node *node, const char **ret)
{
	int r = node ? expect_scalar(yaml, node) : 0;

	if (node && r == 0)
		*ret = p2p_format(yaml->arena, "%s", node->text);
	return r;
}

int p2p_yaml_word(const struct p2p_yaml *yaml, const struct p2p_node *node,
		  const char *const *words, unsigned *ret)
{
	if (!node)
		return 0;

	int index = p2p_word_index(words, node->text);
	if (index < 0)
		return expect_scalar(yaml, node)
			       ?: p2p_yaml_fail(yaml, node, "unknown value '%.60s'; %s", node->text,
						p2p_word_hint(words, node->text).text);
	*ret = (unsigned)index;
	return 0;
}

int p2p_yaml_count(const struct p2p_yaml *yaml, const struct p2p_node *node, uint64_t least,
		   uint64_t most, uint64_t *ret)
{
	if (!node || (p2p_parse_count(node->text, most, ret) && *ret >= least))
		return 0;
	return expect_scalar(yaml, node)
		       ?: p2p_yaml_fail(yaml, node,
					"'%.60s' is not a whole number from %" PRIu64
					" to %" PRIu64,
					node->text, least, most);
}

int p2p_yaml_size(const struct p2p_yaml *yaml, const struct p2p_node *node, uint64_t *ret)
{
	if (!node || (p2p_parse_size(node->text, ret) && *ret >= MIB))
		return 0;
	return expect_scalar(yaml, node)
		       ?: p2p_yaml_fail(yaml, node,
					"'%.60s' is not a size of 1M or more, such as 256M or 32G",
					node->text);
}

int p2p_yaml_address(const struct p2p_yaml *yaml, const struct p2p_node *node, p2p_address *ret)
{
	if (!node || p2p_address_parse(node->text, ret))
		return 0;
	return expect_scalar(yaml, node)
		       ?: p2p_yaml_fail(yaml, node,
					"'%.60s' is not a PCI address, such as 0000:41:00.0",
					node->text);
}

int p2p_yaml_strings(const struct p2p_yaml *yaml, const struct p2p_node *node,
		     struct p2p_strings *ret)
{
	EACH_YAML(item, node) {
		const char *text = NULL;
		int r = p2p_yaml_string(yaml, item, &text);

		if (r < 0)
			return r;
		P2P_APPEND(yaml->arena, *ret, text);
	}
	return expect_items(yaml, node);
}

int p2p_yaml_ids(const struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_ids *ret)
{
	EACH_YAML(item, node) {
		struct p2p_id_range range;

		if (!p2p_id_parse(item->text, &range))
			return expect_scalar(yaml, item)
				       ?: p2p_yaml_fail(
						  yaml, item,
						  "'%.60s' is not a PCI ID, such as 1000:c010 or 10b5:*",
						  item->text);
		P2P_APPEND(yaml->arena, *ret, range);
	}
	return expect_items(yaml, node);
}

int p2p_yaml_flags(const struct p2p_yaml *yaml, const struct p2p_node *node,
		   const char *const *words, unsigned *ret)
{
	EACH_YAML(item, node) {
		unsigned index = 0;
		int r = p2p_yaml_word(yaml, item, words, &index);

		if (r < 0)
			return r;
		*ret |= 1U << index;
	}
	return expect_items(yaml, node);
}
