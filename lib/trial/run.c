/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "trial/run.h"
#include "trial/channel.h"
#include "trial/load.h"
#include "trial/pairs.h"
#include "trial/search.h"

static const unsigned vendors[] = { P2P_VENDOR_NVIDIA, P2P_VENDOR_AMD };

static bool has_trial_to_run(const struct p2p_test_run *run, const struct p2p_report_peer *gpu)
{
	EACH(trial, run->trials)
		if (trial->from == gpu && !trial->obstacle)
			return true;
	return false;
}

static struct p2p_gpus gpus_of(struct p2p_test_run *run, unsigned vendor)
{
	struct p2p_gpus gpus = {};

	EACH(gpu, run->gpus)
		if (p2p_peer_vendor(*gpu) == vendor && has_trial_to_run(run, *gpu))
			P2P_APPEND(run->arena, gpus, *gpu);
	return gpus;
}

static unsigned main_vendor(struct p2p_test_run *run)
{
	return vendors[gpus_of(run, vendors[1]).count > gpus_of(run, vendors[0]).count];
}

/* A card of another model than the rest is most likely for the display, and in no job. */
static struct p2p_gpus gpus_of_job(struct p2p_test_run *run, struct p2p_gpus gpus)
{
	struct p2p_gpus largest = {};

	EACH(model, gpus) {
		struct p2p_gpus alike = {};

		EACH(gpu, gpus)
			if (streq((*gpu)->id, (*model)->id))
				P2P_APPEND(run->arena, alike, *gpu);
		if (alike.count > largest.count)
			largest = alike;
	}
	return run->gpus_were_named || largest.count < 2 ? gpus : largest;
}

static bool may_run_together(struct p2p_test_run *run, struct p2p_gpus gpus)
{
	bool has_done_harm = run->load.result >= P2P_RESULT_HANG;

	EACH(trial, run->trials)
		has_done_harm |= p2p_trial_is_among(trial, gpus) && p2p_trial_has_done_harm(trial);
	return !run->stopped &&
	       (!has_done_harm ||
		p2p_run_may_go_on(
			run,
			"A transfer has hung or damaged data. The tests of all GPUs together are next."));
}

/* The library would choose its own pairs, and so cannot be kept from an unsafe one. */
static bool has_declined_pair(const struct p2p_test_run *run, struct p2p_gpus gpus)
{
	EACH(trial, run->trials)
		if (trial->is_declined && p2p_trial_is_among(trial, gpus))
			return true;
	return false;
}

static void handle_failure_to_open(struct p2p_test_run *run, const struct p2p_library *library,
				   struct p2p_gpus gpus)
{
	const char *title = p2p_library_title(p2p_collective_library(library->vendor));

	for (size_t i = 0; library->replies && i < gpus.count; i++)
		if (library->replies[i].result >= P2P_RESULT_ERROR) {
			run->stopped = p2p_format(run->arena, "%s could not be started: %s", title,
						  library->replies[i].detail);
			return;
		}
	if (library->loaded.result != P2P_RESULT_OK) {
		p2p_run_note(
			run,
			"No all-reduce was run, since %s cannot be loaded (%s). Name it with --library FILE, or test in the job's container with --image.",
			title, library->loaded.detail);
		return;
	}
	for (size_t i = 0; library->replies && i < gpus.count; i++)
		if (library->replies[i].result != P2P_RESULT_OK)
			p2p_run_note(run, "The all-reduce leaves out %s: %s.", gpus.items[i]->label,
				     library->replies[i].detail);
}

static void run_collective(struct p2p_test_run *run, struct p2p_gpus all)
{
	const struct p2p_gpus gpus = gpus_of_job(run, all);

	if (!gpus.count || run->stopped)
		return;
	if (has_declined_pair(run, gpus)) {
		p2p_run_note(run, "No all-reduce was run, since it could use an unsafe pair.");
		return;
	}
	if (!may_run_together(run, gpus)) {
		p2p_run_note(
			run,
			"No all-reduce was run, since a test hung or damaged data. --force goes on, and looks for settings that avoid the fault.");
		return;
	}
	p2p_run_begin(run, "all-reduce");

	/* The transfers have checked that nobody else uses the GPUs. */
	bool is_vetted = run->method != P2P_METHOD_COLLECTIVE;
	const struct p2p_library library =
		p2p_library_open(run, P2P_USE_COLLECTIVE, gpus, is_vetted || run->force);
	if (run->stopped)
		return;
	handle_failure_to_open(run, &library, gpus);
	if (!run->stopped && library.gpus.count >= MIN(gpus.count, 2))
		p2p_collective_run(run, &library);
}

/* Returns the GPUs that could be opened. */
static struct p2p_gpus run_transfers(struct p2p_test_run *run, struct p2p_gpus gpus)
{
	if (!gpus.count)
		return gpus;
	p2p_run_begin(run, "%zu GPU%s", gpus.count, plural(gpus.count));

	const struct p2p_library runtime = p2p_library_open(run, P2P_USE_RUNTIME, gpus, run->force);
	if (runtime.gpus.count)
		P2P_APPEND(run->arena, run->runtimes,
			   p2p_reply_text(&runtime.loaded, "path") ?: "");
	p2p_pairs_run(run, &runtime, gpus);
	return runtime.gpus;
}

/* The maker with the most GPUs comes last, since only those are then tested together. */
static void run_stages(struct p2p_test_run *run)
{
	unsigned vendor = main_vendor(run);
	struct p2p_gpus gpus = gpus_of(run, vendor);

	if (run->method == P2P_METHOD_COLLECTIVE) {
		run_collective(run, gpus);
		return;
	}
	run_transfers(run, gpus_of(run, vendors[vendor == vendors[0]]));
	gpus = run_transfers(run, gpus);
	if (run->method != P2P_METHOD_ALL)
		return;
	if (may_run_together(run, gpus))
		p2p_load_run(run, gpus);
	run_collective(run, gpus);
}

static int check_named_library(struct p2p_test_run *run, struct p2p_error *err)
{
	const struct p2p_library library = { P2P_USE_COLLECTIVE, main_vendor(run) };

	p2p_run_begin(run, "--library");
	p2p_library_restart(run, &library, (struct p2p_strings){});

	const struct p2p_reply reply = p2p_run_command(run, 0, "ping");
	if (reply.result != P2P_RESULT_OK && !run->stopped)
		return p2p_fail(err, -EINVAL, "--library: %s", reply.detail);
	return 0;
}

/* NVIDIA's driver shows a container only its own processes, so the host has to be asked. */
static void skip_gpus_in_use(struct p2p_test_run *run)
{
	AUTO(p2p_helper_freep) struct p2p_helper *helper = NULL;
	const struct p2p_helper_options on_host = { run->helper_options.path,
						    .timeout = run->helper_options.timeout };
	const struct p2p_gpus gpus = gpus_of(run, P2P_VENDOR_NVIDIA);
	struct p2p_error err;

	if (!gpus.count)
		return;
	if (p2p_helper_start(run->arena, &on_host, &helper, &err) < 0) {
		run->stopped = p2p_format(run->arena, "%s", err.text);
		return;
	}
	EACH(gpu, gpus) {
		p2p_helper_send(helper, 0, p2p_format(run->arena, "idle %s", (*gpu)->address));

		const struct p2p_reply reply = p2p_helper_await(helper);
		EACH(trial, run->trials)
			if (reply.result != P2P_RESULT_OK &&
			    (trial->from == *gpu || trial->to == *gpu))
				trial->obstacle = trial->obstacle ?: reply.detail;
	}
}

static int run_with_helper(struct p2p_test_run *run, struct p2p_error *err)
{
	AUTO(p2p_helper_freep) struct p2p_helper *helper = NULL;

	p2p_channel_defer_interrupts();
	p2p_run_begin(run, "starting the helper");

	int r = p2p_helper_start(run->arena, &run->helper_options, &helper, err);
	if (r < 0 && r != -EINTR && run->helper_options.wrapper.count)
		return r;
	if (r < 0) {
		run->stopped = p2p_format(run->arena, "%s", err->text);
		return 0;
	}

	run->helper = helper;
	p2p_helper_listen(helper, (struct p2p_helper_listener){ p2p_run_show_phase, NULL, run });
	r = run->helper_options.library ? check_named_library(run, err) : 0;
	if (r == 0)
		run_stages(run);
	p2p_helper_end_workers(helper);
	run->stopped = run->stopped ?: p2p_helper_cut_short(helper);
	run->helper = NULL;
	return r;
}

/* With only an all-reduce asked for, the trials served to plan it. */
static void turn_trials_into_notes(struct p2p_test_run *run)
{
	struct p2p_strings obstacles = {};

	EACH(trial, run->trials)
		if (trial->obstacle && !p2p_strings_have(obstacles, trial->obstacle))
			P2P_APPEND(run->arena, obstacles, trial->obstacle);
	if (obstacles.count)
		p2p_run_note(run, "Some GPUs were left out: %s.",
			     p2p_join(run->arena, obstacles, "; "));
	run->trials.count = 0;
}

int p2p_test_carry_out(struct p2p_test_run *run, struct p2p_error *err)
{
	if (run->helper_options.wrapper.count && !run->force)
		skip_gpus_in_use(run);
	if (!run->stopped && gpus_of(run, main_vendor(run)).count) {
		int r = run_with_helper(run, err);
		if (r < 0)
			return r;
	}
	if (run->method == P2P_METHOD_COLLECTIVE)
		turn_trials_into_notes(run);
	EACH(trial, run->trials)
		if (!trial->obstacle && p2p_trial_result(trial) == P2P_RESULT_SKIPPED)
			trial->obstacle = run->stopped;
	if (run->stopped)
		p2p_run_note(run, "The run was cut short: %s. Its last step was: %s.", run->stopped,
			     run->activity ?: "none");
	return 0;
}

enum p2p_severity p2p_collective_state(const struct p2p_collective *collective)
{
	const struct p2p_attempt *best = &collective->best;
	bool wastes_p2p = best->unused_paths && !collective->is_p2p_slower;

	return MAX(p2p_result_severity(best->result),
		   best->environment.count || wastes_p2p || collective->harm ? P2P_WARN : P2P_INFO);
}

enum p2p_severity p2p_test_state(const struct p2p_test_run *run)
{
	enum p2p_severity state =
		MAX(p2p_result_severity(run->load.result), p2p_collective_state(&run->collective));
	bool has_result = run->collective.tried.count;

	EACH(trial, run->trials) {
		enum p2p_result result = p2p_trial_result(trial);

		state = MAX(state, p2p_result_severity(result));
		state = MAX(state, trial->environment.count ? P2P_WARN : P2P_INFO);
		has_result |= result != P2P_RESULT_SKIPPED;
	}
	return has_result && !run->stopped ? state : MAX(state, P2P_UNSURE);
}
