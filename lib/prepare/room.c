/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "prepare/room.h"
#include "model/tree.h"

static bool is_high_host_window(const struct p2p_memory_range *range, const struct p2p_device *port)
{
	return range->is_window && range->bus == p2p_device_root_bus(port) && range->end >= 4 * GIB;
}

static bool overlap(const struct p2p_memory_range *a, const struct p2p_memory_range *b)
{
	return a->start <= b->end && b->start <= a->end;
}

static bool is_reserved_anew(const struct p2p_room *room, p2p_address bus)
{
	EACH(reserved, room->reserved)
		if (reserved->bus == bus)
			return true;
	return false;
}

/* What the wanted window would collide with, or NULL. */
static const struct p2p_memory_range *find_collision(const struct p2p_room *room,
						     const struct p2p_memory_range *wanted)
{
	EACH(reserved, room->reserved)
		if (overlap(reserved, wanted))
			return reserved;
	EACH(range, room->memory) {
		bool is_given_up = range->is_window && (range->bus == wanted->bus ||
							is_reserved_anew(room, range->bus));

		if (range->depth == wanted->depth && !is_given_up && overlap(range, wanted))
			return range;
	}
	return NULL;
}

bool p2p_room_reserve(struct p2p_room *room, const struct p2p_device *root_port, uint64_t bytes,
		      uint64_t alignment)
{
	p2p_address bus =
		P2P_ADDRESS(P2P_DOMAIN(root_port->address), root_port->fn->regs.secondary, 0);

	EACH(host, room->memory) {
		if (!is_high_host_window(host, root_port))
			continue;
		/* `last` is the byte before the first that may be free. */
		for (uint64_t last = MAX(host->start, 4 * GIB) - 1;
		     (last | (alignment - 1)) < host->end;) {
			uint64_t start = (last | (alignment - 1)) + 1;
			const struct p2p_memory_range wanted = { start, start + bytes - 1,
								 host->depth + 1, true, bus };

			if (bytes - 1 > host->end - start)
				break;

			const struct p2p_memory_range *collision = find_collision(room, &wanted);
			if (!collision) {
				P2P_APPEND(room->arena, room->reserved, wanted);
				return true;
			}
			last = collision->end;
		}
	}
	return false;
}

uint64_t p2p_room_largest_window(const struct p2p_room *room, const struct p2p_device *root_port)
{
	uint64_t largest = 0;

	EACH(range, room->memory)
		if (is_high_host_window(range, root_port))
			largest = MAX(largest, range->end - range->start + 1);
	return largest;
}
