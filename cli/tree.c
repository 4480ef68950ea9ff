/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The devices that lead to the peers, for the terminal and for Graphviz. */

#include <inttypes.h>
#include <stdio.h>

#include "terminal.h"
#include "tree.h"

#define NAME_END 54
#define MAX_DRAWN_DEPTH 12

static int hop_compare(const void *key, const void *hop)
{
	return COMPARE(*(const p2p_address *)key, ((const struct hop *)hop)->number);
}

struct hop *hop_find(struct tree tree, const char *address)
{
	p2p_address number;

	if (!tree.count || !p2p_address_parse(address, &number))
		return NULL;
	return bsearch(&number, tree.items, tree.count, sizeof(*tree.items), hop_compare);
}

static struct hop describe(struct cli *cli, json_object *node)
{
	const char *type = p2p_get_string(node, "type");
	struct hop hop = {
		.address = p2p_get_string(node, "address"),
		.name = p2p_get_string(node, p2p_get(node, "name") ? "name" : "id"),
		.node = node,
	};

	p2p_address_parse(hop.address, &hop.number);
	if (p2p_get_bool(node, "in_card"))
		hop.name = "(inside the card)";
	else if (streq(type, "downstream") || streq(type, "root"))
		hop.name = p2p_format(&cli->arena, "%s port", type);
	if (p2p_get(node, "link"))
		hop.link = link_label(p2p_get(node, "link"));
	return hop;
}

static void add_details(struct cli *cli, struct tree tree)
{
	struct hop *hop;

	EACH_JSON(port, p2p_get(cli->report, "ports"))
		if ((hop = hop_find(tree, p2p_get_string(port, "address"))))
			hop->detail = p2p_get(port, "acs_control")
					      ? p2p_label("ACS %04" PRIx64,
							  p2p_get_number(port, "acs_control"))
					      : p2p_label("ACS ?");
	EACH_JSON(peer, p2p_get(cli->report, "peers")) {
		uint64_t bytes = p2p_get_number(p2p_get(peer, "bar"), "bytes");

		hop = hop_find(tree, p2p_get_string(peer, "address"));
		if (!hop)
			continue;
		hop->peer = peer;
		hop->name =
			p2p_format(&cli->arena, "%s %s", p2p_get_string(peer, "label"), hop->name);
		hop->detail = p2p_label("BAR %s", bytes ? p2p_size_label(bytes).text : "?");
	}
}

/* A hop's fault is the worst finding about it alone or, failing that, that it blocks a route. */
static void add_faults(json_object *report, struct tree tree)
{
	const char *redirected = NULL;
	struct hop *hop;

	EACH_JSON(finding, p2p_get(report, "findings")) {
		const char *severity = p2p_get_string(finding, "severity");

		if (streq(severity, "info"))
			break;
		if (!p2p_get(finding, "peer") &&
		    (hop = hop_find(tree, p2p_get_string(finding, "device"))))
			hop->fault = hop->fault ?: severity;
		if (streq(p2p_get_string(finding, "code"), "route.redirected"))
			redirected = redirected ?: severity;
	}
	EACH_JSON(pair, p2p_get(report, "pairs"))
		EACH_JSON(blocker, p2p_get(pair, "blockers"))
			if ((hop = hop_find(tree, json_object_get_string(blocker))))
				hop->fault = hop->fault ?: redirected;
}

struct tree tree_index(struct cli *cli)
{
	struct tree tree = {};

	EACH_JSON(node, p2p_get(cli->report, "tree"))
		P2P_APPEND(&cli->arena, tree, describe(cli, node));
	for (size_t i = tree.count; i-- > 0;) {
		struct hop *hop = &tree.items[i];

		hop->parent = hop_find(tree, p2p_get_string(hop->node, "parent"));
		if (hop->parent) {
			hop->next_sibling = hop->parent->first_child;
			hop->parent->first_child = hop;
		}
	}
	add_details(cli, tree);
	add_faults(cli->report, tree);
	return tree;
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

/* Far down, the indentation stops growing. */
static const char *branch_to(struct cli *cli, const struct hop *hop)
{
	static const char *const ascii[] = { "|-", "`-", "| " }, *const lines[] = { "├─", "└─",
										    "│ " };
	const char *const *glyphs = terminal_is_utf8() ? lines : ascii;
	const char *branch = hop->parent ? glyphs[!hop->next_sibling] : "";

	for (unsigned depth = 1; depth < MAX_DRAWN_DEPTH && (hop = hop->parent) && hop->parent;
	     depth++)
		branch = p2p_format(&cli->arena, "%s%s", hop->next_sibling ? glyphs[2] : "  ",
				    branch);
	return branch;
}

static const struct hop *next_depth_first(const struct hop *hop)
{
	if (hop->first_child)
		return hop->first_child;
	while (hop && !hop->next_sibling)
		hop = hop->parent;
	return hop ? hop->next_sibling : NULL;
}

void print_tree(struct cli *cli)
{
	struct tree tree = tree_index(cli);

	EACH(top, tree)
		for (const struct hop *hop = top->parent ? NULL : top; hop;
		     hop = next_depth_first(hop))
			hop_print(hop, branch_to(cli, hop));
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
	struct tree tree = tree_index(cli);

	puts("digraph p2p {\n  node [shape=box, style=\"filled,rounded\", fontname=sans, fontsize=10];\n"
	     "  edge [dir=none, fontname=sans, fontsize=9];");
	EACH(hop, tree)
		print_dot_node(hop);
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
