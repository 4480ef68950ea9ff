/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The reasons not to do what a port's rule wants. */

#include "plan/inputs.h"

enum p2p_hold {
	P2P_HOLD_NONE,
	P2P_HOLD_VFIO,
	P2P_HOLD_EXTERNAL,
	P2P_HOLD_LOCKDOWN,
};

extern const char *const p2p_hold_names[];

/* Whether a guest has a device on the port's switch or just had one, and the policy minds. */
bool p2p_guard_has_guest(const struct p2p_inputs *inputs, const struct p2p_device *port,
			 const struct p2p_history *history);

enum p2p_hold p2p_guard_hold(const struct p2p_inputs *inputs, const struct p2p_device *port,
			     const struct p2p_history *history);

/* Whether the kernel is still adding the port, or removing what is above it. */
bool p2p_guard_must_wait(const struct p2p_inputs *inputs, const struct p2p_device *port,
			 const struct p2p_history *history);
