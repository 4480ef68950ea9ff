/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "ask-driver.h"
#include "client.h"
#include "job/plan.h"
#include "look.h"
#include "text/launch.h"
#include "verbs.h"

static bool driver_has_answered(const struct p2p_facts *facts)
{
	EACH(fn, facts->functions)
		if ((*fn)->nvml.count)
			return true;
	return false;
}

static int look_for_job(struct cli *cli)
{
	struct p2p_error err;

	int status = load_configuration(cli) ?: load_facts(cli);
	if (status)
		return status;

	/* NVML can take seconds to start, but only it knows which GPUs are idle. */
	cli->dry_run = true;
	if (!cli->from.count && (cli->count || !driver_has_answered(cli->facts)))
		ask_driver(cli, true);
	status = diagnose(cli);

	/* Jobs are started by users, who cannot read the registers. The daemon has read them. */
	if (!status && !cli->from.count && geteuid() != 0)
		daemon_fetch_report(cli, &err);
	return status;
}

static int status_of_error(int code)
{
	if (code == -ENODEV)
		return EXIT_USAGE;
	return code == -ERANGE ? EXIT_FAIL : EXIT_UNKNOWN;
}

int verb_env(struct cli *cli)
{
	const struct p2p_launch_request request = { cli->operands, cli->count, cli->launcher };
	const struct p2p_root *root = cli->from.count ? NULL : &cli->engine->root;
	struct p2p_job_host host;
	struct p2p_job_data data;
	struct p2p_launch launch;
	struct p2p_error err;

	int status = look_for_job(cli);
	if (status)
		return status;
	if (p2p_job_data_load(&cli->engine->data, &cli->arena, &data, &err) < 0)
		return complain(EXIT_USAGE, "%s", err.text);
	if (p2p_job_host_init(&host, root, &cli->diagnosis.inspection, &cli->diagnosis.results,
			      &cli->report, &err) < 0 ||
	    p2p_launch_plan(&host, &data, &request, &launch, &err) < 0)
		return complain(status_of_error(err.code), "%s", err.text);
	if (!launch.devices.count)
		return complain(
			EXIT_UNKNOWN,
			"the job should get %s, but this does not show how the runtime numbers them; run 'p2pctl env' on the machine, or give a new 'p2pctl capture'",
			p2p_job_gpus_label(&cli->arena, launch.gpus));
	if (cli->json)
		return print_launch_json(cli, &launch);
	print_launch(&launch);
	return EXIT_OK;
}
