/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The devices that lead to the peers, as a tree to draw. */

#include "cli.h"

/* What is shown of one peer, or of a bridge above one. */
struct node {
	const struct p2p_report_hop *hop;
	p2p_address address;
	const char *name;
	const char *title; /* in place of the address, if it stands for several branches */
	bool is_peer;
	bool is_folded;                /* another node stands for its branch */
	struct p2p_label link, detail; /* detail: a port's ACS, or a peer's BAR */
	enum p2p_severity fault;       /* of its worst finding; info for none */
	struct node *parent, *first_child, *next_sibling;
};

struct tree {
	struct node *items; /* by address */
	size_t count;
};

struct tree tree_make(struct cli *cli);
struct node *tree_find(struct tree tree, const char *address);

/* Whether the machine is so large that like branches share a line, and the matrix is left out. */
bool abridges(const struct cli *cli);

void print_node(const struct node *node, const char *prefix);
void print_tree(struct cli *cli);
