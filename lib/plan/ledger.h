/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * What p2pd has done to ports in this boot. The plan reads it, enforce/ records each write in it,
 * and store/ loads and saves it.
 */

#include "plan/table.h"

#define P2P_REPAIRS_KEPT 3

/* A `failure` for a port that took the write and kept its value. */
#define P2P_FAILURE_IGNORED (-EBADE)

/* Times are those of p2p_now(). */
struct p2p_ledger_entry {
	const char *key;

	/* The port's original values. Those saved first in a boot are never replaced. */
	bool saved;
	uint16_t original_acs;
	enum p2p_power original_power;
	uint16_t owned; /* ACS bits that we may have changed */
	bool pinned;    /* we may have changed power/control */
	bool isolated;  /* p2pd has isolated the port because of a hold */

	uint64_t instance; /* the enumeration that `corrected` and `failure` are about */
	uint16_t goal_mask, goal_value; /* the bits that we last set out to write */
	bool corrected;                 /* we have written the goal, so another write is a repair */
	uint64_t repaired_at[P2P_REPAIRS_KEPT]; /* newest first */
	uint64_t repairs;

	/* Not stored: these are reset in each process. */
	bool durable;                /* `owned` and `pinned` are on disk */
	int failure, power_failure;  /* why the last write of each failed, as a negative errno */
	enum p2p_power failed_power; /* the value that `power_failure` is about */
	uint64_t retry_at;
};

struct p2p_ledger {
	struct p2p_table entries;
	uint64_t repairs;
	bool lost; /* the stored ledger was damaged, so originals are assumed */

	/* Not stored. */
	bool refused; /* the kernel has refused a write, as it does under lockdown */
};
