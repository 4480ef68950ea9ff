/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "enforce/plan.h"

/*
 * The poll: the files that can change without an event. They stay open, since finding one costs
 * several times what reading it does.
 */
struct p2p_watch;

/* It must be freed before the snapshot and the plan are. NULL if out of memory. */
struct p2p_watch *p2p_watch_new(const struct p2p_root *root, const struct p2p_snapshot *snap,
				struct p2p_plan plan);
void p2p_watch_free(struct p2p_watch *watch);

/*
 * Whether any of them differs from the snapshot. It costs one config access for each port that a
 * rule manages, and wakes nothing.
 */
bool p2p_watch_changed(struct p2p_watch *watch);
