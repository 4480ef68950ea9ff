/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <limits.h>

#include "enforce/port.h"
#include "enforce/store.h"
#include "enforce/watch.h"
#include "source/host.h"
#include "source/sysfs.h"

static bool port_changed(const struct p2p_root *root, const struct p2p_device *port)
{
	AUTO(closep) int folder = p2p_sysfs_open(root, port, "", O_PATH | O_DIRECTORY);

	if (folder < 0 || p2p_sysfs_power(folder) != port->power || port->regs.faltered)
		return true;
	if (port->power != P2P_POWER_ON && p2p_sysfs_asleep(folder))
		return false;

	AUTO(closep) int config = p2p_open_at(folder, "config");
	uint16_t value = 0;
	if (port->regs.acs == P2P_YES)
		return p2p_port_read_acs(config, port, &value) < 0 ||
		       value != port->regs.acs_control;

	/* One that was not read, being dead or asleep: does it answer now? */
	return (port->regs.gone || port->asleep) && pread(config, &value, sizeof(value), 0) > 0 &&
	       value != UINT16_MAX;
}

/* Reserving a function for VFIO sends no event. */
static bool claim_changed(const struct p2p_root *root, const struct p2p_device *dev)
{
	AUTO(closep) int folder = p2p_sysfs_open(root, dev, "", O_PATH | O_DIRECTORY);
	char text[PATH_MAX], safe[PATH_MAX];

	if (folder < 0)
		return true;

	const char *override = p2p_sysfs_driver_override(folder, text, sizeof(text));
	if (override)
		p2p_text_escape(safe, sizeof(safe), override);
	if (!streq(override ? safe : NULL, dev->driver_override))
		return true;
	/* Binding does send one, except below --root. */
	return root->path[0] && !streq(p2p_sysfs_driver(folder, text, sizeof(text)), dev->driver);
}

bool p2p_watch_changed(const struct p2p_root *root, const struct p2p_snapshot *snap,
		       struct p2p_plan plan)
{
	bool managing = false, saved = false;

	EACH(step, plan) {
		if (!p2p_step_is_watched(step))
			continue;
		if (port_changed(root, step->port))
			return true;
		managing = true;
		saved |= step->record->owned;
	}
	EACH(item, snap->devices)
		if ((*item)->guarded && !p2p_device_is_bridge(*item) && claim_changed(root, *item))
			return true;
	/* The originals are still in memory, and a pass saves them again. */
	if (saved && !p2p_root_has(root, P2P_STATE_PATH))
		return true;
	return managing && p2p_host_locked_down(root) != snap->host.lockdown;
}
