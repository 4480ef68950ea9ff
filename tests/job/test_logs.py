"""Jobs' logs, alone and beside a capture."""

import random

import pytest
import yaml

from harness import TOP, alarms, findings, p2pctl
from job.common import (AMD, NVIDIA, addresses, bus_id, copy_test, host, info, ring, switch, table,
                        warn)
from manual.test_schemas import REPORT, closed, errors

TWO = ["0000:03:00.0", "0000:04:00.0"]
PAIR = host(switch(NVIDIA, NVIDIA))
SHM = "SHM/direct/direct"
MESSAGES = yaml.safe_load((TOP / "conf/collectives.yaml").read_text())["messages"]
TIMEOUT = ("[rank1]:[E ProcessGroupNCCL.cpp:1616] [Rank 1] Watchdog caught collective operation "
           "timeout: WorkNCCL(SeqNum={}, OpType=ALLREDUCE) ran for 600020 milliseconds")


def read(lines, machine=None, *verb):
    capture = ["--from", machine.write("capture", machine.p2pctl("capture").out)] if machine else []
    return p2pctl(*verb or ["check", "--json"], "--from", "-", *capture,
                  stdin="\n".join(lines).encode())


def connections(report):
    return [(pair["a"], pair["b"], pair["transport"]) for pair in report["job"]["connections"]]


def told(report, code):
    return " ".join(f"{each['summary']} {each['remedy']}" for each in findings(report, code))


def test_a_log_alone_is_never_good():
    result = read(ring(TWO) + table(25))
    assert result.status == 3 and result.json["pairs"] == []
    assert not errors(closed(REPORT), result.json)
    assert result.json["job"] == {
        "library": "nccl", "version": "2.27.7", "transport": "p2p",
        "connections": [{"host": "n1", "a": TWO[0], "b": TWO[1], "transport": "p2p"}]}
    assert "NCCL 2.27.7, by P2P" in read(ring(TWO), None, "check").out


def test_no_log_is_no_job(machine):
    assert machine.check()["job"] is None
    text = machine.lspci("-nnvvv") + b"ii libnccl2 2.22.3\n[ 9.000000] vllm[7]: segfault\n"
    assert p2pctl("check", "--json", "--from", "-", stdin=text).json["job"] is None


@pytest.mark.parametrize("paste", [
    "(VllmWorker rank=0 pid=85) {}", "[rank0]: {}", "[default0]:{}", "[1,3]<stdout>:{}", " 0: {}",
    "\x1b[36m(RayWorker pid=5, ip=10.0.0.1)\x1b[0m {}\x1b[32m [repeated 6x across cluster]\x1b[0m",
    "vllm-1  | {}", "2026-01-02T03:04:05.678Z {}", "[2026-01-02 03:04:05.123456] {}", "> {}\r",
    "n7: {}\nn8: [W ProcessGroupNCCL.cpp:1182] a remark\nn9: [2026-01-02 03:04:05.123456] another",
    "{}\nn1:71:91 [1] NCCL INFO Channel 01/0 : 1[1] -> 0[0] via",
    "{}\nn1:71:91 [1] NCCL INFO comm 0x5a rank 1 nranks 2 cudaDev 1 nvmlDev 1 busId 40",
    "n1:71:91 [1] NCCL INFO Setting affinity for GPU 1 to{}", "Loading: 50%\r{}",
])
def test_as_it_is_pasted(paste):
    lines = [*ring(TWO, SHM), warn("Duplicate GPU detected : rank 1"), *table(7.5)]
    clean = read(lines).json
    pasted = read([paste.format(line) if "NCCL" in line or "n1:" not in paste else line
                   for line in lines]).json
    assert (pasted["job"], pasted["findings"]) == (clean["job"], clean["findings"])
    assert connections(clean) == [(*TWO, "shm")] and "7.5 GB/s" in told(clean, "job.path")


@pytest.mark.parametrize("line, transport", [
    ("Channel 00 : 0[3000] -> 1[4000] via direct shared memory", "shm"),
    ("Channel 00/0 : 0[3000] -&gt; 1[4000] via P2P/CUMEM/read", "p2p"),
    ("Channel 00/0 : 0[3000] -\\u003e 1[4000] via P2P/IPC comm 0x17 nRanks 02", "p2p"),
    ("Ring 00 : 0[3000] -> 1[4000] via P2P/direct pointer", "p2p"),
])
def test_forms_of_a_connection(line, transport):
    assert connections(read([info(line)]).json) == [(*TWO, transport)]


@pytest.mark.parametrize("line, library, version", [
    ("RCCL version : 2.27.7-HEAD:0d2c4fd", "rccl", "2.27.7"),
    ("RCCL version 2.18.3+hip6.0 HEAD:2f6d59e+", "rccl", "2.18.3"),
    ("INFO 02-12 [pynccl.py:111] vLLM is using nccl==2.27.5", "nccl", "2.27.5"),
    ("# rccl-tests version 2.17.9 rccl-headers=22803 rccl-library=22707", "rccl", "2.27.7"),
    (info("NCCL version 2.2"), "nccl", None),
])
def test_which_library_ran(line, library, version):
    job = read([line]).json["job"]
    assert (job["library"], job["version"]) == (library, version)


def net(sender, receiver, via="NET/IB/0/GDRDMA"):
    return [info(f"Channel 00/0 : 1[1] -> 2[0] [{half}] via {via}", node=node)
            for node, half in [(sender, "send"), (receiver, "receive")]]


def test_several_hosts():
    lines = ring(TWO) + ring(TWO, SHM, node="n2")
    job = read(lines + net("n1", "n2")).json["job"]
    assert job["transport"] == "mixed"
    assert [(pair["host"], pair["transport"]) for pair in job["connections"]] == [
        ("n1", "p2p"), ("n2", "shm")]
    assert "GPUDirect" not in told(read(lines + net("n1", "n2")).json, "job.no-p2p")
    assert "no GPUDirect RDMA" in told(read(lines + net("n1", "n2", "NET/IB/0")).json, "job.no-p2p")


def test_ranks_in_separate_containers(build):
    lines = [info(f"comm 0x5a rank 0 nranks 2 cudaDev 0 nvmlDev 0 busId {bus_id(gpu)} commId 1",
                  node=node) for gpu, node in zip(TWO, ["4fa1", "9c07"])]
    report = read(lines + net("4fa1", "9c07", "NET/Socket/0"), build(PAIR)).json
    assert alarms(report) == {"job.no-p2p": "warn"} and "--uts host" in told(report, "job.no-p2p")


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: message["cause"][:30])
def test_each_known_message_has_its_cause_and_cure(message):
    for text in [message["text"]] if isinstance(message["text"], str) else message["text"]:
        report = read([warn(text)]).json
        assert message["cause"] in told(report, "job") and message["cure"] in told(report, "job")
        assert (report["state"] == "fail") == (message["when"] == "error")


def test_an_unknown_failure_is_quoted_as_text():
    lines = [warn("an early remark"), warn("the \x07cause"), info("transport.cc:160 -> 2"),
             warn("an effect"), "RuntimeError: NCCL error: unhandled system error"]
    assert ": the \\x07cause" in told(read(lines).json, "job.error")
    lines = ["[rank0]: ncclSystemError: System call", "[rank0]: Last error:", "[rank0]: the cause"]
    assert "here: the cause" in told(read(lines).json, "job.error")


def test_the_job_took_the_path(build):
    machine = build(PAIR)
    assert read(ring(TWO), machine).status == 0
    for verb in ["check"], ["explain", "gpu0", "gpu1"]:
        assert "The job used P2P, which is the path" in read(ring(TWO), machine, *verb).out
    numbered = [line for line in ring(TWO) if "busId" not in line]
    assert connections(read(numbered, machine).json) == [(*TWO, "p2p")]
    # In a container, these numbers could be any two of three.
    report = read(numbered, build(host(switch(*[NVIDIA] * 3)))).json
    assert not findings(report, "job.path") and connections(report)[0][0].startswith("ffffffff")


@pytest.mark.parametrize("description, gpus, options, more, severity, why", [
    (PAIR, 2, {}, [], "warn", "default allows P2P"),
    (PAIR, 2, {}, [info("NCCL_P2P_DISABLE set by environment to 1")], "warn", "turned off"),
    (PAIR, 2, {}, [info("NCCL_P2P_LEVEL set by environment to NVL")], "warn", "route is farther"),
    (host(NVIDIA, NVIDIA, intel=True), 2, {}, [], "info", "NCCL_P2P_LEVEL=PHB pays"),
    # On AMD's processors it depends on the job's GPUs, and on the version.
    (host(*[NVIDIA] * 4), 2, {}, [], "warn", "default allows P2P"),
    (host(*[NVIDIA] * 4), 3, {}, [], "info", "By default NCCL"),
    (host(*[NVIDIA] * 4), 3, {"version": "2.21.5"}, [], "warn", "default allows P2P"),
    (host(AMD, AMD, intel=True), 2, {},
     ["RCCL version : 2.27.7", info("NCCL_P2P_LEVEL set by environment to SYS")], "info",
     "Recent RCCL"),
    (host(*[NVIDIA + " id=10de:2684"] * 2), 2, {}, [], "info", "refused on this machine"),
])
def test_why_it_took_another(build, description, gpus, options, more, severity, why):
    machine = build(description)
    report = read(ring(addresses(machine)[:gpus], SHM, **options) + more, machine).json
    assert {finding["severity"] for finding in findings(report, "job.no-p2p")} == {severity}
    assert why in told(report, "job.no-p2p")


def test_the_network_within_one_host(build):
    lines = [info(f"Channel 00/0 : 0[3000] -> 1[4000] [{half}] via NET/Socket/0")
             for half in ("send", "receive")]
    report = read(lines, build(PAIR)).json
    assert connections(report) == [(*TWO, "net")] and "/dev/shm" in told(report, "job.no-p2p")


def test_another_machines_log_is_refused(build):
    result = read(ring([TWO[0], "0000:c1:00.0"]), build(PAIR))
    assert (result.status, result.out) == (2, "") and "0000:c1:00.0" in result.err


@pytest.mark.parametrize("lines, verdict, codes", [
    (ring(TWO) + table(25), "good", {}),
    (ring(TWO) + table(1.85), "degraded", {"job.slow": "warn"}),
    (ring(TWO) + table(80), "unknown", {"job.corrupt": "warn"}),
    (ring(TWO) + table(25, "6.71089e+07"), "unsafe", {"job.corrupt": "fail"}),
    (ring(TWO) + table(25, "1e-07"), "good", {}),
    (ring(TWO) + table(25, "N/A"), "good", {}),
    (ring(TWO) + ["# Out of bounds values : 4 FAILED"], "unsafe", {"job.corrupt": "fail"}),
    (table(25, "96"), "unknown", {"job.corrupt": "fail"}),
    (ring(TWO, SHM) + table(9, "96"), "good", {"job.corrupt": "fail", "job.no-p2p": "warn"}),
    (ring(TWO) + [TIMEOUT.format(1)], "unknown", {"job.hang": "fail"}),
    (ring(TWO) + [TIMEOUT.replace("SeqNum={}, ", "")], "unknown", {"job.hang": "fail"}),
    (ring(TWO) + [warn("failed to peer with device 1")], "unknown", {"job.error": "fail"}),
    (ring(TWO) + ["torch.OutOfMemoryError", TIMEOUT.format(3)], "good", {"job.error": "fail"}),
    (ring(TWO) + [warn("something new")], "good", {"job.error": "warn"}),
    (ring(TWO, node="a.mlgroup.corp"), "good", {}),
    (ring(TWO, SHM) + table(1.2), "good", {"job.slow": "warn", "job.no-p2p": "warn"}),
    (table(1.2), "unknown", {"job.slow": "warn"}),
    ([info("Channel 00/0 : 0[3001] -> 1[4001] via P2P/IPC"), *table(25, "96")], "unsafe",
     {"job.corrupt": "fail"}),
    (copy_test([], 500, 20), "unknown", {"job.corrupt": "warn"}),
    (copy_test([], 20, 20, "CANNOT"), "unknown", {"job.no-p2p": "warn"}),
    (ring(TWO) + [TIMEOUT.format(808)], "good", {"job.hang": "fail"}),
    (copy_test(TWO, 26, 20), "good", {}),
    (copy_test(TWO, 0.8, 20), "degraded", {"job.slow": "warn"}),
    (copy_test(TWO, 500, 20), "unknown", {"job.corrupt": "warn"}),
    (copy_test(TWO, 20, 20, "CANNOT"), "unknown", {"job.no-p2p": "warn"}),
])
def test_what_a_run_shows_outranks_the_registers(build, lines, verdict, codes):
    report = read(lines, build(PAIR)).json
    assert (report["pairs"][0]["verdict"], alarms(report)) == (verdict, codes)


@pytest.mark.parametrize("size", [2, 3, 4])
def test_no_cut_of_a_bad_log_leaves_its_gpus_good(build, size):
    machine = build(host(switch(*[NVIDIA] * 4)))
    gpus = addresses(machine)[4 - size:]
    whole = ring(gpus)
    dice = random.Random(size)
    for _ in range(25):
        lines = [line for line in whole if dice.random() < 0.5]
        report = read(lines + table(25, "96"), machine).json
        assert [pair for pair in report["pairs"]
                if {pair["a"], pair["b"]} <= set(gpus) and pair["verdict"] == "good"] == []


def test_wrong_results_over_gpudirect(build):
    machine = build(host(switch(NVIDIA, "nic 00.0")))
    report = read(net("n1", "n2") + table(9, "96"), machine).json
    assert report["nics"][0]["verdict"] == "unknown" and "GDR_LEVEL" in told(report, "job.corrupt")


def test_a_hang_is_cured_by_the_machines_steps(build):
    lines = ring(TWO) + [TIMEOUT.format(1)]
    report = read(lines, build(host(switch(NVIDIA + " iommu=DMA", NVIDIA)))).json
    assert {"iommu.translated", "job.hang"} <= set(report["steps"][0]["codes"])
    assert "IOMMU" not in told(read(lines, build(PAIR)).json, "job.hang")


def test_hosts_with_like_names():
    lines = [f"12:00:01 [77] {row}" for row in ring(TWO, node="n12") + ring(TWO, SHM, node="gn12")]
    assert [pair["host"] for pair in read(lines).json["job"]["connections"]] == ["n12", "gn12"]


def test_a_job_with_many_hosts_is_read():
    far = [info(f"Channel 00/0 : 0[0] -> {rank}[0] [send] via NET/IB/0") for rank in range(8, 5000)]
    assert connections(read(far + ring(TWO)).json) == [(*TWO, "p2p")]


def test_rates_are_held_against_the_ceiling(build):
    machine = build(PAIR)
    assert "19.6 GB/s, which is 62% of a ceiling of 31.5" in told(
        read(ring(TWO) + table(19.6), machine).json, "job.path")
    assert "26.0 GB/s, which is 82% of a ceiling of 31.5" in told(
        read(copy_test(TWO, 26, 20), machine).json, "job.path")


def test_too_many_hosts():
    result = read([info("a remark", node=f"n{number}x") for number in range(1025)])
    assert (result.status, result.out) == (2, "") and "1024 hosts" in result.err
