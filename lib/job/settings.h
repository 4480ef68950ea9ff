/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "job/launch.h"

/* Adds what the GPUs need to work together: what tests found, the IPC mode and the P2P level. */
void p2p_launch_find_settings(struct p2p_launch *launch);
