/* SPDX-License-Identifier: GPL-2.0-or-later */

/* apply and restore: the two verbs that write. */

#include <inttypes.h>
#include <stdio.h>

#include "cli.h"
#include "report/report.h"

static void print_changes(struct cli *cli)
{
	json_object *changes = p2p_get(cli->report, "changes");
	size_t count = p2p_get_length(changes);

	EACH_JSON(change, changes)
		printf("%s  ACS control %04" PRIx64 " -> %04" PRIx64 "%s\n",
		       p2p_get_string(change, "address"), p2p_get_number(change, "old"),
		       p2p_get_number(change, "new"),
		       streq(p2p_get_string(change, "action"), "isolate")
			       ? "  (isolation given back)"
			       : "");
	if (count)
		printf("%s %zu port%s.\n", cli->dry_run ? "Would change" : "Changed", count,
		       plural(count));
	else
		puts(cli->dry_run ? "Would change no port." : "Changed no port.");
}

/* What the acs check has to say that the list of changes does not. */
static json_object *remaining_findings(struct cli *cli, bool restoring)
{
	json_object *remaining = json_object_new_array();

	EACH_JSON(finding, remaining ? p2p_get(cli->report, "findings") : NULL) {
		const char *code = p2p_get_string(finding, "code");
		bool expected = (cli->dry_run || restoring) &&
				(streq(code, "acs.redirects") || streq(code, "acs.differs") ||
				 (cli->dry_run && streq(code, "acs.not-isolated")));

		if ((startswith(code, "acs.") || streq(code, "inventory.incomplete")) &&
		    !expected &&
		    (!streq(p2p_get_string(finding, "severity"), "info") ||
		     p2p_get_bool(finding, "ignored")))
			json_object_array_add(remaining, json_object_get(finding));
	}
	return remaining;
}

/* The exit status is the action's: a small BAR does not fail it, and `ignore` does not pass it. */
static int conclude(struct cli *cli, bool restoring)
{
	AUTO(json_object_putp) json_object *remaining = remaining_findings(cli, restoring);
	json_object *obstacle = p2p_report_obstacle(remaining, restoring);
	bool unsure = streq(p2p_get_string(obstacle, "severity"), "unknown");
	int status = !obstacle ? EXIT_OK : unsure ? EXIT_UNKNOWN : EXIT_FAIL;

	if (cli->strict && p2p_get_length(remaining))
		status = status ?: EXIT_FAIL;
	if (cli->json)
		return print_json(cli->report) ?: status;
	print_changes(cli);
	print_findings(cli, remaining, false);
	if (!cli->dry_run && restoring && !status)
		puts("Paused until 'p2pctl apply' or a reboot.");
	else if (!cli->dry_run && cli->pass && !status &&
		 p2p_get_length(p2p_get(cli->report, "changes")))
		puts("p2pd is not running, so a resume or a reset will undo this.");
	return status;
}

static int act_directly(struct cli *cli, enum p2p_intent intent)
{
	struct p2p_engine *engine = cli->engine;
	struct p2p_snapshot *file = NULL;
	struct p2p_error err;

	int status = load_configuration(cli, &file);
	if (status)
		return status;
	if (intent == P2P_INTENT_APPLY && engine->frozen)
		return complain(EXIT_FAIL, "%s; nothing was written", engine->config_error.text);
	if (intent == P2P_INTENT_APPLY && engine->settings.audit && !cli->dry_run)
		return complain(EXIT_FAIL, P2P_AUDIT_REFUSAL);
	/* A dry run is how one sees what leaving audit mode would do. */
	engine->settings.audit &= !cli->dry_run;

	/* The lock comes before the state is read, so that no other writer comes between. */
	int r = cli->dry_run ? 0 : p2p_store_lock(&engine->store, &err);
	if (r == -EBUSY)
		return complain(EXIT_UNKNOWN,
				"%s, which cannot be reached over the bus; nothing was written",
				err.text);
	if (r == -EACCES)
		return complain(EXIT_USAGE, "%s; try sudo", err.text);
	return run_pass(
		cli,
		(struct p2p_request){ .intent = intent, .dry_run = cli->dry_run, .retry = true },
		file);
}

static int act(struct cli *cli, enum p2p_intent intent, const char *method)
{
	struct p2p_error err;
	int r = cli->dry_run ? -ESRCH : daemon_call(cli, method, &err);

	if (r == -ESRCH)
		return act_directly(cli, intent) ?: conclude(cli, intent == P2P_INTENT_RESTORE);
	if (r == 0 || r == -EIO) /* the report says what failed, and better */
		r = daemon_fetch_report(cli, &err);
	if (r < 0)
		return complain_of_call(&err);
	return conclude(cli, intent == P2P_INTENT_RESTORE);
}

int verb_apply(struct cli *cli)
{
	if (!cli->dry_run && (cli->from || cli->policies.count))
		return complain(EXIT_USAGE,
				"'apply' takes --from and --policy only with --dry-run");
	return act(cli, P2P_INTENT_APPLY, "Apply");
}

int verb_restore(struct cli *cli)
{
	return act(cli, P2P_INTENT_RESTORE, "Restore");
}
