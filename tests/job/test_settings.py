"""What `env` sets, what it does with the owner's settings, and its formats."""

import json
import os
import pwd
import re
import shlex
import subprocess

import pytest

from gpu.conftest import Rig, as_nobody  # noqa: F401
from harness import GPUS, TOP, ask, p2pctl
from job.common import AMD, NVIDIA, addresses, case, env, host, launch, settings, switch

OFF, LEGACY = {"NCCL_P2P_DISABLE": "1"}, {"HSA_ENABLE_IPC_MODE_LEGACY": "0"}
PAIR = host(switch(NVIDIA, NVIDIA))
UNSAFE = host(switch(NVIDIA + " iommu=DMA", NVIDIA))
COLLECTIVE = ["--method", "collective"]


def nic(name):
    return f"nic 00.0 +infiniband/{name}/node_type=1"


def break_link(machine, address):
    (machine.device(address) / "aer_dev_fatal").write_text("TOTAL_ERR_FATAL 1\n")


def test_a_sound_machine_needs_nothing(build):
    machine = build(PAIR)
    before = machine.files(), machine.hardware()
    report = launch(machine)
    assert settings(machine) == {} and report["without_p2p"] == []
    assert "Warning" not in report["said"] and (machine.files(), machine.hardware()) == before


def test_ipc_mode_for_the_kernels_own_amdgpu(machine):
    assert settings(machine) == LEGACY and settings(machine, "gpu0") == {}
    machine.write("sys/module/amdgpu/version", "6.12.12\n")
    assert settings(machine) == {}


def test_the_guide_shows_what_the_workstation_gets(machine):
    machine.p2pctl("apply")
    result, guide = env(machine, "--format", "docker"), (TOP / "docs/jobs.md").read_text()
    assert f"$ p2pctl env --format docker\n{result.out}" in guide
    for setting in "NCCL_IB_DISABLE=1", "NCCL_SOCKET_IFNAME", "--disable-custom-all-reduce":
        assert setting in result.err and setting in guide


def test_a_program_with_its_own_peer_code(build):
    report = ask(build(case("custom-all-reduce-resets-the-host")), "env", "--json").json
    said = " ".join(report["notes"])
    assert len(report["gpus"]) == 2 and not report["without_p2p"]
    assert "--disable-custom-all-reduce" in said and "GGML_CUDA_NO_PEER_COPY" in said
    assert "vLLM" not in ask(build(PAIR), "env", lie="nvlink").err


def test_the_model_counts_the_jobs_gpus(build):
    machine = build(host(*[NVIDIA] * 4))
    assert launch(machine, "--count", 2)["without_p2p"] == []
    report = launch(machine, "--count", 3)
    assert len(report["without_p2p"]) == 3 and "NCCL_P2P_LEVEL=PHB pays" in report["said"]
    assert settings(machine) == {}
    assert "NCCL on three or more GPUs" in machine.check()["pairs"][0]["reason"]


def test_p2p_is_off_for_an_unsafe_pair(build):
    machine = build(UNSAFE)
    assert settings(machine) == OFF and "unsafe for gpu0+gpu1" in launch(machine)["said"]
    machine.policy("ignore: [{ check: iommu }]")
    assert settings(machine) == OFF


def test_sound_links_stay_in_use(build):
    machine = build(host(switch(NVIDIA, NVIDIA), NVIDIA + " iommu=DMA"))
    assert settings(machine) == {"NCCL_P2P_LEVEL": "PXB"}
    assert settings(machine, "gpu0", "gpu1") == {}
    machine = build(host(switch(NVIDIA, NVIDIA, NVIDIA + " iommu=DMA")))
    report = ask(machine, "env", "--json", lie="nvlink", only=addresses(machine)[0]).json
    assert report["environment"]["NCCL_P2P_LEVEL"] == "NVL"


@pytest.mark.parametrize("intel", [False, True])
def test_rccl_may_ignore_it(build, intel):
    machine = build(host(switch(AMD, AMD), intel=intel))
    break_link(machine, "0000:03:00.0")
    assert settings(machine) == LEGACY | OFF
    assert ("Warning: Recent RCCL" in launch(machine)["said"]) == intel


@pytest.mark.parametrize("description, arguments, lies, found", [
    (host(switch(NVIDIA, NVIDIA)), COLLECTIVE, {"lie": "cumem-error"}, {"NCCL_CUMEM_ENABLE": "0"}),
    (host(switch(AMD, AMD)), COLLECTIVE, {"lie": "dmabuf-ipc"}, LEGACY),
    (host(switch(AMD, AMD)), [], {"lie": "dmabuf-ipc"}, {"HSA_ENABLE_IPC_MODE_LEGACY": "1"}),
    (host(switch(NVIDIA, NVIDIA)), [*COLLECTIVE, "--force"], {"lie": "p2p-flip"}, OFF),
    (host(NVIDIA, NVIDIA, intel=True), COLLECTIVE, {"lie": "far"}, {"NCCL_P2P_LEVEL": "SYS"}),
    (host(NVIDIA, NVIDIA, intel=True), COLLECTIVE, {"lie": "far", "shm_mb_per_s": 30000}, {}),
    # NCCL moves data with kernels, so a bad copy engine is no reason to turn its P2P off.
    (host(switch(NVIDIA, NVIDIA)), ["--force"], {"lie": "flip", "only": "copy"}, {}),
    (host(switch(NVIDIA, NVIDIA)), ["--force"], {"lie": "flip", "only": "write"}, OFF),
])
def test_what_a_test_found(scratch, description, arguments, lies, found):
    rig = Rig(scratch / "rig", description)
    rig.test(*arguments, **lies)
    assert settings(rig) == found
    capture = rig.p2pctl("capture").out.encode()
    assert p2pctl("env", "--from", "-", stdin=capture).out == env(rig).out


def test_harm_across_the_cpu_leaves_the_switch_in_use(scratch):
    rig = Rig(scratch / "rig", host(switch(NVIDIA, NVIDIA), NVIDIA))
    rig.test(*COLLECTIVE, "--force", lie="p2p-flip")
    capture = rig.p2pctl("capture").json
    capture["group_tests"][0].update(transport="mixed", environment=["NCCL_P2P_LEVEL=PXB"])
    result = p2pctl("env", "--from", "-", stdin=json.dumps(capture).encode())
    assert "NCCL_P2P_LEVEL=PXB" in result.out and "DISABLE" not in result.out


def test_a_faster_level_needs_the_tested_gpus_and_a_good_route(scratch):
    rig = Rig(scratch / "rig", host(NVIDIA, NVIDIA, NVIDIA, intel=True))
    rig.test(*COLLECTIVE, "gpu0", "gpu1", lie="far")
    assert settings(rig, "gpu0", "gpu1") == {"NCCL_P2P_LEVEL": "SYS"} and settings(rig) == {}

    report = launch(rig, "gpu0", "gpu1", NCCL_P2P_DISABLE="1")
    assert "NCCL_P2P_LEVEL" not in report["environment"]
    assert "Your NCCL_P2P_DISABLE=1, from the environment, stays" in report["said"]

    (rig.device(addresses(rig)[0]) / "iommu_group/type").write_text("DMA\n")
    assert settings(rig, "gpu0", "gpu1") == OFF


def test_nics(build):
    machine = build(host(switch(AMD, nic("mlx5_0")), switch(AMD, nic("mlx5_1")), nic("mlx5_2")))
    assert settings(machine) == LEGACY | {"NCCL_IB_HCA": "=mlx5_0,mlx5_1",
                                          "NCCL_DMABUF_ENABLE": "1"}
    assert env(machine, "--format", "systemd").out.endswith("LimitMEMLOCK=infinity\n")
    machine.write("sys/kernel/mm/memory_peers/amdkfd/version", "1\n")
    machine.write("dev/infiniband/uverbs0", "")
    assert settings(machine, "gpu1") == {"NCCL_IB_HCA": "=mlx5_1"}
    assert settings(machine, "gpu1", NCCL_IB_HCA="mlx5_2") == {}
    assert "/dev/infiniband" in launch(machine)["docker"]


def test_an_unsafe_nic_is_kept_out(build):
    machine = build(host(switch(NVIDIA, nic("mlx5_0"), nic("mlx5_1"))))
    break_link(machine, "0000:05:00.0")
    assert settings(machine) == {"NCCL_IB_HCA": "=mlx5_0"}
    report = launch(machine, NCCL_IB_HCA="^mlx5_0")
    assert {"NCCL_IB_HCA=^mlx5_0", "NCCL_NET_GDR_LEVEL=LOC"} <= set(report["docker"])


@pytest.mark.parametrize("line", ["NCCL_P2P_LEVEL=SYS", "NCCL_P2P_DISABLE=0"])
@pytest.mark.parametrize("path", [None, "etc/nccl.conf", "home/a/.nccl.conf", "named.conf"])
def test_an_override_is_never_silent(build, line, path):
    machine, variables = build(UNSAFE), {"HOME": "/home/a"}
    if path:
        machine.write(path, f"# mine\n\n{line}\n")
    else:
        variables |= dict([line.split("=")])
    if path == "named.conf":
        variables["NCCL_CONF_FILE"] = "/named.conf"
    place = f"/{path}:3" if path else "the environment"
    report = launch(machine, **variables)
    assert f"NCCL_P2P_DISABLE=1 overrides your {line}, from {place}." in report["said"]
    assert line not in report["docker"]


def test_rccl_has_its_own_files(machine):
    machine.write(pwd.getpwuid(os.getuid()).pw_dir[1:] + "/.rccl.conf",
                  "HSA_ENABLE_IPC_MODE_LEGACY=1\n")
    machine.write("etc/nccl.conf", "NCCL_P2P_DISABLE=1\n")
    report = launch(machine, HOME="/elsewhere")
    assert "overrides your HSA_ENABLE_IPC_MODE_LEGACY=1" in report["said"]
    assert "RCCL does not read /etc/nccl.conf" in report["said"] and not report["without_p2p"]


def test_hips_own_filter_does_not_hide_the_gpus(build):
    report = launch(build(case("hip-order-is-not-pci-order")), "gpu0", "gpu1",
                    HIP_VISIBLE_DEVICES="2,3")
    assert report["environment"]["HIP_VISIBLE_DEVICES"] == "0,1"
    assert "overrides your HIP_VISIBLE_DEVICES=2,3" in report["said"]


@pytest.mark.parametrize("text, warning", [
    ("NCCL_P2P_LEVEL=loc", "NCCL ignores NCCL_P2P_LEVEL=loc"),
    ("NCCL_P2P_LEVEL=NODE", "NCCL ignores NCCL_P2P_LEVEL=NODE"),
    ("NCCL_P2P_LEVEL=XGMI", "exactly LOC, NVL,"),
    ('NCCL_P2P_LEVEL="LOC"', "no quotes"),
    ("NCCL_P2P_LEVEL=LOC\r\n", "NCCL ignores NCCL_P2P_LEVEL=LOC\\x0d"),
    ("NCCL_P2P_DISABLE=true", "only a bare 1"),
    ("export NCCL_P2P_DISABLE=1", "just NAME=VALUE"),
    ("NCCL_P2P_DISABLE = 1", "just NAME=VALUE"),
    ("\ufeffNCCL_P2P_DISABLE=1", "byte order mark"),
    ("NCCL_P2P_DISABLE=0\nNCCL_P2P_DISABLE=1", "/etc/nccl.conf:1 sets it first"),
    ("NCCL_SOCKET_IFNAME=eth0 # fast", "taken literally"),
    pytest.param("#" * 2**21, "your settings may be missed", id="too large"),
])
def test_what_the_library_ignores(build, text, warning):
    machine = build(PAIR)
    machine.write("etc/nccl.conf", text)
    report = launch(machine)
    assert warning in report["said"] and not report["without_p2p"]
    assert not [word for word in report["docker"] if "NCCL" in word]


@pytest.mark.parametrize("line", ["NCCL_P2P_DISABLE=1", "NCCL_P2P_DISABLE=1\r", "NCCL_P2P_LEVEL=0"])
def test_a_container_keeps_the_owners_setting(build, line):
    machine = build(PAIR)
    machine.write("etc/nccl.conf", f"{line}\nNCCL_TOPO_FILE=/srv/topo.xml\n")
    result = env(machine, "--format", "docker")
    assert "--env NCCL_P2P_DISABLE=1" in result.out and "TOPO" not in result.out
    assert "does not pass on your NCCL_TOPO_FILE" in " ".join(result.err.split())
    assert settings(machine) == {} and len(launch(machine)["without_p2p"]) == 1


def test_the_formats_agree(build):
    machine = build(UNSAFE)
    report = launch(machine)
    assert report["schema"] == 1
    assignments = [f"{name}={value}" for name, value in report["environment"].items()]
    shown = subprocess.check_output(["sh", "-c", 'eval "$0"; env', env(machine).out], text=True)
    assert set(assignments) <= set(shown.splitlines())
    assert env(machine, "--format", "systemd").out.splitlines() == [
        "[Service]", *(f"Environment={assignment}" for assignment in assignments)]
    assert env(machine, "--format", "docker").out.split() == report["docker"]
    assert " ".join(report["docker"]).startswith("--gpus all")
    assert set(assignments) <= set(report["docker"])


@pytest.mark.parametrize("text", ["a b", "$(id)", "a'b", 'a"b', "a\nb", "*",
                                  "%h", "a\\", "a;b", "\x1b[2J"])
def test_no_text_breaks_out(scratch, text):
    rig = Rig(scratch / "rig", host(switch(NVIDIA, NVIDIA, nic("mlx5_0"))))
    rig.test(*COLLECTIVE, "--size", "4K", lie="cumem-error")
    capture = rig.p2pctl("capture").out
    assert "mlx5_0" in capture and "NCCL_CUMEM_ENABLE=0" in capture
    forged = capture.replace('"mlx5_0"', json.dumps(text)).replace(
        '"NCCL_CUMEM_ENABLE=0"', json.dumps(f"NCCL_CUMEM_ENABLE={text}") + ', "LD_PRELOAD=/x"')
    for format in "sh", "docker", "systemd":
        for result in (p2pctl("env", "--format", format, "--from", "-", stdin=forged.encode()),
                       env(rig, "--format", format, NCCL_PROTO=text, **{f"NCCL_IB_{text}": "1"})):
            assert result.status == 0 and "PRELOAD" not in result.out and "\x1b" not in result.err
            assert all(re.fullmatch(r"[\w=,./-]+|\[Service\]", word) for word in result.out.split())
            assert shlex.split(result.out) == result.out.split() and "b" not in result.out.split()


def test_a_user_gets_the_daemons_verdicts(machine, start, as_nobody):  # noqa: F811
    daemon = start(machine)
    assert daemon.state() == "ok"
    with daemon.stopped():
        for config in machine.device("").glob("*/config"):
            config.write_bytes(config.read_bytes()[:64])
        report = launch(machine, before=as_nobody)
        assert report["gpus"] == GPUS and "Warning" not in report["said"]
        assert "is unknown" in launch(machine)["said"]

        # The daemon has not seen this yet.
        break_link(machine, GPUS[0])
        assert settings(machine, before=as_nobody) == LEGACY | OFF
