/* SPDX-License-Identifier: GPL-2.0-or-later */

/* fix: shows what it would do, asks, and says what is left. */

#include <stdio.h>

#include "fix-callbacks.h"
#include "fix-prepare.h"
#include "fix/run.h"
#include "fix/undo.h"
#include "look.h"
#include "text/boot-edit.h"
#include "text/fix-plan.h"
#include "text/next-boot.h"
#include "text/print.h"
#include "text/terminal.h"
#include "verbs.h"

static bool lacks_root(const struct cli *cli)
{
	return !cli->engine->root.path[0] && geteuid() != 0;
}

/* Returns an exit status if the answer is no. */
static int ask(const struct cli *cli)
{
	putchar('\n');
	if (cli->yes)
		return EXIT_OK;
	if (!isatty(STDIN_FILENO))
		return complain(
			EXIT_USAGE,
			"there is no terminal to ask on, so this needs --yes; nothing was changed");
	return confirm("Go ahead?") ? EXIT_OK : complain(EXIT_FAIL, "nothing was changed");
}

static int carry_out(struct cli *cli, const struct p2p_fix_context *context,
		     const struct p2p_fix_plan *plan, const struct p2p_fix_record *record)
{
	struct p2p_error err;

	int status = ask(cli);
	if (status)
		return status;

	const struct p2p_fix_callbacks callbacks = fix_callbacks_begin(cli);
	if (p2p_fix_run(context, &callbacks, plan, record, &err) < 0)
		return complain(EXIT_FAIL, "%s", err.text);
	return EXIT_OK;
}

static int fix(struct cli *cli, const struct p2p_fix_record *record)
{
	const struct p2p_fix_context context = fix_context(cli);
	struct p2p_prepare_setup setup;
	struct p2p_fix_plan plan;
	struct p2p_error err;

	if (record->unfinished)
		return complain(EXIT_FAIL,
				"an earlier fix was cut short; run 'p2pctl fix --undo' first");
	if (cli->engine->config.frozen)
		return complain(EXIT_FAIL, "%s; nothing was changed",
				cli->engine->config.error.text);
	if (lacks_root(cli))
		return complain(EXIT_USAGE, "only root can see what is in the way; try sudo");

	const struct p2p_report as_it_is = cli->report;
	int status = cli->prepare ? plan_prepare(cli, &context, &setup) : EXIT_OK;
	if (status)
		return status;
	if (p2p_fix_plan_make(&context, &cli->diagnosis.inspection,
			      &cli->diagnosis.results.findings, cli->prepare ? &setup : NULL, &plan,
			      &err) < 0)
		return complain(EXIT_FAIL, "%s; nothing was changed", err.text);
	if (plan.parameters.count && record->loader && record->loader != context.host->loader)
		return complain(
			EXIT_FAIL,
			"an earlier fix was for another boot loader; run 'p2pctl fix --undo' first");
	if ((plan.starts_service || plan.prepare) && context.lacks_service && !cli->dry_run)
		return complain(EXIT_FAIL, "this fix needs p2pd's service, so first run: %s",
				install_command(cli));

	const struct p2p_strings rest = left_to_owner(cli, &plan);
	print_state(&as_it_is);
	if (plan.prepare)
		print_next_boot(cli, plan.prepare);
	if (p2p_fix_plan_is_empty(&plan)) {
		puts(plan.prepare ? "\np2pd-prepare is set up already."
				  : "\nThere is nothing that 'p2pctl fix' can do here.");
	} else {
		print_fix_plan(cli, &plan);

		status = cli->dry_run ? EXIT_OK : carry_out(cli, &context, &plan, record);
		if (status)
			return status;
	}
	print_left_to_owner(rest);
	if (plan.boot_obstacle.code)
		return complain(EXIT_FAIL, "%s; the boot settings were not changed",
				plan.boot_obstacle.text);
	return EXIT_OK;
}

static int complain_of_rest(struct p2p_strings obstacles)
{
	EACH(obstacle, obstacles)
		complain(EXIT_FAIL, "%s", *obstacle);
	return complain(EXIT_FAIL,
			"not all is undone; repair that, and run 'p2pctl fix --undo' again");
}

static int undo(struct cli *cli, const struct p2p_fix_record *record)
{
	const struct p2p_fix_context context = fix_context(cli);

	if (p2p_fix_record_is_empty(record)) {
		if (!cli->dry_run)
			p2p_fix_tidy(&context);
		puts("There is no fix to undo.");
		return EXIT_OK;
	}
	if (lacks_root(cli))
		return complain(EXIT_USAGE, "this needs root; try sudo");

	const struct p2p_undo_plan plan = p2p_undo_plan_make(&context, record);
	print_undo_plan(cli, &plan);
	if (cli->dry_run)
		return plan.obstacles.count ? complain_of_rest(plan.obstacles) : EXIT_OK;

	int status = ask(cli);
	if (status)
		return status;

	const struct p2p_fix_callbacks callbacks = fix_callbacks_begin(cli);
	struct p2p_strings obstacles = p2p_undo_run(&context, &callbacks, &plan);
	if (obstacles.count)
		return complain_of_rest(obstacles);

	struct p2p_strings remaining = p2p_undo_remaining_parameters(&context, &plan);
	if (remaining.count)
		printf("The next boot still gets %s, which your own settings have too.\n",
		       p2p_import(&cli->arena, p2p_join(&cli->arena, remaining, " ")));
	else if (record->loader)
		puts("The next boot gets your own settings, without the fix.");
	if (plan.boot.menu.caveat)
		print_folded(plan.boot.menu.caveat, 0, 0);
	print_rest_of_undo(cli, &plan);
	return EXIT_OK;
}

int verb_fix(struct cli *cli)
{
	struct p2p_fix_record record;
	struct p2p_error err;

	if (cli->undo && cli->prepare)
		return complain(EXIT_USAGE, "--undo takes every fix back, and needs no --prepare");

	int status = look(cli);
	if (status)
		return status;
	if (p2p_fix_record_load(&cli->engine->root, &cli->arena, &record, &err) < 0)
		return complain(EXIT_FAIL, "%s; nothing was changed", err.text);
	if (!cli->json)
		return cli->undo ? undo(cli, &record) : fix(cli, &record);

	/* The text goes to standard error, and the report is that from before any change. */
	AUTO(json_object_putp) json_object *report = p2p_report_to_json(&cli->report);
	AUTO(closep) int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	status = cli->undo ? undo(cli, &record) : fix(cli, &record);
	fflush(stdout);
	dup2(output, STDOUT_FILENO);
	return print_json(report, status);
}
