/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl capture --keep` found on comparing this boot with earlier ones. */

#include "base/root.h"
#include "model/facts.h"

/* A file that is missing or damaged means that there is no regression. */
struct p2p_regression p2p_regression_load(const struct p2p_root *root, struct p2p_arena *arena);

/* With no summary, it removes the file. */
int p2p_regression_save(const struct p2p_root *root, struct p2p_regression regression,
			struct p2p_error *err);
