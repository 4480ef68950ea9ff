"""What each pair's owner will get. The machines' right values are model-labelled."""

import itertools
import json
import re

import pytest

from harness import GPUS, TOP, WORKSTATION, alarms, findings, p2pctl

MACHINES = TOP / "tests/cli/machines"
OK, WARN, FAIL = "ok", "warn", "fail"


def in_groups_of(size, within, between):
    return lambda a, b: within if a // size == b // size else between


# The state, each pair's transport and verdict, the verdict of each path to a NIC, and the alarms.
# Where those differ, a function gives them from the GPUs' numbers.
RIGHT = {
    "a30-nic-across-sockets": (OK, "pcie good", lambda gpu: "degraded" if gpu < 2 else "good", ""),
    "a40-nvlink-pairs-epyc": (OK, "pcie good", "", ""),
    "altra-rdma": (FAIL, "pcie refused", "refused", "route.refused"),
    "arc-b60-vmware": (WARN, "pcie refused", "", "route.refused"),
    "arc-inner-switch": (FAIL, "pcie refused", "", "route.refused"),
    "arm64-guest": (OK, "pcie unknown", "", ""),
    "b200-without-fabric-manager": (WARN, "nvlink refused", "", "fabric.manager"),
    "busy-gpu-at-gen1": (WARN, "pcie degraded", "", "link.slow"),
    "different-chips": (WARN, "pcie refused", "", "driver.nvidia-chips"),
    "display-card-high-bars": (OK, in_groups_of(2, "pcie good", "pcie refused"), "", ""),
    "dkms-amdgpu": (OK, "pcie good", "", ""),
    "fatal-aer": (FAIL, "pcie unsafe", "", "aer.fatal"),
    "gaudi": (OK, "pcie good", "", ""),
    "geforce": (WARN, "pcie refused", "", "advisory.geforce-no-p2p"),
    "geforce-48g": (WARN, "pcie refused", "", "advisory.geforce-no-p2p"),
    "geforce-driver-520": (WARN, "pcie unsafe", "", "advisory.geforce40-driver-545"),
    "geforce-with-nic": (WARN, "pcie refused", "refused", "advisory.geforce-no-rdma"),
    "geforce-z890": (WARN, "pcie refused", "", "advisory.geforce-no-p2p"),
    "gen6": (OK, "pcie good", "", ""),
    "grace": (OK, "pcie unknown", "", ""),
    "guest-flat-topology": (OK, "pcie unknown", "unknown", ""),
    "guest-without-atomics": (WARN, "pcie refused", "", "driver.amdgpu-atomics"),
    "h100-fabric-manager-down": (WARN, "nvlink refused", "", "fabric.manager"),
    "h100-nic-acs": (WARN, "pcie unsafe", "unsafe", "iommu.translated route.redirected"),
    "kfd-linked-small-bar": (OK, "pcie good", "", ""),
    "kfd-unlinked-host-bridge": (FAIL, "pcie refused", "", "route.refused"),
    "mi100-two-hives": (FAIL, in_groups_of(4, "xgmi good", "pcie good"), "", "acs.redirects"),
    "mixed-makers": (WARN, "pcie refused", "", "driver.mixed-makers"),
    "newer-host-bridge": (OK, "pcie good", "", ""),
    "nic-fatal-aer": (WARN, "pcie good", "unsafe", "aer.fatal"),
    "nic-narrow-on-root-port": (OK, "pcie good", "degraded", ""),
    "nic-narrow-uplink": (WARN, "", "degraded", "link.narrow"),
    "nic-paths-redirected": (WARN, "pcie good", "degraded", "route.redirected"),
    "nic-translated": (WARN, "", "degraded", "iommu.translated"),
    "no-peermem": (WARN, "pcie good", "unknown", "rdma.no-peer-memory"),
    "nvlink-bridge": (OK, "nvlink good", "", ""),
    "nvlink-unseen": (WARN, "pcie unknown", "", "route.refused"),
    "nvswitch": (OK, "nvlink good", "", ""),
    "nvswitch-nouveau": (WARN, "nvlink refused", "", "driver.no-compute"),
    "nvswitch-translated": (WARN, "nvlink good", "unsafe", "iommu.translated"),
    "one-lane-slot": (WARN, "pcie degraded", "", "link.slot"),
    "one-way-bits": (OK, "pcie good", "good", ""),
    "pascal": (OK, "pcie good", "", ""),
    "patched-4090-small-bar": (WARN, "pcie refused", "", "advisory.geforce-no-p2p"),
    "plain-nic": (OK, "pcie good", "good", ""),
    "plx-under-lockdown": (FAIL, "pcie degraded", "", "route.redirected"),
    "polaris-high-bars": (FAIL, "pcie refused", "", "iommu.dma-mask"),
    "port-below-turn": (OK, "pcie good", "", ""),
    "radeon-vii-6900xt-old-kernel": (FAIL, "pcie refused", "", "driver.amdgpu-p2p-built-out"),
    "rtx3090-driver-545": (WARN, "pcie unsafe", "", "advisory.geforce40-driver-545"),
    "rtx5880-root-port-acs": (FAIL, "pcie unsafe", "", "iommu.translated"),
    "small-bar1-with-nic": (WARN, "pcie degraded", "degraded", "rebar.small"),
    "smmu-fault": (FAIL, "pcie unsafe", "", "iommu.faults iommu.translated"),
    "translated-high-bars": (WARN, "pcie degraded", "", "iommu.detour"),
    "xeon-e5-sockets": (FAIL, "pcie refused", "", "route.refused"),
    "xeon-e5-two-switches": (WARN, in_groups_of(2, "pcie good", "pcie refused"), "",
                             "route.refused"),
    "xeon-root-ports": (OK, "pcie good", "", ""),
    "xgmi": (OK, "xgmi good", "", ""),
    "xid-79": (FAIL, "pcie refused", "", "gpu.fell-off-bus"),
}


class Paste:
    """Text for --from, which answers as a Machine does."""

    def __init__(self, text):
        self.text = text

    def p2pctl(self, *arguments):
        return p2pctl(*arguments, "--from", "-", stdin=self.text.encode())

    def check(self):
        return self.p2pctl("check", "--json").json


@pytest.fixture
def load(build):
    """Makes a machine by its name, after replacing each old text with the new one that follows."""

    def load(name, *edits, more=""):
        (path,) = MACHINES.glob(name + ".*")
        text = path.read_text()
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        if path.suffix == ".txt":
            return Paste(text + more)
        machine = build(text + more)
        if name == "plain-nic":
            machine.policy((TOP / "conf/profiles/gpu-nic.yaml").read_text())
        if name == "radeon-vii-6900xt-old-kernel":
            (machine.root / "sys/module/amdgpu/parameters/pcie_p2p").unlink()
        return machine

    return load


def verdicts(pairs):
    return {pair["verdict"] for pair in pairs}


def text_of(machine, *arguments):
    """The output with its folding undone."""
    return " ".join(machine.p2pctl(*arguments).out.split())


def test_every_machine_has_a_right_value():
    assert {path.stem for path in MACHINES.iterdir()} == set(RIGHT)


@pytest.mark.parametrize("name", RIGHT)
def test_machine(load, name):
    state, pairs, nics, codes = RIGHT[name]
    machine = load(name)
    report = machine.check()
    assert (report["state"], set(alarms(report))) == (state, set(codes.split()))
    gpus = [peer["address"] for peer in report["peers"] if peer["class"] == "gpu"]
    peers = [peer["address"] for peer in report["peers"] if not peer["vfio"]]
    assert {(pair["a"], pair["b"]): f"{pair['transport']} {pair['verdict']}"
            for pair in report["pairs"]} == {
        (a, b): pairs(gpus.index(a), gpus.index(b)) if callable(pairs) else pairs
        for a, b in itertools.combinations(peers, 2)}
    assert bool(report["pairs"]) == bool(pairs) and bool(report["nics"]) == bool(nics)
    for path in report["nics"]:
        assert path["verdict"] == (nics(gpus.index(path["gpu"])) if callable(nics) else nics)
    assert all(pair["reason"].endswith(".") for pair in report["pairs"] + report["nics"])
    for finding in report["findings"]:
        if finding["severity"] != "info":
            assert finding["code"] in report["steps"][finding["step"] - 1]["codes"]
    if not isinstance(machine, Paste):
        capture = machine.p2pctl("capture").out.encode()
        policies = [word for path in machine.root.glob("etc/p2pd/policy.d/*")
                    for word in ("--policy", path)]
        again = p2pctl("check", "--json", "--from", "-", *policies, stdin=capture).json
        for key in ("pairs", "nics"):
            assert again[key] == report[key]


@pytest.mark.parametrize(
    "name, verb, said, unsaid",
    [
        ("arc-inner-switch", "check", "0000:04:01.0, 0000:07:01.0|pci:8086:e2f0", "any-switch"),
        ("arc-inner-switch", "cmdline", "add pci=disable_acs_redir=", "leave it out"),
        ("a30-nic-across-sockets", "explain gpu2 mlx5_0", "env NCCL_NET_GDR_LEVEL=PHB", "ib_write"),
        ("arm64-guest", "check", "2 GPUs|virtual machine", "no GPU"),
        ("b200-without-fabric-manager", "check", "nvidia-fabricmanager|nvlsm", "looks good"),
        ("busy-gpu-at-gen1", "explain gpu0 gpu1", "ceiling 4.0 GB/s", "31.5"),
        ("gaudi", "explain gpu0 gpu1", "good", "CUDA|nccl"),
        ("geforce", "explain gpu0 gpu1", "refused NVIDIA's stock driver", "in the way|all_reduce"),
        ("geforce-driver-520", "explain gpu0 gpu1", "NCCL_P2P_DISABLE=1", "nccl-tests/build"),
        ("gen6", "explain gpu0 gpu1", "ceiling 121.0 GB/s", "128.0"),
        ("grace", "check --verbose", "IOMMU translated", "iommu.passthrough=1|iommu=pt|BIOS"),
        ("guest-flat-topology", "check --verbose", "NCCL_TOPO_FILE|between gpu0-7 and|ATS",
         "gpu0+gpu1:"),
        ("guest-without-atomics", "check", "without its audio function", "on the host"),
        ("mixed-makers", "explain gpu0 gpu1", "refused Neither CUDA nor ROCm", "all_reduce"),
        ("nic-paths-redirected", "check", "gpu0+mlx5_0|No rule matches|on 0000:02:00.0", "manage"),
        ("nic-paths-redirected", "check", "sudo p2pctl fix step 2 Prove it", "step 3"),
        ("nic-paths-redirected", "explain gpu0 mlx5_0", "degraded|ib_write_bw", "mlx5_1"),
        ("nvlink-bridge", "check --verbose", "gpu0+gpu1: NVLink", "set NCCL_P2P_DISABLE"),
        ("nvlink-unseen", "check", "shows as NV#|turn NVLink off too", "set NCCL_P2P_DISABLE"),
        ("nvswitch", "check", "fabric manager|step 1 Prove it", "step 2"),
        ("one-lane-slot", "check", "1 of its 16 lanes|2.0 GB/s", "31.5"),
        ("pascal", "check --verbose", "256M", "VBIOS"),
        ("patched-4090-small-bar", "check --verbose", "patched driver needs BAR 1|512M", "good"),
        ("plx-under-lockdown", "check", "lockdown|pci=disable_acs_redir=pci:10b5:8747", "profiles"),
        ("polaris-high-bars", "check", "40 bits", "iommu=pt"),
        ("port-below-turn", "explain gpu0 gpu1", "route direct", "redirected,"),
        ("smmu-fault", "check", "1 IOMMU fault|iommu.passthrough=1", "iommu=pt|BIOS"),
        ("translated-high-bars", "explain gpu0 gpu1", "ACS says|MMIO", "route direct|.yaml"),
        ("xeon-root-ports", "explain gpu0 gpu1", "DEVICES=0,1 NCCL_P2P_LEVEL=PHB", "LEVEL=SYS"),
        ("xgmi", "topo", "XGMI+", "<-"),
        ("xid-79", "check", "on 0000:01:00.0|Xid 79", "looks good"),
    ],
)
def test_advice(load, name, verb, said, unsaid):
    text = text_of(load(name), *verb.split())
    assert [words for words in said.split("|") if words not in text] == []
    assert [words for words in unsaid.split("|") if words in text] == []


@pytest.mark.parametrize(
    "name, edits, verdict",
    [
        ("busy-gpu-at-gen1", ("gpu_busy_percent=100", "gpu_busy_percent=0"), "good"),
        ("geforce-driver-520", ("520.56.06", "525.85.12"), "unsafe"),
        ("geforce-driver-520", ("520.56.06", "535.183.01"), "refused"),
        ("geforce-driver-520", ("520.56.06", "545.23.06"), "unsafe"),
        ("geforce-driver-520", ("10de:2684", "10de:1e04"), "refused"),
        ("geforce-driver-520", ("10de:2684", "10de:1f07"), "unknown"),
        ("geforce-driver-520", ("10de:2684", "10de:1e30"), "good"),
        ("geforce-driver-520", ("10de:2684", "10de:1b06"), "good"),
        ("b200-without-fabric-manager", ("10de:2901", "10de:3182"), "refused"),
        ("b200-without-fabric-manager", ("/proc/2/comm kthreadd", "/proc/77/comm nv-fabricmanage"),
         "good"),
        ("one-lane-slot", ("4x1", "4x4"), "degraded"),
        ("one-lane-slot", ("4x1", "4x8"), "good"),
        ("polaris-high-bars", ("bar-at=20", "bar-at=08"), "good"),
        ("xeon-e5-sockets", ("8086:2f0", "8086:203"), "good"),
        ("xid-79", ("79, GPU has fallen off the bus.", "13, Graphics Exception"), "good"),
        ("xid-79", ("79, GPU has fallen off the bus.", "48, DBE"), "unknown"),
        ("xid-79", ("Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.",
                    "The NVIDIA GPU 0000:01:00.0\nNVRM: (PCI ID: 10de:2bb4) installed in this "
                    "system has\nNVRM: fallen off the bus and is not responding"), "refused"),
        ("xid-79", ("NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.",
                    "nvidia 0000:01:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT]"), "unknown"),
        ("xid-79", ("Xid (PCI:0000:01:00)", "Xid (0000:02:00)"), "refused"),
    ],
)
def test_neighbours(load, name, edits, verdict):
    report = load(name, *edits).check()
    assert verdicts(report["pairs"]) == {verdict}
    assert (report["state"] == OK) == (verdict == "good")


@pytest.mark.parametrize(
    "xid, code, severity",
    [(31, "application", "info"), (119, "driver", WARN), (74, "hardware", WARN),
     (3, "other", "info")],
)
def test_an_xid_is_told_by_its_cause(load, xid, code, severity):
    report = load("xid-79", "79, GPU has fallen off the bus.", f"{xid}, pid=1").check()
    assert [(found["code"], found["severity"], found["device"])
            for found in findings(report, "gpu.")] == [
        (f"gpu.xid-{code}", severity, "0000:01:00.0")]


def test_a_fall_in_an_earlier_boot_only_warns(load):
    paste = load("xid-79", "[  900.1]", "\nScanning kernel log files for NVRM messages:\n"
                 "/var/log/kern.log:\n[  900.1]")
    assert alarms(paste.check()) == {"gpu.fell-off-earlier": WARN}


def test_xids_of_an_earlier_boot_are_a_note(load):
    report = load("xid-79", "79, GPU has fallen off the bus.", "32, pid=1", "[  900.1]",
                  "\nScanning kernel log files for NVRM messages:\n[  900.1]").check()
    assert report["state"] == OK and "Xid 32" in findings(report, "gpu.xid-earlier")[0]["summary"]


@pytest.mark.parametrize(
    "name, registry, code",
    [
        ("different-chips", "ForceP2P=529", None),
        ("different-chips", "ForceP2P=0x22", "driver.nvidia-chips"),
        ("different-chips", "RMPcieP2PType=1", "driver.nvidia-chips"),
        ("xeon-root-ports", "ForceP2P=0", "driver.nvidia-p2p-off"),
    ],
)
def test_only_the_value_of_force_p2p_overrides_the_driver(load, name, registry, code):
    machine = load(name, more=f'/proc/driver/nvidia/params RegistryDwords: "{registry}"\n')
    assert list(alarms(machine.check())) == ([code] if code else [])


def test_the_refusal_that_decides_comes_before_what_can_be_cured(load):
    report = load("one-lane-slot", "nvidia 00.0", "nvidia 00.0 id=10de:2684").check()
    assert [step["codes"] for step in report["steps"]] == [
        ["advisory.geforce-no-p2p"], ["link.slot"]]


def test_cmdline_offers_no_empty_line_for_a_file_that_shows_none(load):
    text = Paste(load("pascal").lspci("-nnDvvv").decode()).p2pctl("cmdline").out
    assert "no kernel parameter to add" in text and "GRUB_CMDLINE_LINUX" not in text


def test_a_gpu_with_fewer_nvlinks_up_than_its_twin(load):
    status = "".join(
        f"GPU {gpu}: NVIDIA RTX A6000 (UUID: GPU-0)\n\t Link 0: 14 GB/s\n\t Link 1: {state}\n"
        for gpu, state in enumerate(["14 GB/s", "<inactive>"]))
    report = load("nvlink-bridge", more=status).check()
    assert alarms(report) == {"fabric.inactive": WARN} and verdicts(report["pairs"]) == {"degraded"}


def test_a_running_fabric_manager_is_seen(load):
    report = load("h100-fabric-manager-down", more="/proc/77/comm nv-fabricmanage\n").check()
    assert verdicts(report["pairs"]) == {"good"} and not findings(report, "fabric.")


def test_a_guest_with_b200s_is_not_told_to_manage_their_fabric(load):
    guest = "/proc/cpuinfo vendor_id : GenuineIntel\\nflags : fpu hypervisor\n"
    report = load("b200-without-fabric-manager", more=guest).check()
    assert verdicts(report["pairs"]) == {"unknown"} and not findings(report, "fabric.")


def test_geforce_20_talks_over_a_bridge_or_not_at_all(load):
    assert "Two of one model" in text_of(load("geforce", "10de:2684", "10de:1e07"), "check")
    report = load("nvlink-bridge", "10de:2230", "10de:1e07").check()
    assert report["state"] == OK and verdicts(report["pairs"]) == {"good"}


@pytest.mark.parametrize("card", ["10de:1e07", "10de:1f07"])
def test_geforce_20_has_no_rdma(load, card):
    assert verdicts(load("geforce-with-nic", "10de:2684", card).check()["nics"]) == {"refused"}


@pytest.mark.parametrize("mib, small", [(24564, False), (49140, True)])
def test_the_vram_size_in_a_bug_report_outranks_the_model(load, mib, small):
    text = load("geforce-48g").lspci("-nnDvvv").decode()
    text += f"\nGPU 00000000:01:00.0\n    FB Memory Usage\n        Total : {mib} MiB\n"
    found = findings(Paste(text).check(), "rebar.small")
    assert [finding["device"] for finding in found] == ["0000:01:00.0"] * small


def test_a_loaded_peer_memory_module_opens_the_paths(load):
    report = load("no-peermem", more="/sys/module/nvidia_peermem/version 535.104.05\n").check()
    assert report["state"] == OK and verdicts(report["nics"]) == {"good"}


def test_the_shipped_policy_leaves_other_switches_alone_and_the_profile_cures(load):
    machine = load("nic-paths-redirected")
    assert machine.p2pctl("apply", "--json").json["changes"] == []
    machine.policy((TOP / "conf/profiles/gpu-nic.yaml").read_text())
    assert machine.check()["state"] == FAIL
    assert verdicts(machine.p2pctl("apply", "--json").json["nics"]) == {"good"}


def test_explain_refuses_a_nic_that_is_not_the_nearest(load):
    result = load("nic-paths-redirected").p2pctl("explain", "gpu0", "mlx5_1")
    assert result.status == 2 and "nearest" in result.err


def test_a_nic_name_from_a_file_stays_out_of_the_test_command(load):
    capture = load("one-way-bits").p2pctl("capture").out.replace("mlx5_0", "a;reboot")
    report = Paste(capture).check()
    path = report["nics"][0]
    explanation = Paste(capture).p2pctl("explain", "--json", path["gpu"], path["nic"]).json
    assert path["name"] == "a;reboot" and explanation["test_command"] is None


def test_a_display_card_beside_two_compute_cards_is_no_fault(build):
    report = build("host 00.0\n" + "".join(
        f"root 0{n}.0\n nvidia 00.0 id=10de:{chip}\n"
        for n, chip in enumerate(["26b1", "26b1", "1fb1"], 1))).check()
    assert [pair["verdict"] for pair in report["pairs"]] == ["good", "refused", "refused"]
    assert report["state"] == OK and report["summary"].startswith("P2P looks good for 1 of 3")


def test_two_functions_of_one_card_have_no_port_between_them(machine):
    machine.policy("peers: [{ match: { id: 1002:ab40 } }]")
    (pair,) = (pair for pair in machine.check()["pairs"]
               if (pair["a"], pair["b"]) == ("0000:0c:00.0", "0000:0c:00.1"))
    assert (pair["route"], pair["blockers"]) == ("direct", [])


@pytest.mark.parametrize(
    "name, code, verdict",
    [("one-lane-slot", "link.slot", "degraded"), ("geforce", "advisory.geforce-no-p2p", "unknown")],
)
def test_ignoring_a_finding_never_makes_a_pair_good(load, name, code, verdict):
    machine = load(name)
    machine.policy(f"ignore: [{{ code: {code} }}]")
    report = machine.check()
    assert (report["state"], verdicts(report["pairs"])) == (OK, {verdict})
    assert [step["command"] for step in report["steps"]] == ["sudo p2pctl test"]


def test_a_capture_without_the_newer_facts_says_so(load):
    capture = load("no-peermem").p2pctl("capture").json
    del capture["provides"], capture["host"]["nvidia_peer_memory"]
    report = Paste(json.dumps(capture)).check()
    assert report["state"] == OK and findings(report, "rdma.not-in-file")


def test_a_healthy_machine_is_told_in_few_lines(machine):
    machine.p2pctl("apply")
    short, long = (machine.p2pctl("check", *flag).out for flag in ([], ["--verbose"]))
    assert len(short.splitlines()) <= 15 and re.match("ok +P2P looks good", short)
    assert "r9700-pex88096.yaml" in short and "notes, which --verbose shows" in short
    for words in ("APBDIS", "pex880xx", "Radeon AI PRO R9700"):
        assert words in long and words not in short


def test_a_step_that_only_tests_needs_no_reboot(load):
    assert [step["reboot"] for step in load("nvlink-unseen").check()["steps"]] == [False]
    assert [step["reboot"] for step in load("xeon-e5-sockets").check()["steps"]] == [True]


def test_all_kernel_words_are_one_step(build):
    report = build("default iommu=DMA\n/proc/cmdline pci=noacs\n" + WORKSTATION.replace(
        "amd 00.0", "amd 00.0 bar=256M")).check()
    (step,) = (step for step in report["steps"] if "kernel command line" in step["do"])
    assert "pci=realloc" in step["do"] and "iommu=pt" in step["do"] and step["reboot"]
    assert {"rebar.small", "iommu.translated", "cmdline.no-effect"} <= set(step["codes"])


def test_topo_draws_a_switch_with_no_gpu(build):
    assert "0000:02:00.0" in build("root 01.0\n up 00.0\n  down 00.0").p2pctl("topo").out


def test_topo_marks_the_ends_where_no_port_is_at_fault(load):
    assert re.findall(r"(gpu\d).*<- warn", load("different-chips").p2pctl("topo").out) == [
        "gpu0", "gpu1"]


def noted(report, code):
    """The severities of the findings that have this code."""
    return {finding["severity"] for finding in findings(report, code)}


@pytest.mark.parametrize("kernel, severities", [("6.8.0", {WARN}), ("6.11.0", set())])
def test_passthrough_on_grace_harms_only_old_kernels(load, kernel, severities):
    report = load("grace", "iommu=DMA-FQ", "iommu=identity", "6.8.0", kernel).check()
    assert noted(report, "iommu.grace-passthrough") == severities


@pytest.mark.parametrize("name, code, severity", [
    ("a30-nic-across-sockets", "rdma.distant", "info"),
    ("guest-flat-topology", "library.flat-topology", "info"),
    ("xeon-root-ports", "library.level", "info"),
    ("geforce", "gpu.no-log", "info"),
])
def test_notes(load, name, code, severity):
    assert noted(load(name).check(), code) == {severity}


@pytest.mark.parametrize("line", [
    "amdgpu 0000:07:00.0: amdgpu: PCIE atomic ops is not supported",
    "kfd kfd: amdgpu: skipped device 1002:73bf, PCI rejects atomics",
])
def test_amdgpu_logs_that_it_has_no_atomics(build, line):
    text = build(WORKSTATION.replace("amd 00.0", "amd 00.0 id=1002:73bf")).lspci("-nnDvvv").decode()
    assert noted(Paste(text).check(), "driver.amdgpu-atomics") == set()
    assert noted(Paste(f"{text}\n[    5.1] {line}\n").check(), "driver.amdgpu-atomics") == {WARN}


def test_latched_error_bits_are_named(machine):
    machine.poke(GPUS[0], 0x104, 1 << 14, size=4)
    machine.poke(GPUS[0], 0x110, 1 << 6, size=4)
    (finding,) = findings(machine.check(), "aer.latched")
    assert finding["severity"] == "info"
    assert "completion timeout (uncorrectable); bad packet (corrected)" in finding["summary"]


def test_a_rule_that_wants_a_bit_which_the_port_lacks(build):
    machine = build("root 01.0\n up 00.0\n  down 00.0 acs-cap=001d\n   amd 00.0")
    machine.policy("acs: [{name: mine, match: {switch: pex880xx}, want: {egress-control: on}}]")
    assert noted(machine.check(), "acs.unsupported") == {FAIL}


@pytest.mark.parametrize("above, severities", [("0000", {WARN}), ("0010", set())])
def test_redirected_traffic_needs_forwarding_in_the_switch_above(build, above, severities):
    branch = "  down {:02x}.0 acs=" + above + "\n   up 00.0\n    down 00.0\n     amd 00.0\n"
    machine = build("host 00.0\nroot 01.0\n up 00.0\n" + branch.format(0) + branch.format(1))
    assert noted(machine.check(), "route.unforwarded") == severities
