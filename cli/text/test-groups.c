/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/terminal.h"
#include "text/test-groups.h"
#include "trial/run.h"

static const char *with_errors(struct p2p_arena *arena, const char *text, const char *errors)
{
	return errors ? p2p_format(arena, "%s; meanwhile: %s", text, errors) : text;
}

void print_load(const struct p2p_test_run *run)
{
	const struct p2p_load *load = &run->load;

	if (!load->result)
		return;
	putchar('\n');
	print_marked(p2p_result_names[load->result],
		     p2p_format(run->arena, "%zu GPUs at once: %s", load->gpus.count,
				with_errors(run->arena, load->detail, load->errors)));
}

static const char *describe_attempt(struct p2p_arena *arena, const struct p2p_attempt *attempt)
{
	const char *path = p2p_job_transport_phrase(attempt->transport);

	if (!p2p_result_is_intact(attempt->result))
		return attempt->transport && attempt->moved_data
			       ? p2p_format(arena, "%s; it went %s", attempt->detail, path)
			       : attempt->detail;
	if (!attempt->bus_mb_per_s)
		return "every sum is right";
	return p2p_format(arena, "%.1f GB/s of bus bandwidth, %s%s%s",
			  (double)attempt->bus_mb_per_s / 1000, path,
			  attempt->detail[0] ? "; " : "", attempt->detail);
}

static void print_attempts(const struct p2p_test_run *run, bool verbose)
{
	EACH(attempt, run->collective.tried) {
		const char *settings = p2p_join(run->arena, attempt->environment, " ");
		const char *outcome = p2p_result_names[attempt->result];
		bool is_first = attempt == run->collective.tried.items;

		/* If none worked, the first has just been described. */
		if (is_first && !p2p_result_is_intact(run->collective.best.result))
			continue;
		if (verbose || is_first || attempt->result == P2P_RESULT_OK)
			outcome = p2p_format(run->arena, "%s, %s", outcome,
					     describe_attempt(run->arena, attempt));
		print_marked("", p2p_format(run->arena, "With %s: %s",
					    is_first ? "no setting added" : settings, outcome));
	}
}

static void print_advice(const struct p2p_test_run *run)
{
	const struct p2p_collective *collective = &run->collective;
	const struct p2p_attempt *best = &collective->best;
	struct p2p_arena *arena = run->arena;

	EACH(assignment, best->environment)
		print_marked("      ->",
			     p2p_format(arena, "Start jobs with %s. %s", *assignment,
					p2p_job_setting_find(&run->job_data, *assignment)->reason));
	if (collective->cure)
		print_marked("      ->", collective->cure);
	else if (!p2p_result_is_intact(best->result) && collective->is_searched)
		print_marked(
			"      ->",
			"No setting helps. Try another version of the library or the driver, and see 'sudo p2pctl check'.");
	else if (collective->is_p2p_slower)
		print_marked("", "More P2P is slower here, so leave it off.");
	else if (best->result == P2P_RESULT_OK && best->unused_paths && !best->environment.count &&
		 !collective->harm)
		print_marked(
			"      ->",
			"P2P works between these GPUs, but the library leaves it unused, and no setting made it do better. Some versions of RCCL ignore NCCL_P2P_LEVEL on Intel and Arm processors.");
}

void print_collective(const struct p2p_test_run *run, bool verbose)
{
	const struct p2p_collective *collective = &run->collective;
	const struct p2p_attempt *best = &collective->best;
	struct p2p_arena *arena = run->arena;
	const char *mark = p2p_result_names[best->result];

	if (!collective->tried.count)
		return;
	if (best->result == P2P_RESULT_OK)
		mark = p2p_state_names[p2p_collective_state(collective)];

	const char *outcome = with_errors(arena, describe_attempt(arena, best), collective->errors);
	putchar('\n');
	print_marked(mark,
		     p2p_format(arena, "All-reduce by %s %s on %s%s: %s",
				p2p_library_title(collective->library), collective->version,
				p2p_gpus_label(arena, collective->gpus),
				best->environment.count ? ", with settings added" : "", outcome));
	if (collective->inherited.count)
		print_marked("", p2p_format(arena, "Its environment already had %s.",
					    p2p_join(arena, collective->inherited, " ")));
	if (collective->tried.count > 1)
		print_attempts(run, verbose);
	print_advice(run);
}
