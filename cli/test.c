/* SPDX-License-Identifier: GPL-2.0-or-later */

/* test: has p2p-probe make each transfer, and prints the results. */

#include <inttypes.h>
#include <stdio.h>

#include "client.h"
#include "helper.h"
#include "look.h"
#include "store/transfers.h"
#include "text/terminal.h"
#include "text/test-results.h"
#include "trial/errors.h"
#include "trial/keep.h"
#include "trial/plan.h"
#include "verbs.h"

#define DEFAULT_TIMEOUT MINUTE
#define PAGE 4096

struct session {
	struct cli *cli;
	struct p2p_test_run run;
	struct p2p_trial *trial; /* the one that is running */
	uint64_t timeout;
	bool keeps_results, has_lost_result;
};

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
	EACH(trial, run->trials)
		if (trial->hazard)
			trial->detail =
				"a transfer between them is unsafe; --force tests it anyway";
}

static void on_line(const char *line, void *userdata)
{
	const struct session *s = userdata;
	struct p2p_trial *trial = s->trial;

	p2p_trial_read_line(s->run.arena, trial, line);
	if (startswith(line, P2P_PROBE_PHASE) && isatty(STDERR_FILENO))
		fprintf(stderr, "\r\x1b[K[%td/%zu] %s to %s: %s", trial - s->run.trials.items + 1,
			s->run.trials.count, p2p_end_label(trial->from), p2p_end_label(trial->to),
			trial->phase);
}

/* For a helper that gave no result. */
static void judge_exit(const struct session *s, struct p2p_trial *trial, struct helper_exit end)
{
	struct p2p_arena *arena = s->run.arena;

	if (end.timed_out) {
		trial->result = P2P_RESULT_HANG;
		trial->detail = p2p_format(arena, "no answer within %g s, while %s",
					   (double)s->timeout / SECOND, trial->phase);
	} else if (end.interrupted) {
		trial->detail = "interrupted";
	} else {
		const char *how = end.signal
					  ? p2p_format(arena, "crashed (%s)", strsignal(end.signal))
					  : p2p_format(arena, "exited with status %d", end.status);

		trial->result = P2P_RESULT_ERROR;
		trial->detail = p2p_format(arena, "the helper %s while %s%s%s", how, trial->phase,
					   trial->stray_line[0] ? ": " : "", trial->stray_line);
	}
}

static struct helper_exit run_trial(struct session *s, struct p2p_trial *trial)
{
	const struct p2p_test_run *run = &s->run;
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const struct p2p_error_watch watch = p2p_error_watch_start(run, &scratch, trial);
	const char *arguments[] = {
		p2p_format(&scratch, "%04x", trial->vendor),
		p2p_end_address(trial->from),
		p2p_end_address(trial->to),
		p2p_method_names[run->method],
		p2p_format(&scratch, "%" PRIu64, run->size),
		run->force ? "force" : "gently",
		NULL,
	};
	struct helper_exit end = {};

	s->trial = trial;

	int r = helper_run(s->cli, &(struct helper_call){ arguments, s->timeout, on_line, s },
			   &end);
	if (isatty(STDERR_FILENO))
		fputs("\r\x1b[K", stderr);
	if (r < 0)
		trial->detail =
			p2p_format(run->arena, "%s cannot be started: %s",
				   p2p_import(&scratch, s->cli->engine->data.probe), strerror(-r));
	else if (!trial->has_result)
		judge_exit(s, trial, end);
	p2p_trial_finish(run, trial);
	if (trial->result != P2P_RESULT_SKIPPED)
		trial->errors = p2p_error_watch_finish(run, &watch, trial);
	return end;
}

/* Each result is kept at once, since the next transfer may crash the machine. */
static struct helper_exit run_and_keep(struct session *s, struct p2p_trial *trial)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const struct p2p_inspection *in = &s->cli->diagnosis.inspection;
	const struct p2p_transfer running = p2p_trial_note_start(&s->run, in, &scratch, trial);
	struct helper_exit end = run_trial(s, trial);
	struct p2p_error err;

	if (trial->result != P2P_RESULT_SKIPPED && p2p_trial_keep(&s->run, in, trial, &err) < 0 &&
	    !s->has_lost_result) {
		complain(EXIT_OK, "a result could not be stored: %s", err.text);
		s->has_lost_result = true;
	}
	p2p_transfer_forget(s->run.root, &running, &err);
	if (trial->result >= P2P_RESULT_ERROR)
		daemon_refresh(s->cli);
	return end;
}

static void say_what_is_not_kept(const struct session *s)
{
	enum p2p_result best = P2P_RESULT_SKIPPED;

	EACH(trial, s->run.trials)
		if (trial->result && (!best || trial->result < best))
			best = trial->result;
	if (best && !s->keeps_results)
		complain(
			EXIT_OK,
			"these results are not kept, and 'p2pctl status' will not show them, since only root can store them; try sudo");
	else if (best == P2P_RESULT_OK && s->run.size < P2P_TEST_SIZE)
		complain(EXIT_OK,
			 "a pass below the default size of %s is not kept, and changes no verdict",
			 p2p_size_label(P2P_TEST_SIZE).text);
}

/* Returns false if the run was cut short. */
static bool run_trials(struct session *s)
{
	const char *stopped = NULL;

	helper_defer_interrupts();
	EACH(trial, s->run.trials) {
		if (trial->detail[0])
			continue;
		if (stopped) {
			trial->detail = stopped;
			continue;
		}

		struct helper_exit end =
			s->keeps_results ? run_and_keep(s, trial) : run_trial(s, trial);
		if (end.interrupted)
			stopped = "interrupted";
		if (end.survivor) {
			stopped = "an earlier test could not be ended";
			trial->detail = p2p_format(
				s->run.arena,
				"%s; process %d cannot be killed, so the GPUs need a reset or the machine a reboot",
				trial->detail, end.survivor);
		}
	}
	return !stopped;
}

int verb_test(struct cli *cli)
{
	const struct p2p_root *root = &cli->engine->root;
	struct session s = {
		.cli = cli,
		.run = { &cli->arena, root, &cli->report, &cli->diagnosis.report,
			 .method = cli->method, .force = cli->force,
			 .size = ((cli->size ?: P2P_TEST_SIZE) + PAGE - 1) / PAGE * PAGE },
		.timeout = cli->has_timeout ? cli->timeout : DEFAULT_TIMEOUT,
		.keeps_results = root->path[0] ? access(root->path, W_OK) == 0 : geteuid() == 0,
	};
	struct p2p_error err;

	if (s.timeout < SECOND)
		return complain(EXIT_USAGE, "--timeout: no GPU runtime starts in less than 1s");

	int status = look(cli);
	if (status)
		return status;
	/* Without root the registers cannot be read, so the daemon knows the route better. */
	if (!s.keeps_results)
		daemon_fetch_report(cli, &err);
	if (p2p_trials_plan(&s.run, cli->operands, &err) < 0)
		return complain(err.code == -ENOMEM ? EXIT_UNKNOWN : EXIT_USAGE, "%s", err.text);
	ask_about_unsafe_pairs(&s.run);

	bool is_complete = run_trials(&s);
	status = print_trials(cli, s.run.trials, is_complete);
	say_what_is_not_kept(&s);
	if (s.keeps_results)
		daemon_refresh(cli);
	return status;
}
