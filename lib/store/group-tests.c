/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "store/group-tests.h"

#define FOLDER P2P_LIB "/group-tests"

#define FIELD(member) P2P_FIELD(#member, struct p2p_group_test, member)
#define WORD(member, words) P2P_WORD_FIELD(#member, struct p2p_group_test, member, words)
const struct p2p_field p2p_group_test_fields[] = {
	WORD(kind, p2p_group_kind_names),
	FIELD(places),
	WORD(result, p2p_result_names),
	WORD(harm, p2p_result_names),
	FIELD(mb_per_s),
	FIELD(bytes),
	FIELD(detail),
	FIELD(boot_id),
	FIELD(conditions),
	FIELD(is_running),
	FIELD(of_earlier_boot),
	FIELD(library),
	P2P_FIELD("library_version", struct p2p_group_test, version),
	FIELD(library_path),
	WORD(transport, p2p_job_transport_names),
	FIELD(environment),
	FIELD(inherited),
	FIELD(cure),
	FIELD(ran_elsewhere),
	FIELD(gives_up_p2p),
	FIELD(is_searched),
	WORD(fault_transport, p2p_job_transport_names),
	FIELD(fault_p2p_percent),
	{},
};
static const struct p2p_record_format format = { "p2pd-group-test", 1, p2p_group_test_fields };

static void read_result(const struct p2p_root *root, const char *name, enum p2p_group_kind kind,
			struct p2p_facts *facts)
{
	const char *path = p2p_format(&facts->arena, FOLDER "/%s", name);
	struct p2p_group_test test = { .path = path };
	struct p2p_error err;

	int r = p2p_record_load(&format, root, path, &test, &facts->arena, &err);
	if (r == -ENOENT)
		return;
	if (r < 0 || !p2p_group_test_is_whole(&test) || !test.places.count)
		test = (struct p2p_group_test){
			.kind = kind,
			.result = P2P_RESULT_ERROR,
			.detail = "its record in " FOLDER " is damaged, or from a later release",
			.path = path,
		};
	test.of_earlier_boot = !streq(test.boot_id, facts->host.boot_id);
	if (!test.is_running || test.of_earlier_boot)
		P2P_APPEND(&facts->arena, facts->group_tests, test);
}

void p2p_group_tests_read(const struct p2p_root *root, struct p2p_facts *facts)
{
	struct p2p_strings names = {};

	facts->group_tests.items = NULL;
	facts->group_tests.count = 0;
	p2p_root_list(root, FOLDER, &facts->arena, &names);
	EACH(name, names)
		for (enum p2p_group_kind kind = 0; p2p_group_kind_names[kind]; kind++)
			if (startswith(*name, p2p_group_kind_names[kind]))
				read_result(root, *name, kind, facts);
}

int p2p_group_test_save(const struct p2p_root *root, struct p2p_arena *arena,
			struct p2p_group_test *test, struct p2p_error *err)
{
	const char *kind = p2p_group_kind_names[test->kind];

	/* One that a killed run has left is replaced by the next run in that boot. */
	if (test->is_running)
		test->path = p2p_format(arena, FOLDER "/%s.running-%s.json", kind,
					test->boot_id ?: "unknown");
	else
		test->path = p2p_format(arena, FOLDER "/%s.%" PRIu64 ".json", kind,
					p2p_clock(CLOCK_REALTIME));
	if (arena->failed)
		return p2p_fail_memory(err);
	return p2p_record_save(&format, root, test->path, test, err);
}

int p2p_group_test_forget(const struct p2p_root *root, const struct p2p_group_test *test,
			  struct p2p_error *err)
{
	return p2p_record_save(&format, root, test->path, NULL, err);
}
