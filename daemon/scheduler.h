/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "manager.h"
#include "watch.h"

/* Returned by `start` if the trigger is only for --root, or only for the real machine. */
#define TRIGGER_UNUSED 1

/* A source of events that call for a pass. A trigger's own struct starts with this one. */
struct trigger {
	const struct trigger_type *type;
	struct scheduler *scheduler;
	sd_event_source *source; /* the scheduler releases it */
	bool started, urgent;
	int error; /* why it may miss events, as a negative errno; 0 if it is live */
};

/* Only `size` and `start` are needed. */
struct trigger_type {
	/* A named trigger is listed in the report, and if it fails the daemon runs without it. */
	const char *name;
	bool relieves_poll; /* while all such triggers are live, the poll reads only registers */

	size_t size;
	int (*start)(struct trigger *trigger);
	void (*stop)(struct trigger *trigger);

	/* Called after every pass, once the scheduler has renewed its watch. */
	void (*arm)(struct trigger *trigger, enum cause cause);

	/* Reports queued device events now, without waiting for the event loop. */
	void (*collect)(struct trigger *trigger);
};

/* Decides when a pass runs: on a trigger, on a change that a poll finds, and on a timer. */
struct scheduler {
	struct manager *manager;
	LIST(struct trigger *) triggers;
	struct watch *watch;
	sd_event_source *timer, *look, *rest;
	uint64_t burst_began;    /* 0 if no device event is waiting */
	enum cause repair_cause; /* of the repair that is yet to be reported; else CAUSE_POLL */
	uint64_t repair_reported_at;
	uint64_t polled_at; /* when the last poll was due */
	uint64_t poll_rests_until;
	uint64_t time_asleep; /* in this boot, as of the last look */
};

int scheduler_start(struct scheduler *s, struct manager *manager);
int scheduler_add(struct scheduler *s, const struct trigger_type *type);
void scheduler_done(struct scheduler *s);

/* Runs the event loop until it is told to exit, and returns its exit code. */
int scheduler_run(struct scheduler *s);

/* The rest is for triggers. */

/* A device came, went or changed. A burst of such events is one pass, which comes soon. */
void scheduler_note_device_event(struct scheduler *s);

/* A watched file may have changed. If so, ports are repaired now, and a pass reports it soon. */
void scheduler_note_change(struct scheduler *s, enum cause cause);

/* The same, once the loop runs again. */
void scheduler_look_soon(struct scheduler *s);

/* Runs a pass if the machine has slept since the last look. */
void scheduler_pass_if_resumed(struct scheduler *s);

/* Gives the trigger the highest priority, with a rate limit so that it cannot starve the loop. */
int trigger_make_urgent(struct trigger *trigger);

/* Sets a timer on CLOCK_BOOTTIME to go off once. */
void timer_arm(sd_event_source *timer, uint64_t time);
