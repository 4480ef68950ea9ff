"""Repairs on a trigger, with a poll that never comes; and the poll, for what no trigger sees."""

import pytest

from harness import BUILD, GPUS, PORTS, until

PORT = PORTS[3]


@pytest.fixture
def daemon(machine, start):
    machine.settings("PollInterval=1h", "RecheckInterval=1h", "LogLevel=debug")
    return start(machine)


def passes(daemon):
    return daemon.log_path.read_text().count("Pass (")


def test_a_write_is_repaired_before_it_is_reported(machine, daemon):
    machine.set_acs(PORT, 0x1D)
    report = until(lambda: (report := daemon.report())["repairs"] and report)
    assert report["changes"] == [{"address": PORT, "action": "enforce", "old": 0x1D, "new": 0}]
    before, _, after = daemon.log_path.read_text().partition("(trigger: write)")
    assert machine.acs(PORT) == 0 and before.count("Pass (") == after.count("Pass (write)") == 1


def test_a_reservation_is_held_until_it_ends(machine, daemon):
    override = machine.device(GPUS[1]) / "driver_override"
    override.write_text("vfio-pci\n")
    until(lambda: machine.all_acs() == {0x1D})
    override.write_text("(null)\n")
    until(lambda: machine.all_acs() == {0})
    assert len(daemon.events("acs-restored")) == 7 and daemon.events("acs-drift") == []


def test_a_write_never_opens_a_switch_that_has_just_been_reserved(machine, daemon):
    with daemon.stopped():
        for port in PORTS:
            machine.set_acs(port, 0x1D)
        (machine.device(GPUS[1]) / "driver_override").write_text("vfio-pci\n")
    until(lambda: daemon.state() == "warn")
    assert machine.all_acs() == {0x1D} and daemon.events("acs-drift") == []


def test_a_pin_that_is_undone_is_made_again(machine, daemon):
    machine.write(machine.device(PORT) / "power/control", "auto\n")
    until(lambda: machine.power(PORT) == "on")


def test_lockdown_is_noticed(machine, daemon):
    machine.write("sys/kernel/security/lockdown", "none [integrity]\n")
    until(lambda: "lockdown" in {port["held"] for port in daemon.report()["ports"]})


def test_writes_that_change_nothing_bring_no_pass(machine, daemon):
    for _ in range(200):
        machine.poke(PORT, 0x3C, 7, size=1)
    machine.p2pctl("apply")  # clients are served after signals
    assert passes(daemon) == 2


def test_firmware_is_left_to_the_poll(machine, start):
    daemon = start(machine)
    machine.set_acs(PORT, 0x1D, silently=True)
    assert "trigger: poll" in until(lambda: daemon.events("acs-drift"))[0]


def test_a_reload_shortens_the_wait_for_the_poll(machine, daemon):
    machine.settings("PollInterval=20ms", "RecheckInterval=1h")
    assert machine.p2pctl("reload").status == 0
    machine.set_acs(PORT, 0x1D, silently=True)
    assert "trigger: poll" in until(lambda: daemon.events("acs-drift"))[0]


def test_a_stream_of_events_does_not_put_the_poll_off(machine, start):
    machine.settings("PollInterval=1s", "RecheckInterval=1h")
    daemon = start(machine)
    machine.set_acs(PORT, 0x1D, silently=True)
    until(lambda: daemon.report()["repairs"] == 1)


def test_status_says_which_signals_are_live(machine, daemon):
    assert daemon.report()["signals"] == [
        {"name": name, "live": True, "error": None} for name in ("sysfs-write", "resume")]
    assert "sysfs-write   live" in machine.p2pctl("status", "--verbose").out


def test_the_poll_stands_in_for_a_resume_timer_that_is_refused(machine, start):
    daemon = start(machine, LD_PRELOAD=str(BUILD / "tests/libno-resume-timer.so"))
    assert {"name": "resume", "live": False, "error": "Operation not permitted"} \
        in daemon.report()["signals"]
    for port in PORTS:
        machine.set_acs(port, 0x1D, silently=True)
    until(lambda: machine.all_acs() == {0})


def await_rechecks(daemon):
    before = passes(daemon)
    until(lambda: passes(daemon) >= before + 2)


def test_writes_are_still_signalled_after_a_recheck(machine, start):
    machine.settings("PollInterval=1h", "RecheckInterval=1s", "LogLevel=debug")
    daemon = start(machine)
    await_rechecks(daemon)

    # A recheck may come first, so it is the signal that is waited for, and not the repair.
    def is_signalled():
        machine.set_acs(PORT, 0x1D)
        return "(trigger: write)" in daemon.log_path.read_text()

    until(is_signalled)


def test_the_recheck_finds_a_reservation_that_sent_no_signal(machine, start):
    machine.settings("PollInterval=1h", "RecheckInterval=1s", "LogLevel=debug")
    elsewhere = machine.root / "override"  # as a container's own sysfs is
    elsewhere.hardlink_to(machine.device(GPUS[1]) / "driver_override")
    await_rechecks(start(machine))
    elsewhere.write_text("vfio-pci\n")
    until(lambda: machine.all_acs() == {0x1D})
