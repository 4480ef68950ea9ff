/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <systemd/sd-event.h>

#include "enforce/watch.h"
#include "engine.h"
#include "report/bus.h"

/* In rising order of what a pass is put down to when several things call for it at once. */
enum trigger {
	TRIGGER_POLL,
	TRIGGER_UDEV,
	TRIGGER_RESUME,
	TRIGGER_RELOAD,
	TRIGGER_REQUEST,
	TRIGGER_BOOT,
};

extern const char *const trigger_names[];

struct daemon {
	struct p2p_engine *engine;
	struct p2p_pass *pass;   /* the latest */
	const char *report;      /* its text */
	struct p2p_watch *watch; /* over what it saw */
	sd_event *event;

	struct triggers *triggers;
	sd_bus *bus;
	sd_event_source *bus_timer;
	bool has_name, bus_complained;
	bool to_journal, findings_muted;
	uint64_t log_debt;
};

/* Runs a pass now, and publishes it. If that fails, the event loop is told to exit. */
int daemon_pass(struct daemon *d, enum trigger trigger, enum p2p_intent intent);
int daemon_reload(struct daemon *d);

int triggers_start(struct daemon *d);
void triggers_free(struct triggers *triggers);
void triggers_rearm(struct daemon *d);
int triggers_run_loop(struct daemon *d);

int bus_start(struct daemon *d);
void bus_stop(struct daemon *d);
int bus_add_objects(struct daemon *d);
void bus_announce(struct daemon *d, json_object *old_report, enum trigger trigger);

/* Whether replies are piling up, as they do when a client never reads them. */
bool bus_is_congested(sd_bus *bus);

void log_open(struct daemon *d);
void log_line(const struct daemon *d, int priority, const char *format, ...) PRINTF(3, 4);
void log_policy_error(const struct daemon *d, enum trigger trigger);
void log_pass(struct daemon *d, const struct p2p_pass *old, enum trigger trigger);
