/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/address.h"

/* A function as lspci -t draws it, or as a -PP path passes through it. */
struct p2p_tree_node {
	p2p_address address;
	bool is_bridge;
	uint8_t secondary, subordinate;
	const char *name; /* what -tv prints after it, or NULL; it points into the line */
};

/* How far the drawing has been read. It starts zeroed. */
struct p2p_lspci_tree {
	p2p_address bus;       /* the current bus, as the address of its function 00.0 */
	p2p_address open[512]; /* the buses whose lists have more to come, outermost first */
	size_t depth;
	bool damaged;
};

bool p2p_lspci_tree_starts(const char *line);

/* If the line is part of a drawing, returns where its first node is to be looked for; or NULL. */
const char *p2p_lspci_tree_line(struct p2p_lspci_tree *tree, const char *line);

/* Reads the line's next node, and moves the cursor past it. False at the end of the line. */
bool p2p_lspci_tree_next(struct p2p_lspci_tree *tree, const char **cursor,
			 struct p2p_tree_node *ret);
