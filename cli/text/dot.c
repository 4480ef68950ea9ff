/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/dot.h"
#include "text/labels.h"
#include "text/tree.h"

/* A line for every pair of many GPUs would hide the tree. */
#define MAX_PAIR_LINES 6

static void print_escaped(const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putchar('\\');
		putchar(*text);
	}
}

static const char *fill_of(const struct node *node)
{
	if (node->fault == P2P_FAIL)
		return "#f6b8b0";
	if (node->fault)
		return "#fbe3a1";
	return node->is_peer ? "#d5e8f7" : "#f2f2f2";
}

static void print_dot_node(const struct node *node)
{
	const char *address = node->hop->address;

	printf("  \"%s\" [label=\"", address);
	print_escaped(node->name);
	printf("\\n%s", address);
	if (node->detail.text[0])
		printf("\\n%s", node->detail.text);
	if (node->fault)
		printf("\\n%s", p2p_severity_names[node->fault]);
	printf("\", fillcolor=\"%s\"];\n", fill_of(node));
	if (node->hop->parent) {
		printf("  \"%s\" -> \"%s\" [label=\" %s\"];\n", node->hop->parent, address,
		       node->link.text);
		return;
	}

	struct p2p_label bus =
		p2p_label("bus %04x:%02x", P2P_DOMAIN(node->address), P2P_BUS(node->address));
	printf("  \"%s\" [shape=ellipse, fillcolor=white];\n  \"%s\" -> \"%s\";\n", bus.text,
	       bus.text, address);
}

static void print_dot_pair(const struct p2p_report_pair *pair)
{
	static const char *const colours[] = {
		[P2P_ROUTE_UNKNOWN] = "gray40",
		[P2P_ROUTE_DIRECT] = "darkgreen",
		[P2P_ROUTE_REDIRECTED] = "red",
		[P2P_ROUTE_HOST] = "gray40",
	};
	const char *colour = colours[pair->route];

	printf("  \"%s\" -> \"%s\" [constraint=false, style=dashed, color=%s, fontcolor=%s, label=\"%s %s\"];\n",
	       pair->a, pair->b, colour, colour, relation_label(pair, ""),
	       p2p_route_names[pair->route]);
}

void print_dot(struct cli *cli)
{
	struct tree tree = tree_make(cli);

	puts("digraph p2p {\n  node [shape=box, style=\"filled,rounded\", fontname=sans, fontsize=10];\n"
	     "  edge [dir=none, fontname=sans, fontsize=9];");
	EACH(node, tree)
		print_dot_node(node);
	EACH(pair, cli->report.pairs)
		if (cli->report.pairs.count <= MAX_PAIR_LINES || pair->relation == P2P_PIX)
			print_dot_pair(pair);
	puts("}");
}
