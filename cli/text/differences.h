/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The text of `p2pctl diff`. */

#include "compare/fleet.h"

/* The differences of a later machine or boot from an earlier one. */
void print_changes(struct p2p_arena *arena, const char *heading, struct p2p_differences changes);

void print_fleet(const struct p2p_fleet *fleet);
