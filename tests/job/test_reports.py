"""Owners' reports. Each is rebuilt from the facts of its paste, and the cure is its thread's.

The labels are model-labelled. Three pastes end before the job hangs, so their cure is only part of
the advice that any such log gets.
"""

import pytest

from harness import p2pctl
from job.common import copy_test, info, ring, warn

TWO = ["0000:21:00.0", "0000:61:00.0"]
RANKS = [f"#   Rank  {n} Pid  15 on n1 device  {n} [0x{n + 2:02x}] A card" for n in range(2)]

# The report: its lines; the library, its version and the transport; the exit status; the cure.
REPORTS = {
    "github.com/NVIDIA/nccl/issues/257": (
        [*RANKS, warn("Failed to open libibverbs.so[.1]"), "NCCL version 2.4.8+cuda10.0"],
        ("nccl", "2.4.8", None), 3, "translating IOMMU"),
    "github.com/ROCm/rccl/issues/1129": (
        [warn('Missing "iommu=pt" from kernel command line'), "RCCL version 2.18.3+hip6.0"],
        ("rccl", "2.18.3", None), 3, "The log says 'Missing \"iommu=pt\""),
    "github.com/ROCm/rccl/issues/1055": (
        ["RCCL version 2.17.1+hip5.7", info("Channel 00/0 : 1[3000] -> 0[83000] via P2P/IPC"),
         warn("Cuda failure 'invalid device pointer'"), info("src/init.cc:1270 -> 1")],
        ("rccl", "2.17.1", "p2p"), 1, "amdgpu-dkms"),
    "github.com/NVIDIA/nccl-tests/issues/287": (
        [info("ncclMaxSharedMem 82240 exceeds device/fn maxSharedMem 79856"),
         *ring(TWO, "SHM/direct/direct", "2.25.1"), warn("Cuda failure 1 'invalid argument'")],
        ("nccl", "2.25.1", "shm"), 1, "2.26.2"),
    "github.com/dmlc/xgboost/issues/5963": (
        [info("Channel 00 : 3[1c0] -> 2[1b0] via direct shared memory"),
         warn("Call to posix_fallocate failed : No space left on device**")],
        ("nccl", None, "shm"), 1, "--shm-size"),
    # Its cure was to turn VT-d off, which the table cannot show.
    "github.com/NVIDIA/nccl/issues/667": (
        ["\tGPU0\tGPU1\tCPU Affinity", "GPU0\t X \tPXB\t0-27", "GPU1\tPXB\t X \t0-27"],
        None, 3, "sudo lspci"),
    "github.com/NVIDIA/nccl-tests/issues/115": (
        [*RANKS, warn("Failed to find CUDA library in /usr/local/cuda"), "NCCL version 2.14.3"],
        ("nccl", "2.14.3", None), 3, "iommu=pt"),
    "github.com/vllm-project/vllm/issues/5484": (
        ["(VllmWorkerProcess pid=18) INFO 11-11 pynccl.py:69] vLLM is using nccl==2.21.5"],
        ("nccl", "2.21.5", None), 3, "NCCL_P2P_DISABLE=1"),
    "github.com/ROCm/vllm/issues/390": (
        [warn("hipIpcGetMemHandle failed : invalid argument")],
        ("rccl", None, None), 1, "NCCL_P2P_DISABLE=1"),
    "github.com/aikitoria/open-gpu-kernel-modules/issues/9": (
        copy_test([], 2.01, 42.47)[2:], (None, None, None), 3, "a small BAR"),
}


@pytest.mark.parametrize("source", REPORTS)
def test_report(source):
    lines, job, status, cure = REPORTS[source]
    paste = "\n".join(lines).encode()
    seen = p2pctl("check", "--json", "--from", "-", stdin=paste).json["job"]
    result = p2pctl("check", "--from", "-", stdin=paste)
    assert (seen and (seen["library"], seen["version"], seen["transport"])) == job
    assert result.status == status and cure in " ".join(result.out.split())
