/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What the owner has set for NCCL or RCCL, in this process's environment and in their files. */

#include "job/launch.h"

/* Sets `launch->own`, and warns of what the library ignores. */
void p2p_launch_read_own_settings(struct p2p_launch *launch);

/* The setting that decides which level of P2P the owner has asked for, or NULL. */
const struct p2p_own_setting *p2p_launch_own_level(const struct p2p_launch *launch);

/* Sets `launch->carried`, once the launch has its settings. */
void p2p_launch_carry_own_settings(struct p2p_launch *launch);
