/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <spawn.h>

#include "base/arena.h"

/*
 * Starts a program that PATH finds, with no signal blocked, in a process group of its own that
 * Ctrl-C does not reach.
 */
int p2p_spawn(struct p2p_strings argv, const posix_spawn_file_actions_t *files, pid_t *ret_pid);
