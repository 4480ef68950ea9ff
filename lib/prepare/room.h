/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Room for a root port's window, within the host's windows above 4 GiB. */

#include "model/iomem.h"
#include "model/snapshot.h"

struct p2p_room {
	struct p2p_arena *arena;
	struct p2p_memory_map memory;
	struct p2p_memory_map reserved; /* the new windows of earlier root ports */
};

/*
 * Reserves the lowest place that fits, as the kernel would, and says whether there is one. The
 * port's present window counts as free.
 */
bool p2p_room_reserve(struct p2p_room *room, const struct p2p_device *root_port, uint64_t bytes,
		      uint64_t alignment);

/* The size of the largest host window above 4 GiB that leads to the port; 0 if there is none. */
uint64_t p2p_room_largest_window(const struct p2p_room *room, const struct p2p_device *root_port);
