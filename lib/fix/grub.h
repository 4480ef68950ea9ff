/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "fix/loader.h"

/* It sorts after every drop-in that the distributions ship. */
#define P2P_GRUB_DROP_IN "/etc/default/grub.d/zz-p2pd.cfg"

extern const struct p2p_loader_type p2p_loader_grub;

/* The assignment that adds these parameters to GRUB's settings. */
const char *p2p_grub_addition(struct p2p_arena *arena, struct p2p_strings parameters);
