/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The kernel modules that p2pd-prepare can make wait. Their names have underscores for hyphens. */

#include "model/facts.h"

/* Adds those that may bind to a function of a card or a switch, or that load one which does. */
void p2p_modules_add(struct p2p_arena *arena, uint16_t vendor, uint16_t device,
		     struct p2p_strings *modules);

struct p2p_strings p2p_modules_of(struct p2p_arena *arena, const struct p2p_function *fn);
