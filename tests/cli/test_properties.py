"""What must hold across the stages, on random machines. Each test's ID has its seed."""

import itertools
import random

import pytest

import random_machine
from gpu.conftest import Rig
from harness import findings, p2pctl

LIES = ["", "", "", "flip", "deaf", "crash", "crawl", "refuse", "no-jit"]


@pytest.fixture
def rig(scratch, seed):
    return Rig(scratch / "rig", random_machine.describe(seed))


def seeds(count):
    return pytest.mark.parametrize("seed", range(count))


def run_random_tests(rig, seed):
    """Tests a few GPUs and pairs, and may then change a port or reboot."""
    choose = random.Random(seed)
    report = rig.check()
    gpus = [peer["address"] for peer in report["peers"]]
    for _ in range(3):
        rig.test("--force", "--method", choose.choice(["all", "all", "copy", "kernel"]),
                 "--size", choose.choice(["4K", "128M", "128M", "1G"]),
                 *choose.sample(gpus, choose.choice([1, 2, 2, 2])),
                 lie=choose.choice(LIES), bytes=65536)
    if choose.random() < 0.3:
        port = choose.choice(report["ports"])["address"]
        rig.set_acs(port, rig.acs(port) ^ 0x1D)
    if choose.random() < 0.2:
        rig.write("proc/sys/kernel/random/boot_id", "0" * 32)


def pairs_with_unsafe_findings(report):
    """From the findings and not the verdicts. None of these machines has NVLink or xGMI."""
    translated = {peer["address"] for peer in report["peers"] if peer["iommu"] == "translated"
                  and peer["id"].startswith("10de") and peer["driver"] == "nvidia"}
    unsafe = set()
    for finding in report["findings"]:
        ends = {finding["device"], finding["peer"]} - {None}
        for pair in report["pairs"]:
            both = {pair["a"], pair["b"]}
            if finding["code"] in ("test.hang", "test.corrupt", "aer.fatal"):
                applies = ends <= both
            else:
                applies = finding["code"] == "iommu.translated" and both <= translated \
                    and not pair["tested"]
            if applies:
                unsafe.add(frozenset(both))
    return unsafe


def pairs_that_test_would_touch(rig):
    rows = rig.rows("--size", "4K", "--method", "copy")
    return {frozenset((row["from"], row["to"])) for row in rows if row["result"] != "skipped"}


@seeds(60)
def test_an_unsafe_finding_always_gates_test(rig, seed):
    if seed % 3 == 0:
        run_random_tests(rig, seed)
    if seed % 5 == 0:
        gpu = random.Random(seed).choice(rig.check()["peers"])["address"]
        (rig.device(gpu) / "aer_dev_fatal").write_text("TOTAL_ERR_FATAL 1\n")
        assert findings(rig.check(), "aer.fatal") or not any(
            gpu in (pair["a"], pair["b"]) for pair in rig.check()["pairs"])
    report = rig.check()
    hazards = {frozenset((pair["a"], pair["b"])) for pair in report["pairs"] if pair["hazard"]}
    verdicts = {frozenset((pair["a"], pair["b"])) for pair in report["pairs"]
                if pair["verdict"] == "unsafe"}
    assert pairs_with_unsafe_findings(report) | verdicts <= hazards
    assert not hazards & pairs_that_test_would_touch(rig)


def test_the_seeds_reach_unsafe_pairs_under_each_verdict(build):
    """Without them, the test above would prove nothing."""
    reports = [build(random_machine.describe(seed)).check() for seed in range(60)]
    pairs = itertools.chain.from_iterable(report["pairs"] for report in reports)
    assert {pair["verdict"] for pair in pairs if pair["hazard"]} == {"unsafe", "refused"}
    assert sum(len(pairs_with_unsafe_findings(report)) for report in reports) > 10


def assert_capture_agrees(rig):
    capture = rig.p2pctl("capture").out
    live = rig.check()
    captured = p2pctl("check", "--json", "--from", "-", stdin=capture.encode()).json
    for key in "pairs", "nics":
        for ours, theirs in zip(live[key], captured[key], strict=True):
            assert theirs == ours
    assert captured["state"] == live["state"]
    assert live["boot_id"] not in capture and "simulated" not in capture


@seeds(60)
def test_a_capture_gives_its_machines_verdicts(rig):
    assert_capture_agrees(rig)


@seeds(30)
def test_a_capture_gives_its_machines_verdicts_after_tests(rig, seed):
    run_random_tests(rig, seed)
    assert_capture_agrees(rig)
