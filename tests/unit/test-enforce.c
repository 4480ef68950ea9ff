/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>
#include <sys/wait.h>

#include "unit.h"

START_TEST(the_default_clears_seven_ports_once)
{
	WORKSTATION_AS(m);

	fake_set_acs(m, PORT, 0x0a1d);
	MAINTAIN(m);
	MAINTAIN(m);
	ck_assert_uint_eq(m->writes, 7);
	ck_assert_uint_eq(fake_acs(m, PORT), 0x0a00);
	ck_assert_uint_eq(fake_acs(m, "0000:00:03.0"), 0x1d);
	ck_assert_str_eq(fake_state(m), "ok");
}
END_TEST

START_TEST(a_port_is_read_again_after_it_is_pinned)
{
	WORKSTATION_AS(m);

	m->resume_on_pin = true;
	fake_set_acs(m, PORT, 0);
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0);
	ck_assert(fake_reads(m, PORT, "power/control", "on"));

	fake_set(m, PORT, "power/control", "auto\n");
	ck_assert(watch_changed(m->watch));
	fake_timed_pass(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0);
	ck_assert(fake_reads(m, PORT, "power/control", "on"));
}
END_TEST

START_TEST(ignored_writes_are_tried_three_times_then_at_each_recheck)
{
	WORKSTATION_AS(m);

	m->ignore_writes = true;
	MAINTAIN(m);
	MAINTAIN(m);
	ck_assert_uint_eq(m->writes, 21);
	ck_assert_uint_eq(fake_findings(m, "acs.stuck"), 7);
	ck_assert(!watch_changed(m->watch));

	m->now += MINUTE;
	MAINTAIN(m);
	ck_assert_uint_eq(m->writes, 28);
	EACH(outcome, m->pass->outcomes)
		ck_assert(!outcome->newly_failed);

	m->ignore_writes = false;
	m->now += MINUTE;
	MAINTAIN(m);
	ck_assert_str_eq(fake_state(m), "ok");
}
END_TEST

START_TEST(a_refused_write_is_lockdown_even_if_no_file_says_so)
{
	WORKSTATION_AS(m);

	m->refuse_writes = true;
	MAINTAIN(m);
	m->now += MINUTE;
	MAINTAIN(m);
	ck_assert_uint_eq(m->writes, 1);
	ck_assert_uint_eq(fake_findings(m, "acs.lockdown"), 7);
	EACH(outcome, m->pass->outcomes)
		ck_assert(!outcome->newly_failed);
}
END_TEST

START_TEST(lockdown_that_stops_isolation_is_a_failure)
{
	WORKSTATION_AS(m);

	MAINTAIN(m);
	fake_write(m, "/sys/kernel/security/lockdown", "none [integrity] confidentiality");
	m->refuse_writes = true;
	fake_set(m, GPU, "driver_override", "vfio-pci");
	MAINTAIN(m);
	ck_assert_uint_eq(fake_findings(m, "acs.not-isolated"), 7);
	ck_assert_str_eq(fake_state(m), "fail");
}
END_TEST

START_TEST(a_dead_port_is_unknown_and_never_written)
{
	WORKSTATION_AS(m);

	fake_kill(m, PORT);
	MAINTAIN(m);
	ck_assert_uint_eq(m->writes, 6);
	ck_assert_str_eq(fake_state(m), "unknown");
	ck_assert(fake_reads(m, PORT, "power/control", "auto"));
	ck_assert(!watch_changed(m->watch));
}
END_TEST

static void ignore_one_port(struct fake *m, const char *address, unsigned offset, uint16_t old,
			    uint16_t new)
{
	m->ignore_writes = streq(address, "0000:04:10.0");
}

START_TEST(the_port_above_a_stuck_one_never_stops_forwarding)
{
	WORKSTATION_AS(m);

	m->on_write = ignore_one_port;
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, "0000:02:00.0"), P2P_ACS_UPSTREAM_FORWARDING);
	ck_assert_uint_eq(fake_acs(m, "0000:02:04.0"), 0);

	unsigned writes = m->writes;
	MAINTAIN(m);
	ck_assert_uint_eq(m->writes, writes);
}
END_TEST

START_TEST(a_port_removed_in_mid_pass_is_not_called_clear)
{
	WORKSTATION_AS(m);

	m->remove_on_write = "0000:0e:10.0";
	MAINTAIN(m);
	ck_assert_uint_eq(m->writes, 6);
	ck_assert_str_eq(fake_state(m), "unknown");
	MAINTAIN(m);
	ck_assert_str_eq(fake_state(m), "ok");
}
END_TEST

START_TEST(a_crash_before_any_write_loses_no_original)
{
	for (unsigned write = 1; write <= 7; write++) {
		WORKSTATION_AS(m);
		pid_t child = fork();

		if (child == 0) {
			m->crash_at = write;
			MAINTAIN(m);
			abort();
		}
		ck_assert_int_eq(waitpid(child, NULL, 0), child);
		fake_restart(m);
		fake_pass(m, P2P_INTENT_RESTORE);
		ck_assert_uint_eq(m->writes, write - 1);
		EACH(planned, m->pass->plan.ports) {
			ck_assert_uint_eq(fake_acs(m, planned->port->label), 0x1d);
			ck_assert(fake_reads(m, planned->port->label, "power/control", "auto"));
		}
	}
}
END_TEST

static void expect_saved_state(struct fake *m, const char *address, unsigned offset, uint16_t old,
			       uint16_t new)
{
	ck_assert(p2p_root_has(&m->engine->root, P2P_STATE_PATH));
}

START_TEST(a_deleted_state_is_saved_again_before_a_write)
{
	WORKSTATION_AS(m);

	MAINTAIN(m);
	ck_assert_int_eq(unlinkat(m->engine->store.folder, P2P_STATE_FILE, 0), 0);
	fake_set_acs(m, PORT, 0x1d);
	m->on_write = expect_saved_state;
	MAINTAIN(m);
	ck_assert_uint_eq(m->writes, 8);
}
END_TEST

START_TEST(originals_follow_a_port_to_its_new_bus)
{
	const char *tree = "root 03.0\n up 00.0\n  down 00.0 acs=005d\n  down 04.0 acs=000c";
	AUTO(fake_freep) struct fake *m = fake_new(tree);

	MAINTAIN(m);
	fake_rebuild(m, "root 03.0 bus=20\n up 00.0\n  down 00.0 acs=0000\n  down 04.0 acs=0000");
	fake_restart(m);
	fake_pass(m, P2P_INTENT_RESTORE);
	ck_assert_uint_eq(fake_acs(m, "0000:21:00.0"), 0x5d);
	ck_assert_uint_eq(fake_acs(m, "0000:21:04.0"), 0x0c);
}
END_TEST

START_TEST(a_new_port_waits_for_its_driver_or_two_seconds)
{
	AUTO(fake_freep) struct fake *m = fake_new("root 03.0");

	MAINTAIN(m);
	fake_rebuild(m, "root 03.0\n up 00.0\n  down 00.0 driver=none\n  down 04.0");
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, "0000:02:00.0"), 0x1d);
	ck_assert_uint_eq(fake_acs(m, "0000:02:04.0"), 0);
	ck_assert_str_eq(fake_state(m), "unknown");
	ck_assert_uint_eq(m->pass->due, m->now + 2 * SECOND);
	m->now = m->pass->due;
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, "0000:02:00.0"), 0);
}
END_TEST

START_TEST(a_hold_isolates_and_ends_five_seconds_after_the_guest)
{
	WORKSTATION_AS(m);

	fake_set_acs(m, PORT, 0x44);
	MAINTAIN(m);
	fake_set(m, "0000:0c:00.1", "driver_override", "mlx5_vfio_pci\n");
	ck_assert(watch_changed(m->watch));
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0x5d);
	ck_assert_str_eq(fake_state(m), "warn");

	fake_set(m, "0000:0c:00.1", "driver_override", "(null)\n");
	MAINTAIN(m);
	m->now += 5 * SECOND - 1;
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0x5d);
	m->now = m->pass->due;
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0);
	ck_assert_uint_eq(m->engine->state.ledger.repairs, 0);
}
END_TEST

START_TEST(a_port_that_the_kernel_opens_is_shut_for_a_guest)
{
	WORKSTATION_AS(m);

	fake_write(m, "/proc/cmdline", "pci=disable_acs_redir=04:10.0");
	fake_set_acs(m, PORT, 0x11);
	MAINTAIN(m);
	fake_set(m, GPU, "driver_override", "pci-stub");
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0x1d);
}
END_TEST

START_TEST(a_narrower_rule_gives_the_other_bits_back)
{
	WORKSTATION_AS(m);

	MAINTAIN(m);
	fake_policy(m, "acs: [{name: pex880xx, match: {switch: pex880xx}, want: no-redirect}]");
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0x11);
	fake_set_acs(m, PORT, 0x1d);
	MAINTAIN(m);
	ck_assert_uint_eq(m->engine->state.ledger.repairs, 1);
}
END_TEST

START_TEST(three_repairs_in_ten_minutes_are_drift)
{
	WORKSTATION_AS(m);

	MAINTAIN(m);
	for (unsigned repair = 1; repair <= 3; repair++) {
		ck_assert_uint_eq(fake_findings(m, "drift.frequent"), 0);
		m->now += 4 * MINUTE;
		fake_set_acs(m, PORT, 0x1d);
		MAINTAIN(m);
	}
	ck_assert_uint_eq(fake_findings(m, "drift.frequent"), 1);
	m->now += 2 * MINUTE;
	MAINTAIN(m);
	ck_assert_str_eq(fake_state(m), "ok");
}
END_TEST

START_TEST(a_timed_pass_does_not_read_a_sleeping_device)
{
	WORKSTATION_AS(m);

	MAINTAIN(m);
	fake_set(m, GPU, "power/runtime_status", "suspended\n");
	fake_kill(m, GPU);
	fake_timed_pass(m);
	ck_assert_str_eq(fake_state(m), "ok");
	MAINTAIN(m);
	ck_assert_uint_eq(fake_findings(m, "inventory.unresponsive"), 1);

	fake_set(m, GPU, "config", "");
	fake_timed_pass(m);
	ck_assert_uint_eq(fake_findings(m, "inventory.unresponsive"), 0);
}
END_TEST

START_TEST(a_driverless_peer_has_thirty_seconds_to_grow_its_bar)
{
	const char *tree = "root 01.0\n amd 00.0 bar=256M driver=none\nroot 02.0\n amd 00.0";
	AUTO(fake_freep) struct fake *m = fake_new(tree);

	MAINTAIN(m);
	ck_assert_str_eq(fake_state(m), "unknown");
	ck_assert(m->pass->diagnosis.report.findings.items[0].provisional);
	ck_assert_uint_eq(m->pass->due, m->now + 30 * SECOND);
	m->now = m->pass->due;
	fake_restart(m);
	MAINTAIN(m);
	ck_assert_str_eq(fake_state(m), "fail");
}
END_TEST

START_TEST(leads_to_remembers_a_card_that_has_gone)
{
	AUTO(fake_freep) struct fake *m = fake_new("root 01.0\n amd 00.0\nroot 02.0\n nvme 00.0");

	fake_policy(m, "acs: [{match: {leads-to: gpu}, want: clear}]");
	MAINTAIN(m);
	fake_rebuild(m, "root 01.0\nroot 02.0\n nvme 00.0");
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, "0000:00:01.0"), 0);
	ck_assert_uint_eq(fake_acs(m, "0000:00:02.0"), 0x1d);
	ck_assert_uint_eq(fake_findings(m, "inventory.vanished"), 1);
	ck_assert_str_eq(fake_state(m), "warn");
}
END_TEST

START_TEST(a_port_caught_in_a_reset_is_unknown)
{
	const char *const answers[] = { "\xff\xff\xff\xff", "\x01\x10\x10\xc0" };

	for (size_t i = 0; i < ELEMENTS(answers); i++) {
		WORKSTATION_AS(m);
		char config[4097] = {};

		memset(config, 0xff, 4096);
		memcpy(config, answers[i], 4);
		fake_set(m, PORT, "config", config);
		MAINTAIN(m);
		ck_assert_uint_eq(fake_findings(m, "acs.unreadable"), 1);
	}
}
END_TEST

START_TEST(a_held_port_that_someone_clears_is_isolated_again)
{
	WORKSTATION_AS(m);

	MAINTAIN(m);
	fake_set(m, GPU, "driver_override", "vfio-pci");
	MAINTAIN(m);
	fake_set_acs(m, PORT, 0);
	fake_set_acs(m, "0000:02:00.0", 0x1f);
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0x1d);
	ck_assert_uint_eq(fake_acs(m, "0000:02:00.0"), 0x1f);
}
END_TEST

START_TEST(lockdown_leaves_sleeping_ports_asleep)
{
	WORKSTATION_AS(m);

	fake_write(m, "/sys/kernel/security/lockdown", "[integrity]");
	fake_set_acs(m, PORT, 0);
	MAINTAIN(m);
	EACH(fn, m->pass->facts->functions)
		fake_set(m, (*fn)->label, "power/runtime_status", "suspended");
	m->now += MINUTE;
	m->reads = 0;
	fake_timed_pass(m);
	ck_assert_uint_eq(m->reads, 0);
}
END_TEST

START_TEST(lost_originals_are_assumed_for_rules_that_load_later)
{
	WORKSTATION_AS(m);

	fake_policy(m, "acs: [{match: {port: root}, want: clear}]");
	MAINTAIN(m);
	fake_write(m, "/run/p2pd/state.json", "{");
	fake_write(m, "/etc/p2pd/policy.d/50-test.yaml", "broken");
	fake_restart(m);
	MAINTAIN(m);
	fake_policy(m, "acs: [{match: {port: root}, want: clear}]");
	fake_pass(m, P2P_INTENT_RESTORE);
	ck_assert_uint_eq(fake_acs(m, "0000:00:03.0"), 0x1d);
}
END_TEST

START_TEST(a_pass_in_mid_removal_makes_no_second_record)
{
	WORKSTATION_AS(m);
	char bridge[128], aside[128];

	MAINTAIN(m);
	snprintf(bridge, sizeof(bridge), "%s/sys/bus/pci/devices/0000:03:00.0", m->root);
	snprintf(aside, sizeof(aside), "%s/aside", m->root);
	ck_assert_int_eq(rename(bridge, aside), 0);
	fake_set_acs(m, PORT, 0x1d);
	MAINTAIN(m);
	ck_assert_uint_eq(fake_acs(m, PORT), 0x1d);
	ck_assert_int_eq(rename(aside, bridge), 0);
	MAINTAIN(m);
	ck_assert_str_eq(fake_state(m), "ok");
}
END_TEST

ADD_TESTS(enforce, a_deleted_state_is_saved_again_before_a_write,
	  a_pass_in_mid_removal_makes_no_second_record, a_port_caught_in_a_reset_is_unknown,
	  a_held_port_that_someone_clears_is_isolated_again, lockdown_leaves_sleeping_ports_asleep,
	  lost_originals_are_assumed_for_rules_that_load_later, the_default_clears_seven_ports_once,
	  a_port_is_read_again_after_it_is_pinned,
	  ignored_writes_are_tried_three_times_then_at_each_recheck,
	  a_refused_write_is_lockdown_even_if_no_file_says_so,
	  lockdown_that_stops_isolation_is_a_failure, a_dead_port_is_unknown_and_never_written,
	  a_port_removed_in_mid_pass_is_not_called_clear,
	  the_port_above_a_stuck_one_never_stops_forwarding,
	  a_crash_before_any_write_loses_no_original, originals_follow_a_port_to_its_new_bus,
	  a_new_port_waits_for_its_driver_or_two_seconds,
	  a_hold_isolates_and_ends_five_seconds_after_the_guest,
	  a_port_that_the_kernel_opens_is_shut_for_a_guest,
	  a_narrower_rule_gives_the_other_bits_back, three_repairs_in_ten_minutes_are_drift,
	  a_timed_pass_does_not_read_a_sleeping_device,
	  a_driverless_peer_has_thirty_seconds_to_grow_its_bar,
	  leads_to_remembers_a_card_that_has_gone)
