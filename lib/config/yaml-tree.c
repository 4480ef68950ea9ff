/* SPDX-License-Identifier: GPL-2.0-or-later */

/* libyaml's events as a tree, within limits that its own loader does not have. */

#include <yaml.h>

#include "base/encoding.h"
#include "config/yaml-tree.h"

#define MAX_DEPTH 32
#define MAX_NODES 200000
#define MAX_ANCHORS 1000

struct anchor {
	const char *name;
	const struct p2p_node *node;
};

struct builder {
	struct p2p_yaml *yaml;
	struct p2p_arena *arena;
	struct {
		struct p2p_node *node;
		const char *anchor;
	} open[MAX_DEPTH]; /* the lists and maps that have begun and not yet ended */
	size_t depth, weight;
	LIST(struct anchor) anchors;
	const struct p2p_node *document;
};

int p2p_yaml_fail(struct p2p_yaml *yaml, const struct p2p_node *node, const char *format, ...)
{
	char problem[sizeof(yaml->err->text)];
	va_list args;

	if (yaml->result < 0)
		return yaml->result;
	va_start(args, format);
	vsnprintf(problem, sizeof(problem), format, args);
	va_end(args);
	yaml->result = p2p_fail(yaml->err, -EINVAL, "%s:%zu:%zu: %s", yaml->path, node->line,
				node->column, problem);
	return yaml->result;
}

int p2p_yaml_fail_memory(struct p2p_yaml *yaml)
{
	if (yaml->result == 0)
		yaml->result = p2p_fail_memory(yaml->err);
	return yaml->result;
}

static const char *copy_name(struct builder *b, const yaml_char_t *name)
{
	return name ? p2p_format(b->arena, "%s", (const char *)name) : NULL;
}

/* Adds a finished node to the innermost open list or map, or makes it the document. */
static int add_to_parent(struct builder *b, const struct p2p_node *node, const char *anchor)
{
	struct p2p_node *parent = b->depth ? b->open[b->depth - 1].node : NULL;

	if (anchor && b->anchors.count == MAX_ANCHORS)
		return p2p_yaml_fail(b->yaml, node, "more than %d anchors", MAX_ANCHORS);
	if (anchor)
		P2P_APPEND(b->arena, b->anchors, (struct anchor){ anchor, node });
	if (parent) {
		parent->weight += node->weight;
		P2P_APPEND(b->arena, parent->children, node);
	} else if (p2p_yaml_is_null(b->document)) {
		b->document = node;
	} else if (!p2p_yaml_is_null(node)) {
		return p2p_yaml_fail(b->yaml, node,
				     "a second YAML document; put it in a file of its own");
	}
	return 0;
}

/* Aliases of aliases can make a small file stand for a huge tree, so count it as expanded. */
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

		if (!streq(anchor->name, name))
			continue;

		int r = add_weight(b, at, anchor->node->weight);
		if (r < 0)
			return r;
		return add_to_parent(b, anchor->node, NULL);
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
	bool null = plain && (streq(text, "~") || streq(text, "null"));
	if (!null)
		node->text = p2p_import(b->arena, text);
	node->weight += event->data.scalar.length / 64; /* long text counts as several nodes */

	int r = add_weight(b, node, node->weight);
	if (r < 0)
		return r;
	return add_to_parent(b, node, copy_name(b, event->data.scalar.anchor));
}

static int on_start(struct builder *b, struct p2p_node *node, bool map, const yaml_char_t *anchor)
{
	if (b->depth == MAX_DEPTH)
		return p2p_yaml_fail(b->yaml, node, "nested deeper than %d levels", MAX_DEPTH);
	node->kind = map ? P2P_NODE_MAP : P2P_NODE_LIST;
	b->open[b->depth].node = node;
	b->open[b->depth].anchor = copy_name(b, anchor);
	b->depth++;
	return add_weight(b, node, 1);
}

static int on_event(struct builder *b, const yaml_event_t *event)
{
	struct p2p_node *node = p2p_alloc(b->arena, 1, sizeof(*node));

	if (!node)
		return p2p_yaml_fail_memory(b->yaml);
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
		return add_to_parent(b, b->open[b->depth].node, b->open[b->depth].anchor);
	case YAML_STREAM_END_EVENT:
		if (!b->document)
			b->document = node;
		return 0;
	default:
		return 0;
	}
}

static struct p2p_node error_position(const yaml_parser_t *parser, const struct p2p_buffer *text)
{
	if (parser->error != YAML_READER_ERROR)
		return (struct p2p_node){ .line = parser->problem_mark.line + 1,
					  .column = parser->problem_mark.column + 1 };

	/* For a forbidden character, libyaml gives only the offset. */
	struct p2p_node at = { .line = 1, .column = 1 };
	for (size_t i = 0; i < MIN(parser->problem_offset, text->size); i++) {
		if (text->data[i] == '\n') {
			at.line++;
			at.column = 1;
		} else {
			at.column++;
		}
	}
	return at;
}

static bool is_indented_with_tab(const char *text, size_t line)
{
	for (size_t n = 1; n < line && strchr(text, '\n'); n++)
		text = strchr(text, '\n') + 1;
	return text[strspn(text, " ")] == '\t';
}

static int syntax_error(struct p2p_yaml *yaml, const yaml_parser_t *parser,
			const struct p2p_buffer *text)
{
	if (!parser->problem)
		return p2p_yaml_fail_memory(yaml);

	struct p2p_node at = error_position(parser, text);
	if (parser->error == YAML_READER_ERROR)
		return p2p_yaml_fail(yaml, &at, "not valid YAML: %s; save the file as UTF-8 text",
				     parser->problem);

	bool tab = is_indented_with_tab(text->data, at.line);
	return p2p_yaml_fail(yaml, &at, "not valid YAML: %s%s", parser->problem,
			     tab ? "; indent with spaces, not tabs" : "");
}

int p2p_yaml_parse(struct p2p_yaml *yaml, struct p2p_buffer *text, struct p2p_arena *scratch,
		   const struct p2p_node **ret)
{
	struct builder b = { .yaml = yaml, .arena = scratch };
	AUTO(yaml_parser_delete) yaml_parser_t parser = {};
	struct p2p_error cause;

	int r = p2p_text_decode(text, &cause);
	if (r < 0) {
		if (yaml->result == 0)
			yaml->result = p2p_fail(yaml->err, r, "%s: %.800s", yaml->path, cause.text);
		return yaml->result;
	}
	if (!yaml_parser_initialize(&parser))
		return p2p_yaml_fail_memory(yaml);
	yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
	yaml_parser_set_input_string(&parser, (const unsigned char *)text->data, text->size);
	for (;;) {
		AUTO(yaml_event_delete) yaml_event_t event = {};

		if (!yaml_parser_parse(&parser, &event))
			return syntax_error(yaml, &parser, text);

		r = on_event(&b, &event);
		if (r < 0)
			return r;
		if (event.type == YAML_STREAM_END_EVENT)
			break;
	}
	if (scratch->failed)
		return p2p_yaml_fail_memory(yaml);
	*ret = b.document;
	return 0;
}
