/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/arena.h"

/* The line without the values that could identify a machine or its owner. NULL gives NULL. */
const char *p2p_cmdline_scrub(struct p2p_arena *arena, const char *text, const char *hostname);

/* Whether the checks read it. A capture keeps such a parameter whole. */
bool p2p_parameter_is_audited(const char *name);
