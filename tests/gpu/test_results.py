"""What a test's result does to the report, and for how long."""

import json
import os
import shutil
import subprocess

import pytest

from harness import ENVIRONMENT, alarms, ask, p2pctl, reboot, until

A, B = "0000:03:00.0", "0000:04:00.0"
PORT = "0000:02:01.0"
GEFORCE = "nvidia 00.0 id=10de:2684 bar=32G bar-max=32G"
ACROSS_THE_CPU = "host 00.0\nroot 01.0 acs=0000\n nvidia 00.0\nroot 02.0 acs=0000\n nvidia 00.0"


def pair_of(report):
    [pair] = report["pairs"]
    return pair["verdict"], pair["tested"] and pair["tested"]["result"]


def test_only_a_transfer_earns_works(nvidia):
    before = nvidia.check()
    assert "looks good" in before["summary"]
    assert before["steps"][-1]["command"] == "sudo p2pctl test"
    assert nvidia.p2pctl("explain", A, B).out.rstrip().endswith("sudo p2pctl test gpu0 gpu1")
    nvidia.test()
    after = nvidia.check()
    assert after["summary"].startswith("P2P works for 1 pair") and after["steps"] == []
    assert "p2pctl test" not in nvidia.p2pctl("explain", A, B).out
    assert after["pairs"][0]["tested"] == {"result": "ok", "mb_per_s": pytest.approx(26000, abs=20)}


@pytest.mark.parametrize("settings, verdict, result, severity", [
    ({"lie": "lose", "only": B}, "unsafe", "corrupt", "fail"),
    ({"lie": "deaf"}, "unsafe", "hang", "fail"),
    ({"lie": "crash"}, "unknown", "error", "warn"),
    ({"lie": "refuse"}, "refused", "refused", "warn"),
    ({"mb_per_s": 1850}, "degraded", "slow", "warn"),
])
def test_the_worse_direction_outranks_a_clean_host(nvidia, settings, verdict, result, severity):
    nvidia.test(**settings)
    report = nvidia.check()
    by_nvml = {"driver.nvidia-refused": "warn"} if result == "refused" else {}
    assert pair_of(report) == (verdict, result)
    assert alarms(report) == {f"test.{result}": severity} | by_nvml
    nvidia.test("--force")
    assert pair_of(nvidia.check()) == ("good", "ok")


@pytest.mark.parametrize("card, predicted", [
    ("nvidia 00.0 id=10de:2684 bar=32G bar-max=32G", "refused"),
    ("nvidia 00.0 iommu=DMA", "unsafe")])
def test_a_transfer_outranks_what_was_predicted(make_rig, card, predicted):
    rig = make_rig(card, card)
    assert pair_of(rig.check()) == (predicted, None)
    rig.test("--force")
    assert (pair_of(rig.check()), alarms(rig.check())) == (("good", "ok"), {})
    rig.test("--force", lie="lose")
    assert pair_of(rig.check()) == ("unsafe", "corrupt")


def test_a_transfer_does_not_excuse_a_port_or_an_untested_pair(make_rig):
    rig = make_rig(*["nvidia 00.0 iommu=DMA"] * 3)
    rig.set_acs("0000:02:00.0", 0x1D)
    rig.test("--force", "gpu1", "gpu2")
    report = rig.check()
    assert [pair["verdict"] for pair in report["pairs"]] == ["unsafe", "unsafe", "good"]
    assert {"acs.redirects", "iommu.translated"} <= set(alarms(report))


BAD_NEWS = pytest.mark.parametrize("lie, result", [
    ("flip", "corrupt"), ("deaf", "hang"), ("fault", "error"), ("crawl", "slow")])


def result_of(rig):
    return pair_of(rig.check())[1]


@pytest.mark.parametrize("arguments, lie", [
    (["--method", "copy"], ""), (["--method", "kernel"], ""), (["--size", "127M"], ""),
    ([], "no-jit"), ([], "crash"), ([], "refuse"), (["--size", "8M"], "crawl")])
def test_a_weaker_test_does_not_hide_a_failure(nvidia, arguments, lie):
    nvidia.test(lie="lose", only="read")
    text = " ".join(nvidia.test("--force", *arguments, lie=lie).out.split())
    assert ("still stands" in text) == (lie in ("", "no-jit"))
    assert pair_of(nvidia.check()) == ("unsafe", "corrupt")


@BAD_NEWS
def test_bad_news_is_cleared_only_at_its_own_size(nvidia, lie, result):
    nvidia.test("--size", "1G", lie=lie)
    assert "1024M or more" in " ".join(nvidia.test("--force").out.split())
    report = nvidia.check()
    assert pair_of(report)[1] == result
    [command] = [step["command"] for step in report["steps"]
                 if "p2pctl test" in (step["command"] or "")]
    nvidia.test(*command.split()[3:])
    assert pair_of(nvidia.check()) == ("good", "ok")
    assert not list((nvidia.root / "var/lib/p2pd/tests").iterdir())


@pytest.mark.parametrize("second", [["--size", "4K"], ["--method", "copy"]])
def test_an_easier_failure_does_not_lower_the_bar(nvidia, second):
    nvidia.test("--size", "256M", lie="flip")
    nvidia.test("--force", *second, lie="flip")
    nvidia.test("--force", *second)
    nvidia.test("--force")
    assert result_of(nvidia) == "corrupt"


def test_each_bad_result_has_its_own_bar(nvidia):
    nvidia.test("--size", "1G", lie="crawl")
    nvidia.test("--method", "copy", lie="flip")
    assert result_of(nvidia) == "corrupt"
    nvidia.test("--force", "--method", "copy")
    assert pair_of(nvidia.check()) == ("degraded", "slow")


def test_repeating_a_failure_stores_no_more(nvidia):
    for _ in range(3):
        nvidia.test("--force", lie="flip")
    assert len(list((nvidia.root / "var/lib/p2pd/tests").iterdir())) == 2


def test_without_kernels_copies_clear_what_copies_found(nvidia):
    nvidia.test(lie="flip no-jit")
    nvidia.test("--force", lie="no-jit")
    assert pair_of(nvidia.check()) == ("good", "ok")


@pytest.mark.parametrize("arguments, settings", [
    (["--size", "1"], {}), (["--size", "127M"], {}), (["--size", "8M"], {"lie": "crawl"})])
def test_a_small_transfer_does_not_make_a_pair_safe(make_rig, arguments, settings):
    rig = make_rig(*["nvidia 00.0 iommu=DMA"] * 2)
    run = rig.test("--force", *arguments, **settings)
    assert ("not kept" in run.err) == (not settings)
    assert pair_of(rig.check()) == ("unsafe", "slow" if settings else None)


def test_a_small_pass_leaves_a_full_one_alone(nvidia):
    assert nvidia.test().err == ""
    nvidia.test("--size", "4K", mb_per_s=400)
    assert nvidia.check()["pairs"][0]["tested"]["mb_per_s"] == pytest.approx(26000, abs=20)


@pytest.mark.parametrize("method, named", [
    ("all", "a test transfer ran"), ("copy", "by copy engine"), ("kernel", "by kernels")])
def test_works_names_what_was_run(nvidia, method, named):
    text = " ".join(nvidia.test("--method", method).out.split())
    assert named in nvidia.check()["pairs"][0]["reason"]
    assert "No job was run" in text and "safe" not in text


def test_copies_alone_do_not_make_a_pair_safe(make_rig):
    rig = make_rig(*["nvidia 00.0 iommu=DMA"] * 2)
    rig.test("--force", "--method", "copy")
    assert pair_of(rig.check()) == ("unsafe", "ok") and "iommu.translated" in alarms(rig.check())


def test_a_failure_outlasts_the_gpu_falling_off_the_bus(nvidia):
    nvidia.test(lie="ones")
    config = (nvidia.device(B) / "config").read_bytes()
    (nvidia.device(B) / "config").write_bytes(b"\xff" * 4096)
    assert "test.corrupt" in alarms(nvidia.p2pctl("apply", "--json").json)
    (nvidia.device(B) / "config").write_bytes(config)
    assert pair_of(nvidia.check()) == ("unsafe", "corrupt")


def test_a_timeout_before_any_data_has_moved_does_not_fail_the_machine(nvidia, scratch):
    os.mkfifo(scratch / "libcuda.so.1")  # loading it never ends
    run = subprocess.run(nvidia.command("--timeout", "1s"), stdout=subprocess.PIPE,
                         env=ENVIRONMENT | {"LD_LIBRARY_PATH": scratch})
    assert b"longer --timeout" in b" ".join(run.stdout.split())
    assert alarms(nvidia.check()) == {"test.error": "warn"}


def test_one_good_direction_proves_nothing(nvidia):
    nvidia.test()
    (nvidia.root / f"run/p2pd/tests/{A}-{B}.json").unlink()
    assert pair_of(nvidia.check()) == ("good", None)


def test_a_failure_against_the_host_counts(make_rig):
    rig = make_rig("nvidia 00.0")
    rig.test(lie="flip")
    assert alarms(rig.check()) == {"test.corrupt": "fail"}
    assert [step["command"] for step in rig.check()["steps"]] == [f"sudo p2pctl test --force {A}"]


def test_a_speed_above_the_ceiling_is_not_called_normal(nvidia):
    text = nvidia.test(mb_per_s=90000).out
    assert "above its ceiling" in text and "normal" not in text


def resize_bar(rig):
    path = rig.device(B) / "resource"
    lines = path.read_text().split("\n")
    start = int(lines[1].split()[0], 16)
    lines[1] = f"{start:#x} {start + 2**28 - 1:#x} {lines[1].split()[2]}"
    path.write_text("\n".join(lines))


def bind_again(rig):
    link = rig.device(A) / "driver"
    link.with_name("new").symlink_to(link.readlink())
    link.with_name("new").rename(link)


def set_iommu(rig, mode):
    for group in (rig.root / "sys/kernel/iommu_groups").iterdir():
        (group / "type").write_text(mode + "\n")


CHANGES = pytest.mark.parametrize("change", [
    lambda rig: rig.set_acs(PORT, 0x1D),
    lambda rig: rig.set_acs(PORT, 0x01),
    lambda rig: rig.write("proc/sys/kernel/random/boot_id", "0" * 32),
    reboot,
    lambda rig: rig.write("sys/module/nvidia/version", "595.45\n"),
    lambda rig: set_iommu(rig, "DMA"),
    resize_bar,
    bind_again,
], ids=["route", "ACS bit", "boot ID", "reboot", "driver version", "IOMMU", "BAR", "binding"])


@CHANGES
def test_a_change_ends_a_pass(nvidia, change):
    nvidia.test()
    change(nvidia)
    assert nvidia.check()["pairs"][0]["tested"] is None


@CHANGES
def test_no_change_ends_a_failure(nvidia, change):
    nvidia.test(lie="flip", only=A)
    change(nvidia)
    nvidia.p2pctl("apply")
    assert pair_of(nvidia.check()) == ("unsafe", "corrupt")


def test_a_root_ports_acs_ends_only_a_pass_that_crossed_it(nvidia, scratch):
    across = type(nvidia)(scratch / "across", ACROSS_THE_CPU)
    for rig, result in (across, None), (nvidia, "ok"):
        rig.test()
        assert result_of(rig) == "ok"
        rig.set_acs("0000:00:01.0", rig.acs("0000:00:01.0") ^ 0x1D)
        assert result_of(rig) == result


def test_a_narrower_link_between_switch_and_cpu_ends_a_pass(nvidia):
    nvidia.set_acs(PORT, 0x1D)
    nvidia.test()
    assert result_of(nvidia) == "ok"
    nvidia.poke("0000:01:00.0", 0x68 + 0x12, 0x44)
    assert result_of(nvidia) is None


@BAD_NEWS
def test_bad_news_outlives_restore_restarts_and_reboots(nvidia, start, lie, result):
    daemon = start(nvidia)
    nvidia.test(lie=lie, only="" if lie == "deaf" else A)
    for command in "restore gpu0", "apply gpu0", "restore", "apply":
        nvidia.p2pctl(*command.split())
        assert pair_of(daemon.report())[1] == result
    daemon.stop()
    reboot(nvidia)
    daemon = start(nvidia)
    assert pair_of(daemon.report())[1] == result
    nvidia.test("--force")
    assert pair_of(daemon.report()) == ("good", "ok")


def test_a_refusal_lasts_for_its_boot(nvidia):
    nvidia.test(lie="refuse")
    bind_again(nvidia)
    nvidia.p2pctl("apply")
    assert result_of(nvidia) == "refused"
    reboot(nvidia)
    assert result_of(nvidia) is None


def test_a_cure_that_took_a_reboot_is_proved_by_a_test_and_ends_with_the_cure(nvidia):
    nvidia.test(lie="flip")
    reboot(nvidia)
    nvidia.write("sys/module/nvidia/version", "595.45\n")
    assert nvidia.check()["steps"][0]["command"] == f"sudo p2pctl test --force {A} {B}"
    nvidia.test("--force")
    assert pair_of(nvidia.check()) == ("good", "ok")
    reboot(nvidia)
    assert pair_of(nvidia.check()) == ("good", None)

    (nvidia.root / "sys/module/nvidia/version").unlink()
    assert pair_of(nvidia.check()) == ("unsafe", "corrupt")


def test_a_pass_by_way_of_the_cpu_does_not_clear_the_switch(nvidia):
    nvidia.test(lie="flip")
    nvidia.set_acs(PORT, 0x1D)
    nvidia.test("--force")
    assert result_of(nvidia) == "ok"
    nvidia.p2pctl("apply")
    assert pair_of(nvidia.check()) == ("unsafe", "corrupt")


def test_a_pass_on_another_route_does_not_let_a_new_kernel_clear_the_old(nvidia):
    nvidia.test(lie="flip")
    nvidia.set_acs(PORT, 0x1D)
    nvidia.test("--force")
    reboot(nvidia)
    nvidia.write("proc/sys/kernel/osrelease", "7.1.0\n")
    assert result_of(nvidia) is None
    nvidia.set_acs(PORT, 0)
    assert pair_of(nvidia.check()) == ("unsafe", "corrupt")
    nvidia.test("--force")
    assert pair_of(nvidia.check()) == ("good", "ok")


@pytest.mark.parametrize("settings, verdict", [
    ({"lie": "refuse"}, "refused"), ({"lie": "mig"}, "refused"), ({"display": A}, "unsafe")])
def test_a_pass_ends_when_the_driver_answers_otherwise(make_rig, settings, verdict):
    rig = make_rig(GEFORCE, GEFORCE)
    rig.test()
    assert pair_of(ask(rig, "check", "--json").json) == ("good", "ok")
    assert pair_of(ask(rig, "check", "--json", **settings).json) == (verdict, None)


def test_a_pass_does_not_excuse_a_patched_drivers_small_bar(make_rig):
    rig = make_rig(*["nvidia 00.0 id=10de:2684 bar=256M bar-max=32G"] * 2)
    rig.test("--force")
    assert pair_of(rig.check()) == ("unsafe", "ok")


def test_a_lost_flag_is_not_cleared_by_a_run_that_exchanged_none(make_rig):
    rig = make_rig("amd 00.0", "amd 00.0")
    rig.test(lie="deaf")
    rig.test("--force", lie="coarse")
    assert pair_of(rig.check()) == ("unsafe", "hang")


def test_an_old_failure_asks_for_no_test_that_the_driver_refuses(make_rig):
    rig = make_rig(GEFORCE, GEFORCE)
    rig.test(lie="flip")
    reboot(rig)
    report = ask(rig, "check", "--json", lie="refuse").json
    assert pair_of(report) == ("refused", "corrupt") and report["pairs"][0]["hazard"]
    assert [step["codes"] for step in report["steps"]] == [["advisory.geforce-no-p2p"]]
    assert pair_of(ask(rig, "check", "--json").json) == ("unsafe", "corrupt")


def test_a_refused_transfer_confirms_what_owners_report(make_rig):
    rig = make_rig(*[GEFORCE + " iommu=DMA"] * 2)
    rig.test("--force", lie="refuse")
    (rig.root / "run/p2pd/nvml.json").unlink()
    assert not any(step["reboot"] for step in rig.check()["steps"])


@pytest.mark.parametrize("damage", [
    lambda text: text[:-40], lambda text: json.dumps(json.loads(text) | {"version": 2})])
def test_a_fault_that_cannot_be_read_is_not_forgotten(nvidia, damage):
    nvidia.test(lie="flip")
    for path in (nvidia.root / "var/lib/p2pd/tests").iterdir():
        path.write_text(damage(path.read_text()))
    assert pair_of(nvidia.check()) == ("unknown", "error")
    nvidia.test()
    assert pair_of(nvidia.check()) == ("good", "ok")


def test_an_old_slow_result_does_not_make_a_new_route_safe(nvidia):
    nvidia.test(lie="crawl")
    set_iommu(nvidia, "DMA")
    assert pair_of(nvidia.check()) == ("unsafe", "slow")


@pytest.mark.parametrize("above, card, result", [
    ("root 00.1 acs=none", "nvidia 00.0", "corrupt"), ("", "nvidia 00.0 id=10de:2330", None)])
def test_a_failure_stays_with_its_cards_and_slots(nvidia, scratch, above, card, result):
    nvidia.test(lie="flip")
    kept = shutil.move(nvidia.root / "var", scratch)
    shutil.rmtree(nvidia.root)
    rig = type(nvidia)(nvidia.root, f"host 00.0\n{above}\nroot 01.0\n up 00.0\n"
                       f"  down 00.0 acs=0000\n   {card}\n  down 01.0 acs=0000\n   {card}")
    shutil.move(kept, rig.root)
    reboot(rig)
    assert (rig.check()["pairs"][0]["a"] == A) == (not above)
    assert result_of(rig) == result


def test_a_failure_that_var_cannot_take_is_kept_for_this_boot(nvidia):
    nvidia.write("var/lib/p2pd/tests", "")
    assert "only until the next boot" in nvidia.test(lie="flip").err
    assert result_of(nvidia) == "corrupt"


def test_a_result_that_cannot_be_stored_is_said_to_be_lost(nvidia):
    nvidia.write("run/p2pd/tests", "")
    run = nvidia.test("--json")
    assert run.json["state"] == "ok" and run.err.count("could not be stored") == 1


def test_a_user_is_told_that_results_are_not_kept(nvidia, as_nobody):
    result = nvidia.test(before=as_nobody, lie="flip")
    assert result.status == 1 and "not kept" in result.err
    assert result_of(nvidia) is None


def test_a_user_is_asked_about_a_hazard_unknown_to_the_daemon(make_rig, start, as_nobody):
    rig = make_rig(GEFORCE, GEFORCE)
    assert not start(rig).report()["pairs"][0]["hazard"]
    result = rig.test(before=as_nobody, display=A)
    assert result.status == 3 and "drives a display" in result.err


def test_a_refusal_does_not_hide_an_unsafe_pair_from_the_question(make_rig):
    rig = make_rig(*[GEFORCE + " iommu=DMA"] * 2)
    [pair] = rig.check()["pairs"]
    assert pair["verdict"] == "refused" and "IOMMU" in pair["hazard"]
    run = rig.test("--json")
    assert [row["result"] for row in run.json["tests"]] == ["skipped"] * 2 and "IOMMU" in run.err


def test_a_gpu_that_hung_against_the_host_needs_force(make_rig):
    rig = make_rig("nvidia 00.0")
    rig.test(lie="deaf")
    assert "gpu0 and host are unsafe" in rig.test().err and rig.test().status == 3
    assert rig.test("--force").status == 0 and alarms(rig.check()) == {}


def from_capture(capture):
    return p2pctl("check", "--json", "--from", "-", stdin=capture.encode())


@pytest.mark.parametrize("lie", ["", "flip", "deaf", "crash", "crawl", "refuse"])
@pytest.mark.parametrize("change", [lambda rig: None, bind_again, reboot],
                         ids=["fresh", "binding", "reboot"])
def test_a_capture_carries_the_results(nvidia, lie, change):
    nvidia.test(lie=lie)
    change(nvidia)
    live, captured = nvidia.check(), from_capture(nvidia.p2pctl("capture").out).json
    assert captured["pairs"] == live["pairs"] and captured["steps"] == live["steps"]


def test_a_capture_has_no_boot_id_and_nothing_that_a_runtime_printed(nvidia):
    assert "Memory access fault" in nvidia.rows(lie="crash")[0]["detail"]
    capture = nvidia.p2pctl("capture").out
    assert len(json.loads(capture)["tests"]) == 2
    assert "Memory access" not in capture and nvidia.check()["boot_id"] not in capture


@pytest.mark.parametrize("damage", [{"from": None}, {"result": "fine"}, {"bytes": -1}])
def test_a_capture_with_a_damaged_result_is_refused(nvidia, damage):
    nvidia.test(lie="flip")
    capture = nvidia.p2pctl("capture").json
    capture["tests"][0] |= damage
    result = from_capture(json.dumps(capture))
    assert (result.status, result.out) == (2, "") and f"'{next(iter(damage))}'" in result.err


def test_a_boot_without_a_pass_is_no_regression(make_rig):
    rig = make_rig(GEFORCE, GEFORCE)
    rig.test()
    rig.p2pctl("capture", "--keep")
    reboot(rig)
    assert rig.p2pctl("diff", "--json").json["differences"] == []


def test_the_daemon_drops_a_pass_when_a_root_port_changes(nvidia, scratch, start):
    rig = type(nvidia)(scratch / "across", ACROSS_THE_CPU)
    rig.settings("PollInterval=20ms", "RecheckInterval=1s")
    daemon = start(rig)
    rig.test()
    assert pair_of(daemon.report())[1] == "ok"
    rig.set_acs("0000:00:01.0", 0x1D)
    until(lambda: pair_of(daemon.report())[1] is None)


def test_the_daemon_reports_it_and_forgets_a_pass_for_good(nvidia, start_bus, start):
    bus = start_bus(nvidia)
    daemon = start(nvidia)
    nvidia.test(lie="lose", only=A)
    assert pair_of(daemon.report()) == ("unsafe", "corrupt") and bus.get("State") == "fail"
    assert bus.get("Pairs")[0]["tested"]["data"]["result"]["data"] == "corrupt"
    assert ["nothing arrived" in line for line in daemon.events("test-failed")] == [True]

    nvidia.test("--force")
    metrics = (nvidia.root / "run/p2pd/metrics.prom").read_text()
    assert f'p2pd_pair_tested{{a="{A}",b="{B}",result="ok"}} 1\n' in metrics
    assert f'p2pd_pair_tested_bytes_per_second{{a="{A}",b="{B}"}} 2' in metrics
    daemon.stop()
    daemon = start(nvidia)
    assert pair_of(daemon.report()) == ("good", "ok")

    nvidia.policy("acs: [{name: pex880xx, match: {switch: any}, want: {request-redirect: on}}]")
    nvidia.p2pctl("reload")
    (nvidia.root / "etc/p2pd/policy.d/50-test.yaml").unlink()
    nvidia.p2pctl("reload")
    assert pair_of(daemon.report()) == ("good", None)


@pytest.mark.parametrize("damage", [
    lambda record: "{", lambda record: json.dumps(record | {"version": 2}),
    lambda record: json.dumps(record | {"result": "fine"}),
    lambda record: json.dumps(record | {"to_place": record["from_place"]})])
def test_a_damaged_pass_is_no_result(nvidia, damage):
    nvidia.test()
    path = nvidia.root / f"run/p2pd/tests/{A}-{B}.json"
    path.write_text(damage(json.loads(path.read_text())))
    assert pair_of(nvidia.check()) == ("good", None)
