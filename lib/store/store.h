/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "plan/pause.h"
#include "store/file.h"
#include "store/state.h"

#define P2P_PRIVATE_SOCKET "private"
#define P2P_STATE_FILE "state.json"
#define P2P_STATE_PATH P2P_RUN "/" P2P_STATE_FILE

/* /run/p2pd: the writer's lock, the saved state, the pause, and the daemon's latest report. */
struct p2p_store {
	const struct p2p_root *root;
	int folder, lock, status;
	struct p2p_pause pause;
	struct p2p_arena pause_arena;
	bool pause_unsaved;
	char *saved; /* what state.json holds; NULL if that is unknown */
};

void p2p_store_init(struct p2p_store *store, const struct p2p_root *root);
void p2p_store_done(struct p2p_store *store);

/*
 * Makes this process the only writer, or fails with EBUSY. Call it before each pass: it also
 * restores any of these files that someone has deleted.
 */
int p2p_store_lock(struct p2p_store *store, struct p2p_error *err);

/* Whether a state has been saved in this boot, even if its file has gone since. */
bool p2p_store_has_state(const struct p2p_root *root);

/* A damaged file gives an empty state, whose ledger is `lost`. */
void p2p_store_load(struct p2p_store *store, struct p2p_state *state);
int p2p_store_save(struct p2p_store *store, struct p2p_state *state, struct p2p_error *err);
/* The pause holds in memory even if it cannot be saved, and p2p_store_lock() then tries again. */
int p2p_store_pause(struct p2p_store *store, struct p2p_pause pause, struct p2p_error *err);

/* Replaces status.json and metrics.prom. If that fails, it leaves no stale ones. */
int p2p_store_publish(struct p2p_store *store, const char *report, const char *metrics,
		      struct p2p_error *err);

/*
 * Leaves /run/p2pd as if p2pd had not run in this boot, but for the pauses of devices and the
 * results of tests. Call it only once every port has its original value back. It does nothing
 * unless this process is the writer.
 */
void p2p_store_forget(struct p2p_store *store);

/* Reads status.json if its writer still runs, and else fails with ESRCH. It needs no root. */
int p2p_store_read_report(const struct p2p_root *root, struct p2p_buffer *ret);
