"""Each way of moving data has its own result, and so have all GPUs at once."""

import contextlib
import os
import pty
import subprocess

import pytest

from gpu.conftest import Rig, words
from harness import alarms, reboot

A, B = "0000:03:00.0", "0000:04:00.0"
# Two switches of two GPUs each, below one more.
TWO_SWITCHES = "host 00.0\nroot 01.0\n up 00.0\n" + "".join(
    f"  down 0{n}.0 acs=0000\n   up 00.0\n" + "".join(
        f"    down 0{m}.0 acs=0000\n     nvidia 00.0\n" for m in range(2)) for n in range(2))


def ways(row):
    return {way["way"]: way["result"] for way in row["ways"]}


def verdicts(rig):
    return [pair["verdict"] for pair in rig.check()["pairs"]]


@pytest.fixture
def four(scratch):
    return Rig(scratch / "rig", TWO_SWITCHES)


@pytest.mark.parametrize("method, tried", [
    ("all", ["write", "read", "flag", "copy", "both", "ipc"]),
    ("kernel", ["write", "read", "flag"]), ("copy", ["copy"])])
def test_each_method_has_its_ways(rig, method, tried):
    report = rig.test("--json", "--method", method).json
    assert [list(ways(row)) for row in report["tests"]] == [tried] * 2
    assert (report["load"] is None) == (report["collective"] is None) == (method != "all")


def test_kernels_go_first_and_the_all_reduce_last(nvidia):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(nvidia.command(), env=nvidia.environment(), stdout=subprocess.DEVNULL,
                          stderr=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):  # the end of a terminal's output
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    stages = [b"kernel writes", b"kernel reads", b"copy engine", b"both ways at once",
              b"two processes", b"all GPUs at once", b"all-reduce"]
    assert sorted(stages, key=shown.index) == stages


def test_more_pairs_start_the_runtime_no_more_often(four, scratch):
    four.test("gpu0", "gpu1", starts=scratch / "one")
    four.test(starts=scratch / "six")
    one, six = (len((scratch / name).read_text().split()) for name in ("one", "six"))
    # Two processes for the pairs, one that tries the library, and one for each rank.
    assert (one, six) == (2 + 1 + 2, 2 + 1 + 4)


@pytest.mark.parametrize("lie, result", [("hang", "hang"), ("crash", "error"), ("lose", "corrupt")])
def test_a_bad_copy_engine_does_not_condemn_the_kernels(rig, lie, result):
    run = rig.test("--json", "--timeout", "8s", "--size", "64K", lie=lie, only="copy")
    for row in run.json["tests"]:
        assert ways(row) == {"write": "ok", "read": "ok", "flag": "ok", "copy": result}
        assert row["result"] == result
    advice = rig.check()["steps"][0]["do"]
    assert "Only the copy engine" in advice and "NCCL_P2P_DISABLE" not in rig.p2pctl("check").out


def test_bad_kernels_do_not_spare_the_copy_engine(rig):
    row = rig.rows(lie="crash", only="write")[0]
    assert ways(row) == {"write": "error", "read": "ok", "copy": "ok"}
    assert "Only the copy engine" not in rig.p2pctl("check").out


@pytest.mark.parametrize("way", ["write", "read", "copy", "ipc"])
def test_fast_ways_do_not_hide_a_slow_one(rig, way):
    run = rig.test("--json", "--strict", lie="crawl", only=way)
    row = run.json["tests"][0]
    assert (run.status, row["result"], ways(row)[way]) == (1, "slow", "slow")
    assert row["mb_per_s"] == pytest.approx(1000, abs=5)
    assert verdicts(rig) == ["degraded"] and alarms(rig.check()) == {"test.slow": "warn"}


@pytest.mark.parametrize("shared, result", [(26000, "slow"), (36000, "ok")])
def test_both_ways_are_held_against_twice_one_way(rig, shared, result):
    for row in rig.rows(shared=shared):
        assert ways(row) == dict.fromkeys(ways(row), "ok") | {"both": result}
        assert row["ways"][4]["mb_per_s"] == pytest.approx(shared, abs=40)
    assert verdicts(rig) == ["degraded" if result == "slow" else "good"]


def test_a_slow_direction_is_not_blamed_on_running_both(nvidia):
    there, back = nvidia.rows(lie="crawl", only=B)
    assert (ways(there)["both"], ways(back)["write"]) == ("ok", "slow")


@pytest.mark.parametrize("way", ["both", "ipc"])
def test_damage_in_a_harder_way_stands_until_that_way_passes(rig, way):
    row = rig.rows(lie="flip", only=way)[0]
    assert (row["result"], ways(row)[way], ways(row)["write"]) == ("corrupt", "corrupt", "ok")
    rig.test("--force", "--method", "kernel")
    assert verdicts(rig) == ["unsafe"]
    rig.test("--force", "gpu1", "gpu0")
    assert verdicts(rig) == ["good"]


def test_a_run_that_could_not_share_does_not_clear_damage_in_sharing(nvidia):
    nvidia.test(lie="flip", only="ipc")
    nvidia.test("--force", lie="no-ipc")
    assert verdicts(nvidia) == ["unsafe"]


def test_a_buffer_that_cannot_be_shared_is_not_blamed_on_the_path(rig):
    run = rig.test("--json", lie="no-ipc")
    row = run.json["tests"][0]
    assert (run.status, ways(row)["ipc"], ways(row)["both"]) == (1, "error", "ok")
    assert "cannot be exported" in row["detail"]
    steps = " ".join(step["do"] for step in rig.check()["steps"])
    assert "two processes cannot share" in steps and "reseat" not in steps
    rig.test("--method", "copy")
    assert verdicts(rig) == ["unknown"]
    rig.test()
    assert verdicts(rig) == ["good"]


@pytest.mark.parametrize("lie, value", [("legacy-ipc", "0"), ("dmabuf-ipc", "1")])
def test_the_setting_that_lets_two_processes_share_is_found(amd, lie, value):
    report = amd.test("--json", lie=lie).json
    assert report["state"] == "warn"
    for row in report["tests"]:
        assert (row["result"], row["environment"]) == ("ok", {"HSA_ENABLE_IPC_MODE_LEGACY": value})
    assert f"HSA_ENABLE_IPC_MODE_LEGACY={value}" in amd.check()["steps"][0]["do"]


def test_one_gpu_shares_a_buffer_with_itself(rig):
    to_host, from_host = rig.rows("gpu0")
    assert ways(to_host) == dict.fromkeys(["write", "flag", "copy", "ipc"], "ok")
    assert ways(from_host) == dict.fromkeys(["read", "flag", "copy"], "ok")
    assert ways(rig.rows("gpu0", lie="lose", only="ipc")[0])["ipc"] == "corrupt"


def test_more_gpus_than_nvidias_driver_allows_peers(make_rig):
    report = make_rig(*["nvidia 00.0"] * 10).test("--json", "--size", "4K").json
    assert report["state"] == "ok" and len(report["tests"]) == 90
    assert len(report["load"]["gpus"]) == len(report["collective"]["gpus"]) == 10


def test_two_makers_are_each_tested_among_themselves(make_rig):
    report = make_rig(*["nvidia 00.0"] * 2, *["amd 00.0"] * 3).test("--json", "--size", "4K").json
    assert [row["result"] for row in report["tests"]].count("ok") == 2 + 6
    assert (len(report["runtimes"]), report["collective"]["library"]) == (2, "rccl")


def test_the_load_of_two_gpus(rig):
    load = rig.test("--json").json["load"]
    assert (load["result"], load["ceiling_mb_per_s"]) == ("ok", 63016)
    assert load["mb_per_s"] == pytest.approx(52000, abs=40)


def test_the_load_names_the_link_that_flows_share(four):
    load = four.test("--json", shared=52000).json["load"]
    assert load["result"] == "ok" and load["mb_per_s"] == pytest.approx(52000, abs=60)
    assert (load["limit"], load["ceiling_mb_per_s"]) == (A, 63016)
    assert f"the link from 0000:02:00.0 to {A} (Gen4 x16), which 2 of the 4" in load["detail"]


@pytest.mark.parametrize("lie, result, severity, verdict", [
    ("crawl", "slow", "warn", "good"), ("flip", "corrupt", "fail", "unsafe"),
    ("crash", "error", "warn", "good")])
def test_a_fault_that_shows_only_under_load(four, lie, result, severity, verdict):
    report = four.test("--json", lie=lie, only="load").json
    assert {row["result"] for row in report["tests"]} == {"ok"}
    assert report["load"]["result"] == result and report["state"] != "ok"
    assert (report["collective"] is None) == (result == "corrupt")

    reboot(four)
    four.test("--force", "gpu0", "gpu1", "gpu2")
    assert alarms(four.check()) == {f"test.{result}": severity} and set(verdicts(four)) == {verdict}
    four.test(*four.check()["steps"][0]["command"].split()[3:])
    assert alarms(four.check()) == {}


def test_the_load_leaves_out_what_has_failed_alone(make_rig):
    rig = make_rig(*["nvidia 00.0"] * 3)
    report = rig.test("--json", "--force", lie="lose", only=A).json
    assert report["load"]["result"] == "ok" and A not in report["load"]["gpus"]


@pytest.mark.parametrize("now, shown", [("2x16", "Gen2 x16"), ("4x4", "Gen4 x4")])
def test_a_link_that_stays_slow_under_load_is_named(make_rig, now, shown):
    rig = make_rig("nvidia 00.0", f"nvidia 00.0 now={now}", "nvidia 00.0")
    report = rig.test("--json").json
    named = f"the link from 0000:02:01.0 to {B} ran at {shown} and not Gen4 x16"
    for row in report["tests"]:
        assert (named in row["detail"]) == (B in (row["from"], row["to"]))
    assert report["load"]["errors"] == named
    assert "ran at" not in rig.test(lie="nvlink").out


def test_an_uplink_counts_only_for_traffic_that_crosses_it(nvidia):
    nvidia.poke("0000:01:00.0", 0x68 + 0x12, 0x44)
    assert "ran at" not in nvidia.test().out
    nvidia.set_acs("0000:02:00.0", 0x1D)
    assert "to 0000:01:00.0 ran at Gen4 x4" in words(nvidia.test())


def test_replays_are_named_by_their_gpu(nvidia):
    text = words(nvidia.test(lie="replays", only=B))
    assert f"PCIe replays on {B}" in text and f"replays on {A}" not in text
    assert "replay" not in nvidia.test().out


def test_after_three_pairs_have_hung_the_rest_need_force(make_rig):
    rig = make_rig(*["nvidia 00.0"] * 4)
    rows = rig.rows("--size", "4K", lie="deaf")
    assert sorted(row["result"] for row in rows) == ["hang"] * 6 + ["skipped"] * 6
    assert {row["result"] for row in rig.rows("--size", "4K", "--force", lie="deaf")} == {"hang"}


def test_a_gpu_that_stops_responding_ends_the_run(make_rig):
    rig = make_rig(*["nvidia 00.0"] * 3)
    dead = "\udcff" * 64
    report = rig.test("--json", "--force", lie="crash", write=f"{rig.device(B)}/config={dead}").json
    assert [row["result"] for row in report["tests"]] == ["error"] + ["skipped"] * 5
    assert f"{B} no longer responds" in report["notes"][0] and report["collective"] is None
