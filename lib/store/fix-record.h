/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl fix` has changed. Each change is recorded before it is made. */

#include <sys/types.h>

#include "model/boot.h"
#include "store/file.h"

#define P2P_FIX_RECORD "fix.json"

/* The texts are the files' own bytes, and not safe to print. */
struct p2p_file_change {
	const char *path;
	const char *before, *after; /* NULL for no file */
	const char *stand_in;       /* the text that was edited, if there was no file */
	uint32_t mode;
	bool made_folder;
	bool makes_fallback; /* it is, or generates, the fallback entry */
	bool keeps_time;     /* when it is written; this is not recorded */
};

struct p2p_file_changes {
	struct p2p_file_change *items; /* oldest first; a file may come more than once */
	size_t count;
};

struct p2p_fix_record {
	struct p2p_file_changes files;
	struct p2p_file_changes hooks; /* for the initramfs */
	struct p2p_fixed_parameters parameters;
	enum p2p_loader loader; /* the loader whose tool was run, if any */
	bool enabled_service, enabled_prepare;
	bool unfinished;
};

/* With no file, the record is empty. */
int p2p_fix_record_load(const struct p2p_root *root, struct p2p_arena *arena,
			struct p2p_fix_record *ret, struct p2p_error *err);

/* An empty record removes the file. */
int p2p_fix_record_save(const struct p2p_root *root, const struct p2p_fix_record *record,
			struct p2p_error *err);

static inline bool p2p_fix_record_is_empty(const struct p2p_fix_record *record)
{
	return !record->files.count && !record->hooks.count && !record->loader &&
	       !record->enabled_service && !record->enabled_prepare;
}
