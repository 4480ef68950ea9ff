/* SPDX-License-Identifier: GPL-2.0-or-later */

/* fix: shows what it would do, asks, and says what is left. */

#include <stdio.h>

#include "fix-callbacks.h"
#include "fix/by-hand.h"
#include "fix/run.h"
#include "fix/undo.h"
#include "look.h"
#include "program.h"
#include "text/boot-words.h"
#include "text/findings.h"
#include "text/print.h"
#include "text/terminal.h"
#include "verbs.h"

static void print_heading(const char *text)
{
	printf("\n%s%s%s\n", bold(), text, plain());
}

static void print_lines_not_in(struct cli *cli, char mark, const char *text, const char *other)
{
	struct p2p_strings lines = p2p_split(&cli->arena, text ?: "", '\n');
	struct p2p_strings others = p2p_split(&cli->arena, other ?: "", '\n');

	EACH(line, lines) {
		/* A tab would be spelt out, as any control character is. */
		const char *spaced =
			p2p_join(&cli->arena, p2p_split(&cli->arena, *line, '\t'), "    ");

		if (**line && !p2p_strings_have(others, *line))
			printf("%c %s\n", mark, p2p_import(&cli->arena, spaced));
	}
}

static void print_files(struct cli *cli, struct p2p_file_changes files)
{
	EACH(file, files) {
		const char *verb = file->before ? "Change" : "Create";

		print_heading(p2p_format(&cli->arena, "%s %s%s", file->after ? verb : "Delete",
					 cli->engine->root.path,
					 p2p_import(&cli->arena, file->path)));
		if (!file->after)
			continue;
		print_lines_not_in(cli, '-', file->before, file->after);
		print_lines_not_in(cli, '+', file->after, file->before);
	}
}

static void print_boot_steps(struct cli *cli, const struct p2p_boot_change *change)
{
	print_files(cli, change->settings);
	if (change->commands.count)
		print_heading("Run, and use the result only if it changes nothing else");
	EACH(command, change->commands)
		printf("  %s%s%s\n", command->variable ?: "", command->variable ? " " : "",
		       program_line(&cli->arena, command->argv));
	print_files(cli, change->cleanup);
}

static void print_plan(struct cli *cli, const struct p2p_fix_plan *plan)
{
	if (plan->words.count) {
		print_heading("Kernel command line");
		print_word_changes(cli, plan->words);
		print_boot_steps(cli, &plan->boot);
	}
	print_files(cli, plan->policy_files);
	if (!plan->starts_service)
		return;
	print_heading("Run");
	puts("  systemctl enable --now p2pd.service");
	print_marked(
		"  cost",
		"Devices below the ports that p2pd opens can reach each other unchecked by the IOMMU.");
}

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

/* The words that the plan leaves: all for most loaders, and else those that a fix may not add. */
static const char *words_left_to_owner(struct cli *cli, const struct p2p_fix_plan *plan)
{
	const struct p2p_inspection *in = &cli->diagnosis.inspection;
	struct p2p_goal all = p2p_boot_goal(in, &cli->diagnosis.results.findings), left = all;
	const struct p2p_fix_context context = fix_context(cli);

	if (plan->edit_is_harmful)
		return NULL;
	if (p2p_loader_is_automatic(in->host->loader) && !plan->boot_obstacle.code)
		left.wanted = p2p_strings_without(&cli->arena, all.wanted, plan->goal.wanted);

	struct p2p_edit edit = p2p_edit_make(&cli->arena, in->cmdline, left);
	return p2p_edit_is_empty(&edit) ? NULL : p2p_loader_instructions(&context, left);
}

static void print_rest(struct cli *cli, const struct p2p_fix_plan *plan, struct p2p_report report)
{
	const char *instructions = words_left_to_owner(cli, plan);
	struct p2p_strings rest = {};

	if (instructions)
		P2P_APPEND(&cli->arena, rest,
			   p2p_format(&cli->arena, "Edit the kernel command line, and reboot. %s",
				      instructions));
	if (plan->boot.loader)
		P2P_APPEND(
			&cli->arena, rest,
			p2p_format(
				&cli->arena,
				"Reboot, and run 'p2pctl status'. If the machine does not come up, %s; then run 'sudo p2pctl fix --undo'.",
				plan->boot.loader->fallback_keys));
	EACH(step, report.steps) {
		bool is_boot_step =
			step - report.steps.items + 1 == (ptrdiff_t)cli->diagnosis.cure.boot_step;

		if (!step->automatic && !is_boot_step)
			P2P_APPEND(&cli->arena, rest, step_text(&cli->arena, step));
	}

	if (rest.count)
		print_heading("Left to you");
	EACH(text, rest)
		print_marked(p2p_label("%td.", text - rest.items + 1).text, *text);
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
	const struct p2p_report report = cli->report; /* a call to the daemon replaces that */
	const struct p2p_fix_context context = fix_context(cli);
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
	if (p2p_fix_plan_make(&context, &cli->diagnosis.inspection,
			      &cli->diagnosis.results.findings, &plan, &err) < 0)
		return complain(EXIT_FAIL, "%s; nothing was changed", err.text);

	print_state(&report);
	if (p2p_fix_plan_is_empty(&plan)) {
		puts("\nThere is nothing that 'p2pctl fix' can do here.");
	} else {
		print_steps(cli, report.findings);
		print_plan(cli, &plan);

		int status = cli->dry_run ? EXIT_OK : carry_out(cli, &context, &plan, record);
		if (status)
			return status;
	}
	print_rest(cli, &plan, report);
	if (plan.boot_obstacle.code)
		return complain(EXIT_FAIL, "%s; the boot settings were not changed",
				plan.boot_obstacle.text);
	return EXIT_OK;
}

static void print_undo_plan(struct cli *cli, const struct p2p_undo_plan *plan)
{
	puts("This undoes every fix.");
	if (plan->record.words.count)
		print_heading("Kernel command line");
	EACH(word, plan->record.words)
		print_marked(word->removed ? "  add" : "  remove",
			     p2p_format(&cli->arena, "%s, which may bring back %s", word->word,
					word->codes ?: "its finding"));
	print_boot_steps(cli, &plan->boot);
	print_files(cli, plan->policy_files);
	if (plan->record.enabled_service)
		print_heading("Disable and stop p2pd.service, and shut the ports that it opened");
	else if (plan->policy_files.count)
		print_heading("Shut the ports that no rule opens any more");
}

static int complain_of_rest(struct p2p_strings obstacles)
{
	EACH(obstacle, obstacles)
		complain(EXIT_FAIL, "%s", *obstacle);
	return complain(EXIT_FAIL,
			"not all is undone; mend that, and run 'p2pctl fix --undo' again");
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
	return EXIT_OK;
}

int verb_fix(struct cli *cli)
{
	struct p2p_fix_record record;
	struct p2p_error err;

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
