/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "report/bus.h"

int p2p_bus_new(const struct p2p_root *root, sd_bus **ret)
{
	AUTO(sd_bus_unrefp) sd_bus *bus = NULL;
	char address[3 * sizeof(root->path) + 64], *end = stpcpy(address, "unix:path=");

	for (const char *at = root->path; *at; at++)
		end += sprintf(end, "%%%02x", (uint8_t)*at);
	stpcpy(end, "/run/dbus/system_bus_socket");

	int r = sd_bus_new(&bus);
	if (r >= 0)
		r = sd_bus_set_address(bus, getenv("DBUS_SYSTEM_BUS_ADDRESS") ?: address);
	if (r >= 0)
		r = sd_bus_set_bus_client(bus, true);
	if (r < 0)
		return r;
	*ret = STEAL(bus);
	return 0;
}
