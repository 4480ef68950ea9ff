/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plan/guards.h"
#include "model/tree.h"

const char *const p2p_hold_names[] = { "none", "vfio", "external", "lockdown", NULL };

bool p2p_guard_has_guest(const struct p2p_inputs *inputs, const struct p2p_device *port,
			 const struct p2p_history *history)
{
	if (inputs->config->policy->ignore_vfio)
		return false;
	return p2p_device_guest_reach(port)->guest || inputs->now < history->held_until;
}

enum p2p_hold p2p_guard_hold(const struct p2p_inputs *inputs, const struct p2p_device *port,
			     const struct p2p_history *history)
{
	if (port->external)
		return P2P_HOLD_EXTERNAL;
	if (p2p_guard_has_guest(inputs, port, history))
		return P2P_HOLD_VFIO;
	if (inputs->snap->host->lockdown || inputs->ledger->refused)
		return P2P_HOLD_LOCKDOWN;
	return P2P_HOLD_NONE;
}

bool p2p_guard_must_wait(const struct p2p_inputs *inputs, const struct p2p_device *port,
			 const struct p2p_history *history)
{
	if (inputs->now < history->wait_until)
		return true;
	return p2p_facts_provide(inputs->snap->facts, P2P_PROVIDES_HOTPLUG) &&
	       !p2p_device_is_placed(port);
}
