/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What went wrong with several GPUs at once, and the settings that NCCL or RCCL needed. */

#include <inttypes.h>

#include "check/checks.h"
#include "check/remedy.h"
#include "check/test.h"
#include "model/library.h"

static const char *name_of(const struct p2p_inspection *in, const struct p2p_tested_group *group)
{
	const struct p2p_group_test *test = group->test;

	if (test->kind == P2P_GROUP_LOAD)
		return "A test of all GPUs at once";
	if (!test->library)
		return "A test all-reduce";
	return TEXT(in, "A test all-reduce by %s %s", p2p_library_title(test->library),
		    test->version ?: "");
}

static const char *command_for(const struct p2p_inspection *in,
			       const struct p2p_tested_group *group)
{
	const struct p2p_group_test *test = group->test;
	struct p2p_strings words = {};

	P2P_APPEND(in->arena, words, "sudo p2pctl test");
	if (test->harm || test->result >= P2P_RESULT_HANG)
		P2P_APPEND(in->arena, words, "--force");
	if (test->kind == P2P_GROUP_COLLECTIVE)
		P2P_APPEND(in->arena, words, "--method collective");
	if (test->bytes > P2P_TEST_SIZE)
		P2P_APPEND(in->arena, words,
			   TEXT(in, "--size %" PRIu64 "M", p2p_mib_to_clear(test->bytes)));
	EACH(gpu, group->gpus)
		P2P_APPEND(in->arena, words, (*gpu)->label);
	return p2p_join(in->arena, words, " ");
}

static const char *advice_for(const struct p2p_inspection *in, const struct p2p_tested_group *group,
			      const struct p2p_pair *pair)
{
	const struct p2p_group_test *test = group->test;
	const char *where =
		test->ran_elsewhere ? ", with the same --image, --library or command added" : "";
	const char *meanwhile = "Do not run jobs on these GPUs together. ";

	if (!group->gpus.count)
		return "Test again:";
	if (test->library && !test->is_searched && test->result >= P2P_RESULT_ERROR)
		return TEXT(
			in,
			"Run no job on these GPUs together yet. A setting may cure it, so let the test go on and try them%s:",
			where);
	if (!test->harm && test->result >= P2P_RESULT_ERROR && test->kind == P2P_GROUP_COLLECTIVE)
		return TEXT(
			in, "%s Then test again%s:",
			test->cure
				?: "No setting was found to help. Try another version of the library or the driver.",
			where);
	if (!test->harm)
		meanwhile = "";
	else if (test->environment.count)
		meanwhile = TEXT(in, "Run jobs only with %s. ",
				 p2p_join(in->arena, test->environment, " "));
	else if (p2p_result_is_intact(test->result))
		meanwhile = "Do not set NCCL_P2P_LEVEL: the library's default works. ";
	return TEXT(in, "%sTry these in turn: %s%s. After each, test again%s:", meanwhile,
		    test->kind == P2P_GROUP_COLLECTIVE ? "use another version of the library; "
						       : "",
		    p2p_things_to_try(in, group->gpus.items[0], pair, p2p_group_test_outcome(test)),
		    where);
}

static struct p2p_finding finding_for(const struct p2p_inspection *in,
				      const struct p2p_tested_group *group,
				      const struct p2p_pair *pair)
{
	const struct p2p_group_test *test = group->test;
	enum p2p_result result = p2p_group_test_outcome(test);
	const char *reason = TEXT(in, "%s %s", name_of(in, group), p2p_result_phrase(result));

	return FINDING_OF(
		p2p_kind_of_result(result), .dev = group->gpus.count ? group->gpus.items[0] : NULL,
		.reason = reason,
		.summary = TEXT(in, "%s: %s", reason, test->detail ?: "no detail"),
		.remedy = { P2P_REMEDY_TEST, advice_for(in, group, pair), command_for(in, group) });
}

static bool is_in(const struct p2p_tested_group *group, const struct p2p_device *dev)
{
	EACH(gpu, group->gpus)
		if (*gpu == dev)
			return true;
	return false;
}

/* The settings that it ended with may have kept P2P from crossing the CPU, but not from less. */
static bool has_worked_in_the_end(const struct p2p_group_test *test, const struct p2p_pair *pair)
{
	enum p2p_level level = p2p_pair_level(pair);

	return test->kind == P2P_GROUP_COLLECTIVE && p2p_result_is_intact(test->result) &&
	       test->transport >= P2P_VIA_MIXED && level && level <= P2P_LEVEL_PXB;
}

/* It is not known which pair is to blame, so each is unsafe. */
static void report_harm(const struct p2p_inspection *in, const struct p2p_tested_group *group,
			struct p2p_findings *out)
{
	size_t before = out->count;

	EACH(pair, in->pairs) {
		if (!is_in(group, pair->a) || !is_in(group, pair->b))
			continue;

		struct p2p_finding finding = finding_for(in, group, pair);
		finding.spares_library = has_worked_in_the_end(group->test, pair);
		/* No test could clear it, and the refusal is what the owner must act on. */
		if (group->is_stale &&
		    p2p_nvml_refusal(p2p_nvml_status_between(pair->a->fn, pair->b->fn)))
			finding.severity = P2P_INFO;
		p2p_findings_add_for_pair(out, finding, pair);
	}
	if (out->count == before)
		p2p_findings_add(out, finding_for(in, group, NULL));
}

/* Nothing has been seen to go wrong with P2P, so no verdict changes. */
static void report_other_fault(const struct p2p_inspection *in,
			       const struct p2p_tested_group *group, struct p2p_findings *out)
{
	const struct p2p_group_test *test = group->test;
	struct p2p_finding finding = finding_for(in, group, NULL);

	finding.effect = P2P_VERDICT_GOOD;
	finding.severity = test->result == P2P_RESULT_CORRUPT ? P2P_FAIL : P2P_WARN;
	if (test->library && test->result >= P2P_RESULT_ERROR)
		finding.kind = KIND(LIBRARY_FAILED);
	else if (test->result != P2P_RESULT_SLOW)
		finding.kind = KIND(TEST_ERROR);
	p2p_findings_add(out, finding);
}

/* Where a pair is slow by itself, that result already tells the cause. */
static bool is_explained(const struct p2p_inspection *in, const struct p2p_tested_group *group)
{
	EACH(tested, in->tests.worst)
		if (group->test->result == P2P_RESULT_SLOW &&
		    tested->transfer->result == P2P_RESULT_SLOW && is_in(group, tested->gpu))
			return true;
	return false;
}

static void report_settings(const struct p2p_inspection *in, const char *who,
			    struct p2p_strings environment, bool gives_up_p2p,
			    struct p2p_findings *out)
{
	const char *settings = p2p_join(in->arena, environment, " ");

	FINDING(out, KIND(LIBRARY_NEEDS_SETTINGS), .severity = gives_up_p2p ? P2P_WARN : P2P_INFO,
		.summary = TEXT(in, "%s worked as it should only with %s", who, settings),
		.remedy = { .text = TEXT(in, "Start jobs with %s.", settings), .is_offer = true });
}

static void check_settings(const struct p2p_inspection *in, struct p2p_findings *out)
{
	struct p2p_strings told = {};

	EACH(group, in->groups) {
		const struct p2p_strings needed = group->test->environment;

		if (!group->test->harm && p2p_strings_without(in->arena, needed, told).count)
			report_settings(in, name_of(in, group), needed, group->test->gives_up_p2p,
					out);
		EACH(assignment, needed)
			P2P_APPEND(in->arena, told, *assignment);
	}

	/* Programs with peer code of their own need these, even if the library does not. */
	EACH(tested, in->tests.located) {
		const struct p2p_strings more =
			p2p_strings_without(in->arena, tested->transfer->environment, told);

		if (more.count) {
			report_settings(in, "A test with two processes", more, false, out);
			return;
		}
	}
}

void p2p_check_group_tests(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(group, in->groups)
		if (group->test->harm)
			report_harm(in, group, out);
		else if (group->test->result > P2P_RESULT_OK && !is_explained(in, group))
			report_other_fault(in, group, out);
	check_settings(in, out);
}
