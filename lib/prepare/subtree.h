/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "prepare/inputs.h"

/* Why these endpoints, all that are below a root port, may not be removed and found again. */
struct p2p_obstacle p2p_obstacle_of_subtree(const struct p2p_prepare_inputs *in,
					    struct p2p_devices endpoints);
