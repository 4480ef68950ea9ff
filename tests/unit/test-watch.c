/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>
#include <sys/resource.h>

#include "unit.h"

START_TEST(a_poll_reads_each_managed_port_once)
{
	WORKSTATION_AS(m);

	MAINTAIN(m);
	m->reads = 0;
	ck_assert(!watch_changed(m->watch));
	ck_assert_uint_eq(m->reads, 7);
}
END_TEST

/* One switch with 24 disks, and then two GPUs. */
static struct fake *disks_and_gpus(const char *last_disk_options)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	const char *text = "host 00.0\nroot 01.0\n up 00.0\n";

	for (unsigned port = 0; port < 26; port++)
		text = p2p_format(&arena, "%s  down %02x.0\n   %s 00.0 %s\n", text, port,
				  port < 24 ? "nvme" : "amd", port == 23 ? last_disk_options : "");
	return fake_new(text);
}

START_TEST(ports_that_lead_to_no_peer_are_polled_in_turn)
{
	AUTO(fake_freep) struct fake *m = disks_and_gpus("");

	MAINTAIN(m);
	fake_set_acs(m, "0000:02:17.0", 0x1d);
	m->reads = 0;
	ck_assert(!watch_registers_changed(m->watch));
	ck_assert_uint_eq(m->reads, 2 + 8);
	ck_assert(!watch_registers_changed(m->watch));
	ck_assert(watch_registers_changed(m->watch));

	MAINTAIN(m);
	fake_set_acs(m, "0000:02:19.0", 0x1d);
	ck_assert(watch_registers_changed(m->watch));
}
END_TEST

START_TEST(every_poll_reads_all_ports_of_a_guests_switch)
{
	AUTO(fake_freep) struct fake *m = disks_and_gpus("driver=vfio-pci");

	MAINTAIN(m);
	m->reads = 0;
	ck_assert(!watch_registers_changed(m->watch));
	ck_assert_uint_eq(m->reads, 26 + 1); /* and the root port */
}
END_TEST

START_TEST(a_port_that_stops_answering_costs_one_read_until_it_answers)
{
	WORKSTATION_AS(m);

	fake_set_acs(m, PORT, 0xffff);
	MAINTAIN(m);
	ck_assert_str_eq(fake_state(m), "unknown");
	m->reads = 0;
	ck_assert(!watch_changed(m->watch));
	ck_assert_uint_eq(m->reads, 7);
	fake_set_acs(m, PORT, 0x1d);
	ck_assert(watch_changed(m->watch));
}
END_TEST

START_TEST(a_dead_port_brings_a_pass_only_when_its_answer_changes)
{
	const struct p2p_unreadable_register answers[] = {
		{ 0, 0xffff }, { 0, 1 }, { 2, 0xffff }, { 0x0e, 0x7f }, { 0x68 + 0x12, 0xffff },
	};

	for (size_t i = 0; i < ELEMENTS(answers); i++) {
		WORKSTATION_AS(m);
		uint16_t sound = fake_poke(m, PORT, answers[i].offset, answers[i].value);

		MAINTAIN(m);
		ck_assert_str_eq(fake_state(m), "unknown");
		ck_assert(!watch_changed(m->watch));
		fake_poke(m, PORT, answers[i].offset, sound);
		ck_assert(watch_changed(m->watch));
	}
}
END_TEST

START_TEST(a_sleeper_that_always_stops_answering_is_woken_only_once)
{
	WORKSTATION_AS(m);

	fake_poke(m, GPU, 0x100, 0xffff);
	fake_poke(m, GPU, 0x102, 0xffff);
	MAINTAIN(m);
	fake_set(m, GPU, "power/runtime_status", "suspended\n");
	fake_timed_pass(m);
	fake_kill(m, GPU);
	fake_timed_pass(m);
	ck_assert_uint_eq(fake_findings(m, "inventory.unresponsive"), 0);
}
END_TEST

START_TEST(a_port_that_stopped_answering_and_sleeps_waits_for_the_recheck)
{
	WORKSTATION_AS(m);

	fake_set_acs(m, PORT, 0xffff);
	MAINTAIN(m);
	fake_set(m, PORT, "power/runtime_status", "suspended\n");
	fake_set_acs(m, PORT, 0x1d);
	m->reads = 0;
	ck_assert(!watch_changed(m->watch));
	ck_assert_uint_eq(m->reads, 6);
	fake_timed_pass(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0);
}
END_TEST

START_TEST(a_file_that_is_replaced_is_read_anew)
{
	const char *const changes[][3] = {
		{ PORT, "power/control", "auto\n" },
		{ PORT, "config", "" },
		{ GPU, "driver_override", "vfio-pci\n" },
	};

	for (size_t i = 0; i < ELEMENTS(changes); i++) {
		WORKSTATION_AS(m);
		char path[160], aside[160];

		MAINTAIN(m);
		ck_assert(!watch_changed(m->watch));
		snprintf(path, sizeof(path), "%s/sys/bus/pci/devices/%s/%s", m->root, changes[i][0],
			 changes[i][1]);
		snprintf(aside, sizeof(aside), "%s/aside", m->root);
		ck_assert_int_eq(rename(path, aside), 0);
		fake_set(m, changes[i][0], changes[i][1], changes[i][2]);
		ck_assert(watch_changed(m->watch));
	}
}
END_TEST

START_TEST(few_descriptors_are_enough)
{
	WORKSTATION_AS(m);
	struct rlimit usual, few;

	ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &usual), 0);
	few = (struct rlimit){ 36, usual.rlim_max };
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &few), 0);
	MAINTAIN(m);
	ck_assert(!watch_changed(m->watch));
	fake_set_acs(m, "0000:0e:14.0", 0x1d);
	ck_assert(watch_changed(m->watch));
	MAINTAIN(m);
	ck_assert_str_eq(fake_state(m), "ok");
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &usual), 0);
}
END_TEST

ADD_TESTS(watch, a_dead_port_brings_a_pass_only_when_its_answer_changes,
	  a_sleeper_that_always_stops_answering_is_woken_only_once,
	  a_poll_reads_each_managed_port_once, ports_that_lead_to_no_peer_are_polled_in_turn,
	  every_poll_reads_all_ports_of_a_guests_switch,
	  a_port_that_stops_answering_costs_one_read_until_it_answers,
	  a_port_that_stopped_answering_and_sleeps_waits_for_the_recheck,
	  a_file_that_is_replaced_is_read_anew, few_descriptors_are_enough)
