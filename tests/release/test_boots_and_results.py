"""Today's programs go on from the boots, pauses and test results that each release kept."""

import json
import re
import shutil

import pytest

from harness import findings
from release import stored


def each(pattern):
    return pytest.mark.parametrize("path", stored.every(pattern), ids=stored.name_of)


def expected_of(path):
    return stored.read_json(path.with_suffix(".expected.json"))


@each("boots")
@pytest.mark.parametrize("name", ["latest", "previous", "healthy"])
def test_diff_compares_with_a_kept_boot(path, name, build):
    [expected] = [item for item in expected_of(path)["comparisons"] if item["with"] == name]
    machine = build(expected["machine"])
    shutil.copytree(path, machine.root / stored.BOOTS)
    result = machine.p2pctl("diff", "--json")
    assert result.status == 1
    assert stored.without_additions(result.json["differences"], expected["differences"],
                                    "differences") == expected["differences"]


@each("boots")
def test_the_next_boot_sets_a_healthy_latest_one_aside(path, build):
    [expected] = [item for item in expected_of(path)["comparisons"] if item["with"] == "latest"]
    machine = build(expected["machine"])
    shutil.copytree(path, machine.root / stored.BOOTS)
    assert machine.p2pctl("capture", "--keep").status == 0
    for name in "previous.json", "healthy.json":
        assert stored.read_json(machine.root / stored.BOOTS / name)["boot"] \
            == stored.read_json(path / "latest.json")["boot"]


@each("setback.json")
def test_a_worse_boot_still_warns(path, build):
    """The machine has no other fault, so only `lost_device` makes this a warning."""
    expected = expected_of(path)
    machine = build(expected["machine"])
    machine.write(stored.SETBACK, path.read_bytes())
    today = findings(machine.check(), "drift.")
    assert stored.without_additions(today, expected["findings"]) == expected["findings"]
    assert today[0]["summary"] == stored.read_json(path)["summary"]


@each("paused-devices.json")
def test_a_paused_switch_stays_so_until_its_device_is_applied(path, build, start):
    expected = expected_of(path)
    machine = build(expected["machine"])
    machine.write(stored.PAUSED_DEVICES, path.read_bytes())
    report = start(machine).report()
    assert (report["mode"], report["paused"]) == ("enforce", expected["paused"])
    assert stored.without_additions(report["ports"], expected["ports"]) == expected["ports"]

    report = machine.p2pctl("apply", "--json", *expected["paused"]).json
    assert report["paused"] == []
    assert {port["acs_control"] for port in report["ports"] if port["rule"]} == {0}


@each("paused-devices.json")
def test_a_pause_follows_its_device_to_new_bus_numbers(path, build, start):
    """Four more buses give the paused device's address to a GPU on the other switch."""
    expected = expected_of(path)
    empty_ports = "".join(f"root 00.{function} acs=none\n" for function in range(1, 5))
    machine = build(expected["machine"].replace("root", empty_ports + "root", 1))
    machine.write(stored.PAUSED_DEVICES, path.read_bytes())
    assert [port["acs_control"] for port in start(machine).report()["ports"]] \
        == [port["acs_control"] for port in expected["ports"]]


def machine_with_results(path, build):
    expected = expected_of(path)
    machine = build(expected["machine"])
    bindings = stored.bindings(machine)
    for line in path.read_text().splitlines():
        result = json.loads(line)
        # A result holds for one binding of each driver, and no two fake machines share those.
        for address, inode in expected["bindings"].items():
            line = re.sub(f"({address} \\S+ \\S+) {inode} ", f"\\1 {bindings[address]} ", line)
        machine.write(f"{stored.TEST_RESULTS}/{result['from']}-{result['to']}.json", line)
    return machine


@each("test-results.jsonl")
def test_results_count_as_they_did(path, build):
    machine = machine_with_results(path, build)
    outcomes = {key: expected_of(path)[key] for key in ("pairs", "findings")}
    assert stored.without_additions(machine.check(), outcomes) == outcomes


@each("test-results.jsonl")
def test_bad_results_outlive_a_change_and_small_passes_prove_nothing(path, build):
    machine = machine_with_results(path, build)
    assert "It works" not in machine.check()["pairs"][0]["reason"]
    machine.write("sys/module/nvidia/version", "595.45\n")
    machine.p2pctl("apply")
    assert [pair["tested"] for pair in machine.check()["pairs"]] \
        == [None] + [pair["tested"] for pair in expected_of(path)["pairs"][1:]]
