"""p2pctl test, on runtimes that lie."""

import contextlib
import ctypes
import json
import os
import pty
import shutil
import signal
import subprocess

import pytest

from gpu.conftest import children_of, is_alive, words
from harness import BUILD, ENVIRONMENT, Result, reboot, until

A, B = "0000:03:00.0", "0000:04:00.0"


def results(rows):
    return [row["result"] for row in rows]


def test_a_good_pair(rig):
    result = rig.test("--json")
    assert (result.status, result.json["schema"], result.json["state"]) == (0, 1, "ok")
    for row, ends in zip(result.json["tests"], [(A, B), (B, A)], strict=True):
        assert row == {
            "from": ends[0], "to": ends[1], "result": "ok",
            "mb_per_s": pytest.approx(26000, abs=20), "ceiling_mb_per_s": 31508,
            "latency_us": pytest.approx(1.5, abs=0.01),
            "detail": "kernel writes 26.0, kernel reads 26.0, copy engine 26.0, "
                      "both ways at once 52.0, two processes 26.0 GB/s",
            "environment": {},
            "ways": [{"way": way, "result": "ok", "detail": "",
                      "mb_per_s": rate and pytest.approx(rate, abs=40)}
                     for way, rate in [("write", 26000), ("read", 26000), ("flag", None),
                                       ("copy", 26000), ("both", 52000), ("ipc", 26000)]]}


@pytest.mark.parametrize("way, name", [("copy", "copy engine"), ("write", "kernel writes"),
                                       ("read", "kernel reads")])
@pytest.mark.parametrize("lie, detail", [
    ("lose", "nothing arrived"),
    ("ones", "every word is all ones"),
    ("tail", "2 of 524800 words never arrived, at offsets 0x400ff0 to 0x400fff"),
    ("flip", "1 of 524800 words are wrong, at offsets 0x200800 to 0x200807"),
])
def test_damage_is_found_in_each_way(rig, way, name, lie, detail):
    result = rig.test("--json", lie=lie, only=way)
    assert (result.status, result.json["state"]) == (1, "fail")
    for row in result.json["tests"]:
        assert (row["result"], row["mb_per_s"]) == ("corrupt", None)
        assert row["detail"].startswith(f"{name}: {detail}")


def test_damage_that_starts_only_under_load(rig):
    assert rig.rows(lie="late")[0]["ways"][0]["detail"].startswith("at full speed, 1 of")
    assert rig.rows("--force", lie="tire")[0]["ways"][0]["detail"] == "once warm, nothing arrived"


def test_loss_in_one_direction(rig):
    assert results(rig.rows(lie="lose", only=B)) == ["ok", "corrupt"]


def test_each_method_uses_only_its_own_ways(rig):
    assert results(rig.rows("--method", "copy", lie="lose", only="write")) == ["ok", "ok"]
    assert results(rig.rows("--method", "kernel", lie="lose", only="copy")) == ["ok", "ok"]


def test_a_flag_that_never_shows_is_a_hang(rig):
    row = rig.rows(lie="deaf")[0]
    assert row["result"] == "hang" and "in round 1 of 1" in row["detail"]


@pytest.mark.parametrize("speed, result, cell, verdict", [
    (26000, "ok", "26.0 82%", "These speeds are normal"),
    (19600, "ok", "19.6 62%~", "below normal, but usable"),
    (1850, "slow", "1.9 5%!", "! is slow"),
])
def test_speed_is_judged_against_the_ceiling(nvidia, speed, result, cell, verdict):
    assert results(nvidia.rows(mb_per_s=speed + 5)) == [result] * 2
    run = nvidia.test(mb_per_s=speed + 5)
    assert f"gpu0 gpu1 gpu0 . {cell} gpu1 {cell} ." in words(run) and verdict in words(run)
    assert "ceiling of 31.5 GB/s, anything from 15.8 GB/s is fine" in words(run)
    assert run.status == 0
    assert nvidia.test("--strict", mb_per_s=speed).status == (result == "slow")


def test_a_small_transfer_is_not_slow_for_the_cost_of_starting_it(nvidia):
    assert results(nvidia.rows("--size", "4K", mb_per_s=400)) == ["ok", "ok"]


def test_nvlink_has_no_pcie_ceiling(nvidia):
    row = nvidia.rows(lie="nvlink", mb_per_s=1000)[0]
    assert (row["result"], row["ceiling_mb_per_s"]) == ("ok", None) and "NVLink" in row["detail"]


def test_a_refusal_is_not_tried_through_the_host(rig, scratch):
    result = rig.test("--json", lie="refuse", write=f"{scratch}/moved=1")
    assert (result.status, result.json["state"]) == (0, "warn")
    assert results(result.json["tests"]) == ["refused"] * 2 and not (scratch / "moved").exists()


@pytest.mark.parametrize("lie, result, detail", [
    ("refuse", "refused", "the chipset is not supported"),
    ("mig", "skipped", "MIG"),
    ("prohibited", "skipped", "prohibited"),
    ("busy", "skipped", "in use"),
    ("fault", "error", "CUDA_ERROR_ILLEGAL_ADDRESS"),
])
def test_what_nvidias_driver_says(nvidia, lie, result, detail):
    row = nvidia.rows(lie=lie)[0]
    assert row["result"] == result and detail in row["detail"]


@pytest.mark.parametrize("settings, result, detail", [
    ({"lie": "crash"}, "error", "crashed (Aborted) while moving data: Memory"),
    ({"lie": "fault", "only": "write"}, "error", "failed with"),
    ({"lie": "full"}, "skipped", "too little free memory"),
    ({"lie": "no-jit"}, "ok", "the kernels did not run"),
    ({"gpus": A}, "skipped", f"no GPU at {B}"),
])
def test_trouble_in_either_runtime(rig, settings, result, detail):
    row = rig.rows(**settings)[0]
    assert row["result"] == result and detail in row["detail"] and "\x1b" not in row["detail"]


def test_a_build_without_clang_copies_and_says_so(rig, scratch):
    program = shutil.copy(BUILD / "p2pctl", scratch)
    (scratch / "conf").symlink_to(BUILD / "conf")
    (scratch / "p2p-probe").symlink_to(BUILD / "tests/gpu/p2p-probe-without-kernels")

    def first_row(**settings):
        command = [program, *rig.command("--json")[1:]]
        run = subprocess.run(command, env=rig.environment(**settings), capture_output=True)
        return Result(run).json["tests"][0]

    row = first_row()
    assert row["result"] == "ok" and "made without clang" in row["detail"]
    assert row["mb_per_s"] == pytest.approx(26000, abs=20)
    assert first_row(lie="lose")["result"] == "corrupt"


def test_amd_without_fine_grained_memory_exchanges_no_flags(make_rig):
    row = make_rig("amd 00.0", "amd 00.0").rows(lie="coarse")[0]
    assert (row["result"], row["latency_us"]) == ("ok", None) and "no flags" in row["detail"]


def test_with_no_runtime_the_state_is_unknown(nvidia, scratch):
    (scratch / "libcuda.so.1").touch()  # hides any real one
    result = Result(subprocess.run(nvidia.command(), capture_output=True,
                                   env=ENVIRONMENT | {"LD_LIBRARY_PATH": scratch}))
    assert result.status == 3 and "cannot be loaded" in words(result)
    assert "libcuda.so.1" in result.out


def test_gpus_in_use_need_force(nvidia):
    assert nvidia.test(lie="busy").status == 3
    assert results(nvidia.rows("--force", lie="busy")) == ["ok", "ok"]


def test_amd_gpus_in_use_need_force(make_rig):
    rig = make_rig("amd 00.0", "amd 00.0")
    kfd = "sys/class/kfd/kfd"
    rig.write(f"{kfd}/topology/nodes/1/properties", "domain 0\nlocation_id 1024\n")
    rig.write(f"{kfd}/topology/nodes/1/gpu_id", "4711\n")
    rig.write(f"{kfd}/proc/77/vram_4711", "0\n")
    assert results(rig.rows()) == ["ok", "ok"]
    rig.write(f"{kfd}/proc/77/vram_4711", "4096\n")
    assert f"{B} is in use" in rig.rows()[0]["detail"]
    assert results(rig.rows("--force")) == ["ok", "ok"]


def test_other_makers_are_skipped_with_the_reason(make_rig):
    rig = make_rig("intel 00.0", "intel 00.0", "nvidia 00.0")
    rows = rig.rows()
    assert results(rows) == ["skipped"] * 6 and rig.test().status == 3
    assert "only NVIDIA's and AMD's" in rows[0]["detail"] and "two makers" in rows[1]["detail"]


def test_one_gpu_is_tested_against_the_host(rig):
    rows = rig.rows("gpu1", B)
    assert [(row["from"], row["to"], row["result"]) for row in rows] \
        == [(B, "host", "ok"), ("host", B, "ok")]
    assert results(rig.rows("gpu1", lie="tail", only="read")) == ["ok", "corrupt"]


def test_a_link_that_trained_narrow_shows_against_the_host(make_rig):
    rows = make_rig("nvidia 00.0 now=4x4").rows(mb_per_s=6500)
    assert [(row["result"], row["ceiling_mb_per_s"]) for row in rows] == [("slow", 31508)] * 2


@pytest.mark.parametrize("maker, link", [
    ("nvidia", {"generation": 5, "width": 8, "max_generation": None, "max_width": None}),
    ("amd", None),
])
def test_a_guests_gpu_with_no_port_has_no_ceiling(make_rig, maker, link):
    rig = make_rig(above=f"{maker} 06.0 link=5x16 now=5x8")
    assert rig.check()["peers"][0]["link"] == link
    rows = rig.rows(mb_per_s=6500)
    assert [(row["result"], row["ceiling_mb_per_s"]) for row in rows] == [("ok", None)] * 2


@pytest.mark.parametrize("arguments, error", [
    (["gpu7"], "gpu0, gpu1"), (["--method", "kernal"], "'kernel'"), (["--size", "0"], "size"),
    (["--size", "lots"], "size"), (["--timeout", "soon"], "time"), (["--timeout", "0"], "1s"),
    (["--from", "x"], "--from"),
])
def test_bad_usage(nvidia, arguments, error):
    result = nvidia.test(*arguments)
    assert (result.status, result.out) == (2, "") and error in result.err


def test_errors_counted_meanwhile_explain_a_failure(nvidia):
    counter = nvidia.device(A) / "aer_dev_nonfatal"
    text = words(nvidia.test(lie="ones", write=f"{counter}=TOTAL_ERR_NONFATAL 3"))
    assert f"meanwhile: 3 uncorrectable PCIe errors on {A}" in text and "likely cause" in text


def test_the_diagnosis_explains_a_failure_or_else_says_what_to_try(nvidia):
    assert "The host looks clean" in words(nvidia.test(lie="lose"))
    shutil.rmtree(nvidia.root / "var/lib/p2pd/tests")
    nvidia.set_acs("0000:02:00.0", 0x1D)
    assert "ACS sends it through the CPU" in words(nvidia.test(mb_per_s=1850))


@pytest.fixture
def unsafe(make_rig):
    rig = make_rig(*["nvidia 00.0 iommu=DMA"] * 2)
    assert rig.check()["pairs"][0]["verdict"] == "unsafe"
    return rig


def test_an_unsafe_pair_needs_force(unsafe):
    result = unsafe.test("--json")
    assert results(result.json["tests"]) == ["skipped"] * 2 and "crash" in result.err
    assert results(unsafe.rows("--force")) == ["ok", "ok"]


@pytest.mark.parametrize("answer, result", [(b"y\n", "ok"), (b"\n", "skipped")])
def test_a_terminal_is_asked_and_shown_progress(unsafe, answer, result):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    run = subprocess.run(unsafe.command("--json"), env=unsafe.environment(), stdin=theirs,
                         stderr=theirs, stdout=subprocess.PIPE, timeout=120)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # the end of a terminal's output
        while True:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert results(json.loads(run.stdout)["tests"]) == [result] * 2 and b"[y/N]" in shown
    assert (b"[2/2] gpu1 to gpu0, flags: moving data" in shown) == (result == "ok")


@contextlib.contextmanager
def hanging(rig, scratch):
    """Yields p2pctl and the ID of its helper's worker, once that hangs."""
    mark = scratch / "hangs"
    environment = rig.environment(lie="hang", only="read", write=f"{mark}=1")
    # A shell starts its background jobs with SIGINT ignored.
    command = ["env", "--default-signal=INT", *rig.command("--json")]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        until(mark.exists)
        [supervisor] = children_of(process.pid)
        [worker] = children_of(supervisor)
        yield process, worker


def test_a_hang_names_its_phase_and_the_next_pair_is_tested(nvidia):
    first, second = nvidia.rows("--timeout", "15s", "--method", "copy", lie="hang", only=A)
    assert (first["result"], second["result"]) == ("hang", "ok")
    assert first["detail"] == "copy engine: no answer within 15 s, while moving data"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_helper_and_the_run(nvidia, scratch, how):
    with hanging(nvidia, scratch) as (process, helper):
        process.send_signal(how)
        report = json.load(process.stdout)
    assert [row["detail"] for row in report["tests"]] == ["interrupted"] * 2
    assert process.returncode == 3 and not is_alive(helper)


def test_the_helper_dies_with_p2pctl(nvidia, scratch):
    with hanging(nvidia, scratch) as (process, helper):
        process.kill()
    until(lambda: not is_alive(helper))


def verdict_after_a_reboot(rig):
    reboot(rig)
    return rig.check()["pairs"][0]["verdict"]


def test_a_transfer_that_takes_the_machine_down_counts_as_a_hang(nvidia, scratch):
    with hanging(nvidia, scratch) as (process, helper):
        meanwhile = nvidia.check()
        process.kill()
    assert meanwhile["pairs"][0]["verdict"] == "good"
    assert verdict_after_a_reboot(nvidia) == "unsafe"
    nvidia.test("--force", "--size", "1M")
    assert verdict_after_a_reboot(nvidia) == "unsafe"
    nvidia.test("--force")
    assert verdict_after_a_reboot(nvidia) == "good"


@pytest.mark.parametrize("how, then_test", [(signal.SIGINT, False), (signal.SIGKILL, True)])
def test_a_run_that_the_machine_survived_is_no_hang(nvidia, scratch, how, then_test):
    with hanging(nvidia, scratch) as (process, helper):
        process.send_signal(how)
        process.wait()
    if then_test:
        nvidia.test()
    assert verdict_after_a_reboot(nvidia) == "good"


def test_a_helper_that_cannot_be_killed_ends_the_run(nvidia, scratch):
    """A traced process is not its parent's to reap, just as one that is stuck in a driver."""
    seize, any_child = 0x4206, 0x40000000
    with hanging(nvidia, scratch) as (process, helper):
        if ctypes.CDLL(None).ptrace(seize, helper, None, None) != 0:
            process.kill()
            pytest.skip("ptrace is not allowed here")
        process.terminate()
        report = json.load(process.stdout)
    os.waitpid(helper, any_child)
    assert f"process {helper} cannot be killed" in report["notes"][0]
    assert results(report["tests"]) == ["skipped"] * 2 and process.returncode == 3
