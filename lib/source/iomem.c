/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "source/iomem.h"

/* "  4000000000-47ffffffff : PCI Bus 0000:01" */
static bool parse_range(const char *line, struct p2p_memory_range *range)
{
	size_t indent = strspn(line, " ");
	const char *rest = p2p_scan_hex(line + indent, UINT64_MAX, &range->start);

	if (!rest || *rest != '-')
		return false;
	rest = p2p_scan_hex(rest + 1, UINT64_MAX, &range->end);
	if (!rest)
		return false;

	const char *bus = startswith(rest, " : PCI Bus ");
	range->depth = (unsigned)indent / 2;
	range->is_window = bus && p2p_address_parse(p2p_label("%s:00.0", bus).text, &range->bus);
	return true;
}

struct p2p_memory_map p2p_iomem_read(const struct p2p_root *root, struct p2p_arena *arena)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	struct p2p_memory_map map = {};

	if (p2p_root_read_all(root, "/proc/iomem", 4 * MIB, &text) < 0)
		return map;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		struct p2p_memory_range range = {};

		if (parse_range(line, &range))
			P2P_APPEND(arena, map, range);
	}
	return map;
}
