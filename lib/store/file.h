/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Replacing a file so that no reader sees half of it, and locking one. */

#include "base/root.h"

#define P2P_RUN "/run/p2pd"
#define P2P_LIB "/var/lib/p2pd"

/* Begins the name of a file that is still being written. Tools that read a folder skip it. */
#define P2P_DRAFT_PREFIX ".p2pd-new-"

/* A NULL `text` removes the file. On success the change is on the disk. */
int p2p_file_replace(const struct p2p_root *root, const char *path, const char *text, mode_t mode);

/* The same, but the file keeps the time of its last change. */
int p2p_file_replace_keeping_time(const struct p2p_root *root, const char *path, const char *text,
				  mode_t mode);

/* The name under which a tool should make a file for p2p_file_install(). */
#define P2P_DRAFT_NAME P2P_DRAFT_PREFIX "file"

/*
 * Puts the folder's draft in the place of `name`, with that file's mode. The old file stays as
 * `backup`, unless that is NULL. On success the change is on the disk.
 */
int p2p_file_install(const struct p2p_root *root, const char *folder, const char *name,
		     const char *backup);

/*
 * For the only writer of a folder in /run. It waits for no disk, and ends the text with a newline.
 * Returns the new file, which p2p_file_is_live() is true of until it is closed.
 */
int p2p_file_publish(int folder, const char *name, const char *text);
bool p2p_file_is_live(int fd);

/* Removes what a killed p2p_file_replace() has left in a folder. None may be running. */
void p2p_file_drop_drafts(const struct p2p_root *root, const char *folder);

/* Takes an exclusive lock, or fails with EBUSY once `timeout` has passed. Closing releases it. */
int p2p_file_lock(int fd, uint64_t timeout);
