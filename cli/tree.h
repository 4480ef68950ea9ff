/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"

/* What is shown of one peer, or of a bridge above one. */
struct hop {
	p2p_address number;
	const char *address, *name;
	json_object *node, *peer;
	struct p2p_label link, detail; /* detail: a port's ACS, or a peer's BAR */
	const char *fault;             /* the severity of its worst finding above info, or NULL */
	struct hop *parent, *first_child, *next_sibling;
};

struct tree {
	struct hop *items; /* by address */
	size_t count;
};

struct tree tree_index(struct cli *cli);
struct hop *hop_find(struct tree tree, const char *address);
void hop_print(const struct hop *hop, const char *prefix);

void print_tree(struct cli *cli);
void print_dot(struct cli *cli);
