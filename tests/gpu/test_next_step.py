"""What the owner is told to do after a transfer has gone wrong."""

import pytest

from gpu.conftest import Rig

ON_ROOT_PORTS = "host 00.0\nroot 01.0 acs={0}\n nvidia 00.0\nroot 02.0 acs={0}\n nvidia 00.0\n"


def steps_after(rig, *arguments, **settings):
    rig.test("--force", *arguments, **settings)
    return rig.check()["steps"]


@pytest.mark.parametrize("iommu, acs", [("identity", "001d"), ("identity", "0000"),
                                        ("none", "001d")])
def test_after_a_hang_only_what_is_not_so_yet_is_tried(scratch, iommu, acs):
    rig = Rig(scratch / "rig", f"default iommu={iommu}\n" + ON_ROOT_PORTS.format(acs))
    [step] = steps_after(rig, "--method", "kernel", lie="deaf")
    assert ("IOMMU off" in step["do"]) == (iommu != "none")
    assert ("root-ports.yaml" in step["do"]) == (acs == "001d")
    assert "cables" in step["do"] and step["codes"] == ["test.hang"]
    assert step["command"] == "sudo p2pctl test --force 0000:01:00.0 0000:02:00.0"


def test_a_slow_transfer_points_to_the_cables_and_costs_no_isolation(nvidia):
    [step] = steps_after(nvidia, "--size", "8M", lie="crawl")
    assert step["codes"] == ["test.slow"]
    assert "cables" in step["do"] and "IOMMU" not in step["do"]


def test_a_finding_that_explains_the_failure_is_cured_first(make_rig):
    rig = make_rig("nvidia 00.0", "nvidia 00.0", above="default iommu=DMA\n/proc/cmdline ro")
    cure, without_loader, again = steps_after(rig, lie="flip")
    assert without_loader["command"] == "sudo p2pctl fix --prepare"
    assert "iommu=pt" in cure["do"] and cure["codes"] == ["iommu.translated", "test.corrupt"]
    assert again["command"].startswith("sudo p2pctl test --force")
    assert "test.corrupt" in rig.check()["summary"]


def test_a_refusal_that_was_tested_is_not_tested_again(nvidia):
    [step] = steps_after(nvidia, lie="refuse")
    assert (step["codes"], step["command"]) == (["driver.nvidia-refused", "test.refused"], None)


def test_after_a_reboot_the_step_is_the_test_that_can_show_the_cure(nvidia):
    steps_after(nvidia, lie="flip")
    nvidia.write("proc/sys/kernel/random/boot_id", "1" * 32)
    [step] = nvidia.check()["steps"]
    assert "rebooted" in step["do"] and "IOMMU" in step["do"]
    assert step["command"].startswith("sudo p2pctl test --force")
