/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "program.h"
#include "text/terminal.h"
#include "text/test-groups.h"
#include "text/test-pairs.h"
#include "text/test-results.h"
#include "trial/run.h"

static const char *const phrases[] = {
	[P2P_RESULT_SKIPPED] = "skipped",
	[P2P_RESULT_OK] = "worked",
	[P2P_RESULT_SLOW] = "worked slowly",
	[P2P_RESULT_REFUSED] = "refused",
	[P2P_RESULT_ERROR] = "failed",
	[P2P_RESULT_HANG] = "hung",
	[P2P_RESULT_CORRUPT] = "lost or damaged data",
};

static const char *count_trials(struct p2p_arena *arena, struct p2p_trials trials)
{
	struct p2p_strings parts = {};

	for (size_t result = ELEMENTS(phrases); result-- > 0;) {
		size_t count = 0;

		EACH(trial, trials)
			count += p2p_trial_result(trial) == result;
		if (count)
			P2P_APPEND(arena, parts,
				   p2p_format(arena, "%zu %s", count, phrases[result]));
	}
	return p2p_format(arena, "Of %zu transfers, %s", trials.count,
			  p2p_join(arena, parts, ", "));
}

static const char *sum_up_collective(struct p2p_arena *arena,
				     const struct p2p_collective *collective)
{
	const struct p2p_attempt *best = &collective->best;

	if (!p2p_result_is_intact(best->result) || collective->gpus.count == 1)
		return p2p_format(arena, "The all-reduce %s", phrases[best->result]);
	return p2p_format(arena, "The all-reduce %s %s%s%s", phrases[best->result],
			  p2p_job_transport_phrase(best->transport),
			  best->environment.count ? ". Jobs should set " : "",
			  p2p_join(arena, best->environment, " "));
}

static const char *sum_up(const struct p2p_test_run *run)
{
	struct p2p_arena *arena = run->arena;
	struct p2p_strings sentences = {};

	if (run->trials.count)
		P2P_APPEND(arena, sentences, count_trials(arena, run->trials));
	EACH(trial, run->trials)
		if (trial->environment.count && !run->collective.best.environment.count) {
			P2P_APPEND(arena, sentences,
				   p2p_format(arena, "Two processes need %s",
					      p2p_join(arena, trial->environment, " ")));
			break;
		}
	if (run->load.result > P2P_RESULT_OK)
		P2P_APPEND(arena, sentences,
			   p2p_format(arena, "All GPUs at once %s", phrases[run->load.result]));
	if (run->collective.tried.count)
		P2P_APPEND(arena, sentences, sum_up_collective(arena, &run->collective));
	if (!sentences.count)
		return run->notes.count ? "Nothing was tested" : "There is no GPU to test";
	return p2p_join(arena, sentences, ". ");
}

static void print_what_was_used(const struct p2p_test_run *run)
{
	struct p2p_arena *arena = run->arena;
	struct p2p_strings paths = {}, command = run->helper_options.wrapper;

	EACH(path, run->runtimes)
		P2P_APPEND(arena, paths, *path);
	if (run->collective.tried.count)
		P2P_APPEND(arena, paths, run->collective.path ?: "");
	if (paths.count || command.count)
		putchar('\n');
	if (paths.count)
		print_marked("", p2p_format(arena, "Libraries used:\n  %s",
					    p2p_join(arena, paths, "\n  ")));
	if (command.count)
		print_marked("", p2p_format(arena, "The helper was started by:\n  %s",
					    program_line(arena, command)));
}

void print_test_results(struct cli *cli, const struct p2p_test_run *run)
{
	enum p2p_severity state = p2p_test_state(run);

	print_marked(p2p_state_names[state], sum_up(run));
	print_trials(cli, run->trials);
	print_load(run);
	print_collective(run, cli->verbose);
	EACH(note, run->notes) {
		putchar('\n');
		print_marked("note", *note);
	}
	print_what_was_used(run);
	if (state == P2P_INFO) {
		putchar('\n');
		print_marked(
			"",
			"No job was run. A job can load the links for longer, or use peer code of its own.");
	}
}
