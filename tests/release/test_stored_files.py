"""Today's programs read each release's files, and find in them what that release did."""

import json

import pytest

from harness import PORTS, TOP, alarms, p2pctl
from release import stored

FIRST = TOP / "tests/release/1.0.0"


def assert_repeats(today, path):
    expected = stored.read_json(path)
    assert stored.without_additions(today, expected) == expected


def test_the_policy_has_the_same_rules_and_plans_the_same_writes(release, server):
    stored.install_policy(release, server)
    policy = server.p2pctl("validate", "--json").json["policy"]
    changes = server.p2pctl("apply", "--dry-run", "--json").json["changes"]
    assert_repeats(policy | {"changes": changes}, release / "policy.expected.json")


@pytest.mark.parametrize("name", ["etc/hostname", "sys/class/dmi/id/board_name",
                                  "sys/class/dmi/id/product_name"])
def test_the_policy_is_skipped_on_another_machine(release, server, name):
    stored.install_policy(release, server)
    server.write(name, "other\n")
    result = server.p2pctl("validate", "--json").json
    assert len(result["skipped"]) == 1 and result["policy"]["acs"] == []


def test_the_settings_have_the_same_values(release, server):
    stored.install_settings(release, server)
    assert_repeats(server.p2pctl("validate", "--json").json["settings"],
                   release / "p2pd.expected.json")


def test_the_daemon_takes_the_mode_and_the_log_level(release, server, start):
    stored.install_settings(release, server)
    daemon = start(server)
    report = daemon.report()
    assert report["mode"] == "audit" and alarms(report)
    daemon.stop()
    assert daemon.events("finding") == []


def test_the_capture_gives_the_same_report(release):
    today = p2pctl("check", "--json", "--from", release / "capture.json").json
    expected = stored.read_json(release / "capture.expected.json")
    # 1.0.0 gave a busy GPU the ceiling of its best link speed, and not of its present one.
    for pair in expected["pairs"]:
        if release == FIRST and pair["a"] == "0000:03:00.0":
            pair["ceiling_mb_per_s"] = 15754
    # It also warned of a word that does nothing, on a machine that is as the word meant it to be.
    for finding in expected["findings"]:
        if release == FIRST and finding["code"] == "cmdline.no-effect":
            finding["severity"] = "info"
    # 1.1.0 said how to make NCCL use paths that are refused or unsafe.
    for path in expected.get("nics", []):
        if path["verdict"] == "refused":
            path["environment"] = None
    expected["findings"] = [finding for finding in expected["findings"]
                            if release == FIRST or finding["code"] != "library.level"]
    assert stored.without_additions(today, expected) == expected


@pytest.mark.parametrize("path", stored.every("capture-log.json"), ids=stored.name_of)
def test_the_kernel_log_in_a_capture_gives_the_same_findings(path):
    assert_repeats(p2pctl("check", "--json", "--from", path).json,
                   path.with_suffix(".expected.json"))


def test_every_fact_in_the_capture_is_still_read(release):
    """Not every fact shows in a report. But one that is read is refused if it has a bad value."""
    capture = stored.read_json(release / "capture.json")
    holders = {("host", key): capture["host"] for key in capture["host"]}
    for device in capture["devices"]:
        holders |= {("device", key): device for key in device}
        holders |= {("registers", key): device["registers"] for key in device["registers"]}
        holders |= {("bar", key): bar for bar in device.get("bars", []) for key in bar}

    def is_refused(holder, key):
        good, holder[key] = holder[key], {}
        text, holder[key] = json.dumps(capture), good
        return p2pctl("check", "--from", "-", stdin=text.encode()).status == 2

    assert p2pctl("check", "--from", "-", stdin=json.dumps(capture).encode()).status == 1
    assert [place for place, holder in holders.items()
            if not isinstance(holder[place[1]], (dict, list))
            and not is_refused(holder, place[1])] == []


@pytest.fixture
def upgraded(release, server):
    """The machine as the release's daemon left it. Returns what to expect of it."""
    expected = stored.read_json(release / "state.expected.json")
    for address, (acs, power) in expected["running"].items():
        server.set_acs(address, acs)
        server.write(server.device(address) / "power/control", power + "\n")
    stored.reserve_for_guest(server)
    server.write("run/p2pd/state.json", (release / "state.json").read_bytes())
    return expected


def test_the_state_restores_the_originals(server, upgraded):
    assert server.p2pctl("restore").status == 0
    assert stored.port_settings(server) == upgraded["restored"] != upgraded["running"]


def test_the_daemon_goes_on_from_the_state(server, upgraded, start):
    before = server.hardware()
    daemon = start(server)
    report = daemon.report()
    assert server.hardware() == before and "acs.originals-lost" not in alarms(report)
    assert report["repairs"] == upgraded["repairs"]
    assert stored.without_additions(report["ports"], upgraded["ports"]) == upgraded["ports"]


def test_the_state_remembers_the_boot_and_its_peers(server, upgraded, start):
    server.set_acs("0000:02:08.0", 0x1D)
    server.device("0000:0a:00.0").unlink()
    daemon = start(server)
    assert "inventory.vanished" in alarms(daemon.report())
    daemon.stop()
    assert [len(daemon.events(name)) for name in ("acs-boot", "acs-set", "acs-drift")] == [0, 0, 1]


def test_a_pause_lasts_through_an_upgrade(machine, start):
    machine.write("run/p2pd/paused", "")
    assert start(machine).report()["mode"] == "paused" and machine.all_acs() == {0x1D}


def test_version_1_state_still_restores(machine):
    machine.write("run/p2pd/state.json", (FIRST / "state-workstation.json").read_bytes())
    for port in PORTS:
        machine.set_acs(port, 0)
    machine.p2pctl("restore")
    assert [machine.acs(port) for port in PORTS] == [0x5D] + [0x1D] * 6


def test_a_version_1_capture_still_opens():
    report = p2pctl("check", "--json", "--from", FIRST / "capture-two-gpus.json").json
    assert "ACS redirects on 2 of 2 ports; 2 GPUs, 256M to 32G BARs" in report["summary"]
    assert set(alarms(report)) >= {"rebar.small", "acs.redirects", "route.redirected"}
    assert report["pairs"][0]["ceiling_mb_per_s"] == 31508
