/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "model/iomem.h"

/* Empty if /proc/iomem cannot be read. Without root, every address in it is zero. */
struct p2p_memory_map p2p_iomem_read(const struct p2p_root *root, struct p2p_arena *arena);
