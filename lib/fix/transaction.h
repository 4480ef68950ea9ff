/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The writes of a fix or an undo, and their rollback. On failure they leave the cause in `err`. */

#include "fix/initramfs.h"

enum p2p_ports_request {
	P2P_PORTS_RELOAD,  /* have a running daemon read the policy again */
	P2P_PORTS_PRUNE,   /* that, and shut the ports that no rule manages any more */
	P2P_PORTS_RESTORE, /* shut every port that p2pd has opened, for good */
};

/* What the calling program does for a transaction. The library starts no program itself. */
struct p2p_fix_callbacks {
	void *userdata;
	int (*run_tool)(void *userdata, const struct p2p_command *command, struct p2p_error *err);
	int (*update_ports)(void *userdata, enum p2p_ports_request request, struct p2p_error *err);
	void (*file_written)(void *userdata, const struct p2p_file_change *file);
	void (*record_saved)(void *userdata);
};

struct p2p_transaction {
	const struct p2p_fix_context *context;
	const struct p2p_fix_callbacks *callbacks;
	struct p2p_error *err;
	int lock; /* negative until it has begun */

	struct p2p_file_changes written; /* since the last commit, oldest first */
	bool is_dirty;                   /* a change could not be rolled back, and needs an undo */
};

void p2p_transaction_done(struct p2p_transaction *t);

/* Takes the lock, and removes earlier runs' drafts. `record` is what the plan was made from. */
int p2p_transaction_begin(struct p2p_transaction *t, const struct p2p_fix_record *record);

/* Removes the draft that a run leaves if it is killed before it has saved a record. */
void p2p_fix_tidy(const struct p2p_fix_context *context);

int p2p_transaction_save(struct p2p_transaction *t, const struct p2p_fix_record *record);

/* Each file is replaced atomically, and only if it still is as the plan found it. */
int p2p_transaction_write(struct p2p_transaction *t, struct p2p_file_changes files);

/* Carries the whole change out, or rolls it back. */
int p2p_transaction_change_boot(struct p2p_transaction *t, const struct p2p_boot_change *change);

/* Writes the hooks, and then replaces each image atomically. It rolls nothing back. */
int p2p_transaction_change_initramfs(struct p2p_transaction *t,
				     const struct p2p_initramfs_change *change);

/* systemctl VERB p2pd-prepare.service, which must not start now. */
int p2p_transaction_switch_prepare(struct p2p_transaction *t, const char *verb);

/* systemctl VERB --now p2pd.service */
int p2p_transaction_switch_service(struct p2p_transaction *t, const char *verb);

/* Removes the folders that were made for these files, if they are empty. */
void p2p_transaction_remove_folders(const struct p2p_transaction *t, struct p2p_file_changes files);
