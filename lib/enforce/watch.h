/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "enforce/plan.h"

/*
 * The poll: whether anything that changes without an event differs from the snapshot. It costs
 * one config access for each port that a rule manages, and wakes nothing.
 */
bool p2p_watch_changed(const struct p2p_root *root, const struct p2p_snapshot *snap,
		       struct p2p_plan plan);
