"""p2pctl asks NVML which pairs have P2P and NVLink, and root keeps the answer for the daemon."""

import json

import pytest

from harness import TOP, Machine, ask, p2pctl, until

MACHINES = TOP / "tests/cli/machines"
A, B, C = "0000:03:00.0", "0000:04:00.0", "0000:05:00.0"
RTX_A6000 = "nvidia 00.0 id=10de:2230 bar=64G bar-max=64G"  # takes an NVLink bridge
RECORD = "run/p2pd/nvml.json"


def transports(report):
    return [pair["transport"] for pair in report["pairs"]]


@pytest.fixture
def translated(make_rig):
    """Two cards that are unsafe, unless NVLink joins them."""
    return make_rig(RTX_A6000, RTX_A6000,
                    above="default iommu=DMA\n/sys/module/nvidia/version 570.1")


def test_the_answer_ends_the_doubt_about_nvlink(translated):
    assert "unless NVLink joins them" in translated.check()["pairs"][0]["reason"]

    result = ask(translated, "check", "--json")
    assert (result.status, transports(result.json)) == (1, ["pcie"])
    assert result.json["pairs"][0]["verdict"] == "unsafe" and "NVLink" not in result.out

    report = ask(translated, "check", "--json", lie="nvlink").json
    assert (report["state"], transports(report)) == ("ok", ["nvlink"])


def test_nvlink_needs_a_link_that_is_up(translated):
    assert transports(ask(translated, "check", "--json", lie="dead-links").json) == ["pcie"]


def test_each_pair_has_its_own_answer(make_rig):
    report = ask(make_rig(*[RTX_A6000] * 3), "check", "--json", lie="nvlink", only=C).json
    assert transports(report) == ["pcie", "nvlink", "nvlink"]


@pytest.mark.parametrize("verb", [["check"], ["fix"], ["capture"], ["capture", "--keep"]])
def test_the_daemon_gets_the_answer_at_once(translated, start, verb):
    translated.settings("PollInterval=1min")
    daemon = start(translated)
    assert transports(daemon.report()) == ["pcie"]
    ask(translated, *verb, lie="nvlink")
    until(lambda: transports(daemon.report()) == ["nvlink"], seconds=10)


def test_a_capture_carries_the_answer(translated):
    capture = ask(translated, "capture", lie="nvlink").out.encode()
    assert transports(p2pctl("check", "--json", "--from", "-", stdin=capture).json) == ["nvlink"]


def bind_again(machine):
    link = machine.device(B) / "driver"
    link.with_name("new").symlink_to(link.readlink())
    link.with_name("new").rename(link)


@pytest.mark.parametrize("change", [
    bind_again,
    lambda machine: machine.write("sys/module/nvidia/version", "580.2\n"),
    lambda machine: machine.write("proc/sys/kernel/random/boot_id", "f" * 32),
    lambda machine: machine.write(RECORD, (machine.root / RECORD).read_text()[:-40]),
    lambda machine: machine.write(RECORD, json.dumps(
        json.loads((machine.root / RECORD).read_text()) | {"version": 2})),
], ids=["bound again", "another driver", "another boot", "damaged", "a later format"])
def test_the_kept_answer_becomes_void(translated, change):
    ask(translated, "check", lie="nvlink")
    assert transports(translated.check()) == ["nvlink"]
    change(translated)
    assert "unless NVLink joins them" in translated.check()["pairs"][0]["reason"]


@pytest.mark.parametrize("lie, complaint", [
    ("nvml-hang", "did not answer within 5 s"), ("nvml-crash", "crashed"), ("mute", "")])
def test_a_driver_that_fails_to_answer_puts_its_nvlinks_in_doubt(translated, lie, complaint):
    ask(translated, "check", lie="nvlink")
    result = ask(translated, "check", "--json", lie=lie)
    assert transports(result.json) == ["pcie" if complaint else "nvlink"]
    assert ("unless NVLink joins them" in result.out) == bool(complaint)
    assert complaint in result.err and bool(result.err) == bool(complaint)


@pytest.mark.parametrize("cards", [
    ["nvidia 00.0"], ["nvidia 00.0", "nvidia 00.0 driver=vfio-pci"], ["amd 00.0"] * 2,
    ["nvidia 00.0 driver=nouveau"] * 2])
def test_other_machines_do_not_start_the_helper(make_rig, cards):
    assert ask(make_rig(*cards), "check", lie="nvml-crash").err == ""


def test_a_file_is_not_asked_about(translated, scratch):
    (scratch / "capture").write_text(translated.p2pctl("capture").out)
    assert ask(translated, "check", "--from", scratch / "capture", lie="nvml-crash").err == ""


def test_the_timer_wakes_no_gpu_to_ask(translated):
    (translated.device(B) / "power/runtime_status").write_text("suspended\n")
    assert ask(translated, "capture", "--keep", lie="nvml-crash").err == ""
    assert "crashed" in ask(translated, "check", lie="nvml-crash").err


def test_a_dry_run_uses_the_answer_and_keeps_nothing(translated):
    assert "iommu=pt" not in ask(translated, "fix", "--dry-run", lie="nvlink").out
    assert not (translated.root / RECORD).exists()


def test_another_user_gets_the_answer_and_keeps_nothing(translated, as_nobody):
    result = ask(translated, "check", "--json", before=as_nobody, lie="nvlink")
    assert (transports(result.json), result.err) == (["nvlink"], "")
    assert not (translated.root / RECORD).exists()


@pytest.mark.parametrize("line", [
    'RegistryDwords: "RMForceP2PType=1"',
    'RegistryDwords: "RMPcieP2PType=1; rmforcep2ptype=0x1"',
    'RegistryDwordsPerDevice: "pci=0000:03:00.0;RMForceP2PType=1"'])
def test_a_registry_key_rules_nvlink_out(scratch, line):
    machine = Machine(scratch / "hgx", (MACHINES / "nvswitch.machine").read_text())
    assert set(transports(machine.check())) == {"nvlink"}
    machine.write("proc/driver/nvidia/params", line + "\n")
    assert set(transports(machine.check())) == {"pcie"}
