/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "boot/acs-option.h"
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
		enum p2p_fact has;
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

	fake_pass(m, P2P_INTENT_LOOK);

	struct p2p_arena *arena = &m->pass->arena;
	const struct p2p_device *port =
		p2p_snapshot_find(m->pass->snap, P2P_ADDRESS(0, 4, 0x10 << 3));
	for (size_t i = 0; i < ELEMENTS(cases); i++) {
		struct p2p_acs_entries entries = p2p_acs_entries(
			arena, p2p_cmdline_parse(arena, cases[i].line), P2P_DISABLE_REDIR);

		ck_assert_msg(p2p_acs_entries_name(arena, entries, port) == cases[i].named, "%s",
			      cases[i].line);
	}
}
END_TEST

ADD_TESTS(cmdline, words_split_as_the_kernel_splits_them, a_word_counts_only_if_it_is_in_force,
	  acs_options_name_devices_as_the_kernel_does)
