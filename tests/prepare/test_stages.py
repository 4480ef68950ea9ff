"""The program's own decisions. No fake sysfs enumerates, so tests/vm has what it does to BARs."""

import json

import pytest

from harness import GPUS, PORTS, findings, reboot
from prepare.machines import BOTH, UNBOUND, prepare

RECORD = "etc/p2pd/prepared-boot.json"
HOLD = "etc/modprobe.d/00-p2pd-prepare.conf"
LARGE = UNBOUND.replace("bar=256M", "")


@pytest.fixture
def early(build):
    """Its BARs are large, and it asks for both cures."""
    machine = build(LARGE)
    machine.policy(BOTH)
    return machine


def domains(machine):
    return [(machine.device(address) / "iommu_group/type").read_text().strip()
            for address in (*GPUS, "0000:00:00.0")]


def news(machine):
    report = machine.p2pctl("check", "--json").json
    return [(finding["code"], finding["summary"]) for finding in findings(report, "prepare.")]


def translate(machine):
    reboot(machine)
    for gpu in GPUS:
        (machine.device(gpu) / "iommu_group/type").write_text("DMA\n")


@pytest.mark.parametrize("stage", ["initramfs", "restore", "boot", "recover", "finish"])
def test_it_does_nothing_unless_the_policy_asks(build, stage):
    machine = build(UNBOUND)
    before = machine.hardware(), machine.files()
    result = prepare(machine, stage)
    assert (result.status, result.err) == (0, "")
    assert (machine.hardware(), machine.files()) == before and news(machine) == []


def test_the_daemon_changes_no_bar_and_no_domain(build, start):
    machine = build(UNBOUND)
    machine.policy(BOTH)
    before = machine.hardware()
    start(machine)
    changed = {path for path, content in machine.hardware().items() if before[path] != content}
    assert changed == {machine.device(port).resolve() / name
                       for port in PORTS for name in ("config", "power/control")}


def test_it_says_what_it_did(early):
    said = prepare(early, "boot").err.splitlines()
    assert domains(early) == ["identity", "identity", "DMA"]
    assert said[:2] == [f"{gpu}: p2pd-prepare set its IOMMU group to passthrough" for gpu in GPUS]
    assert news(early) == [("prepare.done", said[2])] and said[2].endswith(" ms")
    assert f"repeat   {GPUS[0]}" in early.p2pctl("fix", "--prepare", "--dry-run").out


def test_with_nothing_to_do_it_records_no_boot(machine):
    machine.policy(BOTH)
    assert "had nothing to do" in prepare(machine, "boot").err
    assert not (machine.root / RECORD).exists()


@pytest.mark.parametrize("stage", ["initramfs", "boot"])
@pytest.mark.parametrize("path, text, reason", [
    ("proc/cmdline", "quiet p2pd.prepare=0", "this boot has p2pd.prepare=0"),
    ("etc/p2pd/p2pd.conf", "[Daemon]\nMode=audit\n", "Mode=audit"),
    (RECORD, "{ damaged", "never finished"),
])
def test_it_can_be_skipped(early, stage, path, text, reason):
    early.write(path, text)
    before = early.hardware()
    assert prepare(early, stage).status == 0 and early.hardware() == before
    [(code, summary)] = news(early)
    assert code == "prepare.not-run" and reason in summary


@pytest.mark.parametrize("stage", ["initramfs", "boot"])
def test_it_leaves_a_kdump_kernel_alone(early, stage):
    early.write("proc/vmcore", "")
    before = early.hardware()
    assert prepare(early, stage).status == 0 and early.hardware() == before


def test_audit_mode_shuts_what_an_older_image_has_opened(early):
    prepare(early, "initramfs")
    early.settings("Mode=audit")
    assert prepare(early, "boot").status == 0 and early.all_acs() == {0x1D}


def test_a_broken_policy_changes_nothing(early):
    early.policy("acs: [", "60-broken.yaml")
    before = early.hardware()
    result = prepare(early, "boot")
    assert result.status == 1 and "60-broken.yaml" in result.err and early.hardware() == before


def test_it_does_not_run_beside_the_daemon(early, start):
    start(early)
    result = prepare(early, "boot")
    assert result.status == 1 and "lock is held" in result.err and "identity" not in domains(early)


def test_a_boot_that_finishes_leaves_no_record(early):
    for _ in range(2):
        translate(early)
        prepare(early, "boot")
        assert domains(early)[0] == "identity" and (early.root / RECORD).exists()
        prepare(early, "finish")
        assert not (early.root / RECORD).exists()


def test_after_a_boot_that_never_finished_it_stays_off_until_asked(early):
    prepare(early, "boot")
    for _ in range(2):
        translate(early)
        assert "never finished" in prepare(early, "boot").err
        prepare(early, "finish")
        assert "identity" not in domains(early)

    assert "so that it runs again" in early.p2pctl("fix", "--prepare", "--yes").out
    translate(early)
    prepare(early, "boot")
    assert domains(early)[0] == "identity"


def test_a_loaded_driver_keeps_the_cards_where_they_are(build):
    """It would take each one as it came back."""
    machine = build(UNBOUND + "/sys/bus/pci/drivers/snd_hda_intel/bind")
    machine.policy("prepare: { bars: true }")
    before = machine.hardware()
    assert "snd_hda_intel is loaded already" in prepare(machine, "boot").err
    assert machine.hardware() == before


def test_the_initramfs_opens_the_ports_and_the_daemon_takes_the_originals(early, start):
    early.set_acs(PORTS[0], 0x5F)
    assert prepare(early, "initramfs").status == 0
    assert early.all_acs() == {0} and domains(early)[:2] == ["identity"] * 2
    assert not (early.root / HOLD).exists()

    assert "2 devices and opened 7 ports from the initramfs" in prepare(early, "boot").err
    start(early)
    assert early.p2pctl("restore").status == 0
    assert [early.acs(port) for port in PORTS] == [0x5F] + [0x1D] * 6


def test_the_initramfs_can_shut_its_ports_again(early, start):
    prepare(early, "initramfs")
    assert prepare(early, "restore").status == 0 and early.all_acs() == {0x1D}

    # It leaves no pause behind.
    start(early)
    assert early.all_acs() == {0}


def test_in_the_initramfs_drivers_wait_for_bars(build):
    machine = build(UNBOUND)
    machine.policy(BOTH)
    cards = [(machine.device(gpu) / "config").read_bytes() for gpu in GPUS]
    prepare(machine, "initramfs")
    assert [(machine.device(gpu) / "config").read_bytes() for gpu in GPUS] == cards
    assert "identity" not in domains(machine)
    held = (machine.root / HOLD).read_text().splitlines()
    assert {"blacklist amdgpu", "install amdgpu true", "blacklist snd_hda_intel"} <= set(held)
    assert "blacklist i915" not in held


def leave_work(machine, record):
    machine.write("run/p2pd/prepare.json",
                  json.dumps({"format": "p2pd-prepare", "version": 1, "state": "cut-short"}))
    machine.write("run/p2pd/prepare-work.json",
                  json.dumps({"format": "p2pd-prepare-work", "version": 1, **record}))


@pytest.mark.parametrize("record", [
    {"sibling_of": "../../x"},
    {"resize": {"root_port": "0000:00:03.0",
                "endpoints": [{"label": "a", "path": "b", "index": 6}]}},
    {"resize": {"root_port": "0000:00:03.0", "endpoints": [{"label": "a"}]}},
])
def test_a_damaged_record_of_work_changes_nothing(early, record):
    leave_work(early, record)
    before = early.hardware()
    result = prepare(early, "recover")
    assert result.status == 1 and "makes no sense" in result.err and early.hardware() == before


def test_a_card_that_cannot_be_set_back_is_kept_from_its_driver(build):
    """It has its new size and the kernel the old one, and a driver holds the switch."""
    machine = build(UNBOUND.replace("id=1000:c010 class", "driver=mpt3sas id=1000:00b2 class")
                    + "/sys/bus/pci/resource_alignment\n/sys/class/pci_bus/0000:00/rescan")
    machine.poke(GPUS[0], 0x208, 15 << 8 | 1 << 5)
    config = (machine.device(GPUS[0]) / "config").read_bytes()
    card = {"label": GPUS[0], "path": "0000:00:03.0/00.0/00.0/00.0/10.0/00.0/00.0/00.0",
            "vendor": 0x1002, "device": 0x7551, "bars": 1, "changes": True,
            "old_bytes": 1 << 28, "new_bytes": 1 << 35}
    leave_work(machine, {"resize": {"root_port": "0000:00:03.0", "endpoints": [card]}})
    assert "no driver will bind" in prepare(machine, "recover").err
    assert (machine.device(GPUS[0]) / "driver_override").read_text() == "none\n"
    assert (machine.device(GPUS[0]) / "config").read_bytes() == config
