/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "job/launch.h"

/* The arguments with which podman or docker give a container AMD's GPUs. `root` may be NULL. */
struct p2p_strings p2p_container_rocm_arguments(struct p2p_arena *arena,
						const struct p2p_root *root);

/* Sets `launch->docker`. */
void p2p_launch_equip_container(struct p2p_launch *launch);
