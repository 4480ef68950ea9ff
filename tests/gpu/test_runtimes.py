"""The helper uses each runtime as RCCL, NCCL and nvbandwidth do."""

import subprocess

import pytest

from harness import Result


def results(rows):
    return [row["result"] for row in rows]


@pytest.mark.parametrize("settings", [
    {"chip": "gfx1201"}, {"chip": "gfx942"}, {"chip": "gfx90a", "lie": "old-rocm"}])
def test_flags_are_in_the_memory_that_rccl_would_get(amd, settings):
    for row in amd.rows(**settings):
        assert row["result"] == "ok" and "no flags" not in (row["detail"] or "")


def test_a_kernel_that_starts_late_is_no_hang(rig):
    assert results(rig.rows(lie="tardy")) == ["ok", "ok"]


def test_a_mapping_that_amdgpu_refuses_after_linking_is_a_refusal(amd):
    rows = amd.rows(lie="unmappable")
    assert results(rows) == ["refused"] * 2 and "ACS" in rows[0]["detail"]


@pytest.mark.parametrize("name", ["HSA_ENABLE_SDMA", "HSA_ENABLE_PEER_SDMA", "HSA_REV_COPY_DIR"])
def test_the_callers_environment_does_not_change_which_engine_copies(amd, name):
    run = subprocess.run(amd.command("--json"), env=amd.environment() | {name: "0"},
                         stdin=subprocess.DEVNULL, capture_output=True)
    assert results(Result(run).json["tests"]) == ["ok", "ok"]


@pytest.mark.parametrize("card", ["nvidia", "amd"])
def test_host_buffers_are_on_the_gpus_numa_node(make_rig, card):
    assert results(make_rig(f"{card} 00.0").rows(far=1)) == ["ok", "ok"]


def test_a_job_on_any_partition_makes_the_gpu_busy(amd):
    kfd = "sys/class/kfd/kfd"
    for node in range(4):
        amd.write(f"{kfd}/topology/nodes/{node}/properties", f"location_id {0x400 + node}\n")
        amd.write(f"{kfd}/topology/nodes/{node}/gpu_id", f"{4710 + node}\n")
    assert results(amd.rows()) == ["ok", "ok"]
    amd.write(f"{kfd}/proc/77/vram_4713", "4096\n")
    row = amd.rows()[0]
    assert row["result"] == "skipped" and "0000:04:00.0 is in use" in row["detail"]
