/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The change that is under way. It is saved first, so that another process can take it back. */

#include "base/root.h"
#include "prepare/resize.h"

struct work {
	const char *sibling_of; /* a peer whose other functions may have been removed; or */
	const struct p2p_resize *resize;
	const char *alignment; /* the owner's own resource_alignment, during a resize */
};

bool work_is_left(const struct p2p_root *root);

/* With no record, it is empty. */
int work_load(const struct p2p_root *root, struct p2p_arena *arena, struct work *ret,
	      struct p2p_error *err);

/* NULL removes the record. */
int work_save(const struct p2p_root *root, const struct work *work, struct p2p_error *err);
