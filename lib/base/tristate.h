/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <stdbool.h>

/* Zero is "unknown", so that what was never read cannot pass for an answer. */
enum p2p_tristate {
	P2P_UNKNOWN,
	P2P_NO,
	P2P_YES,
};

static inline enum p2p_tristate p2p_tristate(bool value)
{
	return value ? P2P_YES : P2P_NO;
}
