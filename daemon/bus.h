/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "manager.h"
#include "report/bus.h"

/* The connection to the system bus, which may come late, go away, or never come. */
struct bus {
	struct manager *manager;
	struct bus_objects *objects;
	sd_bus *connection;
	sd_event_source *timer;
	sd_event_source *patience; /* limits the wait for the name; NULL once READY=1 is sent */
	bool has_name, has_complained;
};

/* Call it after the first pass. It sends READY=1: if the bus is up, once the name is acquired. */
int bus_start(struct bus *bus, struct manager *manager);
void bus_done(struct bus *bus);
