"""ACS stays clear, whatever the kernel or another program does."""

import json

import pytest

from harness import alarms
from vm.guest import GPUS, ISOLATING, LEAF, MANAGER, PORTS, ROOT_PORT, SUMMARY, set_acs, until

pytestmark = pytest.mark.vm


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
    guest.sh(set_acs(ISOLATING, LEAF))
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


def test_hot_add(guest):
    guest.start_without_timers()
    # The pinned ports do not resume, so the kernel itself leaves them alone here.
    guest.sh(set_acs(ISOLATING, "0000:0a:10.0"))
    guest.hot_add()
    assert_repaired(guest, "udev", ["0000:0a:10.0"])


def test_remove_and_rescan(guest):
    guest.start_without_timers()
    guest.rescan()
    assert_repaired(guest, "udev")
    assert set(guest.power()) == {"on"}


def test_aer_recovery(guest):
    guest.remove_gpus()
    guest.start_without_timers()
    guest.fatal_error()
    assert_repaired(guest, "udev")


@pytest.mark.parametrize("how", ["systemctl suspend", "echo mem >/sys/power/state"],
                         ids=["logind", "sysfs"])
def test_suspend(guest, how):
    guest.start_without_timers()
    guest.suspend(how)
    assert_repaired(guest, "resume")


def test_bus_reset(guest):
    if guest.attempt(f"test -e $D/{ROOT_PORT}/reset_subordinate")[0]:
        pytest.skip("this kernel cannot be asked to reset a switch")
    guest.start()
    guest.bus_reset()
    assert_repaired(guest, "poll")


def test_without_the_daemon_a_sleeping_port_wakes_with_acs_on(guest):
    """The next test would prove nothing in a lab where this did not happen."""
    guest.sh(set_acs(0, *PORTS))
    guest.let_gpus_sleep()
    until(lambda: guest.power("runtime_status", [LEAF]) == ["suspended"])
    guest.sh("lspci -vvv")
    assert guest.acs()[LEAF] == ISOLATING


def test_runtime_suspend_never_brings_it_back(guest):
    guest.start()
    for wake in (lambda: guest.sh("lspci -vvv")), guest.wake_gpus:
        guest.let_gpus_sleep()
        guest.sh("sleep 1")  # ten times as long as an idle port stays awake
        wake()
    assert [(write.by, write.new) for write in guest.writes()] == [("p2pd", 0)] * 7


def test_a_pin_that_is_undone_is_made_again(guest):
    guest.start()
    guest.let_gpus_sleep()
    guest.sh("; ".join(f"echo auto >$D/{port}/power/control" for port in PORTS))
    until(lambda: set(guest.power()) == {"on"} and set(guest.acs().values()) == {0})
    assert guest.registers(*PORTS) == [0] * 7


def test_timers_do_not_read_a_sleeping_gpu(guest):
    guest.start("RecheckInterval=1s", "LogLevel=debug")
    guest.let_gpus_sleep()
    guest.await_passes(1)
    before = guest.sh("cat $P/gpu_accesses")
    guest.await_passes(3)
    assert guest.sh("cat $P/gpu_accesses") == before != "0"
    assert guest.report()["summary"] == SUMMARY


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
    guest.sh(f"""{set_acs(ISOLATING, LEAF)}
        for n in {{1..1000}}; do echo change >$D/{GPUS[0]}/uevent; done""")
    assert_repaired(guest, "udev", [LEAF])
    assert guest.passes() < 500 and guest.unit("NRestarts") == "0"


def test_events_are_still_heard_after_the_socket_overflows(guest):
    guest.start_without_timers("LogLevel=debug")
    pid = guest.unit("MainPID")
    guest.sh(f"""kill -STOP {pid}
        for n in {{1..3000}}; do echo change >$D/{GPUS[0]}/uevent; done
        kill -CONT {pid}""")
    sockets = [line.split() for line in guest.sh("cat /proc/net/netlink").splitlines()]
    assert [int(row[8]) > 0 for row in sockets if row[1:3] == ["15", pid]] == [True]  # Drops
    until(lambda: any(entry["MESSAGE"].startswith("Pass (udev)") for entry in guest.journal()))
    guest.sh(f"{set_acs(ISOLATING, LEAF)}; echo change >$D/{GPUS[0]}/uevent")
    assert_repaired(guest, "udev", [LEAF])


def test_devices_removed_during_passes(guest):
    guest.start("PollInterval=20ms")
    guest.sh("""systemd-run -q -u test-passes sh -c 'while :; do p2pctl apply >/dev/null; done'
        for device in 05:00.0 02:00.0 01:00.0 08:00.0 02:04.0 01:00.0; do
            echo 1 >$D/0000:$device/remove; echo 1 >/sys/bus/pci/rescan
        done
        systemctl stop test-passes""")
    guest.await_acs(0)
    until(lambda: guest.report()["summary"].startswith(SUMMARY))
    assert alarms(guest.p2pctl("check")) == {}
    until(lambda: set(alarms(guest.report())) <= {"drift.frequent"})
    assert guest.unit("NRestarts") == "0" and guest.events("acs-failed") == []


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
