/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diff: what has changed, or which machines differ from the rest. */

#include "compare/boots.h"
#include "look.h"
#include "text/differences.h"
#include "verbs.h"

static int print_fleet_json(const struct p2p_fleet *fleet, int status)
{
	AUTO(json_object_putp) json_object *document = p2p_fleet_to_json(fleet);

	return print_json(document, status);
}

static int since_last_boot(struct cli *cli)
{
	struct p2p_boots boots = { &cli->arena, cli->engine, &cli->diagnosis };
	const struct p2p_boot_comparison result = p2p_boots_compare(&boots);
	const char *files[] = { result.path, NULL };
	struct p2p_group group = { .files = { files, ELEMENTS(files) },
				   .differences = result.changes };
	int status = result.changes.count ? EXIT_FAIL : EXIT_OK;

	print_warnings(boots.warnings);
	if (!result.path)
		return complain(
			EXIT_USAGE,
			"no earlier boot has been kept; this works once p2pd.service has run for two minutes of one, and the machine has rebooted");
	if (cli->json)
		return print_fleet_json(&(struct p2p_fleet){ .groups = { &group, 1 } }, status);
	print_changes(&cli->arena, result.since, result.changes);
	return status;
}

static int look_if_needed(struct cli *cli)
{
	struct p2p_engine *engine = cli->engine;
	struct p2p_error err;

	if (cli->operands.count >= 2) {
		if (p2p_config_use_policy(&engine->config, &engine->data, &engine->identity,
					  cli->policies, &err) < 0)
			return complain(EXIT_USAGE, "%s", err.text);
		return EXIT_OK;
	}
	/* A register that cannot be read would pass for no difference. */
	if (!engine->root.path[0] && geteuid() != 0)
		return complain(EXIT_USAGE,
				"only root can read this machine's registers; try sudo");
	return look(cli);
}

int verb_diff(struct cli *cli)
{
	struct p2p_fleet fleet = { &cli->arena, .by_kind = cli->operands.count > 2 };
	struct p2p_error err;

	int status = look_if_needed(cli);
	if (status)
		return status;
	if (!cli->operands.count)
		return since_last_boot(cli);

	EACH(path, cli->operands)
		if (p2p_fleet_add_file(&fleet, cli->engine, *path, &err) < 0)
			status = complain(EXIT_USAGE, "%s", err.text);
	if (cli->operands.count == 1)
		p2p_fleet_add(&fleet, NULL, &cli->diagnosis);
	print_warnings(fleet.warnings);
	if (p2p_fleet_compare(&fleet) && status == EXIT_OK)
		status = EXIT_FAIL;

	if (cli->arena.failed)
		return EXIT_UNKNOWN;
	if (cli->json)
		return print_fleet_json(&fleet, status);
	print_fleet(&fleet);
	return status;
}
