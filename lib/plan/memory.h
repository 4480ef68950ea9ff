/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What earlier passes have seen. Only p2p_observe() and loading the saved state change it. */

#include "plan/table.h"

/* How long a peer with no driver may take to get one, which may resize its BAR. */
#define P2P_SETTLE_TIME (30 * SECOND)

/* One device's history in this boot. Times are those of p2p_now(). */
struct p2p_history {
	const char *key;

	/* A port. */
	uint32_t classes_below; /* a bit for each enum p2p_class ever seen there */
	bool guest;             /* a guest could reach it in the last pass */
	uint64_t held_until;    /* it stays isolated until then, though the guest has gone */

	/* A peer, or a bridge above one. */
	const char *peer; /* the address at which a peer was last seen */
	uint64_t appeared_at;
	uint8_t best_speed, best_width;
	uint64_t correctable, correctable_rose_at;

	/* Not stored: these are reset in each process. */
	bool present; /* in the last pass */
	uint64_t instance;
	uint64_t wait_until; /* a new port is not written before then */
};

struct p2p_memory {
	struct p2p_table histories;
	bool boot_reported; /* the machine has been observed with a sound policy in this boot */

	/* Not stored. */
	bool is_current;    /* this process follows the machine; else the histories may be stale */
	bool first_in_boot; /* the last pass is the one that set `boot_reported` */
};

/* The history of a peer or a bridge above one. NULL if there is none that is current. */
const struct p2p_history *p2p_memory_of(const struct p2p_memory *memory,
					const struct p2p_device *dev);

/* When a peer's driver is no longer waited for; 0 if it has one, or is not known to be new. */
uint64_t p2p_memory_settles_at(const struct p2p_memory *memory, const struct p2p_device *peer);
