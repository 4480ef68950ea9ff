/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The connection to the system bus, which may come late, go away, or never come. */

#include "daemon.h"

#define RECONNECT_TIME SECOND
#define MAX_QUEUED 64

bool bus_is_congested(sd_bus *bus)
{
	uint64_t queued = 0;

	sd_bus_get_n_queued_write(bus, &queued);
	return queued > MAX_QUEUED;
}

/* Calls are dropped then: any answer, even an error, would only lengthen the queue. */
static int shed_load(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	return sd_bus_message_is_method_call(message, NULL, NULL) > 0 &&
	       bus_is_congested(sd_bus_message_get_bus(message));
}

static void retry_later(struct daemon *d)
{
	d->has_name = false;
	sd_event_source_set_time(d->bus_timer, p2p_now() + RECONNECT_TIME);
	sd_event_source_set_enabled(d->bus_timer, SD_EVENT_ONESHOT);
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
	int r = p2p_bus_new(&d->engine->root, &d->bus);

	if (r >= 0)
		r = sd_bus_set_watch_bind(d->bus, true);
	if (r >= 0)
		r = sd_bus_add_filter(d->bus, NULL, shed_load, NULL);
	if (r >= 0)
		r = bus_add_objects(d);
	if (r >= 0)
		r = sd_bus_start(d->bus);
	if (r >= 0)
		r = sd_bus_match_signal_async(d->bus, NULL, "org.freedesktop.DBus.Local", NULL,
					      "org.freedesktop.DBus.Local", "Disconnected",
					      on_disconnected, NULL, d);
	if (r >= 0)
		r = sd_bus_request_name_async(d->bus, NULL, P2P_BUS_NAME, 0, on_name, d);
	/* After every trigger, so that no client can delay a repair. */
	return r < 0 ? r : sd_bus_attach_event(d->bus, d->event, SD_EVENT_PRIORITY_NORMAL + 1);
}

static int on_reconnect(sd_event_source *source, uint64_t time, void *userdata)
{
	struct daemon *d = userdata;

	d->bus = sd_bus_close_unref(d->bus);

	int r = connect_bus(d);
	if (r < 0)
		complain(d, strerror(-r));
	return 0;
}

int bus_start(struct daemon *d)
{
	return sd_event_add_time(d->event, &d->bus_timer, CLOCK_BOOTTIME, 0, MSEC, on_reconnect, d);
}

void bus_stop(struct daemon *d)
{
	d->bus = sd_bus_close_unref(d->bus);
	d->bus_timer = sd_event_source_unref(d->bus_timer);
}
