/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "store/transfers.h"
#include "trial/keep.h"

static bool has_tried_bad_ways(const struct p2p_transfer *later, const struct p2p_transfer *old)
{
	EACH(way, old->bad_ways)
		if (!p2p_strings_have(later->ways, *way) &&
		    !p2p_strings_have(later->bad_ways, *way))
			return false;
	return true;
}

static bool is_as_hard(const struct p2p_transfer *later, const struct p2p_transfer *old)
{
	enum p2p_method method = later->missed_kernels ? P2P_METHOD_COPY : later->method;

	if (later->bytes < old->bytes || !has_tried_bad_ways(later, old))
		return false;
	/* If neither run reached the kernels, a pass by copies alone is as hard. */
	return method == P2P_METHOD_ALL || method == old->method ||
	       (later->missed_kernels && old->missed_kernels);
}

static bool is_on_same_route(const struct p2p_transfer *later, const struct p2p_transfer *old)
{
	return !old->route || p2p_transfer_took(old, later->route, later->versions);
}

enum fate {
	FATE_STAYS,
	FATE_REMOVED,
	FATE_PASSED_ON_OTHER_ROUTE,
};

/* What a later result does to an earlier one of the same direction. */
static enum fate fate_of(const struct p2p_transfer *old, const struct p2p_transfer *later)
{
	bool clears = p2p_transfer_proves_arrival(later) && later->result < old->result &&
		      is_as_hard(later, old);

	/* Only faults pile up. Any other result gives way to the next that tries the same. */
	if (!p2p_transfer_is_fault(old))
		return has_tried_bad_ways(later, old) ? FATE_REMOVED : FATE_STAYS;
	if (!is_on_same_route(later, old))
		return clears ? FATE_PASSED_ON_OTHER_ROUTE : FATE_STAYS;
	if (clears || (later->result >= old->result && is_as_hard(later, old)))
		return FATE_REMOVED;
	return FATE_STAYS;
}

static bool still_stands(const struct p2p_transfer *old, const struct p2p_transfer *later)
{
	if (old->passed_on_other_route && !is_on_same_route(later, old))
		return false;
	return fate_of(old, later) == FATE_STAYS;
}

static void add_ways(struct p2p_arena *arena, const struct p2p_trial *trial,
		     struct p2p_transfer *transfer)
{
	for (enum p2p_way way = 0; way < P2P_WAYS; way++) {
		if (!trial->ways[way].moved_data)
			continue;
		P2P_APPEND(arena, transfer->ways, p2p_way_names[way]);
		if (trial->ways[way].result > P2P_RESULT_OK)
			P2P_APPEND(arena, transfer->bad_ways, p2p_way_names[way]);
	}
}

static struct p2p_transfer transfer_of(struct p2p_arena *arena, const struct p2p_test_run *run,
				       const struct p2p_trial *trial)
{
	const struct p2p_inspection *in = run->inspection;
	const struct p2p_way_result *worst = &trial->ways[p2p_trial_worst_way(trial)];
	bool ran_kernels =
		trial->ways[P2P_WAY_WRITE].moved_data || trial->ways[P2P_WAY_READ].moved_data;
	struct p2p_transfer transfer = {
		.from = p2p_end_address(trial->from),
		.to = p2p_end_address(trial->to),
		.result = worst->result,
		.method = run->method,
		.missed_kernels = run->method == P2P_METHOD_ALL && !ran_kernels,
		.mb_per_s = p2p_trial_rate(trial),
		.detail = p2p_trial_describe(arena, trial),
		.environment = trial->environment,
		.boot_id = run->report->boot_id,
	};

	add_ways(arena, trial, &transfer);
	if (transfer.missed_kernels && transfer.ways.count)
		transfer.method = P2P_METHOD_COPY;
	if (transfer.result == P2P_RESULT_OK || transfer.bad_ways.count)
		transfer.bytes = p2p_run_size(run);
	else if (worst == &trial->ways[P2P_WAY_IPC])
		P2P_APPEND(arena, transfer.bad_ways, p2p_way_names[P2P_WAY_IPC]);

	/* A runtime that is slow to start says nothing about the path. */
	if (transfer.result == P2P_RESULT_HANG && !p2p_trial_has_done_harm(trial))
		transfer.result = P2P_RESULT_ERROR;
	p2p_transfer_describe(arena, in->hardware, in->snap,
			      p2p_snapshot_find_label(in->snap, transfer.from),
			      p2p_snapshot_find_label(in->snap, transfer.to), &transfer);
	return transfer;
}

static int supersede(const struct p2p_test_run *run, struct p2p_transfer old,
		     const struct p2p_transfer *later, struct p2p_error *err)
{
	if (streq(old.path, later->path))
		return 0;
	switch (fate_of(&old, later)) {
	case FATE_REMOVED:
		return p2p_transfer_forget(run->root, &old, err);
	case FATE_PASSED_ON_OTHER_ROUTE:
		old.passed_on_other_route = true;
		/* The pass does not show that other versions cure the old route. */
		if (!streq(old.route, later->route))
			old.versions = NULL;
		return p2p_transfer_save(run->root, run->arena, &old, err);
	default:
		return 0;
	}
}

struct p2p_transfer p2p_trial_note_start(const struct p2p_test_run *run,
					 const struct p2p_trial *trial)
{
	if (!run->inspection)
		return (struct p2p_transfer){};

	struct p2p_transfer transfer = transfer_of(run->arena, run, trial);
	transfer.is_running = true;
	transfer.result = P2P_RESULT_HANG;
	transfer.bytes = p2p_run_size(run);
	transfer.detail = P2P_NEVER_FINISHED;

	/* If this fails, so will keeping a fault, which is reported. */
	p2p_transfer_save(run->root, run->arena, &transfer, &(struct p2p_error){});
	return transfer;
}

static int keep(const struct p2p_test_run *run, struct p2p_trial *trial, struct p2p_error *err)
{
	const struct p2p_inspection *in = run->inspection;
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_transfer later = transfer_of(&scratch, run, trial);
	const struct p2p_device *from = p2p_snapshot_find_label(in->snap, later.from);
	const struct p2p_device *to = p2p_snapshot_find_label(in->snap, later.to);
	LIST(struct p2p_transfer) earlier = {};
	uint64_t standing = 0; /* the largest size of a fault that stands, if any does */

	EACH(tested, in->tests.located) {
		const struct p2p_transfer *old = tested->transfer;

		if (tested->from != from ||
		    (tested->gpu == from ? tested->peer : tested->gpu) != to)
			continue;
		P2P_APPEND(&scratch, earlier, *old);
		if (still_stands(old, &later))
			standing = MAX(standing, old->bytes);
	}
	if (later.result == P2P_RESULT_OK && standing)
		trial->remark = p2p_format(
			run->arena,
			"an earlier bad result still stands; to clear it, pass with every method, at a size of %" PRIu64
			"M or more",
			p2p_mib_to_clear(standing));
	if (later.result == P2P_RESULT_OK && !p2p_transfer_proves_arrival(&later))
		return 0;

	/* Written first, so that a crash cannot remove a fault and lose what supersedes it. */
	int r = 0;
	if (later.result != P2P_RESULT_OK || !standing)
		r = p2p_transfer_save(run->root, &scratch, &later, err);
	EACH(old, earlier) {
		/* Even a result that could not be stored ends an earlier pass. */
		if (r == 0)
			r = supersede(run, *old, &later, err);
		else if (old->result == P2P_RESULT_OK)
			p2p_transfer_forget(run->root, old, &(struct p2p_error){});
	}
	return r;
}

void p2p_trial_keep(struct p2p_test_run *run, struct p2p_trial *trial)
{
	struct p2p_error err;

	if (!run->inspection)
		return;
	if (keep(run, trial, &err) < 0 && !run->store_error)
		run->store_error = p2p_format(run->arena, "%s", err.text);
	if (p2p_trial_result(trial) >= P2P_RESULT_ERROR)
		run->callbacks.on_fault_kept(run->callbacks.userdata);
}
