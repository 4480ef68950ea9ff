"""The headline and the steps: one cause first, and nothing asked for in vain."""

import re
import subprocess

import pytest

import random_machine
from harness import GPUS, TRANSLATED, WORKSTATION, alarms, findings

GRUB = """
/proc/cmdline BOOT_IMAGE=/vmlinuz root=/dev/a ro
/etc/default/grub GRUB_CMDLINE_LINUX_DEFAULT="quiet"
"""
UNCURED = TRANSLATED.replace("amd 00.0", "amd 00.0 bar=256M") + GRUB
OWNERS_PARAMETERS = {"iommu=pt", "pci=realloc", "amdgpu.runpm=0", "amdgpu.cwsr_enable=0"}
SEEDS = range(60)


def on_a_switch(*cards, acs="0000"):
    return "host 00.0\nroot 01.0\n up 00.0\n" + "".join(
        f"  down {n:02}.0 acs={acs}\n   {card}\n" for n, card in enumerate(cards))


def commands(report):
    return [step["command"] for step in report["steps"]]


def said_in_steps(report):
    return " ".join(step["do"] for step in report["steps"])


def added_by_fix(machine):
    result = machine.p2pctl("fix", "--yes")
    assert result.status == 0, result.err
    script = """for file in etc/default/grub etc/default/grub.d/*.cfg; do [ ! -e $file ] || . $file
        done; echo "$GRUB_CMDLINE_LINUX_DEFAULT" """
    return set(subprocess.check_output(["sh", "-c", script], cwd=machine.root, text=True).split()
               ) - {"quiet"}


def test_the_reference_workstation_takes_one_fix_and_one_reboot(build):
    machine = build(UNCURED)
    assert [command for command in commands(machine.check()) if command] == ["sudo p2pctl fix"]
    assert added_by_fix(machine) == OWNERS_PARAMETERS

    rebooted = build(WORKSTATION + "/proc/cmdline " + " ".join(OWNERS_PARAMETERS))
    rebooted.p2pctl("apply")
    report = rebooted.check()
    assert (report["state"], commands(report)) == ("ok", ["sudo p2pctl test"])


@pytest.mark.parametrize("description, policy, added", [
    (TRANSLATED + GRUB, "", {"iommu=pt"}),
    (UNCURED, "ignore: [{code: advisory.r9700-profile}]", {"iommu=pt", "pci=realloc"}),
    (UNCURED, "cmdline: [pci=realloc]", {"iommu=pt", "pci=realloc"}),
])
def test_the_owners_parameters_are_only_for_the_same_fault(build, description, policy, added):
    machine = build(description)
    machine.policy(policy)
    assert added_by_fix(machine) == added


def test_fix_shows_its_plan_once_and_briefly(build):
    machine = build(UNCURED)
    short, long = (machine.p2pctl("fix", "--dry-run", *flag).out for flag in ([], ["--verbose"]))
    assert len(short.splitlines()) <= 28
    assert [short.count(parameter) for parameter in OWNERS_PARAMETERS] == [1] * 4
    assert "GRUB_CMDLINE_LINUX" in long and "GRUB_CMDLINE_LINUX" not in short


@pytest.mark.parametrize("above_4g, efi", [(True, True), (True, False), (False, True)])
def test_no_step_asks_for_a_bios_setting_that_is_right(build, above_4g, efi):
    machine = build(UNCURED)
    if not above_4g:
        machine.write("proc/iomem", "c0000000-dfffffff : PCI Bus 0000:00\n")
    if not efi:
        (machine.root / "sys/firmware/efi").rmdir()
    said = said_in_steps(machine.check())
    assert ("Above 4G" in said, "CSM" in said) == (not above_4g, not efi)
    assert "Resizable BAR" in said


@pytest.mark.parametrize("mode, asked", [("identity", False), ("none", True)])
def test_no_step_turns_on_an_iommu_that_is_on(build, mode, asked):
    machine = build(f"default iommu={mode}\n" + WORKSTATION)
    machine.policy("iommu: translated")
    assert ("IOMMU on" in said_in_steps(machine.check())) == asked


def test_a_refusal_without_cure_ends_the_steps_that_would_gain_nothing(build):
    machine = build("default iommu=DMA\n" + on_a_switch("amd 00.0 bar=256M", "nvidia 00.0") + GRUB)
    report = machine.check()
    assert [step["codes"] for step in report["steps"]] == [["driver.mixed-makers"]]
    assert "driver.mixed-makers" in report["summary"] and added_by_fix(machine) == set()


def test_a_step_stays_while_one_pair_gains_by_it(build):
    report = build("default iommu=DMA\n" + on_a_switch(*["amd 00.0"] * 2, "nvidia 00.0")).check()
    assert [finding["severity"] for finding in findings(report, "iommu.translated")] == [
        "fail", "fail", "info"]


def test_a_refusal_that_is_only_reported_leads_and_the_rest_is_conditional(build):
    card = "nvidia 00.0 id=10de:2705 bar=16G bar-max=16G"
    report = build("default iommu=DMA\n" + on_a_switch(card, card)).check()
    assert "advisory.geforce-no-p2p" in report["summary"] and report["state"] == "warn"
    assert "only with a driver that offers P2P" in findings(report, "iommu")[0]["summary"]
    assert "sudo p2pctl test" not in commands(report)


@pytest.mark.parametrize("id, verdict", [("10de:2684", "refused"), ("10de:2bb4", "good")])
def test_no_nccl_setting_is_advised_for_a_refused_pair(build, id, verdict):
    report = build("host 00.0\n" + "".join(
        f"root 0{n}.0\n nvidia 00.0 id={id}\n" for n in (1, 2, 3))).check()
    assert {pair["verdict"] for pair in report["pairs"]} == {verdict}
    assert ("NCCL_P2P_LEVEL=PHB" in str(report)) == (verdict == "good")


@pytest.mark.parametrize("card, testable", [
    ("amd 00.0", True), ("amd 00.0 driver=none", False), ("amd 00.0 bar=256M", False),
    ("intel 00.0", False), ("nvidia 00.0 iommu=DMA", False),
])
def test_only_a_test_that_can_run_is_asked_for(build, card, testable):
    assert ("sudo p2pctl test" in commands(build(on_a_switch(card, card)).check())) == testable


def test_the_headline_names_the_verdicts_cause_and_then_a_worse_fault(build):
    machine = build(on_a_switch("amd 00.0 now=4x4", "amd 00.0"))
    machine.policy("cmdline: [nosmt]")
    report = machine.check()
    assert "(warn: link.narrow on 0000:03:00.0, fail: cmdline.missing)" in report["summary"]
    assert report["steps"][0]["codes"] == ["link.narrow"]


def test_a_guest_without_isolation_comes_before_the_verdict(build):
    report = build(on_a_switch("amd 00.0 bar=256M", "amd 00.0", "amd 00.0 driver=vfio-pci")).check()
    assert report["steps"][0]["codes"] == ["acs.not-isolated"]
    assert "acs.not-isolated" in report["summary"]


def test_an_ignored_fault_is_not_called_ok(build):
    machine = build(on_a_switch("amd 00.0 now=4x4", "amd 00.0"))
    machine.policy("ignore: [{code: link.narrow}]")
    result = machine.p2pctl("check", "--strict")
    assert result.status == 0
    assert result.out.startswith("accepted P2P is degraded for 1 pair (ignored: link.narrow on")


def test_a_regression_is_judged_after_the_policy_has_ignored(build):
    machine = build("default iommu=DMA\n" + on_a_switch("nvidia 00.0", "nvidia 00.0"))
    machine.write("run/p2pd/setback.json",
                  '{"format":"p2pd-setback","version":1,"summary":"Since the boot of 1 May: x"}')
    assert alarms(machine.check())["drift.since-boot"] == "warn"
    machine.policy("ignore: [{code: iommu.translated}]")
    assert alarms(machine.check()) == {}


def test_the_fallback_entry_gets_one_cure(build):
    machine = build(TRANSLATED + GRUB)
    added_by_fix(machine)
    machine.p2pctl("apply")
    machine.write("proc/sys/kernel/random/boot_id", "1" * 32)
    report = machine.check()
    assert [finding["step"] for finding in findings(report, "iommu")] == [1] * len(GPUS)
    assert report["steps"][0]["codes"] == ["iommu.translated", "cmdline.fix-lost"]
    assert "boot the usual one" in report["steps"][0]["do"]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_headline_and_step_1_are_about_the_verdicts_cause(build, seed):
    machine = build(random_machine.describe(seed))
    report = machine.check()
    verdict = re.match(r"P2P is (degraded|unsafe|refused)", report["summary"])
    if not verdict:
        assert not {"degraded", "unsafe"} & {pair["verdict"] for pair in report["pairs"]}
        return
    assert not machine.p2pctl("check").out.startswith("ok")
    code = re.search(r"\(\w+: ([\w.-]+)", report["summary"])[1]
    assert code in report["steps"][0]["codes"]
    if code != "acs.not-isolated":
        # Without a pair of that verdict, the finding could not have decided it.
        ends = {pair[end] for pair in report["pairs"] if pair["verdict"] == verdict[1]
                for end in "ab"}
        assert ends & {finding["device"] for finding in findings(report, code)}


def rebooted_with(description, parameters):
    """The machine as it is if each parameter has its intended effect."""
    effects = {"iommu=pt": (r"iommu=DMA(-FQ)?", "iommu=identity"),
               "pci=realloc": (" bar=256M", ""), "amdgpu.pcie_p2p=1": ("pcie_p2p N", "pcie_p2p Y")}
    for parameter in parameters & set(effects):
        description = re.sub(*effects[parameter], description)
    return description + f"/proc/cmdline BOOT_IMAGE=/vmlinuz {' '.join(parameters)}\n"


@pytest.mark.parametrize("seed", SEEDS)
def test_doing_the_automatic_step_ends_its_findings(build, seed):
    def subjects(report, wanted):
        return {(finding["code"], finding["device"], finding["peer"])
                for finding in report["findings"] if wanted(finding)}

    description = random_machine.describe(seed) + GRUB
    machine = build(description)
    before = machine.check()
    automatic = [n for n, step in enumerate(before["steps"], 1) if step["automatic"]]
    assert [before["steps"][n - 1]["command"] for n in automatic] in ([], ["sudo p2pctl fix"])
    assert ("nothing that" in machine.p2pctl("fix", "--dry-run").out) == (not automatic)

    parameters = added_by_fix(machine)
    rebooted = build(rebooted_with(description, parameters))
    for path in machine.root.glob("etc/p2pd/policy.d/*"):
        rebooted.policy(path.read_text(), path.name)
    for port in before["ports"]:
        if any(f"pci:{port['id']}" in parameter for parameter in parameters):
            rebooted.set_acs(port["address"], 0)
    rebooted.p2pctl("apply")
    after = rebooted.check()
    assert not (subjects(before, lambda finding: finding["step"] in automatic)
                & subjects(after, lambda finding: finding["step"]))
    assert not any(step["automatic"] for step in after["steps"])
