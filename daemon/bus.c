/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <systemd/sd-daemon.h>

#include "bus-objects.h"
#include "bus.h"

#define RECONNECT_TIME SECOND
#define PING_TIME (5 * SECOND)
#define NAME_PATIENCE (2 * SECOND)
#define MAX_QUEUED 64
#define MAX_QUEUED_BYTES MIB

static uint64_t queue_length(const struct bus *bus)
{
	uint64_t queued = 0;

	sd_bus_get_n_queued_write(bus->connection, &queued);
	return queued;
}

/* Whether replies are piling up, as they do when a client never reads them. */
static bool is_congested(const struct bus *bus)
{
	return queue_length(bus) > MAX_QUEUED;
}

/* sd-bus does not say how large the queued messages are, and each may hold the report. */
static bool has_room_for_report(const struct bus *bus)
{
	return queue_length(bus) * bus->manager->report_bytes <= MAX_QUEUED_BYTES;
}

/* READY=1 waits for the bus name only while the request for it is pending. */
static void notify_ready(struct bus *bus)
{
	if (bus->patience)
		sd_notify(false, "READY=1");
	bus->patience = sd_event_source_disable_unref(bus->patience);
}

static void arm_timer(struct bus *bus)
{
	sd_event_source_set_time(bus->timer, p2p_now() + RECONNECT_TIME);
	sd_event_source_set_enabled(bus->timer, SD_EVENT_ONESHOT);
}

static void retry_later(struct bus *bus)
{
	bus->has_name = false;
	notify_ready(bus);
	arm_timer(bus);
}

/*
 * The bus counts each reply against us until its client reads it, and at a limit stops reading
 * from us. So a call is followed by a ping. If that gets no answer, we connect afresh, which resets
 * the count. Until then a reply would only lengthen the queue, so queries are dropped. Apply,
 * Restore and Reload are still carried out.
 */
static int shed_load(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	struct bus *bus = userdata;

	if (sd_bus_message_is_method_call(message, NULL, NULL) <= 0)
		return 0;
	if (sd_event_source_get_enabled(bus->timer, NULL) == 0)
		arm_timer(bus);
	if (sd_bus_message_is_method_call(message, P2P_BUS_MANAGER, NULL) > 0 &&
	    sd_bus_message_is_method_call(message, NULL, "Report") <= 0)
		return 0;
	if (is_congested(bus))
		return 1;
	if (has_room_for_report(bus))
		return 0;
	return sd_bus_error_set(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
				"Earlier replies are still on their way. Try again.");
}

static void complain(struct bus *bus, const char *why)
{
	if (!bus->has_complained)
		log_line(&bus->manager->log, LOG_WARNING,
			 "Cannot take " P2P_BUS_NAME " on the system bus, and will keep trying: %s",
			 why);
	bus->has_complained = true;
	retry_later(bus);
}

static int on_disconnected(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	retry_later(userdata);
	return 0;
}

static int on_name(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	const sd_bus_error *refusal = sd_bus_message_get_error(reply);
	const uint32_t primary_owner = 1;
	struct bus *bus = userdata;
	uint32_t result = 0;

	if (refusal)
		complain(bus, refusal->name);
	else if (sd_bus_message_read(reply, "u", &result) < 0 || result != primary_owner)
		complain(bus, "another process has it");
	else
		bus->has_name = true;
	notify_ready(bus);
	return 0;
}

/* Nothing here may wait for an answer: until the socket appears, that would be for ever. */
static int connect_bus(struct bus *bus)
{
	/*
	 * A bus that has stopped reading from our last connection does not see it close, so we
	 * replace it. Should we be replaced in turn, we wait in the name's queue, and get it back.
	 */
	const uint64_t replace =
		SD_BUS_NAME_ALLOW_REPLACEMENT | SD_BUS_NAME_REPLACE_EXISTING | SD_BUS_NAME_QUEUE;
	int r = p2p_bus_new(&bus->manager->engine->root, &bus->connection);

	if (r >= 0)
		r = sd_bus_set_watch_bind(bus->connection, true);
	if (r >= 0)
		r = sd_bus_add_filter(bus->connection, NULL, shed_load, bus);
	if (r >= 0)
		r = bus_objects_attach(bus->objects, bus->connection);
	if (r >= 0)
		r = sd_bus_start(bus->connection);
	if (r >= 0)
		r = sd_bus_match_signal_async(bus->connection, NULL, "org.freedesktop.DBus.Local",
					      NULL, "org.freedesktop.DBus.Local", "Disconnected",
					      on_disconnected, NULL, bus);
	if (r >= 0)
		r = sd_bus_request_name_async(bus->connection, NULL, P2P_BUS_NAME, replace, on_name,
					      bus);
	if (r < 0)
		return r;

	return sd_bus_attach_event(bus->connection, bus->manager->event, PRIORITY_SYSTEM_BUS);
}

static int on_pong(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	if (sd_bus_message_is_method_error(reply, SD_BUS_ERROR_NO_REPLY) > 0)
		retry_later(userdata);
	return 0;
}

static int ping(struct bus *bus)
{
	AUTO(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	int r = sd_bus_message_new_method_call(bus->connection, &call, "org.freedesktop.DBus",
					       "/org/freedesktop/DBus", "org.freedesktop.DBus",
					       "GetId");

	if (r < 0)
		return r;
	return sd_bus_call_async(bus->connection, NULL, call, on_pong, bus, PING_TIME);
}

static int on_timer(sd_event_source *source, uint64_t time, void *userdata)
{
	struct bus *bus = userdata;

	if (bus->has_name && ping(bus) >= 0)
		return 0;
	bus->has_name = false;
	bus->connection = sd_bus_close_unref(bus->connection);

	int r = connect_bus(bus);
	if (r < 0)
		complain(bus, strerror(-r));
	/* Until the bus comes, sd-bus has only an inotify descriptor. */
	else if (sd_is_socket(sd_bus_get_fd(bus->connection), AF_UNIX, 0, -1) <= 0)
		notify_ready(bus);
	return 0;
}

static int on_patience_spent(sd_event_source *source, uint64_t time, void *userdata)
{
	notify_ready(userdata);
	return 0;
}

static void after_writes(void *userdata, struct p2p_outcomes outcomes, enum cause cause)
{
	struct bus *bus = userdata;

	if (bus->has_name && !is_congested(bus))
		bus_announce_repairs(bus->connection, outcomes, cause);
}

static void after_report(void *userdata, const struct p2p_pass *old)
{
	struct bus *bus = userdata;

	if (bus->has_name && !is_congested(bus) && has_room_for_report(bus))
		bus_objects_announce(bus->objects, bus->connection, &old->diagnosis.report);
}

int bus_start(struct bus *bus, struct manager *manager)
{
	bus->manager = manager;
	bus->objects = bus_objects_new(manager);
	if (!bus->objects)
		return -ENOMEM;

	int r = manager_listen(manager, (struct listener){ .after_writes = after_writes,
							   .after_report = after_report,
							   .userdata = bus });
	if (r < 0)
		return r;
	r = sd_event_add_time_relative(manager->event, &bus->patience, CLOCK_BOOTTIME,
				       NAME_PATIENCE, MSEC, on_patience_spent, bus);
	if (r < 0)
		return r;
	/* The timer goes off at once, and connects. */
	return sd_event_add_time(manager->event, &bus->timer, CLOCK_BOOTTIME, 0, MSEC, on_timer,
				 bus);
}

void bus_done(struct bus *bus)
{
	bus->connection = sd_bus_close_unref(bus->connection);
	bus->timer = sd_event_source_unref(bus->timer);
	bus->patience = sd_event_source_unref(bus->patience);
}
