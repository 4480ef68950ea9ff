/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/choose.h"
#include "job/best.h"
#include "model/library.h"

static bool fits_in(const struct p2p_job_host *host, struct p2p_job_gpus set,
		    const struct p2p_job_gpu *gpu)
{
	EACH(member, set)
		if (*member == gpu || p2p_job_pair(host, *member, gpu)->are_unlike)
			return false;
	return true;
}

/* How many of the GPUs can work together. */
static size_t count_most_alike(const struct p2p_job_host *host, struct p2p_job_gpus gpus)
{
	size_t most = 0;

	for (size_t first = 0; first < gpus.count && most < gpus.count; first++) {
		struct p2p_job_gpus set = {};

		P2P_APPEND(host->arena, set, gpus.items[first]);
		EACH(gpu, gpus)
			if (fits_in(host, set, *gpu))
				P2P_APPEND(host->arena, set, *gpu);
		most = MAX(most, set.count);
	}
	return most;
}

static const char *why_left_out(const struct p2p_job_gpu *gpu)
{
	if (!gpu->objection && gpu->is_hidden)
		return "your own *_VISIBLE_DEVICES hides it; name it, or unset that";
	if (!gpu->objection && gpu->is_for_display)
		return "it seems to be a display card; name it to use it";
	return gpu->objection;
}

/* A sentence for each reason, with its GPUs. */
static struct p2p_strings describe_left_out(const struct p2p_job_host *host)
{
	struct p2p_strings reasons = {}, sentences = {};

	EACH(gpu, host->gpus)
		if (why_left_out(gpu) && !p2p_strings_have(reasons, why_left_out(gpu)))
			P2P_APPEND(host->arena, reasons, why_left_out(gpu));
	EACH(reason, reasons) {
		struct p2p_job_gpus gpus = {};

		EACH(gpu, host->gpus)
			if (streq(why_left_out(gpu), *reason))
				P2P_APPEND(host->arena, gpus, gpu);
		P2P_APPEND(host->arena, sentences,
			   p2p_format(host->arena, "Not %s: %s.",
				      p2p_job_gpus_label(host->arena, gpus), *reason));
	}
	return sentences;
}

static int find_candidates(struct p2p_launch *launch, struct p2p_strings names,
			   struct p2p_job_gpus *ret, struct p2p_error *err)
{
	const struct p2p_job_host *host = launch->host;
	struct p2p_job_gpus candidates = {};
	struct p2p_gpus named = {};

	int r = p2p_gpus_by_name(host->arena, host->report, names, &named, err);
	if (r < 0)
		return r;
	EACH(gpu, host->gpus) {
		if (names.count ? !p2p_gpus_have(named, gpu->peer) : why_left_out(gpu) != NULL)
			continue;
		if (gpu->objection)
			return p2p_fail(err, -ERANGE, "no job can have %s: %s", gpu->peer->label,
					gpu->objection);
		P2P_APPEND(host->arena, candidates, gpu);
	}
	if (candidates.count < named.count)
		return p2p_fail(err, -ERANGE, "one of those GPUs has just gone");
	if (!names.count)
		launch->notes = describe_left_out(host);
	*ret = candidates;
	return 0;
}

/* The owner may name cards that refuse each other, as long as one runtime drives them. */
static int take_all_named(struct p2p_launch *launch, struct p2p_job_gpus named,
			  struct p2p_error *err)
{
	EACH(gpu, named)
		if ((*gpu)->dev->fn->vendor != named.items[0]->dev->fn->vendor)
			return p2p_fail(err, -ERANGE,
					"%s and %s are of two makers, and no runtime drives both",
					named.items[0]->peer->label, (*gpu)->peer->label);
	launch->gpus = named;
	return 0;
}

static void note_unlike(struct p2p_launch *launch, struct p2p_job_gpus candidates)
{
	struct p2p_job_gpus others = {};

	EACH(gpu, candidates)
		if (!p2p_launch_has(launch, (*gpu)->peer->address))
			P2P_APPEND(launch->host->arena, others, *gpu);
	if (others.count)
		p2p_launch_note(launch, "Not %s: the driver refuses P2P between unlike cards.",
				p2p_job_gpus_label(launch->host->arena, others));
}

static int take_best(struct p2p_launch *launch, struct p2p_job_gpus candidates, size_t count,
		     struct p2p_error *err)
{
	const struct p2p_job_host *host = launch->host;
	size_t most = count_most_alike(host, candidates);
	const char *left_out = p2p_join(host->arena, launch->notes, " ");
	const char *stop = left_out[0] ? ". " : "";

	if (!most)
		return p2p_fail(err, -ERANGE, "there is no GPU for a job%s%s", stop, left_out);
	launch->gpus = p2p_job_best(host, candidates, count ?: most);
	if (!launch->gpus.count)
		return p2p_fail(
			err, -ERANGE, "%zu GPUs were asked for, but only %zu %s%s%s", count, most,
			most < candidates.count
				? "can work together, as unlike cards refuse each other; name them to mix them"
				: "can be had",
			stop, left_out);
	if (!count)
		note_unlike(launch, candidates);
	return 0;
}

static void warn_of_use(struct p2p_launch *launch)
{
	struct p2p_job_gpus busy = {};

	EACH(gpu, launch->gpus)
		if ((*gpu)->is_busy)
			P2P_APPEND(launch->host->arena, busy, *gpu);
	if (busy.count)
		p2p_launch_warn(launch, "another job is using %s.",
				p2p_job_gpus_label(launch->host->arena, busy));
}

int p2p_launch_choose_gpus(struct p2p_launch *launch, const struct p2p_launch_request *request,
			   struct p2p_error *err)
{
	struct p2p_job_gpus candidates = {};

	int r = find_candidates(launch, request->names, &candidates, err);
	if (r < 0)
		return r;
	if (request->names.count && !request->count)
		r = take_all_named(launch, candidates, err);
	else
		r = take_best(launch, candidates, request->count, err);
	if (r < 0)
		return r;
	if (!launch->gpus.count)
		return p2p_fail_memory(err);
	launch->library = p2p_collective_library(launch->gpus.items[0]->dev->fn->vendor);
	warn_of_use(launch);
	return 0;
}
