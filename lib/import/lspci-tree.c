/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * The drawing of lspci -t and -tv:
 *   -[0000:00]-+-00.0  Maker Model
 *              \-01.0-[01-03]----00.0-[02-03]--+-08.0-[03]----00.0  Maker Model
 * Pastes lose their indentation, so columns are not used. A line always continues the innermost
 * list that "\-" has not yet ended, and has a "|" for each list around that one.
 */

#include "import/lspci-tree.h"

/* "[0000:40]", "[01-03]" or "[01]". Old versions give a bridge's range a domain too. */
static const char *scan_buses(const char *text, p2p_address current, p2p_address *ret_first,
			      uint8_t *ret_last)
{
	uint64_t domain = P2P_DOMAIN(current), first, last;

	if (*text != '[')
		return NULL;
	text = p2p_scan_hex(text + 1, INT32_MAX, &first);
	if (text && *text == ':') {
		domain = first;
		text = p2p_scan_hex(text + 1, 0xff, &first);
	}
	if (!text || first > 0xff)
		return NULL;
	last = first;
	if (*text == '-')
		text = p2p_scan_hex(text + 1, 0xff, &last);
	if (!text || *text != ']')
		return NULL;
	*ret_first = P2P_ADDRESS(domain, first, 0);
	*ret_last = (uint8_t)last;
	return text + 1;
}

bool p2p_lspci_tree_starts(const char *line)
{
	const char *root = startswith(line, "-+-") ?: startswith(line, "-");
	p2p_address bus;
	uint8_t last;

	return root && scan_buses(root, 0, &bus, &last);
}

static bool is_node_or_bus(const char *text)
{
	p2p_address bus;
	unsigned devfn;
	uint8_t last;

	return p2p_devfn_scan(text, &devfn) || scan_buses(text, 0, &bus, &last);
}

const char *p2p_lspci_tree_line(struct p2p_lspci_tree *tree, const char *line)
{
	size_t bars = 0;

	if (!tree->depth)
		return !tree->damaged && p2p_lspci_tree_starts(line) ? line : NULL;

	for (; *line == '|' || *line == ' ' || *line == '\t'; line++)
		bars += *line == '|';

	/* Markdown may swallow the backslash of the last entry, or double it. */
	bool is_last = *line != '+';
	line += is_last ? strspn(line, "\\") : 1;
	if (*line != '-' || !is_node_or_bus(line + 1))
		return NULL;
	if (bars + 1 != tree->depth) {
		tree->damaged = true;
		tree->depth = 0;
		return NULL;
	}
	tree->bus = tree->open[tree->depth - 1];
	if (is_last)
		tree->depth--;
	return line;
}

/* Follows the lines that lead to a node. NULL if they end without one. */
static const char *skip_branches(struct p2p_lspci_tree *tree, const char *text)
{
	uint8_t last;

	while (text) {
		if (*text == '-') {
			text++;
		} else if (*text == '[') {
			text = scan_buses(text, tree->bus, &tree->bus, &last);
			tree->damaged |= !text;
		} else if (*text == '+' && tree->depth < ELEMENTS(tree->open)) {
			tree->open[tree->depth++] = tree->bus;
			text++;
		} else {
			return *text && *text != ' ' ? text : NULL;
		}
	}
	return NULL;
}

bool p2p_lspci_tree_next(struct p2p_lspci_tree *tree, const char **cursor,
			 struct p2p_tree_node *ret)
{
	const char *text = skip_branches(tree, *cursor);
	unsigned devfn;

	if (!text)
		return false;
	text = p2p_devfn_scan(text, &devfn);
	if (!text) {
		tree->damaged = true;
		return false;
	}

	struct p2p_tree_node node = { .address = tree->bus | devfn, .is_bridge = *text == '-' };
	if (startswith(text, "-[")) {
		text = scan_buses(text + 1, tree->bus, &tree->bus, &node.subordinate);
		if (!text) {
			tree->damaged = true;
			return false;
		}
		node.secondary = (uint8_t)P2P_BUS(tree->bus);
	} else if (*text == ' ') {
		node.name = text + strspn(text, " ");
	}
	*cursor = text;
	*ret = node;
	return true;
}
