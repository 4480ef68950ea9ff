/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "trial/pairs.h"
#include "store/transfers.h"
#include "trial/keep.h"
#include "trial/watch.h"

/* Each hang takes the whole timeout, and a machine may have dozens of pairs. */
#define HANGS_BEFORE_ASKING 3

enum {
	WORKER_MAIN,
	WORKER_OWNER, /* of the buffer that two processes share */
};

struct runner {
	struct p2p_test_run *run;
	const struct p2p_library *runtime;
	struct p2p_watch watch; /* of the pair in hand */
	struct p2p_strings ipc_environment;
	bool has_tried_ipc_settings;
	size_t hung_pairs;
};

static void begin_way(const struct runner *r, const struct p2p_trial *trial, enum p2p_way way)
{
	size_t done = 0;

	EACH(other, r->run->trials)
		done += other != trial && (other->obstacle || other->ways[P2P_WAY_WRITE].detail ||
					   other->ways[P2P_WAY_COPY].detail);
	p2p_run_begin(r->run, "[%zu/%zu] %s to %s, %s", done + 1, r->run->trials.count,
		      p2p_end_label(trial->from), p2p_end_label(trial->to), p2p_way_title(way));
}

static struct p2p_way_result take_reply(struct runner *r, struct p2p_trial *trial,
					const struct p2p_reply *reply)
{
	trial->fabric = trial->fabric ?: p2p_reply_text(reply, "fabric");
	if (trial->fabric)
		trial->ceiling = 0;
	p2p_watch_take(&r->watch, reply, trial->ceiling);
	return (struct p2p_way_result){
		.result = reply->result,
		.detail = reply->detail,
		.mb_per_s = reply->result == P2P_RESULT_OK ? p2p_reply_number(reply, "rate") : 0,
		.moved_data = reply->moved_data,
	};
}

static void judge_speed(const struct runner *r, const struct p2p_trial *trial,
			struct p2p_way_result *way)
{
	if (!p2p_rate_is_below(way->mb_per_s, p2p_run_size(r->run), trial->ceiling, P2P_SHARE_SLOW))
		return;
	way->result = P2P_RESULT_SLOW;
	way->detail = p2p_format(r->run->arena, "under %u%% of the ceiling", P2P_SHARE_SLOW);
}

static void run_way(struct runner *r, struct p2p_trial *trial, enum p2p_way way)
{
	begin_way(r, trial, way);

	const struct p2p_reply reply =
		p2p_run_command(r->run, WORKER_MAIN, "%s %s %s", p2p_way_names[way],
				p2p_end_address(trial->from), p2p_end_address(trial->to));
	trial->ways[way] = take_reply(r, trial, &reply);
	trial->latency_ns = trial->latency_ns ?: p2p_reply_number(&reply, "latency");
	judge_speed(r, trial, &trial->ways[way]);
}

static bool is_refused(const struct p2p_trial *trial)
{
	return p2p_trial_result(trial) == P2P_RESULT_REFUSED;
}

/* Kernels go first, since jobs use them. A failure of one way does not spare the next. */
static void run_single_ways(struct runner *r, struct p2p_trial *trial)
{
	enum p2p_method method = r->run->method;

	if (method != P2P_METHOD_COPY) {
		if (trial->from)
			run_way(r, trial, P2P_WAY_WRITE);
		if (trial->to && !is_refused(trial))
			run_way(r, trial, P2P_WAY_READ);

		/* A flag is a write, and would only hang where those fail. */
		if (p2p_result_is_intact(
			    trial->ways[trial->from ? P2P_WAY_WRITE : P2P_WAY_READ].result))
			run_way(r, trial, P2P_WAY_FLAG);
	}
	if (method != P2P_METHOD_KERNEL && !is_refused(trial))
		run_way(r, trial, P2P_WAY_COPY);
}

/* The harder ways move data in both directions. After a failure they only risk the machine. */
static bool is_fit_for_more(const struct runner *r, struct p2p_trial *const trials[2])
{
	return r->run->method == P2P_METHOD_ALL && !r->run->stopped &&
	       p2p_trial_writes_intact(trials[0]) &&
	       p2p_result_is_intact(p2p_trial_result(trials[1]));
}

static void run_both_ways(struct runner *r, struct p2p_trial *there, struct p2p_trial *back)
{
	const char *a = there->from->address, *b = there->to->address;
	uint64_t one_way =
		MIN(there->ways[P2P_WAY_WRITE].mb_per_s, back->ways[P2P_WAY_WRITE].mb_per_s);

	begin_way(r, back, P2P_WAY_BOTH);

	const struct p2p_reply reply =
		p2p_run_command(r->run, WORKER_MAIN, "write %s %s %s %s", a, b, b, a);
	struct p2p_way_result both = take_reply(r, there, &reply);
	if (p2p_rate_is_below(both.mb_per_s / 2, p2p_run_size(r->run), one_way,
			      P2P_SHARE_SLOW_BOTH_WAYS)) {
		both.result = P2P_RESULT_SLOW;
		both.detail =
			"hardly more than one way alone, as when ACS sends both up one link to the CPU";
	}
	there->ways[P2P_WAY_BOTH] = back->ways[P2P_WAY_BOTH] = both;
}

/* Against the host, both processes use the one GPU. */
static struct p2p_reply share_buffer(const struct runner *r, const struct p2p_trial *trial)
{
	const char *user = trial->from->address, *owner = (trial->to ?: trial->from)->address;
	struct p2p_reply reply = p2p_run_command(r->run, WORKER_OWNER, "export %s", owner);

	if (reply.result == P2P_RESULT_OK)
		reply = p2p_run_command(r->run, WORKER_MAIN, "write-shared %s %s", user,
					p2p_reply_text(&reply, "handle") ?: "");
	if (reply.result == P2P_RESULT_OK)
		reply = p2p_run_command(r->run, WORKER_OWNER, "check-shared %s %s", owner,
					p2p_reply_text(&reply, "seed") ?: "");
	if (reply.result == P2P_RESULT_OK)
		reply = p2p_run_command(r->run, WORKER_MAIN, "read-shared %s %s", user,
					p2p_reply_text(&reply, "seed") ?: "");
	return reply;
}

static bool could_not_share(const struct p2p_reply *reply)
{
	return reply->result == P2P_RESULT_ERROR && !reply->moved_data;
}

/* A setting that helps is kept for the rest of the run. */
static void try_ipc_settings(struct runner *r, const struct p2p_trial *trial,
			     struct p2p_reply *reply)
{
	const char *library = p2p_collective_library(r->runtime->vendor);

	r->has_tried_ipc_settings = true;
	EACH(setting, r->run->job_data.settings) {
		if (!p2p_job_setting_suits(setting, library, P2P_SYMPTOM_IPC))
			continue;

		const struct p2p_strings environment = p2p_environment_with(
			r->run->arena, (struct p2p_strings){}, setting->assignment);
		p2p_library_restart(r->run, r->runtime, environment);

		const struct p2p_reply again = share_buffer(r, trial);
		if (again.moved_data) {
			r->ipc_environment = environment;
			*reply = again;
			return;
		}
		p2p_library_restart(r->run, r->runtime, (struct p2p_strings){});
	}
}

static void run_two_processes(struct runner *r, struct p2p_trial *trial)
{
	struct p2p_way_result *way = &trial->ways[P2P_WAY_IPC];

	begin_way(r, trial, P2P_WAY_IPC);

	struct p2p_reply reply = share_buffer(r, trial);
	if (could_not_share(&reply) && !r->has_tried_ipc_settings)
		try_ipc_settings(r, trial, &reply);

	/* Within one GPU no link is loaded, and the rate says nothing. */
	if (!trial->to)
		reply.facts = (struct p2p_strings){};
	*way = take_reply(r, trial, &reply);
	if (reply.result == P2P_RESULT_OK && r->ipc_environment.count) {
		trial->environment = r->ipc_environment;
		way->detail =
			p2p_format(r->run->arena, "two processes can share a buffer only with %s",
				   p2p_join(r->run->arena, trial->environment, " "));
	}
	if (reply.result == P2P_RESULT_SKIPPED)
		way->detail =
			p2p_format(r->run->arena, "two processes were not tried: %s", reply.detail);
	judge_speed(r, trial, way);
}

static void finish(const struct runner *r, struct p2p_trial *trial)
{
	if (r->run->stopped && p2p_trial_result(trial) <= P2P_RESULT_OK)
		trial->obstacle = r->run->stopped;
	if (p2p_trial_result(trial) == P2P_RESULT_SKIPPED)
		return;
	trial->errors = p2p_watch_describe(&r->watch, p2p_trial_result(trial));
	p2p_trial_keep(r->run, trial);
}

/* A failure is kept at once, since the next transfer may crash the machine. */
static void run_both_directions(struct runner *r, struct p2p_trial *const trials[2])
{
	bool is_finished[2] = {};

	for (size_t i = 0; i < 2; i++) {
		run_single_ways(r, trials[i]);
		is_finished[i] = !p2p_result_is_intact(p2p_trial_result(trials[i]));
		if (is_finished[i])
			finish(r, trials[i]);
	}
	if (is_fit_for_more(r, trials) && trials[0]->to)
		run_both_ways(r, trials[0], trials[1]);

	bool may_share = is_fit_for_more(r, trials);
	for (size_t i = 0; i < 2; i++) {
		if (may_share && trials[i]->from)
			run_two_processes(r, trials[i]);
		if (!is_finished[i])
			finish(r, trials[i]);
		may_share = may_share && !p2p_trial_has_done_harm(trials[i]);
	}
}

static void run_pair(struct runner *r, const struct p2p_report_peer *a,
		     const struct p2p_report_peer *b)
{
	struct p2p_test_run *run = r->run;
	struct p2p_trial *const trials[] = { p2p_trials_find(run->trials, a, b),
					     p2p_trials_find(run->trials, b, a) };
	const struct p2p_report_peer *ends[] = { a, b };

	if (!trials[0] || trials[0]->obstacle || run->stopped)
		return;
	if (r->hung_pairs >= HANGS_BEFORE_ASKING &&
	    !p2p_run_may_go_on(run, "Several pairs have hung. The other pairs are next.")) {
		run->stopped = "several pairs have hung; --force tests the rest";
		return;
	}
	r->watch = p2p_watch_start(run, (struct p2p_gpus){ ends, ELEMENTS(ends) });

	const struct p2p_transfer running[] = { p2p_trial_note_start(run, trials[0]),
						p2p_trial_note_start(run, trials[1]) };
	run_both_directions(r, trials);
	r->hung_pairs += p2p_trial_result(trials[0]) == P2P_RESULT_HANG ||
			 p2p_trial_result(trials[1]) == P2P_RESULT_HANG;
	for (size_t i = 0; i < ELEMENTS(running); i++)
		if (running[i].path)
			p2p_transfer_forget(run->root, &running[i], &(struct p2p_error){});
}

static const char *why_not_opened(const struct runner *r, const struct p2p_reply *reply)
{
	const char *path = p2p_reply_text(&r->runtime->loaded, "path");

	if (r->run->stopped || !p2p_reply_text(reply, "unfit"))
		return reply->detail;
	return p2p_format(
		r->run->arena, "%s: %s. %s", path ?: "the GPU runtime cannot be loaded",
		reply->detail,
		r->runtime->vendor == P2P_VENDOR_AMD
			? "To use another ROCm, set ROCM_PATH to its folder, or test in the job's container with --image"
			: "It comes with NVIDIA's driver, and reaches a container through NVIDIA's container toolkit");
}

/* What kept a GPU from being opened becomes the result of each of its trials. */
static void settle_unopened(const struct runner *r, const struct p2p_report_peer *gpu,
			    const struct p2p_reply *reply)
{
	const char *detail = why_not_opened(r, reply);

	EACH(trial, r->run->trials) {
		if (trial->obstacle || (trial->from != gpu && trial->to != gpu))
			continue;
		trial->obstacle = detail;
		if (reply->result == P2P_RESULT_SKIPPED)
			continue;
		trial->ways[P2P_WAY_WRITE] = (struct p2p_way_result){ reply->result, detail };
		p2p_trial_keep(r->run, trial);
	}
}

void p2p_pairs_run(struct p2p_test_run *run, const struct p2p_library *runtime,
		   struct p2p_gpus gpus)
{
	struct runner r = { run, runtime };

	for (size_t i = 0; runtime->replies && i < gpus.count; i++)
		if (runtime->replies[i].result != P2P_RESULT_OK)
			settle_unopened(&r, gpus.items[i], &runtime->replies[i]);
	for (size_t i = 0; i < gpus.count; i++) {
		run_pair(&r, gpus.items[i], NULL);
		for (size_t j = i + 1; j < gpus.count; j++)
			run_pair(&r, gpus.items[i], gpus.items[j]);
	}
}
