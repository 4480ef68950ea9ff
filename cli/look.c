/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "look.h"
#include "ask-driver.h"
#include "client.h"
#include "import/file.h"

static int configure(struct cli *cli, struct p2p_error *err)
{
	struct p2p_engine *engine = cli->engine;
	const struct p2p_host *host = &engine->identity;
	int r;

	if (!cli->from.count && !cli->policies.count)
		return p2p_engine_configure(engine, err);
	if (cli->from.count)
		r = p2p_files_read(cli->from, &engine->data, &cli->facts, err);
	else
		r = p2p_settings_load(&engine->root, &engine->config.settings, err);
	if (r < 0)
		return r;
	if (cli->from.count)
		host = &cli->facts->host;
	return p2p_config_use_policy(&engine->config, &engine->data, host, cli->policies, err);
}

int load_configuration(struct cli *cli)
{
	struct p2p_error err;

	if (configure(cli, &err) < 0)
		return complain(EXIT_USAGE, "%s", err.text);
	return EXIT_OK;
}

int load_facts(struct cli *cli)
{
	struct p2p_engine *engine = cli->engine;
	struct p2p_error err;

	if (cli->from.count)
		return EXIT_OK;
	p2p_store_load(&engine->store, &engine->state);
	if (p2p_engine_read(engine, &cli->facts, &err) < 0)
		return complain(EXIT_UNKNOWN, "%s", err.text);
	p2p_engine_read_history(engine, cli->facts, p2p_now());
	return EXIT_OK;
}

int diagnose(struct cli *cli)
{
	return diagnose_as(cli, &cli->engine->config, (struct p2p_request){});
}

int diagnose_as(struct cli *cli, const struct p2p_config *config, struct p2p_request request)
{
	struct p2p_engine *engine = cli->engine;
	const struct p2p_snapshot *snap =
		p2p_snapshot_make(&cli->arena, cli->facts, &engine->data.hardware);
	struct p2p_error err;

	if (!snap || cli->facts->arena.failed)
		return complain(EXIT_UNKNOWN, "out of memory");

	struct p2p_pause_change change;
	if (p2p_pause_request(&cli->arena, snap, config->policy, engine->store.pause, request,
			      &change, &err) < 0)
		return complain(EXIT_USAGE, "%s", err.text);

	struct p2p_inputs inputs = p2p_engine_inputs(engine, snap, p2p_now());
	inputs.config = config;
	inputs.pause = change.after;
	inputs.only = change.scope;
	inputs.intent = request.intent;
	if (p2p_diagnose(&cli->arena, &inputs, &engine->names, &cli->diagnosis, &err) < 0)
		return complain(EXIT_UNKNOWN, "%s", err.text);
	cli->report = cli->diagnosis.report;
	cli->report.scope = change.scope;
	return EXIT_OK;
}

int look(struct cli *cli)
{
	int status = load_configuration(cli);
	if (status)
		return status;
	status = load_facts(cli);
	if (status)
		return status;
	if (!cli->from.count && !cli->undo)
		ask_driver(cli, true);
	return diagnose(cli);
}

int obtain_report(struct cli *cli)
{
	struct p2p_error err;

	if (!cli->from.count && !cli->policies.count && daemon_fetch_report(cli, &err) == 0)
		return EXIT_OK;
	return look(cli);
}
