/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Scalars are read as text, whatever type YAML would give them, so 1000:c010 needs no quotes. */

#include <inttypes.h>

#include "config/yaml-value.h"

const struct p2p_node *p2p_yaml_item(const struct p2p_node *node, size_t index)
{
	if (p2p_yaml_is_null(node))
		return NULL;
	if (node->kind != P2P_NODE_LIST)
		return index == 0 ? node : NULL;
	return index < node->children.count ? node->children.items[index] : NULL;
}

const struct p2p_node *p2p_yaml_get(const struct p2p_node *map, const char *key)
{
	if (!map || map->kind != P2P_NODE_MAP)
		return NULL;
	for (size_t i = 0; i + 1 < map->children.count; i += 2)
		if (strcasecmp(map->children.items[i]->text, key) == 0)
			return map->children.items[i + 1];
	return NULL;
}

void p2p_yaml_check_keys(struct p2p_yaml *yaml, const struct p2p_node *node,
			 const char *const *keys)
{
	if (p2p_yaml_is_null(node))
		return;
	if (node->kind != P2P_NODE_MAP)
		p2p_yaml_fail(yaml, node, "expected 'key: value' pairs here, such as '%s: ...'",
			      keys[0]);
	for (size_t i = 0; yaml->result == 0 && i + 1 < node->children.count; i += 2) {
		const struct p2p_node *key = node->children.items[i];
		int index = p2p_word_index(keys, key->text);

		if (index < 0)
			p2p_yaml_fail(yaml, key, "unknown key '%.60s'; %s", key->text,
				      p2p_word_hint(keys, key->text).text);
		for (size_t earlier = 0; index >= 0 && earlier < i; earlier += 2)
			if (p2p_word_index(keys, node->children.items[earlier]->text) == index)
				p2p_yaml_fail(yaml, key, "'%s' is given twice", keys[index]);
	}
}

/* Returns whether there is text to read. An absent node has none, but is not an error. */
static bool expect_scalar(struct p2p_yaml *yaml, const struct p2p_node *node)
{
	if (!node)
		return false;
	if (node->kind != P2P_NODE_SCALAR)
		p2p_yaml_fail(yaml, node, "expected a single value, not a %s",
			      node->kind == P2P_NODE_LIST ? "list" : "map");
	else if (!node->text[0])
		p2p_yaml_fail(yaml, node, "a value is missing");
	return yaml->result == 0;
}

/* An empty list would widen a match instead of narrowing it. */
static void expect_items(struct p2p_yaml *yaml, const struct p2p_node *node)
{
	if (node && !p2p_yaml_item(node, 0))
		p2p_yaml_fail(yaml, node, "a value is missing");
}

/* The bytes of a curled or low quotation mark at the start of the text, or 0. */
static size_t curled_quote_length(const char *text)
{
	static const char *const quotes[] = { "‘", "’", "‚", "“", "”", "„", "«", "»" };

	for (size_t i = 0; i < ELEMENTS(quotes); i++)
		if (startswith(text, quotes[i]))
			return strlen(quotes[i]);
	return 0;
}

/* Forums and word processors curl quotes, which YAML then takes as part of the value. */
static const char *copy_text(struct p2p_yaml *yaml, const struct p2p_node *node)
{
	size_t quote = curled_quote_length(node->text), length = strlen(node->text);

	if (!quote)
		return p2p_format(yaml->arena, "%s", node->text);
	P2P_APPEND(yaml->arena, yaml->warnings,
		   p2p_format(yaml->arena, "%s:%zu:%zu: %s has curled quotes; type straight ones",
			      yaml->path, node->line, node->column, node->text));
	if (length <= 2 * quote || curled_quote_length(node->text + length - quote) != quote)
		return p2p_format(yaml->arena, "%s", node->text);
	return p2p_format(yaml->arena, "%.*s", (int)(length - 2 * quote), node->text + quote);
}

void p2p_yaml_string(struct p2p_yaml *yaml, const struct p2p_node *node, const char **ret)
{
	if (expect_scalar(yaml, node))
		*ret = copy_text(yaml, node);
}

void p2p_yaml_word(struct p2p_yaml *yaml, const struct p2p_node *node, const char *const *words,
		   unsigned *ret)
{
	if (!expect_scalar(yaml, node))
		return;

	int index = p2p_word_index(words, node->text);
	if (index < 0)
		p2p_yaml_fail(yaml, node, "unknown value '%.60s'; %s", node->text,
			      p2p_word_hint(words, node->text).text);
	else
		*ret = (unsigned)index;
}

void p2p_yaml_bool(struct p2p_yaml *yaml, const struct p2p_node *node, enum p2p_tristate *ret)
{
	/* In pairs: a word at an odd index is true. */
	static const char *const words[] = { "off", "on", "false", "true", "no", "yes", NULL };
	unsigned index = 0;

	if (!node)
		return;
	p2p_yaml_word(yaml, node, words, &index);
	*ret = p2p_tristate(index % 2 == 1);
}

void p2p_yaml_count(struct p2p_yaml *yaml, const struct p2p_node *node, uint64_t least,
		    uint64_t most, uint64_t *ret)
{
	if (!expect_scalar(yaml, node))
		return;
	if (!p2p_parse_count(node->text, most, ret) || *ret < least)
		p2p_yaml_fail(yaml, node,
			      "'%.60s' is not a whole number from %" PRIu64 " to %" PRIu64,
			      node->text, least, most);
}

void p2p_yaml_size(struct p2p_yaml *yaml, const struct p2p_node *node, uint64_t *ret)
{
	if (!expect_scalar(yaml, node))
		return;
	if (!p2p_parse_size(node->text, ret) || *ret < MIB)
		p2p_yaml_fail(yaml, node,
			      "'%.60s' is not a size of 1M or more, such as 256M or 32G",
			      node->text);
}

void p2p_yaml_address(struct p2p_yaml *yaml, const struct p2p_node *node, p2p_address *ret)
{
	if (!expect_scalar(yaml, node))
		return;
	if (!p2p_address_parse(node->text, ret))
		p2p_yaml_fail(yaml, node, "'%.60s' is not a PCI address, such as 0000:41:00.0",
			      node->text);
}

void p2p_yaml_strings(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_strings *ret)
{
	expect_items(yaml, node);
	EACH_YAML(item, node)
		if (expect_scalar(yaml, item))
			P2P_APPEND(yaml->arena, *ret, copy_text(yaml, item));
}

void p2p_yaml_ids(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_ids *ret)
{
	expect_items(yaml, node);
	EACH_YAML(item, node) {
		struct p2p_id_range range;

		if (!expect_scalar(yaml, item))
			return;
		if (p2p_id_parse(item->text, &range))
			P2P_APPEND(yaml->arena, *ret, range);
		else
			p2p_yaml_fail(yaml, item,
				      "'%.60s' is not a PCI ID, such as 1000:c010 or 10b5:*",
				      item->text);
	}
}

void p2p_yaml_flags(struct p2p_yaml *yaml, const struct p2p_node *node, const char *const *words,
		    unsigned *ret)
{
	expect_items(yaml, node);
	EACH_YAML(item, node) {
		unsigned index = 0;

		p2p_yaml_word(yaml, item, words, &index);
		if (yaml->result < 0)
			return;
		*ret |= 1U << index;
	}
}
