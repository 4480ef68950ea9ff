"""When the steps offer `fix --prepare`, and what they say once it is set up."""

import pytest

from harness import TRANSLATED, WORKSTATION, findings
from prepare.machines import BOTH, GRUB, STOCK, prepare

OFFER = "sudo p2pctl fix --prepare"
NIXOS = "/proc/cmdline init=/nix/store/x/init\n/etc/NIXOS\n/etc/os-release ID=nixos\n"
ENABLED = "etc/systemd/system/sysinit.target.wants/p2pd-prepare.service"
REALLOC = GRUB.replace(" ro", " ro pci=realloc")


def report_of(machine):
    return machine.p2pctl("check", "--json").json


def offers(report):
    return [step for step in report["steps"] if step["command"] == OFFER]


def said(report):
    return " ".join(step["do"] for step in report["steps"])


def test_plain_fix_keeps_to_the_parameters(build):
    machine = build(STOCK + GRUB)
    assert offers(report_of(machine)) == []
    plan = machine.p2pctl("fix", "--dry-run").out
    assert "iommu=pt" in plan and "pci=realloc" in plan and "prepare" not in plan


@pytest.mark.parametrize("description, codes", [
    (TRANSLATED + NIXOS, ["iommu.translated"]),
    (STOCK + NIXOS, ["iommu.translated", "rebar.small"]),
    (STOCK + REALLOC, ["rebar.small"]),
], ids=["no-loader", "both", "stays-small"])
def test_it_is_offered_with_its_caveat(build, description, codes):
    [step] = offers(report_of(build(description)))
    assert sorted(step["codes"]) == codes and "never on a real GPU" in step["do"]
    assert step["reboot"] and not step["automatic"]


@pytest.mark.parametrize("description, policy", [
    (STOCK.replace("bar=256M", "bar=256M bar-max=256M") + REALLOC, ""),
    (STOCK + REALLOC + "/proc/iomem 80000000-dfffffff : PCI Bus 0000:00", ""),
    (STOCK + REALLOC, "prepare: { bars: false }"),
], ids=["the-card", "the-bios", "the-policy"])
def test_it_is_not_offered_in_vain(build, description, policy):
    machine = build(description)
    machine.policy(policy)
    assert offers(report_of(machine)) == []


def test_once_it_is_set_up_the_step_is_a_reboot(build):
    machine = build(STOCK + GRUB)
    machine.policy(BOTH)
    assert "not enabled" in findings(report_of(machine), "prepare.not-run")[0]["summary"]
    assert len(offers(report_of(machine))) == 1

    machine.write(ENABLED, "")
    step = report_of(machine)["steps"][0]
    assert step["do"].startswith("Reboot") and "p2pd.prepare=0" in step["do"]
    assert set(step["codes"]) == {"prepare.not-run", "rebar.small", "iommu.translated"}
    assert "iommu=pt" not in machine.p2pctl("fix", "--dry-run").out


@pytest.mark.parametrize("description, advice", [
    (STOCK, "likely from the initramfs"),
    (STOCK + "/proc/iomem 4000000000-4fffffffff : PCI Bus 0000:00", "raise MMIO High Size"),
    (STOCK.replace("id=1000:c010 class=018000", "id=1000:0097"), "Move 0000:"),
    (STOCK + "/sys/kernel/security/lockdown none [integrity]", "add pci=realloc"),
], ids=["driver", "window", "bystander", "lockdown"])
def test_after_a_refusal_the_step_goes_on_from_its_reason(build, description, advice):
    machine = build(description + GRUB)
    machine.policy(BOTH)
    prepare(machine, "boot")
    report = report_of(machine)
    assert advice in said(report) and offers(report) == []
    assert findings(report, "prepare.not-done")


def test_a_boot_that_skips_it_has_one_step_for_all(build):
    machine = build(STOCK + GRUB.replace(" ro", " ro p2pd.prepare=0"))
    machine.policy(BOTH)
    prepare(machine, "boot")
    advice = said(report_of(machine))
    assert "Boot without p2pd.prepare=0" in advice
    assert "iommu=pt" not in advice and "BIOS" not in advice


def second_card_without_bar(kernel):
    first, _, rest = WORKSTATION.rpartition("amd 00.0")
    return f"{first}amd 00.0 bar-at=0{rest}{GRUB}/proc/sys/kernel/osrelease {kernel}\n"


@pytest.mark.parametrize("kernel, is_at_fault", [
    ("6.12.30", False), ("6.17.0-8-generic", False), ("6.18.13", False), ("6.18.14", True),
    ("6.19.3", False), ("6.19.4", True), ("7.0.0-14-generic", True), ("7.3.8+deb13-amd64", True),
])
def test_a_missing_bar_is_blamed_on_the_kernel_that_loses_it(build, kernel, is_at_fault):
    report = report_of(build(second_card_without_bar(kernel)))
    [finding] = findings(report, "rebar.unassigned")
    assert ("The kernel is likely at fault" in finding["remedy"]) == is_at_fault
    assert ("BIOS" in finding["remedy"]) != is_at_fault
    assert bool(offers(report)) == is_at_fault


def test_a_lone_card_is_not_the_kernels_fault(build):
    machine = build("root 01.0\n amd 00.0 bar-at=0\nroot 02.0\n amd 00.0\n"
                    "/proc/sys/kernel/osrelease 7.0.0")
    assert "BIOS" in findings(report_of(machine), "rebar.unassigned")[0]["remedy"]
