/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <systemd/sd-event.h>

#include "log.h"

/* Clients come after every trigger, so that none can delay a repair. */
#define PRIORITY_PRIVATE_CLIENT (SD_EVENT_PRIORITY_NORMAL + 1)
#define PRIORITY_SYSTEM_BUS (SD_EVENT_PRIORITY_NORMAL + 2)

/* Callbacks for every pass. Any may be NULL. */
struct listener {
	/* Also called after manager_repair_ports(). */
	void (*after_writes)(void *userdata, struct p2p_outcomes outcomes, enum cause cause);

	/* It may add to the report. A failure ends the daemon. */
	int (*before_report)(void *userdata, struct p2p_pass *pass, enum cause cause);

	/* `old` is NULL after the first pass. */
	void (*after_report)(void *userdata, const struct p2p_pass *old);

	void *userdata;
};

/* Runs passes, and publishes their results. */
struct manager {
	struct p2p_engine *engine;
	struct log log;
	sd_event *event;
	struct p2p_pass *pass; /* the latest */
	char *report_json;     /* its report */
	size_t report_bytes;

	/* The repairs made since the latest pass, for the next report to list. */
	struct p2p_arena repaired_arena;
	struct p2p_report_changes repaired;
	struct p2p_arena arena;
	LIST(struct listener) listeners;
};

void manager_done(struct manager *m);
int manager_listen(struct manager *m, struct listener listener);

/* Loads the saved state and the configuration, and runs the first pass. */
int manager_start(struct manager *m);

/* These run a pass now. If that fails, the event loop is told to exit. */
int manager_pass(struct manager *m, enum cause cause);
int manager_reload(struct manager *m);

/* The same for a request. An unknown device fails with ENODEV, and does not end the loop. */
int manager_request(struct manager *m, struct p2p_request request, struct p2p_error *err);

/* Writes what these facts call for, and logs it. The report stays as it is until the next pass. */
void manager_repair_ports(struct manager *m, struct p2p_facts *facts, enum cause cause);
