/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/labels.h"
#include "text/terminal.h"
#include "text/tree.h"

#define NAME_END 54
#define MAX_DRAWN_DEPTH 12
#define MOST_PEERS_IN_FULL 8

static int node_compare(const void *key, const void *node)
{
	return COMPARE(*(const p2p_address *)key, ((const struct node *)node)->address);
}

struct node *tree_find(struct tree tree, const char *address)
{
	p2p_address number;

	if (!tree.count || !address || !p2p_address_parse(address, &number))
		return NULL;
	return bsearch(&number, tree.items, tree.count, sizeof(*tree.items), node_compare);
}

static struct node describe(struct cli *cli, const struct p2p_report_hop *hop)
{
	struct node node = { .hop = hop, .name = hop->id ?: "" };

	p2p_address_parse(hop->address, &node.address);
	if (hop->in_card)
		node.name = "(inside the card)";
	else if (hop->type == P2P_TYPE_DOWNSTREAM || hop->type == P2P_TYPE_ROOT)
		node.name = p2p_format(&cli->arena, "%s port", p2p_type_names[hop->type]);
	else if (hop->name)
		node.name = hop->name;
	EACH(path, cli->report.nics)
		if (path->nic_name && streq(path->b, hop->address)) {
			node.name = p2p_format(&cli->arena, "%s %s", path->nic_name, node.name);
			break;
		}
	if (hop->link)
		node.link = link_label(hop->link);
	return node;
}

static void add_details(struct cli *cli, struct tree tree)
{
	EACH(port, cli->report.ports) {
		struct node *node = tree_find(tree, port->address);

		if (node)
			node->detail = p2p_label("ACS %s", acs_label(port, "?").text);
	}
	EACH(peer, cli->report.peers) {
		struct node *node = tree_find(tree, peer->address);

		if (!node)
			continue;
		node->is_peer = true;
		node->name = p2p_format(&cli->arena, "%s %s", peer->label, node->name);
		node->detail = p2p_label("BAR %s", bar_label(peer, "?").text);
	}
	EACH(path, cli->report.nics) {
		struct node *node = tree_find(tree, path->b);

		if (node)
			node->is_peer = true;
	}
}

/* The first fault that a node is given stays. */
static void mark_fault(struct tree tree, const char *address, enum p2p_severity severity)
{
	struct node *node = tree_find(tree, address);

	if (node && !node->fault)
		node->fault = severity;
}

static void mark_blockers(struct tree tree, struct p2p_report_pairs pairs,
			  enum p2p_severity severity)
{
	EACH(pair, pairs)
		if (pair->transport == P2P_TRANSPORT_PCIE)
			EACH(blocker, pair->blockers)
				mark_fault(tree, *blocker, severity);
}

/*
 * A node's fault is the worst finding about it alone; failing that, that it blocks a route.
 * Where that marks nothing, the ends of the pairs at fault are marked.
 */
static void add_faults(const struct p2p_report *report, struct tree tree)
{
	enum p2p_severity redirected = P2P_INFO;

	EACH(finding, report->findings) {
		if (!finding->peer)
			mark_fault(tree, finding->device, finding->severity);
		if (p2p_report_finding_is(finding, KIND(ROUTE_REDIRECTED)))
			redirected = MAX(redirected, finding->severity);
	}
	mark_blockers(tree, report->pairs, redirected);
	mark_blockers(tree, report->nics, redirected);
	EACH(node, tree)
		if (node->fault)
			return;
	EACH(finding, report->findings)
		if (finding->peer) {
			mark_fault(tree, finding->device, finding->severity);
			mark_fault(tree, finding->peer, finding->severity);
		}
}

struct tree tree_make(struct cli *cli)
{
	struct tree tree = {};

	EACH(hop, cli->report.tree)
		P2P_APPEND(&cli->arena, tree, describe(cli, hop));
	for (size_t i = tree.count; i-- > 0;) {
		struct node *node = &tree.items[i];

		node->parent = tree_find(tree, node->hop->parent);
		if (node->parent) {
			node->next_sibling = node->parent->first_child;
			node->parent->first_child = node;
		}
	}
	add_details(cli, tree);
	add_faults(&cli->report, tree);
	return tree;
}

static const char *address_of(const struct node *node)
{
	if (node->title)
		return node->title;
	return p2p_address_is_placeholder(node->hop->address) ? "(no address)" : node->hop->address;
}

/* A node at fault is coloured to the end of its line. */
static void print_address(const struct node *node)
{
	if (node->fault)
		printf("%s%s ", colour_of(p2p_severity_names[node->fault]), address_of(node));
	else
		printf("%s%s%s ", node->is_peer ? bold() : "", address_of(node), plain());
}

void print_node(const struct node *node, const char *prefix)
{
	size_t used = p2p_text_width(prefix) + strlen(address_of(node)) + 1;
	bool more_follows = node->detail.text[0] || node->fault;

	fputs(prefix, stdout);
	print_address(node);
	if (!node->link.text[0] && !more_follows && p2p_text_width(node->name) + used < COLUMNS) {
		puts(node->name);
		return;
	}
	print_cell(node->name, NAME_END - MIN(used, NAME_END));
	printf(" %-*s%-*s", more_follows ? 9 : 0, node->link.text, node->fault ? 8 : 0,
	       node->detail.text);
	if (node->fault)
		printf(" <- %s%s",
		       node->fault == P2P_UNSURE ? "?" : p2p_severity_names[node->fault], plain());
	putchar('\n');
}

/* The lines in front of a node. Far down, they stop growing. */
static const char *branch_to(struct cli *cli, const struct node *node)
{
	static const struct glyphs {
		const char *fork, *corner, *line;
	} ascii = { "|-", "`-", "| " }, unicode = { "├─", "└─", "│ " };
	const struct glyphs *glyphs = terminal_is_utf8() ? &unicode : &ascii;

	if (!node->parent)
		return "";

	const char *branch = node->next_sibling ? glyphs->fork : glyphs->corner;
	const struct node *above = node->parent;
	for (unsigned depth = 1; depth < MAX_DRAWN_DEPTH && above->parent; depth++) {
		branch = p2p_format(&cli->arena, "%s%s", above->next_sibling ? glyphs->line : "  ",
				    branch);
		above = above->parent;
	}
	return branch;
}

static const struct node *next_depth_first(const struct node *node)
{
	if (node->first_child)
		return node->first_child;
	while (node && !node->next_sibling)
		node = node->parent;
	return node ? node->next_sibling : NULL;
}

/* The GPU at the end of a branch that does not fork, or NULL. */
static const struct node *only_gpu(const struct cli *cli, const struct node *node)
{
	while (node->first_child && !node->first_child->next_sibling)
		node = node->first_child;

	const struct p2p_report_peer *peer = p2p_report_find_peer(&cli->report, node->hop->address);
	return peer && peer->class == P2P_CLASS_GPU && !peer->vfio && !node->first_child ? node
											 : NULL;
}

static bool branches_look_alike(const struct node *a, const struct node *b)
{
	for (; a && b; a = a->first_child, b = b->first_child)
		if (!streq(a->hop->id, b->hop->id) || !streq(a->link.text, b->link.text) ||
		    !streq(a->detail.text, b->detail.text) || a->fault != b->fault)
			return false;
	return a == b;
}

/* The line shows the GPUs, the branch's first link, and the detail of its worst hop. */
static void fold_branch(struct cli *cli, struct node *top, struct p2p_strings gpus)
{
	const struct node *gpu = only_gpu(cli, top), *worst = gpu;
	struct p2p_label link = gpu->link;

	for (const struct node *node = gpu; node != top->parent; node = node->parent) {
		if (node->fault > worst->fault)
			worst = node;
		if (node->link.text[0])
			link = node->link;
	}
	top->link = link;
	top->detail = worst->detail;
	top->fault = worst->fault;
	top->title = set_label(&cli->arena, &cli->report, gpus);
	top->name = gpu->hop->name ?: gpu->hop->id ?: "";
	top->is_peer = true;
	top->first_child = NULL;
}

/* Makes one line of the branches of a bridge that lead to one GPU each, and look alike. */
static void fold_alike(struct cli *cli, struct tree tree)
{
	EACH(first, tree) {
		struct p2p_strings gpus = {};

		if (first->is_folded || !only_gpu(cli, first))
			continue;
		for (struct node *other = first; other < tree.items + tree.count; other++)
			if (other->parent == first->parent && only_gpu(cli, other) &&
			    branches_look_alike(first, other)) {
				P2P_APPEND(&cli->arena, gpus, only_gpu(cli, other)->hop->address);
				other->is_folded = other != first;
			}
		if (gpus.count > 1)
			fold_branch(cli, first, gpus);
	}
	EACH(node, tree)
		while (node->next_sibling && node->next_sibling->is_folded)
			node->next_sibling = node->next_sibling->next_sibling;
}

bool abridges(const struct cli *cli)
{
	return !cli->verbose && cli->report.peers.count > MOST_PEERS_IN_FULL;
}

void print_tree(struct cli *cli)
{
	struct tree tree = tree_make(cli);

	if (abridges(cli))
		fold_alike(cli, tree);
	EACH(top, tree) {
		if (top->parent || top->is_folded)
			continue;
		for (const struct node *node = top; node; node = next_depth_first(node))
			print_node(node, branch_to(cli, node));
	}
}
