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

/* Returns 1 for an entry, and 0 at the end. Hidden entries are skipped. */
int p2p_folder_next(DIR *folder, const struct dirent **ret);

/* The sorted names in a folder, without hidden files. */
int p2p_root_list(const struct p2p_root *root, const char *path, struct p2p_arena *arena,
		  struct p2p_strings *ret_names);

/* Opens a folder, creating it and its parents with mode 0755 if they are missing. */
int p2p_root_make_folder(const struct p2p_root *root, const char *path);

/* Removes a folder and all that is in it, as far as it can. It follows no link. */
void p2p_root_remove_tree(const struct p2p_root *root, const char *path);

/* Open for reading, or test for, a name in a folder from p2p_root_open(). No link is followed. */
int p2p_open_at(int folder, const char *name);
bool p2p_has_at(int folder, const char *name);

/* These read the start of a small file into `text`, trim it, and return it; or NULL. */
char *p2p_read_start(int fd, char *text, size_t size);
char *p2p_root_read(const struct p2p_root *root, const char *path, char *text, size_t size);
char *p2p_read_at(int folder, const char *name, char *text, size_t size);

/* Like p2p_root_read(), but into an arena, and made safe to print. */
const char *p2p_root_read_text(const struct p2p_root *root, struct p2p_arena *arena,
			       const char *path);

/* These read to the end, or fail with EFBIG past `limit`. */
int p2p_read_all(int fd, size_t limit, struct p2p_buffer *ret);
int p2p_root_read_all(const struct p2p_root *root, const char *path, size_t limit,
		      struct p2p_buffer *ret);

/* Whether the path is missing because a link on it leads nowhere, as to a disk not yet mounted. */
bool p2p_root_dangles(const struct p2p_root *root, const char *path);
