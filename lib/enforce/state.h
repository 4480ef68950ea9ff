/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/json.h"
#include "pci/snapshot.h"

#define P2P_DRIFT_REPAIRS 3
#define P2P_DRIFT_WINDOW (10 * MINUTE)
#define P2P_SETTLE_TIME (30 * SECOND)

/* What is remembered about one device in this boot. Times are those of p2p_now(). */
struct p2p_record {
	const char *key; /* its place and ID; never a bus number that could change */

	/* A port that has been managed. The first originals saved in a boot stay. */
	bool saved;
	uint16_t original_acs;
	enum p2p_power original_power;
	uint16_t owned; /* ACS bits that we may have changed */
	bool pinned;    /* we may have changed power/control */
	bool isolated;  /* it was given its isolation back for a hold */
	bool corrected; /* we have brought it to `goal`, so another write is a repair */
	uint16_t goal_mask, goal_value;
	uint64_t repaired_at[P2P_DRIFT_REPAIRS]; /* newest first */
	uint64_t repairs;
	bool guest;
	uint64_t held_until;
	uint32_t classes_below;

	/* A peer, or a bridge on its path. */
	const char *peer; /* the address at which a peer was last seen */
	uint64_t appeared_at;
	uint8_t best_speed, best_width;
	uint64_t correctable, correctable_rose_at;

	/* Not stored: these start afresh with each process. */
	const struct p2p_device *dev; /* in the latest snapshot; NULL if it is not there */
	uint64_t instance, wait_until;
	bool durable; /* `owned` and `pinned` are on disk */
	int failure;  /* why the last write failed, as a negative errno */
	uint64_t retry_at;
	uint64_t isolation_debt, repair_debt; /* the journal's rate limits */
	unsigned unlogged;
};

struct p2p_state {
	struct p2p_arena arena;
	LIST(struct p2p_record *) records; /* by key */
	const char *boot_id;
	uint64_t repairs;
	bool boot_reported;
	bool lost; /* the stored state was damaged, so originals are assumed */

	/* Not stored. */
	bool observed;
	bool refused; /* the kernel has refused a write, as it does under lockdown */
};

void p2p_state_done(struct p2p_state *state);

/* The record of a device in a resolved snapshot, made if there is none. NULL if out of memory. */
struct p2p_record *p2p_state_record(struct p2p_state *state, const struct p2p_device *dev);

/* NULL if out of memory. */
json_object *p2p_state_to_json(const struct p2p_state *state);

/* Fills an empty state. One stored in another boot gives nothing. */
int p2p_state_parse(struct p2p_state *state, const char *text, struct p2p_error *err);
