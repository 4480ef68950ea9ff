/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/facts.h"

/*
 * Adds the modules that may bind to this maker's cards, or that load one which does. Their names
 * have underscores, and no hyphens.
 */
void p2p_card_modules_add(struct p2p_arena *arena, uint16_t vendor, struct p2p_strings *modules);
