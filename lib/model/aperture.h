/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/snapshot.h"

/* The BAR through which peers reach a GPU's memory. Unknown values are 0. */
struct p2p_aperture {
	unsigned index;
	enum p2p_tristate assigned;
	uint64_t start, bytes;
	uint64_t max_bytes; /* the largest size that the card offers */
	uint64_t vram;
	bool zeroed; /* the kernel assigned it, but the register is empty */
};

struct p2p_aperture p2p_aperture_of(const struct p2p_device *dev);

/* Whether `dev` cannot address all of another's aperture. Only amdgpu tests for this. */
bool p2p_aperture_is_beyond_reach(const struct p2p_aperture *bar, const struct p2p_device *dev);
