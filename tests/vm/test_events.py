"""ACS stays clear, whatever the kernel or another program does."""

import json

import pytest

from harness import alarms
from vm.guest import (GPUS, ISOLATING, LEAF, MANAGER, PORTS, ROOT_PORT, SUMMARY, set_acs,
                      set_acs_silently, until)

pytestmark = pytest.mark.vm

# It appends, since truncating the file would signal a write before the event is sent.
UEVENT = f"echo change >>$D/{GPUS[0]}/uevent"


def assert_repaired(guest, trigger, ports=PORTS):
    """Each port came back once, and was repaired and logged once."""
    until(lambda: guest.report()["repairs"] >= len(ports))
    assert set(guest.acs().values()) == {0}
    assert sorted((event["P2PD_DEVICE"], event["P2PD_OLD"], event["P2PD_NEW"],
                   event["P2PD_TRIGGER"], event["PRIORITY"])
                  for event in guest.events("acs-drift")) \
        == [(port, "0x001d", "0x0000", trigger, "4") for port in ports]
    report = guest.report()
    assert (report["state"], report["repairs"]) == ("ok", len(ports))


def test_a_silent_write_is_one_warning_one_signal_and_a_count(guest):
    guest.start()
    guest.sh("""systemd-run -q -u test-monitor -p StandardOutput=truncate:/run/signals \\
        busctl monitor --json=short --match "type=signal,sender=io.p2pd1" """)
    until(lambda: "Monitoring" in guest.attempt("cat /run/signals")[1])
    guest.sh(set_acs_silently(ISOLATING, LEAF))
    assert_repaired(guest, "poll", [LEAF])
    assert guest.sh(f"busctl get-property {MANAGER} Repairs") == "t 1"

    def signals(member):
        lines = guest.sh(f"grep '\"member\":\"{member}\"' /run/signals || true").splitlines()
        return [json.loads(line)["payload"]["data"] for line in lines]

    assert until(lambda: signals("Drift")) == [[LEAF, ISOLATING, 0, "poll"]]
    until(lambda: any(interface == "io.p2pd1.Manager" and "Repairs" in changed
                      for interface, changed, _ in signals("PropertiesChanged")))
    text = guest.sh("journalctl --update-catalog; journalctl -xb -n1 P2PD_EVENT=acs-drift")
    assert "Subject: ACS control came back" in text and "@" not in text


@pytest.mark.every_kernel
@pytest.mark.parametrize("method", ["linux-sysfs", "linux-proc"])
def test_a_write_by_another_program(guest, method):
    guest.start_without_timers()
    guest.sh(set_acs(ISOLATING, LEAF, options=f"-A {method}"))
    assert_repaired(guest, "write", [LEAF])


def test_the_poll_stands_in_for_signals_that_are_refused(guest):
    guest.refuse("inotify_init1", "perf_event_open")
    guest.start()
    assert {signal["name"]: signal["error"] for signal in guest.report()["signals"]
            if not signal["live"]} \
        == dict.fromkeys(["sysfs-write", "proc-write", "reset"], "Operation not permitted")
    assert "reset         left to the poll" in guest.sh("p2pctl --verbose")
    guest.bus_reset()
    assert_repaired(guest, "poll")
    guest.sh(f"echo auto >$D/{LEAF}/power/control")
    until(lambda: set(guest.power()) == {"on"})
    guest.sh(f"echo vfio-pci >$D/{GPUS[1]}/driver_override")
    guest.await_acs(ISOLATING)


def test_the_timers_stand_in_for_device_events_that_are_refused(guest):
    guest.tighten_sandbox("RestrictAddressFamilies=~AF_NETLINK")
    guest.start("RecheckInterval=2s")
    assert [signal["name"] for signal in guest.report()["signals"] if not signal["live"]] \
        == ["udev"]
    guest.rescan()
    guest.await_acs(0)
    until(lambda: set(guest.power()) == {"on"})
    added = guest.hot_add()
    until(lambda: added in {peer["address"] for peer in guest.report()["peers"]})


@pytest.mark.every_kernel
def test_resumes_of_other_devices_bring_no_pass(guest):
    guest.start_without_timers("LogLevel=debug")
    passes = guest.passes()
    for _ in range(3):
        guest.let_gpus_sleep()
        guest.wake_gpus()
    guest.sh("p2pctl apply")  # clients are served after signals
    assert guest.passes() == passes + 1


@pytest.mark.every_kernel
def test_hot_add(guest):
    guest.refuse("perf_event_open")  # or the new device's first resume would show it
    guest.start_without_timers()
    # The pinned ports do not resume, so the kernel itself leaves them alone here.
    guest.sh(set_acs_silently(ISOLATING, "0000:0a:10.0"))
    guest.hot_add()
    assert_repaired(guest, "udev", ["0000:0a:10.0"])


@pytest.mark.every_kernel
def test_ports_that_are_added_again_are_new_and_no_repair(guest):
    guest.start_without_timers()
    for rescans in 1, 2, 3:
        guest.rescan()
        until(lambda: len(guest.events("acs-set")) == (1 + rescans) * len(PORTS))
    report = guest.report()
    assert (report["state"], report["repairs"], guest.events("acs-drift")) == ("ok", 0, [])
    assert set(guest.acs().values()) == {0}
    assert set(guest.power()) == {"on"}


@pytest.mark.every_kernel
def test_aer_recovery(guest):
    guest.refuse("perf_event_open")  # which would show it before the event does
    guest.remove_gpus()
    guest.start_without_timers()
    guest.fatal_error()
    assert_repaired(guest, "udev")


@pytest.mark.parametrize("how", ["systemctl suspend", "echo mem >/sys/power/state"],
                         ids=["logind", "sysfs"])
@pytest.mark.every_kernel
def test_suspend(guest, how):
    """The lab's clocks run on in its sleep, so only a daemon that was idle can tell that from a
    reset. A boot's first sleep would wake it with the events of the console that it allocates."""
    guest.sh(": </dev/tty63")
    guest.start_without_timers()
    guest.await_idle()
    guest.suspend(how)
    assert_repaired(guest, "resume")


@pytest.mark.every_kernel
def test_bus_reset(guest):
    if guest.attempt(f"test -e $D/{ROOT_PORT}/reset_subordinate")[0]:
        pytest.skip("this kernel cannot be asked to reset a switch")
    guest.start_without_timers()
    guest.bus_reset()
    assert_repaired(guest, "reset")


@pytest.mark.every_kernel
def test_without_the_daemon_a_sleeping_port_wakes_with_acs_on(guest):
    """The next test would prove nothing in a lab where this did not happen."""
    guest.sh(set_acs(0, *PORTS))
    guest.let_gpus_sleep()
    until(lambda: guest.power("runtime_status", [LEAF]) == ["suspended"])
    guest.sh("lspci -vvv")
    assert guest.acs()[LEAF] == ISOLATING


@pytest.mark.every_kernel
def test_runtime_suspend_never_brings_it_back(guest):
    guest.start()
    for wake in (lambda: guest.sh("lspci -vvv")), guest.wake_gpus:
        guest.let_gpus_sleep()
        guest.sh("sleep 1")  # ten times as long as an idle port stays awake
        wake()
    assert [(write.by, write.new) for write in guest.writes()] == [("p2pd", 0)] * 7


@pytest.mark.every_kernel
def test_a_pin_that_is_undone_is_made_again(guest):
    guest.start_without_timers()
    guest.let_gpus_sleep()
    guest.sh("; ".join(f"echo auto >$D/{port}/power/control" for port in PORTS))
    until(lambda: set(guest.power()) == {"on"} and set(guest.acs().values()) == {0})
    assert guest.registers(*PORTS) == [0] * 7


@pytest.mark.every_kernel
def test_timers_do_not_read_a_sleeping_gpu(guest):
    guest.start("RecheckInterval=1s", "LogLevel=debug")
    guest.let_gpus_sleep()
    guest.await_passes(1)
    before = guest.sh("cat $P/gpu_accesses")
    guest.await_passes(3)
    assert guest.sh("cat $P/gpu_accesses") == before != "0"
    assert guest.report()["summary"] == SUMMARY


@pytest.mark.every_kernel
def test_timers_do_not_wake_a_sleeping_port(guest):
    guest.start("Mode=audit", "RecheckInterval=1s", "LogLevel=debug")
    guest.let_gpus_sleep()
    path = ["0000:02:00.0", LEAF, GPUS[0]]
    until(lambda: set(guest.power("runtime_status", path)) == {"suspended"})
    guest.await_passes(1)
    before = guest.power("runtime_active_time", path), guest.writes()
    guest.await_passes(3)
    assert (guest.power("runtime_active_time", path), guest.writes()) == before


def test_a_fight_over_a_port_does_not_flood_the_journal(guest):
    guest.start("PollInterval=100ms")
    guest.write("/run/fight", f"""
        open my $config, "+<", "/sys/bus/pci/devices/{LEAF}/config" or die;
        for (;;) {{ sysseek $config, 0xf2a, 0; syswrite $config, "\\x1d\\0";
                   select undef, undef, undef, 0.01 }}""")
    guest.sh("systemd-run -q -u test-fight perl /run/fight")
    until(lambda: guest.report()["repairs"] >= 40)
    guest.sh("systemctl stop test-fight")
    until(lambda: guest.registers(*PORTS) == [0] * 7)  # the fight has overrun the write log
    assert alarms(guest.await_state("warn")) == {"drift.frequent": "warn"}
    assert len(guest.journal()) < 30


def test_a_thousand_uevents(guest):
    guest.start_without_timers("LogLevel=debug")
    guest.sh(f"""{set_acs_silently(ISOLATING, LEAF)}
        for n in {{1..1000}}; do {UEVENT}; done""")
    assert_repaired(guest, "udev", [LEAF])
    assert guest.passes() < 500 and guest.unit("NRestarts") == "0"


def test_events_are_still_heard_after_the_socket_overflows(guest):
    guest.start_without_timers("LogLevel=debug")
    pid = guest.unit("MainPID")
    guest.sh(f"""kill -STOP {pid}
        for n in {{1..3000}}; do {UEVENT}; done
        kill -CONT {pid}""")
    sockets = [line.split() for line in guest.sh("cat /proc/net/netlink").splitlines()]
    assert [int(row[8]) > 0 for row in sockets if row[1:3] == ["15", pid]] == [True]  # Drops
    until(lambda: any(entry["MESSAGE"].startswith("Pass (udev)") for entry in guest.journal()))
    guest.sh(f"{set_acs_silently(ISOLATING, LEAF)}; {UEVENT}")
    assert_repaired(guest, "udev", [LEAF])


@pytest.mark.every_kernel
def test_devices_removed_during_passes(guest):
    guest.start("PollInterval=20ms")
    guest.sh("""systemd-run -q -u test-passes sh -c 'while :; do p2pctl apply >/dev/null; done'
        for device in 05:00.0 02:00.0 01:00.0 08:00.0 02:04.0 01:00.0; do
            echo 1 >$D/0000:$device/remove; echo 1 >/sys/bus/pci/rescan
        done
        systemctl stop test-passes""")
    guest.await_acs(0)
    # The verdict before this part of the summary may name drift.frequent.
    until(lambda: guest.report()["summary"].endswith(SUMMARY.partition("; ")[2]))
    assert alarms(guest.p2pctl("check")) == {}
    until(lambda: set(alarms(guest.report())) <= {"drift.frequent"})
    assert guest.unit("NRestarts") == "0" and guest.events("acs-failed") == []


@pytest.mark.every_kernel
def test_originals_survive_renumbering(guest):
    guest.spent = True
    guest.sh(set_acs(0x005d, LEAF))
    guest.start()
    # Left to sleep, the root port would wake with its old numbers.
    guest.sh(f"""echo on >$D/{ROOT_PORT}/power/control; echo 1 >$D/0000:01:00.0/remove
        setpci -s {ROOT_PORT} SECONDARY_BUS=20 SUBORDINATE_BUS=3f
        echo 1 >$D/{ROOT_PORT}/remove; echo 1 >/sys/bus/pci/rescan""")
    report = until(lambda: (report := guest.report())["summary"] == SUMMARY
                   and report["peers"][0]["address"] != GPUS[0] and report)
    ports = [port["address"] for port in report["ports"] if port["rule"]]
    assert not set(ports) & set(PORTS) and guest.registers(*ports) == [0] * 7
    guest.sh("p2pctl restore")
    assert guest.registers(*ports) == [0x005d if port == LEAF else ISOLATING for port in PORTS]
