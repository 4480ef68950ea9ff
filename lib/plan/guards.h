/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The reasons to hold a port, that is, not to do what its rule wants. */

#include "plan/inputs.h"

enum p2p_hold {
	P2P_HOLD_NONE,
	P2P_HOLD_VFIO,
	P2P_HOLD_EXTERNAL,
	P2P_HOLD_LOCKDOWN,
};

extern const char *const p2p_hold_names[];

/* Whether a guest has, or just had, a device on the port's switch. 'vfio: ignore' gives false. */
bool p2p_guard_has_guest(const struct p2p_inputs *inputs, const struct p2p_device *port,
			 const struct p2p_history *history);

enum p2p_hold p2p_guard_hold(const struct p2p_inputs *inputs, const struct p2p_device *port,
			     const struct p2p_history *history);

/* Whether the kernel is still adding the port, or removing what is above it. */
bool p2p_guard_must_wait(const struct p2p_inputs *inputs, const struct p2p_device *port,
			 const struct p2p_history *history);
