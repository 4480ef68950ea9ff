/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <dirent.h>
#include <fcntl.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"

/*
 * Where sys, proc, etc and run are: the real root, or the folder given to --root. A link that
 * leaves that folder is refused with EXDEV, so a fake machine never reaches the real one.
 */
struct p2p_root {
	char path[512]; /* "" for the real root */
	int fd;
};

DEFINE_AUTO(DIR *, closedir)

/* `path` is NULL for the real root. */
int p2p_root_init(struct p2p_root *root, const char *path, struct p2p_error *err);
void p2p_root_done(struct p2p_root *root);

/* Paths are absolute, as seen from inside the root. */
int p2p_root_open(const struct p2p_root *root, const char *path, int flags);
bool p2p_root_has(const struct p2p_root *root, const char *path);

int p2p_root_open_folder(const struct p2p_root *root, const char *path, DIR **ret);

/* 1 for an entry, and 0 at the end. Hidden ones are passed over. */
int p2p_folder_next(DIR *folder, const struct dirent **ret);

/* The sorted names in a folder, without hidden ones. */
int p2p_root_list(const struct p2p_root *root, const char *path, struct p2p_arena *arena,
		  struct p2p_strings *ret_names);

/* Opens a folder, and first makes it and those above it if need be. Anyone may read them. */
int p2p_root_make_folder(const struct p2p_root *root, const char *path);

int p2p_write_all(int fd, const char *data, size_t size);

/* Replaces a file in one step, or removes it for NULL. On success that is on the disk. */
int p2p_root_replace(const struct p2p_root *root, const char *path, const char *text, mode_t mode);

/* Removes what a p2p_root_replace() that was killed has left in a folder. None may be running. */
void p2p_root_drop_drafts(const struct p2p_root *root, const char *path);

/* Removes a folder and all that is in it, as far as it can. It follows no link. */
void p2p_root_remove_tree(const struct p2p_root *root, const char *path);

/* Open for reading, or test for, a name in a folder from p2p_root_open(). No link is followed. */
int p2p_open_at(int folder, const char *name);
bool p2p_has_at(int folder, const char *name);

/* These read the start of a small file into `text`, trim it, and return it; or NULL. */
char *p2p_read_start(int fd, char *text, size_t size);
char *p2p_root_read(const struct p2p_root *root, const char *path, char *text, size_t size);
char *p2p_read_at(int folder, const char *name, char *text, size_t size);

/* The same into an arena, and safe to print. */
const char *p2p_root_read_text(const struct p2p_root *root, struct p2p_arena *arena,
			       const char *path);

/* These read to the end, or fail with EFBIG past `limit`. */
int p2p_read_all(int fd, size_t limit, struct p2p_buffer *ret);
int p2p_root_read_all(const struct p2p_root *root, const char *path, size_t limit,
		      struct p2p_buffer *ret);

/* Whether the path is missing because a link on it leads nowhere, as to a disk not yet mounted. */
bool p2p_root_dangles(const struct p2p_root *root, const char *path);
