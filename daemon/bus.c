/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The connection to the system bus, which may come late, go away, or never come. */

#include "daemon.h"

#define RECONNECT_TIME SECOND
#define PING_TIME (5 * SECOND)
#define MAX_QUEUED 64

bool bus_is_congested(sd_bus *bus)
{
	uint64_t queued = 0;

	sd_bus_get_n_queued_write(bus, &queued);
	return queued > MAX_QUEUED;
}

static void arm_timer(struct daemon *d)
{
	sd_event_source_set_time(d->bus_timer, p2p_now() + RECONNECT_TIME);
	sd_event_source_set_enabled(d->bus_timer, SD_EVENT_ONESHOT);
}

static void retry_later(struct daemon *d)
{
	d->has_name = false;
	arm_timer(d);
}

/*
 * The bus charges us for each reply until its client reads it, and at a limit stops reading from
 * us. So calls are followed by a ping, and if that gets no answer, a new connection starts with a
 * clean account. Until then an answer would only lengthen the queue: calls are dropped, except
 * for root's, which are still carried out.
 */
static int shed_load(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	struct daemon *d = userdata;

	if (sd_bus_message_is_method_call(message, NULL, NULL) <= 0)
		return 0;
	if (sd_event_source_get_enabled(d->bus_timer, NULL) == 0)
		arm_timer(d);
	if (!bus_is_congested(d->bus))
		return 0;
	return sd_bus_message_is_method_call(message, P2P_BUS_MANAGER, NULL) <= 0 ||
	       sd_bus_message_is_method_call(message, NULL, "Report") > 0;
}

static void complain(struct daemon *d, const char *why)
{
	if (!d->bus_complained)
		log_line(d, LOG_WARNING,
			 "Cannot take " P2P_BUS_NAME " on the system bus, and will keep trying: %s",
			 why);
	d->bus_complained = true;
	retry_later(d);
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
	struct daemon *d = userdata;
	uint32_t result = 0;

	if (refusal)
		complain(d, refusal->name);
	else if (sd_bus_message_read(reply, "u", &result) < 0 || result != primary_owner)
		complain(d, "another process has it");
	else
		d->has_name = true;
	return 0;
}

/* Nothing here may wait for an answer: until the socket appears, that would be for ever. */
static int connect_bus(struct daemon *d)
{
	/* A bus that has stopped reading from our last connection does not see it close. */
	const uint64_t replace = SD_BUS_NAME_ALLOW_REPLACEMENT | SD_BUS_NAME_REPLACE_EXISTING;
	int r = p2p_bus_new(&d->engine->root, &d->bus);

	if (r >= 0)
		r = sd_bus_set_watch_bind(d->bus, true);
	if (r >= 0)
		r = sd_bus_add_filter(d->bus, NULL, shed_load, d);
	if (r >= 0)
		r = bus_add_objects(d);
	if (r >= 0)
		r = sd_bus_start(d->bus);
	if (r >= 0)
		r = sd_bus_match_signal_async(d->bus, NULL, "org.freedesktop.DBus.Local", NULL,
					      "org.freedesktop.DBus.Local", "Disconnected",
					      on_disconnected, NULL, d);
	if (r >= 0)
		r = sd_bus_request_name_async(d->bus, NULL, P2P_BUS_NAME, replace, on_name, d);
	/* After every trigger, so that no client can delay a repair. */
	return r < 0 ? r : sd_bus_attach_event(d->bus, d->event, SD_EVENT_PRIORITY_NORMAL + 1);
}

static int on_pong(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	if (sd_bus_message_is_method_error(reply, SD_BUS_ERROR_NO_REPLY) > 0)
		retry_later(userdata);
	return 0;
}

static int ping(struct daemon *d)
{
	AUTO(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	int r = sd_bus_message_new_method_call(d->bus, &call, "org.freedesktop.DBus",
					       "/org/freedesktop/DBus", "org.freedesktop.DBus",
					       "GetId");

	return r < 0 ? r : sd_bus_call_async(d->bus, NULL, call, on_pong, d, PING_TIME);
}

static int on_timer(sd_event_source *source, uint64_t time, void *userdata)
{
	struct daemon *d = userdata;

	if (d->has_name && ping(d) >= 0)
		return 0;
	d->has_name = false;
	d->bus = sd_bus_close_unref(d->bus);

	int r = connect_bus(d);
	if (r < 0)
		complain(d, strerror(-r));
	return 0;
}

int bus_start(struct daemon *d)
{
	return sd_event_add_time(d->event, &d->bus_timer, CLOCK_BOOTTIME, 0, MSEC, on_timer, d);
}

void bus_stop(struct daemon *d)
{
	d->bus = sd_bus_close_unref(d->bus);
	d->bus_timer = sd_event_source_unref(d->bus_timer);
}
