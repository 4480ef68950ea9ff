/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "fix/loader.h"

/*
 * How the owner makes the edit in this machine's loader. Lines that start with spaces are to be
 * typed. `context->root` is NULL for a machine that is only in a file.
 */
const char *p2p_loader_instructions(const struct p2p_fix_context *context, struct p2p_goal goal);
