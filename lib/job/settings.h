/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "job/launch.h"

/* Sets `settings`, each with a note of its reason; and `carried`, `without_p2p` and `uses_rdma`. */
void p2p_launch_find_settings(struct p2p_launch *launch);
