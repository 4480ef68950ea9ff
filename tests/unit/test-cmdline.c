/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cmdline/acs-option.h"
#include "cmdline/edit.h"
#include "cmdline/parameters.h"
#include "unit.h"

START_TEST(words_split_as_the_kernel_splits_them)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_cmdline line = p2p_cmdline_parse(&arena, " a-b=\"c d\"\t\"e=f=g\" h='i j' -- k");

	ck_assert_uint_eq(line.count, 6);
	ck_assert_str_eq(line.items[0].name, "a_b");
	ck_assert_str_eq(line.items[0].value, "c d");
	ck_assert_str_eq(line.items[1].name, "e");
	ck_assert_str_eq(line.items[1].value, "f=g");
	ck_assert_str_eq(line.items[2].value, "'i");
	ck_assert(!line.items[3].for_init && line.items[5].for_init);
}
END_TEST

START_TEST(a_word_counts_only_if_it_is_in_force)
{
	static const struct {
		const char *line, *word;
		enum p2p_tristate has;
	} cases[] = {
		{ "pci=noaer,realloc=on", "pci=realloc", P2P_YES },
		{ "pci=realloc pci=realloc=off", "pci=realloc", P2P_NO },
		{ "pci=realloc pci=noaer", "pci=noaer,realloc", P2P_YES },
		{ "iommu.passthrough=Y", "iommu=pt", P2P_YES },
		{ "iommu=pt iommu.passthrough=off", "iommu=pt", P2P_NO },
		{ "-- iommu=pt", "iommu=pt", P2P_NO },
		{ "amdgpu.cwsr-enable=0", "amdgpu.cwsr_enable=0", P2P_YES },
		{ "amdgpu.runpm=0 amdgpu.runpm=1", "amdgpu.runpm=0", P2P_NO },
		{ "Amdgpu.runpm=0", "amdgpu.runpm=0", P2P_NO },
		{ "quiet", "quiet", P2P_YES },
		{ "ip=" P2P_WITHHELD, "ip=dhcp", P2P_UNKNOWN },
	};
	AUTO(p2p_arena_done) struct p2p_arena arena = {};

	for (size_t i = 0; i < ELEMENTS(cases); i++)
		ck_assert_msg(p2p_cmdline_has(&arena, p2p_cmdline_parse(&arena, cases[i].line),
					      cases[i].word) == cases[i].has,
			      "%s", cases[i].line);
}
END_TEST

START_TEST(acs_options_name_devices_as_the_kernel_does)
{
	static const struct {
		const char *line;
		bool named;
	} cases[] = {
		{ "pci=disable_acs_redir=04:10.0", true },
		{ "pci=disable_acs_redir=pci:1000:0", true },
		{ "pci=disable_acs_redir=01:00.0;0000:00:03.0/00.0/00.0/00.0/10.0", true },
		{ "pci=disable_acs_redir=02:00.0/0.0/10.0", true },
		{ "pci=disable_acs_redir=02:04.0/00.0/10.0", false },
		{ "pci=disable_acs_redir=02:00.0,04:10.0", false },
		{ "pci=disable_acs_redir=04:10.0 pci=disable_acs_redir=02:00.0", false },
		{ "pci=disable_acs_redir=bad;04:10.0", false },
		{ "pci=disable-acs-redir=04:10.0", false },
	};
	AUTO(fake_freep) struct fake *m = fake_workstation();

	MAINTAIN(m);

	struct p2p_arena *arena = &m->pass->arena;
	const struct p2p_device *port =
		p2p_snapshot_find(m->pass->diagnosis.inspection.snap, P2P_ADDRESS(0, 4, 0x10 << 3));
	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		struct p2p_acs_entries entries = p2p_acs_entries(
			arena, p2p_cmdline_parse(arena, cases[i].line), P2P_DISABLE_REDIR);

		ck_assert_msg(p2p_acs_entries_name(arena, entries, port) == cases[i].named, "%s",
			      cases[i].line);
	}
}
END_TEST

START_TEST(each_list_takes_its_own_options)
{
	ck_assert(p2p_parameter_is_list("amd_iommu"));
	ck_assert(!p2p_parameter_is_list("iommu.passthrough"));
	ck_assert(p2p_parameter_takes("intel_iommu", "on"));
	ck_assert(!p2p_parameter_takes("amd_iommu", "on"));
	ck_assert(!p2p_parameter_takes("quiet", ""));
}
END_TEST

static const char *edited(struct p2p_arena *arena, const char *text, struct p2p_goal goal)
{
	struct p2p_cmdline line = p2p_cmdline_parse(arena, text);
	struct p2p_edit edit = p2p_edit_make(arena, line, goal);

	return p2p_join(arena, p2p_edit_apply(arena, &edit, line), " ");
}

START_TEST(a_required_word_displaces_those_in_conflict)
{
	static const char *const cases[][3] = {
		{ "a=1 pci=noaer amd_iommu=off iommu=nopt", "a=2 pci=noaer pci=realloc iommu=pt",
		  "pci=noaer a=2 pci=realloc iommu=pt" },
		{ "pci=noaer,realloc=off,nomsi", "pci=realloc", "pci=noaer,nomsi pci=realloc" },
		{ "intel_iommu=off,igfx_off -- iommu=off", "iommu=pt",
		  "intel_iommu=igfx_off iommu=pt -- iommu=off" },
		{ "console=ttyS0 rd.lvm.lv=a", "console=tty0 rd.lvm.lv=b",
		  "console=ttyS0 rd.lvm.lv=a console=tty0 rd.lvm.lv=b" },
		{ "pci=config_acs=1@0:1.0,disable_acs_redir=2:0.0", "pci=disable_acs_redir=3:0.0",
		  "pci=config_acs=1@0:1.0 pci=disable_acs_redir=3:0.0" },
		{ "iommu.passthrough=Y", "iommu=pt -- \"open", "iommu.passthrough=Y" },
	};
	AUTO(p2p_arena_done) struct p2p_arena arena = {};

	for (size_t i = 0; i < ELEMENTS(cases); i++)
		ck_assert_str_eq(edited(&arena, cases[i][0],
					(struct p2p_goal){ p2p_split(&arena, cases[i][1], ' ') }),
				 cases[i][2]);
}
END_TEST

/* Words of one group bear on each other, and on no other's. */
static const struct {
	const char *text;
	char group;
} vocabulary[] = {
	{ "root=ZFS=rpool/ROOT", 0 },
	{ "quiet", 0 },
	{ "console=tty0", 0 },
	{ "console=ttyS0,115200", 0 },
	{ "acpi_osi=\"Windows 2015\"", 0 },
	{ "\"acpi_osi=!Windows 2020\"", 0 },
	{ "pci=noacs", 0 },
	{ "pci=noaer,nomsi", 0 },
	{ "pci=config_acs=x0x@pci:1:2", 0 },
	{ "amd_iommu=on", 0 },
	{ "--", 0 },
	{ "iommu=pt", 'i' },
	{ "iommu=nopt", 'i' },
	{ "iommu.passthrough=0", 'i' },
	{ "iommu=off", 'i' },
	{ "amd_iommu=off", 'i' },
	{ "intel_iommu=on", 'i' },
	{ "intel_iommu=off", 'i' },
	{ "pci=realloc", 'r' },
	{ "pci=realloc=off", 'r' },
	{ "amdgpu.run-pm=0", 'p' },
	{ "amdgpu.run_pm=1", 'p' },
	{ "pci=disable_acs_redir=1:0.0;2:0.0", 'a' },
	{ "pci=disable_acs_redir=3:0.0", 'a' },
};

static struct p2p_strings pick_words(struct p2p_arena *arena, unsigned *seed, int most)
{
	struct p2p_strings words = {};

	for (int count = rand_r(seed) % (most + 1); count > 0; count--)
		P2P_APPEND(arena, words,
			   vocabulary[(size_t)rand_r(seed) % ELEMENTS(vocabulary)].text);
	return words;
}

static char group_of(const char *word)
{
	for (size_t i = 0; i < ELEMENTS(vocabulary); i++)
		if (streq(vocabulary[i].text, word))
			return vocabulary[i].group;
	return 0;
}

static bool must_stay(struct p2p_goal goal, const struct p2p_parameter *word)
{
	if (word->for_init || !group_of(word->text) || p2p_strings_have(goal.kept, word->text))
		return true;
	EACH(wanted, goal.wanted)
		if (group_of(*wanted) == group_of(word->text))
			return false;
	return true;
}

START_TEST(any_edit_keeps_every_other_word_and_a_second_is_empty)
{
	for (unsigned round = 0; round < 3000; round++) {
		AUTO(p2p_arena_done) struct p2p_arena arena = {};
		unsigned seed = round;
		const char *before = p2p_join(&arena, pick_words(&arena, &seed, 9), " ");
		struct p2p_goal goal = { pick_words(&arena, &seed, 3),
					 pick_words(&arena, &seed, 2) };
		struct p2p_cmdline old = p2p_cmdline_parse(&arena, before);
		struct p2p_cmdline new = p2p_cmdline_parse(&arena, edited(&arena, before, goal));
		struct p2p_edit second = p2p_edit_make(&arena, new, goal);
		size_t next = 0;

		ck_assert_msg(p2p_edit_is_empty(&second), "round %u: %s", round, before);
		EACH(word, old) {
			if (!must_stay(goal, word))
				continue;
			while (next < new.count && !streq(new.items[next].text, word->text))
				next++;
			ck_assert_msg(next < new.count, "round %u: %s lost %s", round, before,
				      word->text);
			next++;
		}
		EACH(word, new)
			ck_assert(strstr(before, word->text) ||
				  p2p_strings_have(goal.wanted, word->text));
		if (goal.wanted.count && !goal.kept.count && !streq(goal.wanted.items[0], "--"))
			ck_assert(p2p_cmdline_has(&arena, new, goal.wanted.items[0]) == P2P_YES);
	}
}
END_TEST

ADD_TESTS(cmdline, any_edit_keeps_every_other_word_and_a_second_is_empty,
	  each_list_takes_its_own_options, a_required_word_displaces_those_in_conflict,
	  words_split_as_the_kernel_splits_them, a_word_counts_only_if_it_is_in_force,
	  acs_options_name_devices_as_the_kernel_does)
