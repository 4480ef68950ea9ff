/* SPDX-License-Identifier: GPL-2.0-or-later */

/* libyaml's events as a tree, within limits that its own loader does not have. */

#include <yaml.h>

#include "config/yaml-tree.h"

#define MAX_DEPTH 32
#define MAX_NODES 200000
#define MAX_ANCHORS 1000

struct anchor {
	const char *name;
	const struct p2p_node *node;
};

struct builder {
	const struct p2p_yaml *yaml;
	struct p2p_arena *arena;
	struct {
		struct p2p_node *node;
		const char *anchor;
	} open[MAX_DEPTH];
	size_t depth, weight;
	LIST(struct anchor) anchors;
	const struct p2p_node *document;
};

static bool is_null(const struct p2p_node *node)
{
	return !node || (node->kind == P2P_NODE_SCALAR && !node->text[0]);
}

static const char *copy_name(struct builder *b, const yaml_char_t *name)
{
	return name ? p2p_format(b->arena, "%s", (const char *)name) : NULL;
}

/* Hands a finished node to the one that holds it. */
static int place(struct builder *b, const struct p2p_node *node, const char *anchor)
{
	struct p2p_node *parent = b->depth ? b->open[b->depth - 1].node : NULL;

	if (anchor && b->anchors.count == MAX_ANCHORS)
		return p2p_yaml_fail(b->yaml, node, "more than %d anchors", MAX_ANCHORS);
	if (anchor)
		P2P_APPEND(b->arena, b->anchors, (struct anchor){ anchor, node });
	if (parent) {
		parent->weight += node->weight;
		P2P_APPEND(b->arena, parent->children, node);
	} else if (is_null(b->document)) {
		b->document = node;
	} else if (!is_null(node)) {
		return p2p_yaml_fail(b->yaml, node,
				     "a second YAML document; put it in a file of its own");
	}
	return 0;
}

static int add_weight(struct builder *b, const struct p2p_node *at, size_t weight)
{
	b->weight += weight;
	if (b->weight > MAX_NODES)
		return p2p_yaml_fail(b->yaml, at, "too many values: over %d with aliases expanded",
				     MAX_NODES);
	return 0;
}

static int on_alias(struct builder *b, const struct p2p_node *at, const char *name)
{
	for (size_t i = b->anchors.count; i-- > 0;) {
		const struct anchor *anchor = &b->anchors.items[i];

		if (streq(anchor->name, name))
			return add_weight(b, at, anchor->node->weight)
				       ?: place(b, anchor->node, NULL);
	}
	return p2p_yaml_fail(b->yaml, at, "unknown alias '*%s'; quote a value that starts with '*'",
			     name);
}

static int on_scalar(struct builder *b, struct p2p_node *node, const yaml_event_t *event)
{
	const char *text = (const char *)event->data.scalar.value;
	bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

	if (strlen(text) != event->data.scalar.length)
		return p2p_yaml_fail(b->yaml, node, "a value holds a NUL character");
	node->text = plain && (streq(text, "~") || streq(text, "null"))
			     ? ""
			     : p2p_import(b->arena, text);
	node->weight += event->data.scalar.length / 64;
	return add_weight(b, node, node->weight)
		       ?: place(b, node, copy_name(b, event->data.scalar.anchor));
}

static int on_start(struct builder *b, struct p2p_node *node, bool map, const yaml_char_t *anchor)
{
	if (b->depth == MAX_DEPTH)
		return p2p_yaml_fail(b->yaml, node, "nested deeper than %d levels", MAX_DEPTH);
	node->kind = map ? P2P_NODE_MAP : P2P_NODE_LIST;
	b->open[b->depth].node = node;
	b->open[b->depth++].anchor = copy_name(b, anchor);
	return add_weight(b, node, 1);
}

static int on_event(struct builder *b, const yaml_event_t *event)
{
	struct p2p_node *node = p2p_alloc(b->arena, 1, sizeof(*node));

	if (!node)
		return p2p_fail_memory(b->yaml->err);
	*node = (struct p2p_node){
		.text = "",
		.line = event->start_mark.line + 1,
		.column = event->start_mark.column + 1,
		.weight = 1,
	};
	switch (event->type) {
	case YAML_ALIAS_EVENT:
		return on_alias(b, node, (const char *)event->data.alias.anchor);
	case YAML_SCALAR_EVENT:
		return on_scalar(b, node, event);
	case YAML_SEQUENCE_START_EVENT:
		return on_start(b, node, false, event->data.sequence_start.anchor);
	case YAML_MAPPING_START_EVENT:
		return on_start(b, node, true, event->data.mapping_start.anchor);
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		b->depth--;
		return place(b, b->open[b->depth].node, b->open[b->depth].anchor);
	case YAML_STREAM_END_EVENT:
		b->document = b->document ?: node;
		return 0;
	default:
		return 0;
	}
}

static int syntax_error(const struct p2p_yaml *yaml, const yaml_parser_t *parser,
			const struct p2p_buffer *text)
{
	struct p2p_node at = { .line = parser->problem_mark.line + 1,
			       .column = parser->problem_mark.column + 1 };
	const char *line = text->data;

	if (!parser->problem)
		return p2p_fail_memory(yaml->err);
	if (parser->error == YAML_READER_ERROR) {
		at.line = at.column = 1;
		for (size_t i = 0; i < MIN(parser->problem_offset, text->size); i++) {
			at.line += text->data[i] == '\n';
			at.column = text->data[i] == '\n' ? 1 : at.column + 1;
		}
	}
	for (size_t n = 1; n < at.line && strchr(line, '\n'); n++)
		line = strchr(line, '\n') + 1;
	return p2p_yaml_fail(yaml, &at, "not valid YAML: %s%s", parser->problem,
			     line[strspn(line, " ")] == '\t' ? "; indent with spaces, not tabs"
							     : "");
}

int p2p_yaml_parse(const struct p2p_yaml *yaml, struct p2p_buffer *text, struct p2p_arena *scratch,
		   const struct p2p_node **ret)
{
	struct builder b = { .yaml = yaml, .arena = scratch };
	AUTO(yaml_parser_delete) yaml_parser_t parser = {};

	if (p2p_text_normalize(text) < 0 || !yaml_parser_initialize(&parser))
		return p2p_fail_memory(yaml->err);
	yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
	yaml_parser_set_input_string(&parser, (const unsigned char *)text->data, text->size);
	for (;;) {
		AUTO(yaml_event_delete) yaml_event_t event = {};

		if (!yaml_parser_parse(&parser, &event))
			return syntax_error(yaml, &parser, text);

		int r = on_event(&b, &event);
		if (r < 0)
			return r;
		if (event.type == YAML_STREAM_END_EVENT)
			break;
	}
	if (scratch->failed)
		return p2p_fail_memory(yaml->err);
	*ret = b.document;
	return 0;
}

const struct p2p_node *p2p_yaml_item(const struct p2p_node *node, size_t index)
{
	if (is_null(node))
		return NULL;
	if (node->kind != P2P_NODE_LIST)
		return index == 0 ? node : NULL;
	return index < node->children.count ? node->children.items[index] : NULL;
}

int p2p_yaml_map(const struct p2p_yaml *yaml, const struct p2p_node *node, const char *const *keys,
		 const struct p2p_node **values)
{
	if (is_null(node))
		return 0;
	if (node->kind != P2P_NODE_MAP)
		return p2p_yaml_fail(
			yaml, node, "expected 'key: value' pairs here, such as '%s: ...'", keys[0]);
	for (size_t i = 0; i + 1 < node->children.count; i += 2) {
		const struct p2p_node *key = node->children.items[i];
		int index = p2p_word_index(keys, key->text);

		if (index < 0)
			return p2p_yaml_fail(yaml, key, "unknown key '%.60s'; %s", key->text,
					     p2p_word_hint(keys, key->text).text);
		if (values[index])
			return p2p_yaml_fail(yaml, key, "'%s' is given twice", keys[index]);
		values[index] = node->children.items[i + 1];
	}
	return 0;
}
