"""restore and apply for the switches above some devices."""

import json
import signal

import pytest

from harness import alarms, until

TWO_SWITCHES = """
    host 00.0
    root 01.0
      up 00.0
        down 00.0
          amd 00.0
        down 01.0
          amd 00.0
    root 02.0
      up 00.0
        down 00.0
          amd 00.0
        down 01.0
          amd 00.0
"""
FIRST, SECOND = ["0000:02:00.0", "0000:02:01.0"], ["0000:06:00.0", "0000:06:01.0"]
A, B, C = "0000:03:00.0", "0000:04:00.0", "0000:07:00.0"
ISOLATED, OPEN = {0x1D}, {0}


def switches(host):
    return [{host.acs(port) for port in ports} for ports in (FIRST, SECOND)]


@pytest.fixture
def enforced(build):
    host = build(TWO_SWITCHES)
    assert host.p2pctl("apply").status == 0
    return host


@pytest.fixture(params=["no daemon", "daemon", "daemon by the system bus"])
def host(request, enforced, start, start_bus):
    if "bus" in request.param:
        start_bus(enforced)
        (enforced.root / "run/p2pd/private").mkdir()  # so that the daemon cannot listen there
    if request.param != "no daemon":
        start(enforced)
    return enforced


@pytest.mark.parametrize("name", [A, "03:00.0", "gpu0", "GPU0", FIRST[0], "01:00.0", "00:01.0"])
def test_one_switch_is_restored_and_the_other_stays_open(host, name):
    result = host.p2pctl("restore", name)
    assert result.status == 0 and "Changed 2 ports" in result.out
    assert switches(host) == [ISOLATED, OPEN]
    assert host.p2pctl("apply", name).status == 0 and switches(host) == [OPEN, OPEN]


def test_two_guests_on_one_switch_nest(host):
    for device in A, B, B:
        assert host.p2pctl("restore", device).status == 0
    result = host.p2pctl("apply", A)
    assert result.status == 0 and f"p2pctl apply {B}" in result.out
    assert switches(host) == [ISOLATED, OPEN]
    assert host.p2pctl("apply", B, "--json").json["paused"] == [] and switches(host) == [OPEN, OPEN]


def test_a_paused_switch_warns_and_does_not_fail(host):
    report = host.p2pctl("restore", A, "--json").json
    assert (report["mode"], report["paused"]) == ("enforce", [A])
    assert report["scope"] == [A, "0000:00:01.0", *FIRST]
    assert alarms(report) == {"acs.paused": "warn", "route.redirected": "warn"}


@pytest.mark.parametrize("name", ["0000:7f:00.0", "gpu9", "", "\x1b[31m"])
def test_a_wrong_name_changes_nothing(host, name):
    before = host.hardware()
    result = host.p2pctl("restore", A, name)
    assert result.status == 2 and "there is no device" in result.err and "\x1b" not in result.err
    assert host.hardware() == before and host.check()["paused"] == []


def test_a_bare_apply_ends_the_pause_of_all_and_leaves_those_of_guests(host):
    host.p2pctl("restore", A)
    host.p2pctl("restore")
    result = host.p2pctl("apply", C)
    assert result.status == 1 and "paused" in result.out and switches(host) == [ISOLATED, ISOLATED]
    result = host.p2pctl("apply")
    assert result.status == 0 and f"p2pctl apply {A}" in result.out
    assert switches(host) == [ISOLATED, OPEN] and host.check()["paused"] == [A]
    assert host.p2pctl("apply", A).status == 0 and switches(host) == [OPEN, OPEN]


def test_the_pause_of_a_device_that_has_gone_can_be_ended(host):
    host.p2pctl("restore", A)
    host.device(A).unlink()
    host.p2pctl("apply", C)
    assert switches(host) == [ISOLATED, OPEN]
    assert host.p2pctl("apply", A).status == 0 and switches(host) == [OPEN, OPEN]


def test_only_ports_in_scope_decide_the_exit_status(host):
    host.set_acs(SECOND[0], 0xFFFF)
    assert host.p2pctl("restore", A).status == 0
    assert host.p2pctl("restore", C).status == 3


def test_with_no_daemon_other_switches_are_not_opened(build):
    host = build(TWO_SWITCHES)
    assert host.p2pctl("restore", A).status == 0 and switches(host) == [ISOLATED, ISOLATED]
    assert host.p2pctl("apply", A).status == 0 and switches(host) == [OPEN, ISOLATED]


@pytest.mark.parametrize("then", [[f"restore {B}"], ["restore"], ["apply", "restore"]])
def test_a_paused_port_that_a_script_has_opened_is_isolated_again(enforced, then):
    enforced.p2pctl("restore", A)
    enforced.set_acs(FIRST[1], 0)
    for command in then:
        assert enforced.p2pctl(*command.split()).status == 0
    assert switches(enforced)[0] == ISOLATED


def test_the_daemon_keeps_a_paused_switch_isolated(enforced, start):
    start(enforced)
    enforced.p2pctl("restore", A)
    enforced.set_acs(FIRST[1], 0)
    until(lambda: switches(enforced) == [ISOLATED, OPEN])


def test_a_dry_run_shows_one_switch(enforced):
    before = enforced.hardware()
    changes = enforced.p2pctl("restore", C, "--dry-run", "--json").json["changes"]
    assert [change["address"] for change in changes] == SECOND
    assert enforced.hardware() == before and enforced.check()["paused"] == []


def test_it_survives_a_crash_and_the_rest_stays_enforced(enforced, start):
    daemon = start(enforced)
    enforced.p2pctl("restore", A)
    daemon.stop(signal.SIGKILL)
    assert start(enforced).report()["paused"] == [A]
    enforced.set_acs(SECOND[0], 0x1D)
    until(lambda: switches(enforced) == [ISOLATED, OPEN])


def test_it_survives_renumbering(enforced, build):
    enforced.p2pctl("restore", C)
    moved = build(TWO_SWITCHES.replace("    root 02.0", "        down 02.0\n    root 02.0"))
    (enforced.root / "run").rename(moved.root / "moved")
    (moved.root / "moved").replace(moved.root / "run")
    assert moved.p2pctl("apply", "gpu0").status == 0
    assert (moved.acs(FIRST[0]), moved.acs("0000:07:00.0")) == (0, 0x1D)
    assert moved.p2pctl("apply", "gpu2", "--json").json["paused"] == []
    assert moved.acs("0000:07:00.0") == 0


def test_a_lost_state_still_isolates_the_switch(enforced):
    enforced.write("run/p2pd/state.json", "{")
    assert enforced.p2pctl("restore", A).status == 0 and switches(enforced) == [ISOLATED, OPEN]
    assert enforced.p2pctl("restore", C).status == 0 and switches(enforced) == [ISOLATED, ISOLATED]


@pytest.mark.parametrize("text", ["", "{", '{"format": "p2pd-paused-devices", "version": 2}'])
def test_a_damaged_list_pauses_every_switch(enforced, start, text):
    enforced.p2pctl("restore", A)
    enforced.write("run/p2pd/paused-devices.json", text)
    assert start(enforced).report()["mode"] == "paused"
    assert switches(enforced) == [ISOLATED, ISOLATED]


def test_version_1_of_the_list_opens(enforced):
    enforced.write("run/p2pd/paused-devices.json", json.dumps({
        "format": "p2pd-paused-devices", "version": 1,
        "devices": [{"address": A, "path": "0000:00:01.0/00.0/00.0/00.0"}]}))
    assert enforced.p2pctl("apply", C, "--json").json["paused"] == [A]
    assert switches(enforced) == [ISOLATED, OPEN]


def test_on_the_bus(enforced, start_bus, start):
    bus = start_bus(enforced)
    start(enforced)
    assert bus.call("RestoreDevices", "as", "1", A).returncode == 0
    assert switches(enforced) == [ISOLATED, OPEN] and bus.get("PausedDevices") == [A]
    assert "no device" in bus.call("ApplyDevices", "as", "0").stderr
    assert "no device" in bus.call("ApplyDevices", "as", "1", "gpu9").stderr
    assert switches(enforced) == [ISOLATED, OPEN]
    assert bus.call("ApplyDevices", "as", "1", A).returncode == 0
    assert switches(enforced) == [OPEN, OPEN]
