"""A short, seeded run of each fuzzer. With FUZZ_SECONDS set, each runs that long instead."""

import os
import subprocess

import pytest

from harness import BUILD, ENVIRONMENT, TOP

SMALL = """
    root 03.0
      up 00.0
        down 00.0
          amd 00.0
        down 04.0
          nvidia 00.0
"""
KERNEL_LOG = b"""____
*** /proc/cmdline
ro iommu=pt pci=noacs
NVRM version: NVIDIA UNIX x86_64 Kernel Module  545.29.06
[ 0.0] Linux version 6.1.0-9 (x)
[ 0.1] iommu: Default domain type: Translated
[ 0.2] pci 0000:03:00.0: Adding to iommu group 4
[ 9.0] nvidia 0000:04:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x1]
[ 9.1] DMAR: [DMA Read] Request device [03:00.0] fault addr 0x1000
"""
NVIDIA_MATRIX = b"\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV2\t0-7\nGPU1\tNV2\t X \t0-7\n"
NVLINKS = b"""GPU 0: A (UUID: GPU-0)
Link 0: 25 GB/s
Link 1: <inactive>
GPU 1: A (UUID: GPU-1)
Link 0: Remote Device 00000000:04:00.0: Link 1
"""
NVIDIA_DETAILS = b"""GPU 00000000:04:00.0
Device Id : 0x220410DE
PCIe Generation
Max : 4
Current : 1
Link Width
Max : 16x
Current : 8x
FB Memory Usage
Total : 24576 MiB
BAR1 Memory Usage
Total : 256 MiB
"""
ROCM_MATRIX = b"== Link Type between two GPUs ==\nGPU0 GPU1\nGPU0 0 XGMI\nGPU1 XGMI 0\n"
AMD_MATRIX = b"""ACCESS TABLE:
0000:05:00.0 0000:08:00.0
0000:05:00.0 ENABLED DISABLED
LINK TYPE TABLE:
0000:05:00.0 0000:08:00.0
0000:08:00.0 XGMI SELF
"""
NVIDIA_TABLE = b"| 0 A B Off | 00000000:04:00.0 Off |\n| 30% | 1MiB / 24576MiB |\n"
JOB_LOG = b"""NCCL version 2.27.7+cuda13.0
#  Rank  0 Group  0 Pid 9 on n1 device  0 [0000:03:00] A
n1:9:9 [1] NCCL INFO comm 0x1 rank 1 nranks 2 cudaDev 1 nvmlDev 1 busId 4000 commId 0x2 localRanks 2
n1:9:9 [1] NCCL INFO NCCL_P2P_LEVEL set by environment to PIX
n1:9:9 [1] NCCL INFO Channel 00/0 : 1[1] -> 0[3000] via P2P/IPC
n2:9:9 [0] NCCL INFO Channel 00/0 : 2[0] -> 0[0] [send] via NET/IB/0
n1:9:9 [1] p2p.cc:1 NCCL WARN hipIpcGetMemHandle failed
Last error:
Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1)
134217728 33554432 float sum -1 18679 7.19 7.19 0 17885 7.50 7.50 6.7e+07
Device: 1, A, pciBusID: 4, pciDeviceID: 0, pciDomainID:0
Device=0 CAN Access Peer Device=1
Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)
D\\D 0 1
0 900.00 2.50
"""
POLICY = b"""machine: {hostname: "gpu-*"}
acs: [{match: &m {id: [10b5:*, 1000:c010], address: 02:00.0}, want: {request-redirect: on}}]
peers: [{match: *m, bar: 32 GiB, link: {generation: Gen4}}]
ignore: [{code: acs.vfio, device: 41:00.0}]
"""


def state_of(machine):
    machine.p2pctl("apply")
    return [(machine.root / "run/p2pd/state.json").read_bytes()]


def alone_and_beside_lspci(text):
    return "file", lambda machine: [text, machine.lspci("-nnv") + text]


# The parser, its fuzzer, and seeds.
TARGETS = {
    "lspci-text": (
        "file",
        lambda machine: [
            machine.lspci("-nnvvv") + KERNEL_LOG,
            machine.lspci("-v", "-s", "03:00.0"),
        ],
    ),
    "lspci-hex": (
        "file",
        lambda machine: [machine.lspci("-nvxxx"), machine.lspci("-nxxxx", "-s", "02:00.0")],
    ),
    "lspci-tree": (
        "file",
        lambda machine: [machine.lspci("-tvnn"), machine.lspci("-t") + machine.lspci("-PPnn")],
    ),
    "host-prefix": (
        "file",
        lambda machine: [b"n1: " + machine.lspci("-nn").replace(b"\n", b"\nn1: ")],
    ),
    "nvidia-smi-topo": alone_and_beside_lspci(NVIDIA_MATRIX),
    "nvidia-smi-nvlink": alone_and_beside_lspci(NVLINKS),
    "nvidia-smi-query": alone_and_beside_lspci(NVIDIA_DETAILS),
    "rocm-smi": alone_and_beside_lspci(ROCM_MATRIX),
    "amd-smi": alone_and_beside_lspci(AMD_MATRIX),
    "nvidia-smi": alone_and_beside_lspci(NVIDIA_TABLE),
    "job-log": alone_and_beside_lspci(JOB_LOG),
    "kernel-log": alone_and_beside_lspci(KERNEL_LOG),
    "capture": ("file", lambda machine: ["".join(machine.p2pctl("capture").out.split()).encode()]),
    "policy": (
        "policy",
        lambda machine: [
            POLICY,
            *(path.read_bytes() for path in sorted(TOP.glob("conf/profiles/*.yaml"))),
        ],
    ),
    "settings": (
        "settings",
        lambda machine: [
            (TOP / "conf/p2pd.conf").read_bytes().replace(b"\n#M", b"\nM").replace(b"\n#P", b"\nP")
        ],
    ),
    "cmdline": (
        "cmdline",
        lambda machine: [
            b'root="a b" pci=realloc,disable_acs_redir=00:03.0/00.0/04.0;pci:1000:c010 -- x',
            b"pci=config_acs=x0x00xx@pci:1000:0 amd_iommu=on iommu.passthrough=0 pcie_acs_override",
        ],
    ),
    "registers": (
        "registers",
        lambda machine: [
            path.read_bytes() for path in sorted(machine.root.glob("sys/bus/pci/devices/*/config"))
        ],
    ),
    "state": ("state", state_of),
}


@pytest.mark.parametrize("target", TARGETS)
def test_fuzzer_finds_nothing(target, build, scratch):
    program, seeds = TARGETS[target]
    program = BUILD / f"tests/fuzz-{program}"
    if not program.exists():
        pytest.skip("this build has no fuzzers")
    corpus = scratch / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(seeds(build(SMALL))):
        (corpus / str(number)).write_bytes(seed)
    seconds = os.environ.get("FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=1000"]
    run = subprocess.run(
        [program, *length, f"-artifact_prefix={BUILD}/", corpus],
        capture_output=True,
        text=True,
        errors="replace",
        env=ENVIRONMENT,
    )
    assert run.returncode == 0, run.stderr[-4000:]
    print(target, run.stderr.splitlines()[-1])
