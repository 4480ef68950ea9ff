/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "job/launch.h"

/* Adds the settings for GPUDirect RDMA, and sets `uses_rdma`. */
void p2p_launch_set_nics(struct p2p_launch *launch);
