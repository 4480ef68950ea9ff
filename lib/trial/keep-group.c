/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "store/group-tests.h"
#include "trial/keep-group.h"

static struct p2p_group_test test_of(const struct p2p_test_run *run, enum p2p_group_kind kind,
				     struct p2p_gpus gpus)
{
	const struct p2p_inspection *in = run->inspection;
	struct p2p_group_test test = { kind, .boot_id = run->report->boot_id };
	struct p2p_devices devices = {};

	/* In the machine's order, whichever the GPUs were named in. */
	EACH(dev, in->snap->devices)
		EACH(gpu, gpus)
			if (streq(dev->label, (*gpu)->address)) {
				P2P_APPEND(run->arena, devices, dev);
				P2P_APPEND(run->arena, test.places, p2p_gpu_place(run->arena, dev));
			}
	test.conditions = p2p_group_conditions(run->arena, in->hardware, in->snap, devices);
	return test;
}

struct p2p_group_test p2p_group_note_start(const struct p2p_test_run *run, enum p2p_group_kind kind,
					   struct p2p_gpus gpus)
{
	if (!run->inspection)
		return (struct p2p_group_test){};

	struct p2p_group_test test = test_of(run, kind, gpus);
	test.is_running = true;
	test.result = test.harm = P2P_RESULT_HANG;
	test.bytes = p2p_run_size(run);
	test.detail = "it never finished, and the machine has been restarted since";
	test.library = run->collective.library;
	test.version = run->collective.version;

	/* If this fails, so will keeping a fault, which is reported. */
	p2p_group_test_save(run->root, run->arena, &test, &(struct p2p_error){});
	return test;
}

void p2p_group_note_end(const struct p2p_test_run *run, const struct p2p_group_test *running)
{
	if (running->path)
		p2p_group_test_forget(run->root, running, &(struct p2p_error){});
}

static bool covers(struct p2p_arena *arena, const struct p2p_group_test *later,
		   const struct p2p_tested_group *old)
{
	EACH(gpu, old->gpus)
		if (!p2p_strings_have(later->places, p2p_gpu_place(arena, *gpu)))
			return false;
	return later->kind == old->test->kind;
}

static bool supersedes(const struct p2p_group_test *later, const struct p2p_group_test *old)
{
	bool proves_arrival = !later->harm && p2p_result_is_intact(later->result) &&
			      later->bytes >= P2P_TEST_SIZE;

	if (!p2p_group_test_is_fault(old))
		return true;
	if (later->bytes < old->bytes)
		return false;
	/* A pass through host memory says nothing of P2P. */
	if (old->harm && later->widest_transport < old->widest_transport)
		return false;
	return proves_arrival || (later->harm >= old->harm && later->result >= old->result);
}

static int keep(struct p2p_test_run *run, struct p2p_group_test *later, struct p2p_error *err)
{
	bool is_pass = !p2p_group_test_is_fault(later);
	int r = 0;

	if (is_pass && later->bytes < P2P_TEST_SIZE && !later->environment.count)
		return 0;

	/* Written first, so that a crash cannot remove a fault and lose what supersedes it. */
	if (!is_pass || later->kind == P2P_GROUP_COLLECTIVE)
		r = p2p_group_test_save(run->root, run->arena, later, err);
	EACH(old, run->inspection->groups) {
		if (r < 0 || !covers(run->arena, later, old))
			continue;
		if (supersedes(later, old->test))
			r = p2p_group_test_forget(run->root, old->test, err);
		else if (is_pass)
			p2p_run_note(
				run,
				"An earlier bad result of these GPUs together still stands. To clear it, they must pass with P2P in use, at a size of %" PRIu64
				"M or more.",
				(MAX(old->test->bytes, P2P_TEST_SIZE) - 1) / MIB + 1);
	}
	return r;
}

static void keep_and_tell(struct p2p_test_run *run, struct p2p_group_test *later)
{
	struct p2p_error err;

	if (keep(run, later, &err) < 0 && !run->store_error)
		run->store_error = p2p_format(run->arena, "%s", err.text);
	if (later->harm)
		run->callbacks.on_fault_kept(run->callbacks.userdata);
}

void p2p_load_keep(struct p2p_test_run *run)
{
	const struct p2p_load *load = &run->load;

	if (!run->inspection || load->result == P2P_RESULT_SKIPPED)
		return;

	struct p2p_group_test test = test_of(run, P2P_GROUP_LOAD, load->gpus);
	test.result = load->result;
	test.harm = load->result >= P2P_RESULT_HANG && load->moved_data ? load->result : 0;
	test.mb_per_s = load->mb_per_s;
	test.bytes = load->moved_data ? p2p_run_size(run) : 0;
	test.detail = load->detail;
	keep_and_tell(run, &test);
}

void p2p_collective_keep(struct p2p_test_run *run)
{
	const struct p2p_collective *collective = &run->collective;
	const struct p2p_attempt *best = &collective->best;

	if (!run->inspection || !collective->tried.count)
		return;

	struct p2p_group_test test = test_of(run, P2P_GROUP_COLLECTIVE, collective->gpus);
	test.result = best->result;
	test.harm = collective->harm;
	test.mb_per_s = best->bus_mb_per_s;
	test.library = collective->library;
	test.version = collective->version;
	test.library_path = collective->path;
	test.transport = best->transport;
	test.environment = best->environment;
	test.inherited = collective->inherited;
	test.cure = collective->cure;
	test.detail = best->result > P2P_RESULT_OK ? best->detail : NULL;
	EACH(attempt, collective->tried) {
		test.widest_transport = MAX(test.widest_transport, attempt->transport);
		if (attempt->moved_data)
			test.bytes = p2p_run_size(run);
		if (test.harm && attempt->result == test.harm)
			test.detail = attempt->detail;
	}
	keep_and_tell(run, &test);
}
