/* SPDX-License-Identifier: GPL-2.0-or-later */

/* test: has p2p-probe make the transfers and the all-reduce, and prints the results. */

#include <signal.h>
#include <stdio.h>

#include "client.h"
#include "look.h"
#include "text/terminal.h"
#include "text/test-json.h"
#include "text/test-results.h"
#include "trial/container.h"
#include "trial/plan.h"
#include "trial/run.h"
#include "verbs.h"

#define DEFAULT_TIMEOUT MINUTE
#define PAGE 4096

/* An interrupt is a no. */
static bool ask(const char *question)
{
	sigset_t none, deferred;

	show_progress("");
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, &deferred);

	bool is_yes = confirm(question);
	sigprocmask(SIG_SETMASK, &deferred, NULL);
	return is_yes;
}

static void tell_daemon(void *cli)
{
	daemon_refresh(cli);
}

/* One question for all pairs, before any transfer. */
static void ask_about_unsafe_pairs(const struct p2p_test_run *run)
{
	size_t count = 0;

	EACH(trial, run->trials) {
		if (!trial->hazard || (trial->to && (!trial->from || trial->from > trial->to)))
			continue;
		fprintf(stderr, "%s and %s are unsafe: %s\n", trial->from->label,
			p2p_end_label(trial->to), trial->hazard);
		count++;
	}
	if (!count)
		return;
	fputs("A transfer between them may hang or crash this machine.\n", stderr);
	if (run->force || confirm("Test them anyway?"))
		return;
	EACH(trial, run->trials) {
		trial->is_declined = trial->hazard;
		if (trial->is_declined)
			trial->obstacle =
				"a transfer between them is unsafe; --force tests it anyway";
	}
}

static void say_what_is_not_kept(const struct p2p_test_run *run)
{
	enum p2p_result best = run->trials.count ? P2P_RESULT_SKIPPED : run->collective.best.result;

	EACH(trial, run->trials)
		if (p2p_trial_result(trial) && (!best || p2p_trial_result(trial) < best))
			best = p2p_trial_result(trial);
	if (run->store_error)
		complain(EXIT_OK, "a result could not be stored: %s", run->store_error);
	if (best && !run->inspection)
		complain(
			EXIT_OK,
			"these results are not kept, and 'p2pctl status' will not show them, since only root can store them; try sudo");
	else if (best == P2P_RESULT_OK && p2p_run_size(run) < P2P_TEST_SIZE)
		complain(EXIT_OK,
			 "a pass below the default size of %s is not kept, and changes no verdict",
			 p2p_size_label(P2P_TEST_SIZE).text);
}

static int choose_helper(struct cli *cli, struct p2p_helper_options *options)
{
	struct p2p_error err;

	*options = (struct p2p_helper_options){
		.path = cli->engine->data.probe,
		.wrapper = cli->wrapper,
		.library = cli->library,
		.size = ((cli->size ?: P2P_TEST_SIZE) + PAGE - 1) / PAGE * PAGE,
		.timeout = cli->has_timeout ? cli->timeout : DEFAULT_TIMEOUT,
	};
	if (options->timeout < SECOND)
		return complain(EXIT_USAGE, "--timeout: no GPU runtime starts in less than 1s");
	if (cli->image && cli->wrapper.count)
		return complain(EXIT_USAGE, "give either --image or a command after --, not both");
	if (cli->image && p2p_container_command(&cli->arena, &cli->engine->root, cli->image,
						options->path, &options->wrapper, &err) < 0)
		return complain(EXIT_USAGE, "--image: %s", err.text);

	/* Given a bare name, the loader would search for it. In a container it is meant to. */
	if (cli->library && !options->wrapper.count) {
		AUTO(freep) char *real = realpath(cli->library, NULL);

		if (!real)
			return complain(EXIT_USAGE, "--library: %s: %s", cli->library,
					strerror(errno));
		options->library = p2p_format(&cli->arena, "%s", real);
	}
	return EXIT_OK;
}

static int prepare(struct cli *cli, struct p2p_test_run *run)
{
	const struct p2p_root *root = run->root;
	struct p2p_error err;

	int status = choose_helper(cli, &run->helper_options) ?: look(cli);
	if (status)
		return status;
	if (p2p_job_data_load(&cli->engine->data, &cli->arena, &run->job_data, &err) < 0)
		return complain(EXIT_USAGE, "%s", err.text);

	/* Without root the registers cannot be read, so the daemon knows the route better. */
	if (root->path[0] ? access(root->path, W_OK) == 0 : geteuid() == 0)
		run->inspection = &cli->diagnosis.inspection;
	else
		daemon_fetch_report(cli, &err);
	if (p2p_trials_plan(run, cli->operands, &err) < 0)
		return complain(err.code == -ENOMEM ? EXIT_UNKNOWN : EXIT_USAGE, "%s", err.text);
	return EXIT_OK;
}

int verb_test(struct cli *cli)
{
	struct p2p_test_run run = {
		.arena = &cli->arena,
		.root = &cli->engine->root,
		.report = &cli->report,
		.own_report = &cli->diagnosis.report,
		.callbacks = { show_progress, ask, tell_daemon, cli },
		.method = cli->method,
		.force = cli->force,
	};
	struct p2p_error err;

	int status = prepare(cli, &run);
	if (status)
		return status;
	ask_about_unsafe_pairs(&run);

	int r = p2p_test_carry_out(&run, &err);
	show_progress("");
	if (r < 0)
		return complain(EXIT_USAGE, "%s", err.text);

	status = status_of(cli, p2p_test_state(&run));
	if (cli->json)
		status = print_test_json(&run, status);
	else
		print_test_results(cli, &run);
	say_what_is_not_kept(&run);
	if (run.inspection)
		daemon_refresh(cli);
	return status;
}
