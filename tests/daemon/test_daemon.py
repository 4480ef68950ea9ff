"""The real daemon on a fake machine, with a private bus."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

import pytest

from harness import GPUS, HEALTHY, PORTS, ROOT_PORT, alarms, until

PORT = PORTS[3]
PORT_PATH = "/port/0000_04_10_0"


@pytest.fixture
def bus(machine, start_bus):
    return start_bus(machine)


@pytest.fixture
def daemon(machine, bus, start):
    return start(machine)


def monitor(bus, cleanup):
    """Returns a function that lists the signals seen so far."""
    path = bus.socket.with_name("signals")
    with open(path, "w") as out:
        process = subprocess.Popen(
            ["busctl", "--address", bus.address, "--json=short", "monitor"],
            stdout=out,
            stderr=subprocess.DEVNULL,
        )
    cleanup.callback(process.wait)
    cleanup.callback(process.terminate)
    until(lambda: bus.get("State") and path.read_text())
    return lambda member: [
        message
        for message in map(json.loads, path.read_text().split("\n")[:-1])
        if message["type"] == "signal" and message["member"] == member
    ]


def test_start(machine, bus, daemon):
    assert machine.all_acs() == {0} and machine.acs(ROOT_PORT) == 0x1D
    assert (bus.get("State"), bus.get("Mode"), bus.get("Repairs")) == ("ok", "enforce", 0)
    assert len(daemon.events("acs-set")) == 7
    assert ["on 7 ports" in line for line in daemon.events("acs-boot")] == [True]
    assert json.loads(json.loads(bus.call("Report").stdout)["data"][0]) == daemon.report()


def test_notifications(machine, start):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(machine.root / "notify"))
        manager.settimeout(30)
        daemon = start(machine, NOTIFY_SOCKET=manager.getsockname(), WATCHDOG_USEC="400000")

        def messages_until(last):
            return list(iter(lambda: manager.recv(999).decode(), last))

        assert f"STATUS={HEALTHY}" in messages_until("READY=1")
        messages_until("WATCHDOG=1")
        daemon.process.send_signal(signal.SIGHUP)
        assert any(
            text.startswith("RELOADING=1\nMONOTONIC_USEC=") for text in messages_until("READY=1")
        )


def test_the_name_is_on_the_bus_once_the_daemon_is_ready(machine, bus, start):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(machine.root / "notify"))
        manager.settimeout(30)
        daemon = start(machine, wait=False, NOTIFY_SOCKET=manager.getsockname())
        list(iter(lambda: manager.recv(999), b"READY=1"))
        with daemon.stopped():
            assert bus.owner()


def test_a_port_that_cannot_be_read_is_not_shown_as_direct(machine, bus, daemon):
    assert bus.get("Redirects", PORT_PATH, "Port") is False
    machine.set_acs(PORT, 0xFFFF)
    until(lambda: bus.get("AcsControl", PORT_PATH, "Port") == -1)
    assert bus.get("Redirects", PORT_PATH, "Port") is True


def test_objects_carry_the_report(bus, daemon):
    assert [
        bus.get(name, PORT_PATH, "Port") for name in ("Address", "AcsControl", "Rule", "Held")
    ] == [PORT, 0, "pex880xx", ""]
    assert [
        bus.get(name, "/peer/0000_07_00_0", "Peer")
        for name in ("BarMaxBytes", "LinkWidth", "NumaNode")
    ] == [2**35, 16, -1]
    assert bus.get("Pairs")[0]["route"]["data"] == "direct"
    assert bus.get("Pairs")[0]["verdict"]["data"] == "good" and bus.get("Nics") == []
    assert [step["codes"]["data"] for step in bus.get("Steps")] == [["advisory.r9700-profile"], []]
    assert [item["code"]["data"] for item in bus.get("Findings")] == [
        item["code"] for item in daemon.report()["findings"]
    ]
    objects = bus.busctl(
        "call", "io.p2pd1", "/io/p2pd1", "org.freedesktop.DBus.ObjectManager", "GetManagedObjects"
    )
    assert len(json.loads(objects.stdout)["data"][0]) == len(daemon.report()["ports"]) + 2
    assert PORT_PATH in bus.busctl("tree", "io.p2pd1").stdout


def test_a_repair_is_one_warning_one_signal_and_a_count(machine, bus, start, cleanup):
    machine.settings("PollInterval=1h")
    daemon = start(machine)
    signals = monitor(bus, cleanup)
    machine.set_acs(PORT, 0x1D)
    until(lambda: signals("PropertiesChanged") and bus.get("Repairs") == 1)
    assert [signal["payload"]["data"] for signal in signals("Drift")] == [[PORT, 0x1D, 0, "write"]]
    assert len(daemon.events("acs-drift")) == 1 and machine.acs(PORT) == 0
    assert bus.get("State") == "ok"


def test_a_quiet_machine_logs_nothing_and_passes_leak_no_descriptor(machine, bus, start):
    machine.settings("PollInterval=10ms", "RecheckInterval=10ms")
    daemon = start(machine)
    log, status = daemon.log_path.read_text(), machine.root / "run/p2pd/status.json"

    def descriptors():
        return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))

    before = descriptors()
    for _ in range(30):
        then = status.stat().st_mtime_ns
        until(lambda: status.stat().st_mtime_ns != then)
    until(lambda: descriptors() <= before)
    assert daemon.log_path.read_text() == log


@contextlib.contextmanager
def rewriter(machine):
    """Turns a port's ACS on a hundred times a second."""
    done = threading.Event()

    def rewrite():
        while not done.wait(0.01):
            machine.set_acs(PORT, 0x1D)

    thread = threading.Thread(target=rewrite)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_rewriter_raises_drift_and_does_not_flood_the_log(machine, bus, daemon):
    with rewriter(machine):
        until(lambda: bus.get("Repairs") > 40)
    assert len(daemon.events("acs-drift")) <= 13
    until(lambda: alarms(daemon.report()) == {"drift.frequent": "warn"})


def test_a_rewriter_costs_one_pass_a_poll(machine, start):
    """A slow machine only runs fewer passes, so it cannot fail this."""
    machine.settings("PollInterval=500ms", "LogLevel=debug")
    began = time.monotonic()
    daemon = start(machine)
    with rewriter(machine):
        until(lambda: daemon.report()["repairs"] >= 100)
    log, seconds = daemon.log_path.read_text(), time.monotonic() - began
    for trigger in "poll", "write":
        assert log.count(f"Pass ({trigger})") <= seconds / 0.5 + 1
    assert daemon.report()["repairs"] <= (time.monotonic() - began + 1) * 50


def test_thawing_is_a_resume(machine, start):
    machine.settings("PollInterval=1h")
    daemon = start(machine)

    def stop_and_continue():
        with daemon.stopped():
            machine.set_acs(PORT, 0x1D, silently=True)
        time.sleep(0.2)
        return daemon.events("acs-drift")

    assert "trigger: resume" in until(stop_and_continue)[0]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_stopping_and_starting_write_nothing(machine, daemon, start, how):
    before = machine.hardware()
    daemon.stop(how)
    assert machine.p2pctl("status").status == 3
    daemon = start(machine)
    assert machine.hardware() == before and len(daemon.events("acs-boot")) == 1
    assert machine.p2pctl("restore").status == 0 and machine.all_acs() == {0x1D}


def test_a_pause_survives_a_restart(machine, bus, daemon, start):
    assert "Changed 7 ports" in machine.p2pctl("restore").out
    daemon.stop()
    daemon = start(machine)
    until(lambda: bus.get("Mode") == "paused")
    assert machine.all_acs() == {0x1D} and daemon.state() == "fail"
    assert machine.p2pctl("apply").status == 0
    assert machine.all_acs() == {0} and bus.get("Repairs") == 0
    assert len(daemon.events("finding-cleared")) == 8


def test_keep_gives_a_port_back_once(machine, daemon):
    machine.policy(f"acs: [{{match: {{address: '{PORT}'}}, want: keep}}]")
    assert machine.p2pctl("reload").status == 0
    assert (machine.acs(PORT), machine.power(PORT), daemon.state()) == (0x1D, "auto", "ok")
    assert machine.acs(PORTS[0]) == 0x10  # the port above forwards what this one redirects
    machine.set_acs(PORT, 0x01)
    machine.p2pctl("apply")
    assert machine.acs(PORT) == 0x01


def test_a_bad_policy_on_reload_keeps_the_running_one(machine, daemon):
    path = machine.policy("acs: [{match: {switch: any}, want: kep}]")
    result = machine.p2pctl("reload")
    assert result.status == 1 and "did you mean 'keep'" in result.err
    assert alarms(daemon.report()) == {"policy.broken": "fail"} and daemon.events("policy-error")
    machine.set_acs(PORT, 0x1D)
    until(lambda: machine.acs(PORT) == 0)
    path.unlink()
    assert machine.p2pctl("reload").status == 0 and daemon.state() == "ok"


@pytest.mark.parametrize(
    "path, text, error",
    [
        ("etc/p2pd/policy.d/50.yaml", "vfio: maybe", "unknown value"),
        ("etc/p2pd/p2pd.conf", "[Daemon]\nMode=audti", "unknown value"),
        ("etc/p2pd/p2pd.conf", "[Daemon]\nMode=audit", "Mode=audit"),
    ],
)
def test_a_bad_start_and_audit_mode_write_nothing(machine, bus, start, path, text, error):
    machine.write(path, text)
    before = machine.hardware()
    daemon = start(machine)
    until(lambda: bus.get("State") == "fail")
    assert error in bus.call("Apply").stderr and machine.hardware() == before
    (machine.root / path).unlink()
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: daemon.state() == "ok")


@pytest.mark.parametrize(
    "path, text",
    [("etc/p2pd/policy.d/50.yaml", "vfio: maybe"), ("etc/p2pd/p2pd.conf", "[Daemon]\nMode=audit")],
)
def test_a_guest_gets_isolation_back_in_every_mode(machine, start, path, text):
    machine.p2pctl("apply")
    machine.write(path, text)
    start(machine)
    assert machine.all_acs() == {0}
    machine.write(machine.device(GPUS[1]) / "driver_override", "vfio-pci\n")
    until(lambda: machine.all_acs() == {0x1D})


def test_vfio_ignore_lets_go(machine, daemon):
    machine.write(machine.device(GPUS[1]) / "driver_override", "vfio-pci\n")
    until(lambda: daemon.state() == "warn")
    assert len(daemon.events("acs-restored")) == 7
    machine.policy("vfio: ignore")
    machine.p2pctl("reload")
    assert machine.all_acs() == {0}


def test_lockdown_raised_later_fails_once(machine, daemon):
    machine.write("sys/kernel/security/lockdown", "none [integrity]\n")
    until(lambda: "lockdown" in {port["held"] for port in daemon.report()["ports"]})
    for port in PORTS:
        machine.set_acs(port, 0x1D)
    until(lambda: "7 of 7" in daemon.report()["summary"])
    assert machine.p2pctl("apply").status == 1
    (line,) = daemon.events("acs-failed")
    assert "pci=disable_acs_redir=pci:1000:c010" in daemon.log_path.read_text().split(line)[1]


def test_the_bus_may_come_late_and_go_away(machine, start, start_bus):
    daemon = start(machine)
    assert daemon.state() == "ok"
    assert machine.p2pctl("restore").status == 0 and machine.all_acs() == {0x1D}
    assert machine.p2pctl("apply").status == machine.p2pctl("reload").status == 0
    for _ in range(2):
        bus = start_bus(machine)
        until(lambda: bus.get("State") == "ok")
        bus.stop()
        machine.set_acs(PORT, 0x1D)
        until(lambda: machine.acs(PORT) == 0)


def test_a_second_daemon_gives_up(machine, daemon, start):
    assert start(machine, wait=False).process.wait(60) == 1
    assert "held by another" in daemon.log_path.read_text() and daemon.state() == "ok"


def test_damaged_state_is_admitted_and_restore_isolates(machine, bus, start):
    machine.p2pctl("apply")
    machine.write("run/p2pd/state.json", '{"format": "p2pd-st')
    daemon = start(machine)
    assert alarms(daemon.report()) == {"acs.originals-lost": "warn"}
    machine.p2pctl("restore")
    assert machine.all_acs() == {0x1D} and "acs.originals-lost" not in alarms(daemon.report())


def test_a_lost_run_folder_is_put_back_with_the_originals(machine, start):
    machine.set_acs(PORT, 0x51)  # not what a restore without originals would write
    daemon = start(machine)
    # In one step: the daemon refills a folder that is being emptied.
    (machine.root / "run/p2pd").rename(machine.root / "lost")
    assert until(daemon.report)["state"] == "ok"
    daemon.stop()
    assert machine.p2pctl("restore").status == 0
    assert [machine.acs(port) for port in PORTS] == [
        0x51 if port == PORT else 0x1D for port in PORTS
    ]


def test_nothing_is_written_until_it_can_be_saved(machine, bus, start):
    obstacle = machine.write("run/p2pd", "a file in the folder's place")
    before = machine.hardware()
    daemon = start(machine)
    assert machine.hardware() == before and daemon.state() == "fail"
    assert "acs.unsaved" in alarms(daemon.report()) and machine.p2pctl("apply").status == 1
    obstacle.unlink()
    assert machine.p2pctl("apply").status == 0 and daemon.state() == "ok"


def test_a_vanished_peer_warns_and_its_object_goes(machine, bus, daemon, cleanup):
    signals = monitor(bus, cleanup)
    machine.device(GPUS[1]).unlink()
    (message,) = until(lambda: signals("InterfacesRemoved"))
    assert message["payload"]["data"][0] == "/io/p2pd1/peer/0000_0c_00_0"
    assert alarms(daemon.report()) == {"inventory.vanished": "warn"}


def test_history_shows_rising_errors_and_excuses_an_idle_link(machine, daemon):
    machine.poke("0000:05:00.0", 0x68 + 0x12, 0x41)  # Gen1 x4
    machine.write(machine.device(PORT) / "aer_dev_correctable", "TOTAL_ERR_COR 7\n")
    machine.p2pctl("reload")
    assert alarms(daemon.report()) == {"aer.correctable": "warn"}
    machine.poke("0000:05:00.0", 0x68 + 0x12, 0x44)  # Gen4 x4: not idle
    machine.p2pctl("reload")
    assert "link.narrow" in alarms(daemon.report())


def test_a_finding_that_flaps_does_not_flood_the_log(machine, start):
    machine.settings("Mode=audit", "PollInterval=10ms")
    daemon = start(machine)
    for value in [0, 0x1D] * 30:
        machine.set_acs(PORTS[6], value)
        until(lambda: f"on {7 if value else 6} of 7" in daemon.report()["summary"])
    assert len(daemon.events("finding-cleared")) <= 23
    assert "too often" in daemon.events("p2pd")[0]


def test_wait(machine, bus, start):
    assert machine.p2pctl("wait", "--timeout", "0.1").status == 3
    machine.settings("Mode=audit", "PollInterval=20ms")
    start(machine)
    result = machine.p2pctl("wait", "--timeout", "0.1")
    assert result.status == 1 and "timed out" in result.err and "Mode=enforce" in result.out
    threading.Timer(0.3, lambda: [machine.set_acs(port, 0) for port in PORTS]).start()
    assert machine.p2pctl("wait", "--timeout", "1min").status == 0


def test_deleted_state_is_saved_again_or_else_admitted_lost(machine, daemon, start):
    state = machine.root / "run/p2pd/state.json"
    state.unlink()
    until(state.exists)
    daemon.stop()
    state.unlink()
    assert alarms(start(machine).report()) == {"acs.originals-lost": "warn"}


def test_bridges_that_cannot_be_read_are_not_ok(build, start):
    machine = build("default config=64\nroot 01.0\n nvme 00.0")
    assert alarms(start(machine).report()) == {"acs.unreadable": "unknown"}


def test_the_bus_name_comes_back_when_its_taker_leaves(bus, daemon):
    replace_existing, primary_owner = "2", 1
    taken = bus.busctl("call", "org.freedesktop.DBus", "/org/freedesktop/DBus",
                       "org.freedesktop.DBus", "RequestName", "su", "io.p2pd1", replace_existing)
    assert json.loads(taken.stdout)["data"] == [primary_owner]
    until(lambda: bus.get("State") == "ok")


def test_a_port_that_is_added_again_is_no_repair(machine, start):
    start(machine).stop()
    machine.set_acs(PORT, 0x1D)
    folder = machine.device(PORT).resolve()
    removed = folder.rename(folder.with_name("removed"))
    shutil.copytree(removed, folder, symlinks=True)
    daemon = start(machine)
    assert machine.acs(PORT) == 0 and daemon.report()["repairs"] == 0
    machine.set_acs(PORT, 0x1D)
    until(lambda: daemon.report()["repairs"] == 1)
