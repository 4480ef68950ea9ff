/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The devices that lead to the peers, for the terminal and for Graphviz. */

#include <inttypes.h>
#include <stdio.h>

#include "cli.h"
#include "terminal.h"

#define NAME_END 54
#define MAX_DRAWN_DEPTH 12

/* The worst finding that is about this device alone, or that it blocks a route. */
static const char *fault_of(json_object *report, const char *address)
{
	const char *worst = NULL;

	EACH_JSON(finding, p2p_get(report, "findings")) {
		const char *severity = p2p_get_string(finding, "severity");

		if (streq(severity, "info"))
			break;
		if (!p2p_get(finding, "peer") && streq(p2p_get_string(finding, "device"), address))
			return severity;
		if (!worst && streq(p2p_get_string(finding, "code"), "route.redirected"))
			worst = severity;
	}
	EACH_JSON(pair, worst ? p2p_get(report, "pairs") : NULL)
		EACH_JSON(blocker, p2p_get(pair, "blockers"))
			if (streq(json_object_get_string(blocker), address))
				return worst;
	return NULL;
}

struct hop hop_describe(struct cli *cli, json_object *node)
{
	const char *address = p2p_get_string(node, "address"), *type = p2p_get_string(node, "type");
	json_object *port = p2p_get_where(p2p_get(cli->report, "ports"), "address", address);
	struct hop hop = {
		.address = address,
		.name = p2p_get_string(node, p2p_get(node, "name") ? "name" : "id"),
		.node = node,
		.peer = p2p_get_where(p2p_get(cli->report, "peers"), "address", address),
		.fault = fault_of(cli->report, address),
	};
	uint64_t bytes = p2p_get_number(p2p_get(hop.peer, "bar"), "bytes");

	if (hop.peer)
		hop.name = p2p_format(&cli->arena, "%s %s", p2p_get_string(hop.peer, "label"),
				      hop.name);
	else if (p2p_get_bool(node, "in_card"))
		hop.name = "(inside the card)";
	else if (streq(type, "downstream") || streq(type, "root"))
		hop.name = p2p_format(&cli->arena, "%s port", type);
	if (p2p_get(node, "link"))
		hop.link = link_label(p2p_get(node, "link"));
	if (port && p2p_get(port, "acs_control"))
		hop.detail = p2p_label("ACS %04" PRIx64, p2p_get_number(port, "acs_control"));
	else if (port || hop.peer)
		hop.detail = p2p_label("%s %s", port ? "ACS" : "BAR",
				       bytes ? p2p_size_label(bytes).text : "?");
	return hop;
}

void hop_print(const struct hop *hop, const char *prefix)
{
	size_t used = text_width(prefix) + strlen(hop->address) + 1;

	printf("%s%s%s%s ", prefix,
	       hop->fault  ? colour_of(hop->fault)
	       : hop->peer ? bold()
			   : "",
	       hop->address, hop->fault ? "" : plain());
	if (!hop->link.text[0] && !hop->detail.text[0] && !hop->fault &&
	    text_width(hop->name) + used < COLUMNS) {
		puts(hop->name);
		return;
	}
	print_cell(hop->name, NAME_END - MIN(used, NAME_END));
	printf(" %s%*s%s", hop->link.text,
	       hop->detail.text[0] || hop->fault ? MAX(9 - (int)strlen(hop->link.text), 0) : 0, "",
	       hop->detail.text);
	if (hop->fault)
		printf("%*s <- %.4s%s", MAX(8 - (int)strlen(hop->detail.text), 0), "",
		       streq(hop->fault, "unknown") ? "?" : hop->fault, plain());
	putchar('\n');
}

static json_object *next_child(json_object *tree, const char *parent, size_t *index)
{
	while (*index < p2p_get_length(tree)) {
		json_object *node = json_object_array_get_idx(tree, (*index)++);

		if (streq(p2p_get_string(node, "parent"), parent))
			return node;
	}
	return NULL;
}

/* A PCI domain has 256 buses, which bounds the depth. */
static void print_children(struct cli *cli, const char *parent, const char *indent,
			   unsigned depth) // NOLINT(misc-no-recursion)
{
	static const char *const ascii[] = { "|-", "`-", "| " }, *const lines[] = { "├─", "└─",
										    "│ " };
	const char *const *glyphs = terminal_is_utf8() ? lines : ascii;
	json_object *tree = p2p_get(cli->report, "tree");
	size_t index = 0;

	for (json_object *node = next_child(tree, parent, &index), *next; node; node = next) {
		struct hop hop = hop_describe(cli, node);

		next = next_child(tree, parent, &index);
		hop_print(&hop,
			  depth ? p2p_format(&cli->arena, "%s%s", indent, glyphs[!next]) : "");
		if (depth < 256)
			print_children(cli, hop.address,
				       depth && depth < MAX_DRAWN_DEPTH
					       ? p2p_format(&cli->arena, "%s%s", indent,
							    next ? glyphs[2] : "  ")
					       : indent,
				       depth + 1);
	}
}

void print_tree(struct cli *cli)
{
	print_children(cli, "", "", 0);
}

static void print_dot_text(const char *text)
{
	for (; *text; text++)
		printf("%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
}

static void print_dot_node(const struct hop *hop)
{
	const char *parent = p2p_get_string(hop->node, "parent");
	const char *fill = hop->peer ? "#d5e8f7" : "#f2f2f2";

	if (hop->fault)
		fill = streq(hop->fault, "fail") ? "#f6b8b0" : "#fbe3a1";
	printf("  \"%s\" [label=\"", hop->address);
	print_dot_text(hop->name);
	printf("\\n%s%s%s%s%s\", fillcolor=\"%s\"];\n", hop->address,
	       hop->detail.text[0] ? "\\n" : "", hop->detail.text, hop->fault ? "\\n" : "",
	       hop->fault ?: "", fill);
	if (parent[0]) {
		printf("  \"%s\" -> \"%s\" [label=\" %s\"];\n", parent, hop->address,
		       hop->link.text);
		return;
	}

	int bus = (int)(strrchr(hop->address, ':') - hop->address);
	printf("  \"bus %.*s\" [shape=ellipse, fillcolor=white];\n  \"bus %.*s\" -> \"%s\";\n", bus,
	       hop->address, bus, hop->address, hop->address);
}

void print_dot(struct cli *cli)
{
	json_object *pairs = p2p_get(cli->report, "pairs");

	puts("digraph p2p {\n  node [shape=box, style=\"filled,rounded\", fontname=sans, fontsize=10];\n"
	     "  edge [dir=none, fontname=sans, fontsize=9];");
	EACH_JSON(node, p2p_get(cli->report, "tree")) {
		struct hop hop = hop_describe(cli, node);

		print_dot_node(&hop);
	}
	/* A line for every pair of many GPUs would hide the tree. */
	EACH_JSON(pair, pairs) {
		const char *route = p2p_get_string(pair, "route");
		const char *colour = streq(route, "direct")       ? "darkgreen"
				     : streq(route, "redirected") ? "red"
								  : "gray40";

		if (p2p_get_length(pairs) <= 6 || streq(p2p_get_string(pair, "relation"), "PIX"))
			printf("  \"%s\" -> \"%s\" [constraint=false, style=dashed, color=%s, fontcolor=%s, label=\"%s %s\"];\n",
			       p2p_get_string(pair, "a"), p2p_get_string(pair, "b"), colour, colour,
			       p2p_get_string(pair, "relation"), route);
	}
	puts("}");
}
