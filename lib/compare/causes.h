/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * Differences as people want them told. One fault shows on many devices and pairs, and on many
 * machines; here it is one cause, with its effects below it.
 */

#include "compare/compare.h"

enum p2p_wording {
	P2P_AS_CHANGE,  /* "gpu0's BAR 32G to 256M" */
	P2P_AS_OUTLIER, /* "gpu0's BAR is 256M, the rest 32G" */
};

/* A cause, or one of its effects. */
struct p2p_symptom {
	const char *text;
	enum p2p_aspect aspect;
	bool is_worse;
	LIST(size_t) machines; /* the indexes of those that show it, ascending */
};

struct p2p_cause {
	struct p2p_symptom symptom;
	LIST(struct p2p_symptom) effects;
};

struct p2p_causes {
	struct p2p_cause *items; /* by first machine, then by aspect */
	size_t count;
};

/* An effect that several causes bear on, such as a pair's verdict, is listed under each. */
struct p2p_causes p2p_causes_find(struct p2p_arena *arena, struct p2p_differences differences,
				  enum p2p_wording wording);
