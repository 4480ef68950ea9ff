/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/capture.h"
#include "ask-driver.h"
#include "client.h"
#include "compare/boots.h"
#include "look.h"
#include "store/regression.h"
#include "verbs.h"

static int compare_and_keep(struct cli *cli)
{
	struct p2p_boots boots = { &cli->arena, cli->engine, &cli->diagnosis };
	const struct p2p_regression regression = p2p_boots_find_regression(&boots);
	struct p2p_error err;

	print_warnings(boots.warnings);
	/* The regression is saved first, so that a full /var does not hide it. */
	if (p2p_regression_save(&cli->engine->root, regression, &err) < 0)
		return complain(EXIT_FAIL, "%s", err.text);
	if (!streq(regression.summary, cli->facts->regression.summary))
		daemon_refresh(cli);

	/* The daemon's report is preferred, since it covers devices that are asleep now. */
	daemon_fetch_report(cli, &err);
	if (p2p_boots_keep(&boots, &cli->report, &err) < 0)
		return complain(EXIT_FAIL, "%s", err.text);
	return EXIT_OK;
}

/* A timer runs this, so it wakes no device. */
static int keep(struct cli *cli)
{
	static const struct p2p_facts nothing_known;
	struct p2p_engine *engine = cli->engine;
	struct p2p_error err;

	if (!engine->root.path[0] && geteuid() != 0)
		return complain(EXIT_USAGE, "this needs root; try sudo");
	p2p_store_load(&engine->store, &engine->state);
	if (engine->store.pause.all || engine->store.pause.devices.count)
		return complain(EXIT_OK, "ports are paused, so this boot is not kept");
	if (p2p_engine_read_without_waking(engine, &nothing_known, &cli->facts, &err) < 0)
		return complain(EXIT_UNKNOWN, "%s", err.text);
	p2p_engine_read_history(engine, cli->facts, p2p_now());
	ask_driver(cli, false);
	return diagnose(cli) ?: compare_and_keep(cli);
}

int verb_capture(struct cli *cli)
{
	struct p2p_error err;

	int status = load_configuration(cli);
	if (status)
		return status;
	if (cli->keep)
		return keep(cli);
	if (p2p_engine_read_everything(cli->engine, &cli->facts, &err) < 0)
		return complain(EXIT_UNKNOWN, "%s", err.text);
	p2p_engine_read_history(cli->engine, cli->facts, p2p_now());
	ask_driver(cli, true);
	status = diagnose(cli);
	if (status)
		return status;

	AUTO(json_object_putp)
	json_object *capture = p2p_capture_make(cli->facts, cli->diagnosis.names);
	status = print_json(capture, EXIT_OK);
	if (cli->facts->incomplete)
		return complain(EXIT_UNKNOWN, "the capture is incomplete: %s",
				cli->facts->incomplete);
	EACH(step, cli->diagnosis.inspection.plan.ports) {
		const struct p2p_registers *regs = &step->port->fn->regs;

		if (regs->type == P2P_TYPE_UNKNOWN && !regs->gone)
			return complain(
				EXIT_UNKNOWN,
				"the capture lacks most registers, which only root can read; try sudo");
	}
	return status;
}
