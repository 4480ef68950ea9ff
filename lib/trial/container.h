/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"

/*
 * The command that runs a program of the host's inside the image, with the GPUs and no network.
 * It is for whichever of podman and docker has the image, and fails if neither does.
 */
int p2p_container_command(struct p2p_arena *arena, const struct p2p_root *root, const char *image,
			  const char *program, struct p2p_strings *ret, struct p2p_error *err);
