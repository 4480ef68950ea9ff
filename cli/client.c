/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "client.h"
#include "report/bus.h"

#define CALL_TIMEOUT (25 * SECOND)

static int fail_with_bus_error(const sd_bus_error *error, struct p2p_error *err)
{
	if (sd_bus_error_has_name(error, SD_BUS_ERROR_ACCESS_DENIED))
		return p2p_fail(err, -EACCES, "the daemon takes this only from root; try sudo");
	if (sd_bus_error_has_names(error, SD_BUS_ERROR_TIMEOUT, SD_BUS_ERROR_NO_REPLY))
		return p2p_fail(err, -ETIMEDOUT, "the daemon did not answer");
	if (sd_bus_error_has_names(error, P2P_BUS_ERROR_AUDIT, P2P_BUS_ERROR_POLICY))
		return p2p_fail(err, -EINVAL, "%s", error->message);
	if (sd_bus_error_has_name(error, P2P_BUS_ERROR_FAILED))
		return p2p_fail(err, -EIO, "%s", error->message);
	if (sd_bus_error_has_name(error, P2P_BUS_ERROR_DEVICE))
		return p2p_fail(err, -ENODEV, "%s", error->message);
	return p2p_fail(err, -ESRCH, "p2pd is not running");
}

int complain_of_call(const struct p2p_error *err)
{
	if (err->code == -EINVAL)
		return complain(EXIT_FAIL, "%s", err->text);
	if (err->code == -EACCES || err->code == -ENODEV)
		return complain(EXIT_USAGE, "%s", err->text);
	return complain(EXIT_UNKNOWN, "%s", err->text);
}

/* NULL unless the daemon's own socket is there, and the user may connect to it. */
static sd_bus *connect_privately(const struct p2p_root *root)
{
	AUTO(closep) int socket = p2p_root_open(root, P2P_RUN "/" P2P_PRIVATE_SOCKET, O_PATH);
	AUTO(sd_bus_close_unrefp) sd_bus *bus = NULL;

	/* By descriptor, since a path below --root may be too long for an address. */
	if (socket < 0 || sd_bus_new(&bus) < 0 ||
	    sd_bus_set_address(bus, p2p_label("unix:path=/proc/self/fd/%d", socket).text) < 0 ||
	    sd_bus_start(bus) < 0)
		return NULL;
	return STEAL(bus);
}

static sd_bus *connect_to_system_bus(const struct p2p_root *root)
{
	AUTO(sd_bus_close_unrefp) sd_bus *bus = NULL;

	if (p2p_bus_new(root, &bus) < 0 || sd_bus_start(bus) < 0)
		return NULL;
	return STEAL(bus);
}

/* `devices` is the one argument, or NULL for none. */
static int call(const struct cli *cli, sd_bus *bus, const char *interface, const char *method,
		const struct p2p_strings *devices, sd_bus_message **ret_reply,
		struct p2p_error *err)
{
	AUTO(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	AUTO(sd_bus_message_unrefp) sd_bus_message *message = NULL;

	if (!bus || sd_bus_message_new_method_call(bus, &message, P2P_BUS_NAME, P2P_BUS_PATH,
						   interface, method) < 0)
		return fail_with_bus_error(&error, err);
	if (devices) {
		sd_bus_message_open_container(message, 'a', "s");
		EACH(name, *devices)
			if (sd_bus_message_append(message, "s", *name) < 0)
				return p2p_fail(err, -ENODEV, "there is no device '%s'", *name);
		sd_bus_message_close_container(message);
	}
	if (sd_bus_call(bus, message, MIN(CALL_TIMEOUT, MAX(cli->timeout, SECOND)), &error,
			ret_reply) < 0)
		return fail_with_bus_error(&error, err);
	return 0;
}

static int take_report(struct cli *cli, const char *text, struct p2p_error *err)
{
	/* `wait` fetches one report after another. */
	cli->report = (struct p2p_report){};
	p2p_arena_done(&cli->daemon_report);
	cli->daemon_json = NULL;

	int r = p2p_report_parse(&cli->daemon_report, text, &cli->report, err);
	if (r == 0)
		cli->daemon_json = p2p_format(&cli->daemon_report, "%s", text);
	return r;
}

static int call_for_report(struct cli *cli, sd_bus *bus, const char *interface, const char *method,
			   const struct p2p_strings *devices, struct p2p_error *err)
{
	AUTO(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	const char *text = "";

	int r = call(cli, bus, interface, method, devices, &reply, err);
	if (r < 0)
		return r;
	sd_bus_message_read(reply, "s", &text);
	return take_report(cli, text, err);
}

int daemon_fetch_report(struct cli *cli, struct p2p_error *err)
{
	const struct p2p_root *root = &cli->engine->root;
	AUTO(sd_bus_close_unrefp) sd_bus *bus = connect_privately(root);
	AUTO(p2p_buffer_done) struct p2p_buffer file = {};
	const char *interface = bus ? P2P_BUS_PRIVATE : P2P_BUS_MANAGER;

	if (!bus)
		bus = connect_to_system_bus(root);

	/* The file is the last resort: there may be no bus, or the report may not fit on it. */
	int r = call_for_report(cli, bus, interface, "Report", NULL, err);
	if (r == 0 || r == -ETIMEDOUT || p2p_store_read_report(root, &file) < 0)
		return r;
	return take_report(cli, file.data, err);
}

int daemon_call(struct cli *cli, const char *method, struct p2p_strings devices,
		struct p2p_error *err)
{
	AUTO(sd_bus_close_unrefp) sd_bus *bus = connect_privately(&cli->engine->root);
	struct p2p_label for_devices = p2p_label("%sDevices", method);
	int r;

	if (bus)
		return call_for_report(cli, bus, P2P_BUS_PRIVATE, method, &devices, err);

	bus = connect_to_system_bus(&cli->engine->root);
	if (devices.count)
		r = call(cli, bus, P2P_BUS_MANAGER, for_devices.text, &devices, NULL, err);
	else
		r = call(cli, bus, P2P_BUS_MANAGER, method, NULL, NULL, err);
	/* With EIO the daemon has tried, and its report says what failed. */
	if (r < 0 && r != -EIO)
		return r;
	cli->call_failed = r < 0;
	return daemon_fetch_report(cli, err);
}

void daemon_refresh(const struct cli *cli)
{
	AUTO(sd_bus_close_unrefp) sd_bus *bus = connect_privately(&cli->engine->root);
	struct p2p_error err;

	call(cli, bus, P2P_BUS_PRIVATE, "Refresh", &(struct p2p_strings){}, NULL, &err);
}
