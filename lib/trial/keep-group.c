/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "store/group-tests.h"
#include "trial/keep-group.h"
#include "trial/keep.h"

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
	if (kind == P2P_GROUP_COLLECTIVE) {
		test.library = run->collective.library;
		test.version = run->collective.version;
		test.ran_elsewhere =
			run->helper_options.wrapper.count || run->helper_options.library;
	}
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
	test.detail = P2P_NEVER_FINISHED;

	/* If this fails, so will keeping a fault, which is reported. */
	p2p_group_test_save(run->root, run->arena, &test, &(struct p2p_error){});
	return test;
}

void p2p_group_drop_note(const struct p2p_test_run *run, const struct p2p_group_test *note)
{
	if (note->path)
		p2p_group_test_forget(run->root, note, &(struct p2p_error){});
}

static bool covers(struct p2p_arena *arena, const struct p2p_group_test *later,
		   const struct p2p_tested_group *old)
{
	EACH(gpu, old->gpus)
		if (!p2p_strings_have(later->places, p2p_gpu_place(arena, *gpu)))
			return false;
	return later->kind == old->test->kind;
}

static bool took_same_path(const struct p2p_attempt *attempt, const struct p2p_group_test *old)
{
	switch (old->fault_transport) {
	case P2P_VIA_UNKNOWN:
		return old->places.count < 2 || (attempt->transport && !attempt->unused_paths);
	case P2P_VIA_NET:
	case P2P_VIA_SHM:
		return attempt->transport && attempt->transport != P2P_VIA_P2P;
	default:
		return attempt->p2p_percent >= old->fault_p2p_percent;
	}
}

/* A pass through host memory says nothing of P2P, nor the other way round. */
static bool has_passed_same_path(const struct p2p_test_run *run, const struct p2p_group_test *old)
{
	if (old->kind == P2P_GROUP_LOAD || !old->bytes ||
	    (!old->harm && old->result == P2P_RESULT_ERROR))
		return true;
	EACH(attempt, run->collective.tried)
		if (attempt->result == P2P_RESULT_OK && took_same_path(attempt, old))
			return true;
	return false;
}

static bool is_as_bad(const struct p2p_group_test *later, const struct p2p_group_test *old)
{
	return later->harm >= old->harm &&
	       p2p_group_test_outcome(later) >= p2p_group_test_outcome(old) &&
	       later->fault_p2p_percent >= old->fault_p2p_percent;
}

static bool supersedes(const struct p2p_test_run *run, const struct p2p_group_test *later,
		       const struct p2p_group_test *old)
{
	bool is_intact = !later->harm && p2p_result_is_intact(later->result);

	if (!p2p_group_test_is_fault(old) && !old->environment.count)
		return true;
	/* The default library says nothing of a container's, or of one that was named. */
	if (later->bytes < old->bytes || (old->ran_elsewhere && !later->ran_elsewhere))
		return false;
	if (!p2p_group_test_is_fault(old))
		return true;
	return is_as_bad(later, old) ||
	       (is_intact && later->bytes >= P2P_TEST_SIZE && has_passed_same_path(run, old));
}

/* A run that was given a setting has not shown that it is needless. */
static void carry_over_settings(const struct p2p_test_run *run, struct p2p_group_test *later)
{
	struct p2p_strings needed = {};

	EACH(old, run->inspection->groups)
		EACH(assignment, old->test->environment)
			if (covers(run->arena, later, old) &&
			    p2p_strings_have(later->inherited, *assignment))
				needed = p2p_environment_with(run->arena, needed, *assignment);
	EACH(assignment, later->environment)
		needed = p2p_environment_with(run->arena, needed, *assignment);
	later->environment = needed;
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
		if (supersedes(run, later, old->test))
			r = p2p_group_test_forget(run->root, old->test, err);
		else if (is_pass && p2p_group_test_is_fault(old->test))
			p2p_run_note(
				run,
				"An earlier bad result of these GPUs together still stands. To clear it, they must pass by the same path%s, at a size of %" PRIu64
				"M or more.",
				old->test->ran_elsewhere ? ", with --image, a command or --library"
							 : "",
				p2p_mib_to_clear(old->test->bytes));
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

static struct p2p_group_test collective_test(const struct p2p_test_run *run,
					     const struct p2p_attempt *fault)
{
	const struct p2p_collective *collective = &run->collective;
	struct p2p_group_test test = test_of(run, P2P_GROUP_COLLECTIVE, collective->gpus);

	test.result = fault->result;
	test.detail = fault->detail;
	test.fault_transport = fault->transport;
	test.fault_p2p_percent = fault->p2p_percent;
	test.library_path = collective->path;
	test.inherited = collective->inherited;
	EACH(attempt, collective->tried)
		if (attempt->moved_data)
			test.bytes = p2p_run_size(run);
	return test;
}

struct p2p_group_test p2p_collective_note_harm(const struct p2p_test_run *run,
					       const struct p2p_attempt *attempt)
{
	if (!run->inspection)
		return (struct p2p_group_test){};

	struct p2p_group_test test = collective_test(run, attempt);
	test.harm = attempt->result;
	p2p_group_test_save(run->root, run->arena, &test, &(struct p2p_error){});
	return test;
}

void p2p_collective_keep(struct p2p_test_run *run)
{
	const struct p2p_collective *collective = &run->collective;
	const struct p2p_attempt *best = &collective->best;

	if (!run->inspection)
		return;

	struct p2p_group_test test = collective_test(run, &collective->fault);
	if (p2p_result_is_intact(best->result))
		test.result = best->result;
	test.harm = collective->harm;
	test.mb_per_s = best->bus_mb_per_s;
	test.transport = best->transport;
	test.environment = best->environment;
	test.cure = collective->cure;
	test.is_searched = collective->is_searched;
	carry_over_settings(run, &test);
	test.gives_up_p2p = p2p_environment_limits_p2p(&run->job_data, test.environment);
	keep_and_tell(run, &test);
}
