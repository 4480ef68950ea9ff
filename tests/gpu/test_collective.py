"""The all-reduce by NCCL or RCCL, the search for settings, and what is kept of it."""

import contextlib
import json
import os
import pty
import shutil
import signal
import subprocess

import pytest

from gpu.conftest import Rig, words
from harness import BUILD, Result, alarms, p2pctl, reboot, until
from manual.test_reference import bold, members, section

A, B = "0000:03:00.0", "0000:04:00.0"
LEGACY, SIMPLE = "HSA_ENABLE_IPC_MODE_LEGACY=0", "NCCL_PROTO=Simple"
CUMEM, DISABLE, LEVEL = "NCCL_CUMEM_ENABLE=0", "NCCL_P2P_DISABLE=1", "NCCL_P2P_LEVEL=SYS"
ONLY = ["--method", "collective"]
HANGING = [*ONLY, "--timeout", "6s"]
RECORDS = "var/lib/p2pd/group-tests"


def settings(attempt):
    return [f"{name}={value}" for name, value in attempt["environment"].items()]


def attempts(report):
    return [(settings(attempt), attempt["result"]) for attempt in report["collective"]["tried"]]


def verdict(rig):
    return rig.check()["pairs"][0]["verdict"]


def test_a_good_all_reduce(rig):
    report = rig.test("--json", *ONLY).json
    library = "rccl" if rig.check()["peers"][0]["driver"] == "amdgpu" else "nccl"
    attempt = {"environment": {}, "result": "ok", "transport": "p2p", "detail": "",
               "bus_mb_per_s": pytest.approx(19600, abs=20)}
    assert (report["state"], report["tests"], report["load"]) == ("ok", [], None)
    assert f"/lib{library}.so" in report["collective"].pop("path")
    assert report["collective"] == attempt | {
        "gpus": [A, B], "library": library, "version": "2.27.7", "inherited": {}, "cure": None,
        "errors": None, "tried": [attempt]}


@pytest.mark.parametrize("count", [3, 5])
def test_bus_bandwidth_does_not_depend_on_the_number_of_ranks(make_rig, count):
    collective = make_rig(*["amd 00.0"] * count).test("--json", *ONLY).json["collective"]
    assert collective["bus_mb_per_s"] == pytest.approx(19600, abs=20)


def test_one_rank_has_no_bandwidth_and_no_transport(rig):
    collective = rig.test("--json", "gpu1").json["collective"]
    assert [collective[key] for key in ("gpus", "result", "transport", "bus_mb_per_s")] \
        == [[B], "ok", None, None]


def test_it_runs_on_a_refused_pair_and_host_memory_is_no_p2p(rig):
    report = rig.test("--json", lie="refuse").json
    assert [row["result"] for row in report["tests"]] == ["refused"] * 2
    assert attempts(report) == [([], "ok")] and report["collective"]["transport"] == "shm"
    assert "through host memory" in words(rig.test(lie="refuse"))
    assert verdict(rig) == "refused"


def test_a_log_that_names_no_transport_is_no_p2p(rig):
    assert rig.test("--json", *ONLY, lie="quiet").json["collective"]["transport"] is None
    assert "by P2P" not in words(rig.test(*ONLY, lie="quiet"))


def test_the_owners_debug_settings_do_not_hide_the_log(rig):
    own = {"NCCL_DEBUG": "WARN", "NCCL_DEBUG_FILE": "/nonexistent", "NCCL_COMM_ID": "x:1",
           "NCCL_SOCKET_IFNAME": "eth0", "HIP_VISIBLE_DEVICES": "0", "NCCL_ALGO": "Ring"}
    collective = rig.test("--json", *ONLY, env=own).json["collective"]
    assert (collective["transport"], collective["inherited"]) == ("p2p", {"NCCL_ALGO": "Ring"})


def test_a_slow_all_reduce(nvidia):
    report = nvidia.test("--json", *ONLY, bus_mb_per_s=1850).json
    assert (report["state"], report["collective"]["result"]) == ("warn", "slow")
    nvidia.test(*ONLY, env={"NCCL_P2P_DISABLE": "1"})
    assert alarms(nvidia.check()) == {"test.slow": "warn"}


@pytest.mark.parametrize("lie, tried, cure", [
    ("legacy-ipc", [([], "error"), ([LEGACY], "ok")], [LEGACY]),
    ("ll-hang", [([], "hang"), ([SIMPLE], "ok")], [SIMPLE]),
    ("cumem-error", [([], "error"), ([LEGACY], "error"), ([LEGACY[:-1] + "1"], "error"),
                     ([CUMEM], "ok")], [CUMEM]),
    ("legacy-ipc ll-hang", [([], "error"), ([LEGACY], "hang"), ([LEGACY, SIMPLE], "ok"),
                            ([SIMPLE], "error")], [LEGACY, SIMPLE]),
    ("ll-hang cumem-hang", [([], "hang"), ([SIMPLE], "hang"), ([CUMEM], "hang"),
                            ([SIMPLE, CUMEM], "ok")], [SIMPLE, CUMEM]),
])
def test_the_smallest_cure_is_found(amd, lie, tried, cure):
    run = amd.test("--json", "--force", *HANGING, lie=lie)
    collective = run.json["collective"]
    assert (run.status, run.json["state"], attempts(run.json)) == (0, "warn", tried)
    assert (settings(collective), collective["result"], collective["transport"]) \
        == (cure, "ok", "p2p")

    reboot(amd)
    report = amd.check()
    assert (report["state"], verdict(amd), report["collective"]["settings"]) == ("ok", "good", cure)
    assert report["steps"][0]["do"] == f"Start jobs with {' '.join(cure)}."
    assert report["collective"]["version"] == "2.27.7"


def test_each_setting_is_given_with_its_reason_and_the_speed(amd):
    text = words(amd.test(lie="legacy-ipc"))
    assert f"Start jobs with {LEGACY}. Processes then share GPU memory by dma-buf" in text
    assert "19.6 GB/s of bus bandwidth, by P2P" in text and "hipIpcGetMemHandle failed" in text
    assert "NUMA" not in text


def test_a_setting_overrides_the_images_own(amd):
    collective = amd.test("--json", *ONLY, lie="legacy-ipc",
                          env={"HSA_ENABLE_IPC_MODE_LEGACY": "1"}).json["collective"]
    assert settings(collective) == [LEGACY]
    assert collective["inherited"] == {"HSA_ENABLE_IPC_MODE_LEGACY": "1"}


def test_a_needless_setting_is_dropped(amd):
    report = amd.test("--json", "--force", *ONLY, lie="legacy-ipc p2p-flip").json
    assert ([LEGACY, DISABLE], "ok") in attempts(report)
    assert (settings(report["collective"]), report["collective"]["cure"]) == ([DISABLE], None)


def test_a_cause_that_its_setting_does_not_cure_is_explained(amd):
    collective = amd.test("--json", *ONLY, lie="no-ipc").json["collective"]
    assert settings(collective) == [DISABLE] and "later ROCm" in collective["cure"]


@pytest.mark.parametrize("lie, result, expected", [
    ("p2p-flip", "corrupt", "unsafe"), ("p2p-hang", "hang", "unsafe"),
    ("p2p-crash", "error", "good")])
def test_turning_p2p_off_comes_last(nvidia, lie, result, expected):
    report = nvidia.test("--json", "--force", *HANGING, lie=lie).json
    assert attempts(report)[0] == ([], result) and attempts(report)[-1] == ([DISABLE], "ok")
    assert (report["state"], report["collective"]["transport"]) == ("warn", "shm")
    assert verdict(nvidia) == expected and DISABLE in nvidia.check()["steps"][0]["do"]
    assert nvidia.check()["state"] != "ok"


def test_a_later_search_replaces_one_that_was_cut_short(nvidia):
    nvidia.test(*ONLY, lie="p2p-flip")
    nvidia.test("--force", *ONLY, lie="p2p-flip")
    assert [step["codes"] for step in nvidia.check()["steps"]][:2] == [["test.corrupt"]]


def test_p2p_is_kept_within_switches_before_it_is_given_up(scratch):
    rig = Rig(scratch / "rig", "host 00.0\nroot 01.0\n amd 00.0\nroot 02.0\n amd 00.0")
    tried = [added for added, _ in attempts(rig.test("--json", *ONLY, lie="p2p-crash").json)]
    assert tried[-2:] == [["NCCL_P2P_LEVEL=PXB"], [DISABLE]]


def test_a_fault_that_no_setting_cures(rig):
    run = rig.test("--json", lie="broken")
    assert (run.status, run.json["collective"]["result"]) == (1, "error")
    assert settings(run.json["collective"]) == [] and "\x1b" not in rig.test(lie="broken").out
    assert (alarms(rig.check()), verdict(rig)) == ({"library.failed": "warn"}, "good")
    rig.test(*ONLY)
    assert alarms(rig.check()) == {}


@pytest.mark.parametrize("lie", ["far shm-flip", "p2p-crash shm-flip"])
def test_damage_in_host_memory_fails_without_blaming_p2p(nvidia, lie):
    assert nvidia.test("--force", *ONLY, lie=lie).status == 1
    nvidia.test(*ONLY)
    assert (alarms(nvidia.check()), verdict(nvidia)) == ({"library.failed": "fail"}, "good")


def test_a_cause_in_the_log_goes_straight_to_its_cure(rig):
    report = rig.test("--json", *ONLY, lie="small-shm").json
    assert (report["state"], attempts(report)) == ("fail", [([], "error")])
    assert "--shm-size" in report["collective"]["cure"]
    assert "--shm-size" in rig.check()["steps"][0]["do"]


@pytest.mark.parametrize("lie, first", [("far", "shm"), ("split", "mixed")])
def test_a_sound_path_that_is_unused_is_put_to_use(make_rig, lie, first):
    report = make_rig(*["nvidia 00.0"] * 4).test("--json", lie=lie).json
    collective = report["collective"]
    assert (report["state"], settings(collective), collective["transport"]) \
        == ("warn", [LEVEL], "p2p")
    assert [attempt["transport"] for attempt in collective["tried"]] == [first, first, "p2p"]


def test_p2p_that_is_slower_is_left_off(rig):
    report = rig.test("--json", lie="far", shm_mb_per_s=22000).json
    assert (report["state"], settings(report["collective"])) == ("ok", [])
    assert "slower here" in words(rig.test(lie="far", shm_mb_per_s=22000))


@pytest.mark.parametrize("lie, transport", [("far deaf-level", "shm"), ("sockets", "net")])
def test_a_sound_path_that_stays_unused_is_a_warning(rig, lie, transport):
    report = rig.test("--json", lie=lie).json
    assert (report["state"], settings(report["collective"])) == ("warn", [])
    assert report["collective"]["transport"] == transport


def test_the_owners_choice_to_turn_p2p_off_is_named_and_not_undone(rig):
    report = rig.test("--json", env={"NCCL_P2P_DISABLE": "1"}).json
    assert attempts(report) == [([], "ok")] and "turned off" in report["collective"]["cure"]


def test_damage_at_a_wider_level_is_not_forgotten(nvidia):
    report = nvidia.test("--json", lie="far p2p-flip").json
    assert (report["state"], settings(report["collective"])) == ("warn", [])
    assert verdict(nvidia) == "unsafe"
    step = nvidia.check()["steps"][0]
    assert "Do not set NCCL_P2P_LEVEL" in step["do"]
    nvidia.test(*step["command"].split()[3:], lie="far")
    assert verdict(nvidia) == "good"


def test_loss_that_starts_after_the_first_sum(nvidia):
    assert attempts(nvidia.test("--json", *ONLY, lie="p2p-tire").json) == [([], "corrupt")]


def test_a_cure_that_falls_back_to_host_memory_does_not_excuse_p2p(nvidia):
    report = nvidia.test("--json", "--force", *HANGING, lie="p2p-hang cumem-or-shm").json
    assert (settings(report["collective"]), verdict(nvidia)) == ([CUMEM], "unsafe")


def test_a_needed_setting_outlasts_runs_that_could_not_show_it(amd):
    amd.test(*ONLY, lie="cumem-error")
    amd.test("gpu0")
    amd.test(lie="cumem-error", env={"NCCL_CUMEM_ENABLE": "0"})
    amd.test("gpu0")
    assert amd.check()["collective"]["settings"] == [CUMEM]
    assert amd.check()["steps"][0]["do"] == f"Start jobs with {CUMEM}."
    amd.test()
    assert amd.check()["collective"]["settings"] == []


def test_a_library_that_crashes_as_it_loads_is_no_pass(rig):
    run = rig.test("--json", lie="load-crash")
    assert run.status == 3 and "crashed" in run.json["notes"][0]


def test_after_a_hang_it_goes_on_only_if_told_to(nvidia):
    run = nvidia.test("--json", *HANGING, lie="ll-hang")
    assert (run.status, attempts(run.json)) == (1, [([], "hang")])
    assert "--force" in run.json["notes"][0] and verdict(nvidia) == "unsafe"
    step = nvidia.check()["steps"][0]
    assert "A setting may cure it" in step["do"] and "IOMMU" not in step["do"]
    nvidia.test(*step["command"].split()[3:], "--timeout", "6s", lie="ll-hang")
    assert verdict(nvidia) == "good"


@pytest.mark.parametrize("answer, state", [(b"y\n", "warn"), (b"n\n", "fail")])
def test_a_terminal_is_asked_once_and_shown_progress(nvidia, answer, state):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    shown = b""
    with subprocess.Popen(nvidia.command("--json", *ONLY), env=nvidia.environment(lie="p2p-flip"),
                          stdin=theirs, stderr=theirs, stdout=subprocess.PIPE) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # the end of a terminal's output
            while True:
                shown += os.read(ours, 4096)
        assert json.load(process.stdout)["state"] == state
    os.close(ours)
    assert shown.count(b"[y/N]") == 1 and b"all-reduce: moving data of 32K" in shown


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_damage_is_kept_if_the_question_is_never_answered(nvidia, how):
    ours, theirs = pty.openpty()
    with subprocess.Popen(["env", "--default-signal=INT", *nvidia.command(*ONLY)], stdin=theirs,
                          stderr=theirs, env=nvidia.environment(lie="p2p-flip")) as process:
        shown = b""
        while b"[y/N]" not in shown:
            shown += os.read(ours, 4096)
        until(lambda: process.send_signal(how) or process.poll())
    os.close(ours)
    os.close(theirs)
    assert alarms(nvidia.check()) == {"test.corrupt": "fail"}


def test_it_stops_if_a_gpu_no_longer_responds(nvidia):
    dead = "\udcff" * 64
    run = nvidia.test("--json", "--force", *HANGING, lie="ll-hang",
                      write=f"{nvidia.device(B)}/config={dead}")
    assert (run.status, attempts(run.json)) == (1, [([], "hang")])
    assert f"{B} no longer responds" in run.json["notes"][0]


def test_a_failed_transfer_keeps_the_library_away_unless_forced(nvidia):
    assert nvidia.test("--json", lie="flip").json["collective"] is None
    assert nvidia.test("--json", "--force", lie="flip").json["collective"]["result"] == "ok"


@pytest.mark.parametrize("method", ["all", "collective"])
def test_an_unsafe_pair_keeps_the_library_away(make_rig, method):
    rig = make_rig("nvidia 00.0 iommu=DMA", "nvidia 00.0", "nvidia 00.0", "nvidia 00.0")
    rig.test("gpu1", "gpu2", lie="flip")
    collective = rig.test("--json", "--method", method).json["collective"]
    assert collective is None
    assert rig.test("--json", "--method", method, "gpu2", "gpu3").json["collective"]


def test_gpus_in_use_are_left_alone(nvidia):
    run = nvidia.test("--json", *ONLY, lie="busy")
    assert (run.status, run.json["collective"]) == (3, None) and "in use" in run.json["notes"][0]


def test_a_card_of_another_model_joins_only_if_named(make_rig):
    rig = make_rig("nvidia 00.0", "nvidia 00.0", "nvidia 00.0 id=10de:2330")
    assert rig.test("--json", *ONLY).json["collective"]["gpus"] == [A, B]
    assert len(rig.test("--json", *ONLY, "gpu0", "gpu1", "gpu2").json["collective"]["gpus"]) == 3


@pytest.mark.parametrize("arguments, options", [
    (["--size", "127M"], {}), (["--method", "kernel"], {}), ([], {"lie": "broken"}),
    ([], {"env": {"NCCL_P2P_DISABLE": "1"}}), ([], {"lie": "quiet"}), (["gpu0"], {}),
    (ONLY, {"lie": "p2p-crash"}), (ONLY, {"lie": "no-ipc"})])
def test_a_weaker_run_does_not_clear_damage(nvidia, arguments, options):
    nvidia.test(*ONLY, lie="p2p-flip")
    reboot(nvidia)
    nvidia.test("--force", *arguments, **options)
    report = nvidia.check()
    assert (verdict(nvidia), alarms(report)["test.corrupt"]) == ("unsafe", "fail")
    nvidia.test(*report["steps"][0]["command"].split()[3:])
    assert (verdict(nvidia), alarms(nvidia.check())) == ("good", {})
    assert len(list((nvidia.root / RECORDS).iterdir())) == 1


@pytest.mark.parametrize("change", [reboot, lambda rig: rig.set_acs("0000:02:01.0", 0x1D)])
def test_a_pass_is_in_the_report_until_something_changes(nvidia, start, change):
    nvidia.settings("Mode=audit")
    daemon = start(nvidia)
    nvidia.test()
    assert daemon.report()["collective"] == {
        "gpus": [A, B], "library": "nccl", "version": "2.27.7", "result": "ok", "settings": [],
        "transport": "p2p", "bus_mb_per_s": pytest.approx(19600, abs=20)}
    daemon.stop()
    change(nvidia)
    assert nvidia.check()["collective"] is None


def test_an_all_reduce_that_takes_the_machine_down_counts_as_a_hang(nvidia, scratch):
    environment = nvidia.environment(lie="p2p-hang", write=f"{scratch}/hangs=1")
    with subprocess.Popen(nvidia.command(*ONLY), env=environment) as process:
        until((scratch / "hangs").exists)
        process.kill()
    assert verdict(nvidia) == "good"
    reboot(nvidia)
    nvidia.test("--force", *ONLY, env={"NCCL_P2P_DISABLE": "1"})
    assert verdict(nvidia) == "unsafe"
    nvidia.test("--force")
    assert verdict(nvidia) == "good"


@pytest.mark.parametrize("lie", ["", "legacy-ipc", "p2p-flip", "small-shm"])
def test_a_capture_carries_it_without_paths(amd, lie):
    amd.test("--force", *ONLY, lie=lie, env={"NCCL_TOPO_FILE": "/home/owner/topo.xml"})
    capture = amd.p2pctl("capture").out
    live = amd.check()
    captured = p2pctl("check", "--json", "--from", "-", stdin=capture.encode()).json
    assert [captured[key] for key in ("pairs", "steps", "collective")] \
        == [live[key] for key in ("pairs", "steps", "collective")]
    assert "librccl" not in capture and "/home/owner" not in capture


@pytest.mark.parametrize("damage", [{"harm": "ok"}, {"result": "skipped"}, {"bytes": -1}])
def test_a_capture_with_a_damaged_result_is_refused(nvidia, damage):
    nvidia.test(*ONLY, lie="broken")
    capture = nvidia.p2pctl("capture").json
    capture["group_tests"][0] |= damage
    run = p2pctl("check", "--from", "-", stdin=json.dumps(capture).encode())
    assert (run.status, run.out) == (2, "") and f"'{next(iter(damage))}'" in run.err


@pytest.mark.parametrize("damage", [
    lambda text: text[:-40], lambda text: json.dumps(json.loads(text) | {"version": 2})])
def test_a_record_that_cannot_be_read_is_not_forgotten(nvidia, damage):
    nvidia.test(*ONLY, lie="p2p-flip")
    [path] = (nvidia.root / RECORDS).iterdir()
    path.write_text(damage(path.read_text()))
    assert alarms(nvidia.check()) == {"test.error": "warn"}
    nvidia.test()
    assert alarms(nvidia.check()) == {}


@pytest.mark.parametrize("old, new, error", [
    ("when: unused", "when: idle", "idle"), ("set: NCCL_PROTO=Simple", "set: Simple", "NAME=VALUE"),
    ("    set: HSA_ENABLE_IPC_MODE_LEGACY=0", "    set: X=1", "not among the settings")])
def test_a_damaged_data_file_is_refused(nvidia, scratch, old, new, error):
    program = shutil.copy(BUILD / "p2pctl", scratch)
    data = shutil.copytree(BUILD / "conf", scratch / "conf") / "collectives.yaml"
    data.write_text(data.read_text().replace(old, new))
    run = Result(subprocess.run([program, *nvidia.command()[1:]], capture_output=True,
                                env=nvidia.environment()))
    assert (run.status, run.out) == (2, "") and "collectives.yaml:" in run.err and error in run.err


def test_the_manual_has_every_member(amd):
    documented = bold(section("p2pctl-json.5", "# TEST"))
    assert members(amd.test("--json").json) <= documented
