/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Where a report comes from: the daemon, or a pass in this process. */

#include "cli.h"
#include "report/bus.h"
#include "source/file.h"

#define CALL_TIMEOUT (25 * SECOND)

static int translate(const sd_bus_error *error, struct p2p_error *err)
{
	if (sd_bus_error_has_name(error, SD_BUS_ERROR_ACCESS_DENIED))
		return p2p_fail(err, -EACCES, "the daemon takes this only from root; try sudo");
	if (sd_bus_error_has_names(error, SD_BUS_ERROR_TIMEOUT, SD_BUS_ERROR_NO_REPLY))
		return p2p_fail(err, -ETIMEDOUT, "the daemon did not answer");
	if (sd_bus_error_has_names(error, P2P_BUS_ERROR_AUDIT, P2P_BUS_ERROR_POLICY))
		return p2p_fail(err, -EINVAL, "%s", error->message);
	if (sd_bus_error_has_name(error, P2P_BUS_ERROR_FAILED))
		return p2p_fail(err, -EIO, "%s", error->message);
	return p2p_fail(err, -ESRCH, "p2pd is not running");
}

static int call(struct cli *cli, const char *method, sd_bus_message **ret_reply,
		struct p2p_error *err)
{
	AUTO(sd_bus_close_unrefp) sd_bus *bus = NULL;
	AUTO(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;

	if (p2p_bus_new(&cli->engine->root, &bus) < 0 ||
	    sd_bus_set_method_call_timeout(bus, MIN(CALL_TIMEOUT, MAX(cli->timeout, SECOND))) < 0 ||
	    sd_bus_start(bus) < 0 ||
	    sd_bus_call_method(bus, P2P_BUS_NAME, P2P_BUS_PATH, P2P_BUS_MANAGER, method, &error,
			       ret_reply, NULL) < 0)
		return translate(&error, err);
	return 0;
}

int daemon_call(struct cli *cli, const char *method, struct p2p_error *err)
{
	return call(cli, method, NULL, err);
}

int complain_of_call(const struct p2p_error *err)
{
	return complain(err->code == -EINVAL   ? EXIT_FAIL
			: err->code == -EACCES ? EXIT_USAGE
					       : EXIT_UNKNOWN,
			"%s", err->text);
}

int daemon_fetch_report(struct cli *cli, struct p2p_error *err)
{
	AUTO(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	AUTO(p2p_buffer_done) struct p2p_buffer file = {};
	const char *text = "";

	json_object_put(STEAL(cli->report));

	/* The daemon runs before the bus does, and without it. */
	int r = call(cli, "Report", &reply, err);
	if (r == 0)
		sd_bus_message_read(reply, "s", &text);
	else if (r != -ETIMEDOUT && p2p_store_read_report(&cli->engine->root, &file) == 0)
		text = file.data;
	else
		return r;
	return p2p_json_parse(text, &cli->report, err);
}

int load_configuration(struct cli *cli, struct p2p_snapshot **ret_file)
{
	struct p2p_engine *engine = cli->engine;
	struct p2p_error err;
	int r;

	if (cli->from) {
		engine->state.boot_id = NULL;
		r = p2p_file_read(cli->from, &engine->data.hardware, ret_file, &err)
			    ?: p2p_engine_use_policy(engine, &(*ret_file)->host, cli->policies,
						     &err);
	} else if (cli->policies.count) {
		r = p2p_settings_load(&engine->root, &engine->settings, &err)
			    ?: p2p_engine_use_policy(engine, &engine->identity, cli->policies,
						     &err);
	} else {
		r = p2p_engine_configure(engine, &err);
	}
	if (r < 0)
		p2p_snapshot_free(STEAL(*ret_file));
	return r < 0 ? complain(EXIT_USAGE, "%s", err.text) : 0;
}

int run_pass(struct cli *cli, struct p2p_request request, struct p2p_snapshot *file)
{
	struct p2p_error err;

	if (!file)
		p2p_store_load(&cli->engine->store, &cli->engine->state);
	request.now = p2p_now();
	request.read_journal = true;
	if (p2p_pass_run(cli->engine, &request, file, &cli->pass, &err) < 0)
		return complain(EXIT_UNKNOWN, "%s", err.text);
	json_object_put(cli->report);
	cli->report = json_object_get(cli->pass->report);
	return 0;
}

int look(struct cli *cli)
{
	struct p2p_snapshot *file = NULL;

	return load_configuration(cli, &file)
		       ?: run_pass(cli, (struct p2p_request){ .intent = P2P_INTENT_LOOK }, file);
}

int obtain_report(struct cli *cli)
{
	struct p2p_error err;

	return !cli->from && !cli->policies.count && daemon_fetch_report(cli, &err) == 0
		       ? 0
		       : look(cli);
}
