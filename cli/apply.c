/* SPDX-License-Identifier: GPL-2.0-or-later */

/* apply, restore and isolate: the verbs that write to ports. */

#include <stdio.h>

#include "look.h"
#include "report/build.h"
#include "text/findings.h"
#include "text/print.h"
#include "verbs.h"
#include "write-ports.h"

/* Whether the finding follows from the request itself, as a pause does from a restore. */
static bool is_expected(const struct cli *cli, enum p2p_intent intent,
			const struct p2p_report_finding *finding)
{
	const struct p2p_finding_kind *kind = p2p_finding_kind_of(finding->code);

	if (intent == P2P_INTENT_MAINTAIN)
		return !kind->doubts_isolation;
	if (kind == KIND(ACS_PAUSED) || (kind == KIND(ACS_VFIO) && cli->operands.count))
		return intent == P2P_INTENT_RESTORE;
	if (kind == KIND(ACS_REDIRECTS) || kind == KIND(ACS_DIFFERS))
		return cli->dry_run || intent == P2P_INTENT_RESTORE;
	return cli->dry_run && kind == KIND(ACS_NOT_ISOLATED);
}

/* The findings about ports that the list of changes does not account for. */
static struct p2p_report_findings remaining_findings(struct cli *cli, enum p2p_intent intent)
{
	struct p2p_report_findings remaining = {};

	EACH(finding, cli->report.findings) {
		bool about_ports = finding->check == P2P_CHECK_ACS ||
				   p2p_report_finding_is(finding, KIND(INVENTORY_INCOMPLETE)) ||
				   p2p_report_finding_is(finding, KIND(POLICY_SUSPECT));
		bool matters = finding->severity > P2P_INFO || finding->ignored;

		if (about_ports && matters && p2p_report_scope_has(&cli->report, finding) &&
		    !is_expected(cli, intent, finding))
			P2P_APPEND(&cli->arena, remaining, *finding);
	}
	return remaining;
}

/* The exit status is the action's: a small BAR does not fail it, and `ignore` does not pass it. */
static int action_status(const struct cli *cli, enum p2p_intent intent,
			 struct p2p_report_findings remaining)
{
	const struct p2p_report_finding *obstacle =
		p2p_request_obstacle(&cli->report, remaining, intent);

	if (obstacle)
		return obstacle->severity == P2P_UNSURE ? EXIT_UNKNOWN : EXIT_FAIL;
	if (cli->call_failed)
		return complain(EXIT_FAIL, "the daemon says that it failed; try again to see why");
	return cli->strict && remaining.count ? EXIT_FAIL : EXIT_OK;
}

static int conclude(struct cli *cli, enum p2p_intent intent)
{
	struct p2p_report_findings remaining = remaining_findings(cli, intent);
	int status = action_status(cli, intent, remaining);

	if (cli->json)
		return print_report_json(cli, status);
	print_port_changes(cli);
	print_findings(cli, remaining);
	if (cli->dry_run || status)
		return status;
	if (intent == P2P_INTENT_RESTORE && cli->operands.count)
		printf("Paused until 'p2pctl apply %s' or a reboot.\n",
		       p2p_join(&cli->arena, cli->operands, " "));
	else if (intent == P2P_INTENT_RESTORE)
		puts("Paused until 'p2pctl apply' or a reboot.");
	else if (intent == P2P_INTENT_APPLY && cli->pass && cli->report.changes.count)
		puts("p2pd is not running, so a resume or a reset will undo this.");
	return EXIT_OK;
}

static int dry_run(struct cli *cli, enum p2p_intent intent)
{
	struct p2p_config *config = p2p_alloc(&cli->arena, 1, sizeof(*config));
	struct p2p_error err;

	if (!config)
		return EXIT_UNKNOWN;

	int status = load_configuration(cli);
	if (status)
		return status;

	/* A dry run is also how one sees what leaving audit mode would do. */
	*config = cli->engine->config;
	config->settings.audit = false;
	if (p2p_intent_check(config, intent, &err) < 0)
		return complain(EXIT_FAIL, "%s", err.text);
	status = load_facts(cli);
	if (status)
		return status;
	status = diagnose_as(cli, config, (struct p2p_request){ intent, cli->operands });
	if (status)
		return status;
	cli->report.changes =
		p2p_report_changes_planned(&cli->arena, &cli->diagnosis.inspection.plan);
	return EXIT_OK;
}

static int act(struct cli *cli, enum p2p_intent intent)
{
	int status = cli->dry_run ? dry_run(cli, intent) : write_ports(cli, intent);

	if (status)
		return status;
	return conclude(cli, intent);
}

int verb_apply(struct cli *cli)
{
	if (!cli->dry_run && (cli->from.count || cli->policies.count))
		return complain(EXIT_USAGE,
				"'apply' takes --from and --policy only with --dry-run");
	return act(cli, P2P_INTENT_APPLY);
}

int verb_restore(struct cli *cli)
{
	return act(cli, P2P_INTENT_RESTORE);
}

/* The daemon goes by the policy that it last loaded, which may have had 'vfio: ignore'. */
static int check_isolation_by_files(struct cli *cli)
{
	int status = look(cli);

	if (status)
		return status;
	EACH(finding, cli->report.findings)
		if (p2p_report_finding_is(finding, KIND(ACS_NOT_ISOLATED)))
			return complain(
				EXIT_FAIL,
				"the daemon leaves %s open for a guest; if the policy has changed, run 'p2pctl reload'",
				finding->device);
	return EXIT_OK;
}

/* An ordinary pass. Without the daemon a pass opens no port, so it only shuts switches. */
int verb_isolate(struct cli *cli)
{
	int status = act(cli, P2P_INTENT_MAINTAIN);

	if (status || cli->pass)
		return status;
	return check_isolation_by_files(cli);
}
