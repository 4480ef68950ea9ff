/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <sys/epoll.h>

#include "scheduler.h"

/* A burst of device events gets its pass after BURST_QUIET without one, or after BURST_MAX. */
#define BURST_QUIET (30 * MSEC)
#define BURST_MAX (500 * MSEC)

/* An urgent trigger fires at most this often in one interval. Further events count as one. */
#define URGENT_INTERVAL (200 * MSEC)
#define URGENT_BURST 10

/* On a large machine that could still fill the loop, so they also rest after slow work. */
#define SLOW_WORK (20 * MSEC)
#define REST_FACTOR 4

/* A smaller gap between the two clocks may only be the delay between reading them. */
#define SHORTEST_SLEEP (100 * MSEC)

void timer_arm(sd_event_source *timer, uint64_t time)
{
	sd_event_source_set_time(timer, time);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

int trigger_make_urgent(struct trigger *trigger)
{
	int r = sd_event_source_set_priority(trigger->source, SD_EVENT_PRIORITY_IMPORTANT);

	if (r < 0)
		return r;
	trigger->urgent = true;
	return sd_event_source_set_ratelimit(trigger->source, URGENT_INTERVAL, URGENT_BURST);
}

/* Whether the machine has slept since the last call. Only CLOCK_BOOTTIME counts sleep. */
static bool has_slept(struct scheduler *s)
{
	uint64_t time_awake = p2p_clock(CLOCK_MONOTONIC), before = s->time_asleep;

	s->time_asleep = p2p_now() - time_awake;
	return s->time_asleep > before + SHORTEST_SLEEP;
}

void scheduler_note_device_event(struct scheduler *s)
{
	uint64_t now = p2p_now();

	if (!s->burst_began)
		s->burst_began = now;
	timer_arm(s->timer, MIN(now + BURST_QUIET, s->burst_began + BURST_MAX));
}

/* Collects queued device events, and says whether a pass is scheduled for any. */
static bool device_events_wait(struct scheduler *s)
{
	EACH(trigger, s->triggers)
		if ((*trigger)->started && (*trigger)->type->collect)
			(*trigger)->type->collect(*trigger);
	return s->burst_began;
}

static bool a_port_is_waiting(const struct p2p_pass *pass)
{
	EACH(planned, pass->plan.ports)
		if (planned->waiting)
			return true;
	return false;
}

static void pass_now(struct scheduler *s, enum cause cause)
{
	/* A pass that ends the wait for a new port is due to the event that added the port. */
	if (s->burst_began || a_port_is_waiting(s->manager->pass))
		cause = CAUSE_UDEV;
	if (has_slept(s))
		cause = CAUSE_RESUME;
	s->burst_began = 0;
	manager_pass(s->manager, cause);
}

/* Repairs the ports at once, unless more has changed than the watch can put into the facts. */
static enum watch_change repair(struct scheduler *s, enum cause cause)
{
	if (device_events_wait(s))
		return WATCH_STALE;

	AUTO(p2p_facts_freep) struct p2p_facts *facts = p2p_facts_fork(s->manager->pass->read_back);
	enum watch_change change = watch_read(s->watch, facts);
	if (change != WATCH_AMENDED)
		return change;

	/* Reading may have waited out a reset, and that may have sent an event. */
	if (!facts || device_events_wait(s))
		return WATCH_STALE;
	manager_repair_ports(s->manager, STEAL(facts), cause);
	return WATCH_AMENDED;
}

/* One pass reports many repairs: a script writes in a burst, and a rival program never stops. */
static void report_soon(struct scheduler *s, enum cause cause)
{
	uint64_t spacing = MIN(s->manager->engine->config.settings.poll_interval, SECOND);
	uint64_t due = UINT64_MAX;

	s->repair_cause = cause;
	sd_event_source_get_time(s->timer, &due);
	timer_arm(s->timer,
		  MIN(due, MAX(p2p_now() + BURST_QUIET, s->repair_reported_at + spacing)));
}

static void resume(struct scheduler *s)
{
	repair(s, CAUSE_RESUME);
	manager_pass(s->manager, CAUSE_RESUME);
}

void scheduler_pass_if_resumed(struct scheduler *s)
{
	if (has_slept(s))
		resume(s);
}

static void act_on_change(struct scheduler *s, enum cause cause)
{
	if (has_slept(s)) {
		resume(s);
		return;
	}

	enum watch_change change = repair(s, cause);
	if (change == WATCH_AMENDED)
		report_soon(s, cause);
	else if (change == WATCH_STALE && !device_events_wait(s))
		pass_now(s, cause);
}

static void enable_urgent_triggers(struct scheduler *s, int enabled)
{
	EACH(trigger, s->triggers)
		if ((*trigger)->urgent)
			sd_event_source_set_enabled((*trigger)->source, enabled);
}

static int on_rested(sd_event_source *source, uint64_t time, void *userdata)
{
	enable_urgent_triggers(userdata, SD_EVENT_ON);
	return 0;
}

void scheduler_note_change(struct scheduler *s, enum cause cause)
{
	uint64_t began = p2p_clock(CLOCK_THREAD_CPUTIME_ID);

	act_on_change(s, cause);

	uint64_t worked = p2p_clock(CLOCK_THREAD_CPUTIME_ID) - began;
	if (worked < SLOW_WORK)
		return;
	enable_urgent_triggers(s, SD_EVENT_OFF);
	timer_arm(s->rest, p2p_now() + MIN(REST_FACTOR * worked, SECOND));
}

void scheduler_look_soon(struct scheduler *s)
{
	sd_event_source_set_enabled(s->look, SD_EVENT_ONESHOT);
}

static int on_look(sd_event_source *source, void *userdata)
{
	scheduler_note_change(userdata, CAUSE_WRITE);
	return 0;
}

static bool poll_finds_change(struct scheduler *s)
{
	EACH(trigger, s->triggers)
		if ((*trigger)->type->relieves_poll && (*trigger)->error)
			return watch_read(s->watch, NULL) != WATCH_SAME;
	return watch_registers_changed(s->watch);
}

static uint64_t poll_due(const struct scheduler *s)
{
	uint64_t interval = s->manager->engine->config.settings.poll_interval;

	return MAX(s->polled_at + interval, s->poll_rests_until);
}

/* Reads what no live trigger covers. Returns whether a pass has run or is scheduled. */
static bool poll_machine(struct scheduler *s)
{
	uint64_t due = poll_due(s), began = p2p_now();

	/* Reading may wait out a reset. If that sends an event, a pass is already due. */
	bool has_changed = device_events_wait(s) || poll_finds_change(s);
	if (has_changed && !device_events_wait(s))
		pass_now(s, CAUSE_POLL);

	/* Rest as long as that took, or a fight over a port could starve the bus. */
	uint64_t now = p2p_now();
	s->polled_at = due;
	s->poll_rests_until = now + MIN(now - began, SECOND);
	return has_changed;
}

static int on_timer(sd_event_source *source, uint64_t time, void *userdata)
{
	struct scheduler *s = userdata;

	pass_now(s, s->repair_cause);
	return 0;
}

static struct p2p_report_trigger describe_trigger(struct p2p_arena *arena,
						  const struct trigger *trigger)
{
	struct p2p_report_trigger described = { trigger->type->name, .live = !trigger->error };

	if (trigger->error)
		described.error = p2p_format(arena, "%s", strerror(-trigger->error));
	return described;
}

/* Sets the watch, the timer and the triggers up for the devices that the pass has seen. */
static int follow_pass(void *userdata, struct p2p_pass *pass, enum cause cause)
{
	const struct p2p_inspection *seen = &pass->diagnosis.inspection;
	struct scheduler *s = userdata;
	const struct p2p_engine *engine = s->manager->engine;
	uint64_t now = p2p_now();

	if (!s->burst_began)
		timer_arm(s->timer, MIN(pass->due, now + engine->config.settings.recheck_interval));
	if (s->repair_cause != CAUSE_POLL)
		s->repair_reported_at = now;
	s->repair_cause = CAUSE_POLL;

	s->watch = watch_renew(s->watch, &engine->root, seen);
	if (!s->watch)
		return -ENOMEM;

	EACH(item, s->triggers) {
		struct trigger *trigger = *item;

		if (trigger->started && trigger->type->arm)
			trigger->type->arm(trigger, cause);
		if (trigger->type->name)
			P2P_APPEND(&pass->arena, pass->diagnosis.report.triggers,
				   describe_trigger(&pass->arena, trigger));
	}
	return pass->arena.failed ? -ENOMEM : 0;
}

int scheduler_start(struct scheduler *s, struct manager *manager)
{
	s->manager = manager;
	has_slept(s);

	int r = sd_event_add_time(manager->event, &s->timer, CLOCK_BOOTTIME, UINT64_MAX, MSEC,
				  on_timer, s);
	if (r < 0)
		return r;
	r = sd_event_add_time(manager->event, &s->rest, CLOCK_BOOTTIME, UINT64_MAX, MSEC, on_rested,
			      s);
	if (r < 0)
		return r;
	r = sd_event_add_defer(manager->event, &s->look, on_look, s);
	if (r < 0)
		return r;
	return manager_listen(manager,
			      (struct listener){ .before_report = follow_pass, .userdata = s });
}

int scheduler_add(struct scheduler *s, const struct trigger_type *type)
{
	struct p2p_arena *arena = &s->manager->arena;
	struct trigger *trigger = p2p_alloc(arena, 1, type->size);

	if (!trigger)
		return -ENOMEM;
	*trigger = (struct trigger){ .type = type, .scheduler = s };

	int r = type->start(trigger);
	if (r == TRIGGER_UNUSED)
		return 0;
	P2P_APPEND(arena, s->triggers, trigger);
	if (arena->failed)
		return -ENOMEM;
	trigger->started = r >= 0;
	if (trigger->started || !type->name)
		return r;
	trigger->error = r;
	log_line(&s->manager->log, LOG_INFO, "The poll stands in for the %s trigger: %s",
		 type->name, strerror(-r));
	return 0;
}

void scheduler_done(struct scheduler *s)
{
	EACH(trigger, s->triggers) {
		sd_event_source_unref((*trigger)->source);
		if ((*trigger)->type->stop)
			(*trigger)->type->stop(*trigger);
	}
	watch_free(s->watch);
	sd_event_source_unref(s->rest);
	sd_event_source_unref(s->look);
	sd_event_source_unref(s->timer);
}

/*
 * Waits until the event loop has work, and polls meanwhile. An idle daemon thus wakes with one
 * system call, and does not go round the loop.
 *
 * Every Unix signal that we handle is blocked, so EINTR means that the process was frozen or
 * stopped. That reveals a system sleep even if the clocks kept running. A sleep that begins outside
 * this wait is left to the reset trigger and the poll.
 */
static void wait_for_events(struct scheduler *s)
{
	int fd = sd_event_get_fd(s->manager->event), count;
	struct epoll_event ready;

	do {
		uint64_t now = p2p_now(), left = MAX(poll_due(s), now) - now;

		count = epoll_wait(fd, &ready, 1, (int)((left + MSEC - 1) / MSEC));
	} while (count == 0 && !poll_machine(s));

	if (count < 0 && errno == EINTR) {
		has_slept(s);
		resume(s);
	}
}

/* As sd_event_loop(), which cannot be used because it hides EINTR. */
int scheduler_run(struct scheduler *s)
{
	sd_event *event = s->manager->event;
	int code = 0;

	s->polled_at = p2p_now();
	while (sd_event_get_state(event) != SD_EVENT_FINISHED) {
		int r = sd_event_prepare(event);

		if (r == 0) {
			wait_for_events(s);
			r = sd_event_wait(event, 0);
		}
		if (r > 0)
			r = sd_event_dispatch(event);
		if (r < 0)
			return r;
		/* Clients can keep the loop from ever waiting, and must not delay the poll. */
		if (sd_event_get_exit_code(event, &code) < 0 && p2p_now() >= poll_due(s))
			poll_machine(s);
	}
	return code;
}
