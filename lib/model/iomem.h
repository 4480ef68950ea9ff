/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/address.h"

/* A line of /proc/iomem. Those nested in it follow it, with a greater depth. */
struct p2p_memory_range {
	uint64_t start, end; /* `end` is its last byte */
	unsigned depth;
	bool is_window;  /* of a bridge, or of the host */
	p2p_address bus; /* function 00.0 on the bus behind the window */
};

struct p2p_memory_map {
	struct p2p_memory_range *items;
	size_t count;
};
