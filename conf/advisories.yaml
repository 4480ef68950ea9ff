# What owners have reported about kinds of machine. None of it was reproduced by this project.
#
# An advisory applies to a pair of GPUs that both have one of the listed IDs. Under `match`:
#   id         the GPUs it is about
#   with       nic, for a GPU and an RDMA NIC instead
#   route      only for a pair with this route: direct, redirected or host
#   relation   only for a pair with this relation: PIX, PXB, PHB, NODE or SYS
#   root-port  only below a root port with this ID
#   nvml       only if NVIDIA's driver has given this answer for the pair: granted, refused or none
#   switch     only if the route would turn in a switch of this family
#   count      only if the machine has just so many such GPUs
#   driver     only with this driver bound
#   version    { from, before }: the NVIDIA driver's version
#   kernel     { from, before }: the kernel's
#
# With a `verdict`, one listed GPU in the pair is enough, and only the first such advisory applies.
# With `about: jobs`, `p2pctl env` repeats it for such a pair.
# With a `profile`, it is a step that offers that shipped profile, until that is installed.
# With `parameters`, it applies until the kernel has them. If some finding needs the kernel
# parameter `along-with`, they are part of that same edit, so that one reboot serves all.

- code: advisory.rdna4-host-route
  match: { id: [1002:7550-7551, 1002:7590], route: host }
  severity: info
  text: >-
    Some owners of RDNA 4 cards on separate root ports report that RCCL fails in
    hipIpcGetMemHandle; others run well. The usual cause is not the route, but ROCm's legacy IPC,
    which the amdgpu in mainline Linux lacks.
  remedy: >-
    If it fails, set HSA_ENABLE_IPC_MODE_LEGACY=0. Unsetting it is not enough: ROCm 6 defaults to
    legacy IPC, and up to 6.2 has no other. NCCL_P2P_DISABLE=1 worked at about half speed, and one
    owner saw no failure behind a PCIe switch. If the RCCL of ROCm 7.2 hangs instead, set
    NCCL_PROTO=Simple.
  source: >-
    https://github.com/ROCm/rccl-tests/issues/162
    https://github.com/ROCm/rocm-systems/issues/2209
    https://github.com/ROCm/rocm-systems/issues/5480

- code: advisory.r9700-bios
  match: { id: 1002:7551, route: [direct, redirected] }
  severity: info
  text: >-
    An owner of two R9700 behind a switch on a Threadripper board reports BIOS settings that
    Linux cannot see.
  remedy: >-
    On an AMD board, compare: APBDIS 1, DF C-states off, SOC P-state P0, NBIO clock 600 MHz.
  source: Level1Techs forum, on PCIe switches and RCCL with dual R9700

- code: advisory.r9700-vllm
  match: { id: 1002:7551, route: [direct, redirected] }
  severity: info
  about: jobs
  text: vLLM in a container is reported to need four settings on these cards.
  remedy: >-
    Use --shm-size=16G, NCCL_IB_DISABLE=1, NCCL_SOCKET_IFNAME set to the real NIC, and
    disable_custom_all_reduce=True. Its images are also reported to set
    HSA_ENABLE_IPC_MODE_LEGACY=1; with the amdgpu in mainline Linux, set that to 0.
  source: Level1Techs forum, on PCIe switches and RCCL with dual R9700

- code: advisory.gfx1201-hip
  match: { id: 1002:7550-7551, route: [direct, redirected] }
  severity: info
  about: jobs
  text: >-
    On gfx1201, hipMemcpyPeer is reported to hang, and the RCCL of ROCm 7.2 to deadlock on a sound
    route.
  remedy: >-
    NCCL_PROTO=Simple avoids that deadlock. If hipDeviceCanAccessPeer says no, the refusal is real:
    RCCL may still run, but NCCL_DEBUG=INFO then shows 'via SHM' in place of 'via P2P'.
  source: >-
    https://github.com/ROCm/rocm-systems/issues/5480 and the Level1Techs forum, on PCIe switches
    and RCCL with dual R9700

- code: advisory.r9700-profile
  match: { id: 1002:7551, switch: pex880xx, count: 2 }
  severity: info
  profile: r9700-pex88096
  parameters: amdgpu.runpm=0 amdgpu.cwsr_enable=0
  along-with: pci=realloc
  text: An owner of two R9700 behind a PEX88096 found some further settings good.
  remedy: >-
    Optional: require the settings known to suit two R9700 on a PEX88096. The state then fails until
    the machine boots with that profile's kernel parameters:

- code: advisory.geforce40-driver-545
  match:
    id: [10de:2203-2216, 10de:2414, 10de:2482-248e, 10de:24c7-24c9, 10de:2501-2509, 10de:2544,
         10de:2582-2584, 10de:2684-2689, 10de:2702-2709, 10de:2782-2788, 10de:2803-2808, 10de:2882]
    version: { from: "545", before: "546" }
  severity: warn
  verdict: unsafe
  text: >-
    Driver 545 is reported to claim P2P on GeForce 30 and 40 cards while copies go wrong and NCCL
    hangs.
  remedy: >-
    Upgrade to driver 550 or later, which no longer claims it. Until then set NCCL_P2P_DISABLE=1 or,
    since that turns NVLink off too, NCCL_P2P_LEVEL=NVL if you have a bridge.
  source: >-
    https://github.com/NVIDIA/nccl/issues/1127
    https://github.com/ggml-org/llama.cpp/issues/3772

# The same fault, and so the same code. Which 525 release ended it is not confirmed.
- code: advisory.geforce40-driver-545
  match:
    id: [10de:2684-2689, 10de:2702-2709, 10de:2782-2788, 10de:2803-2808, 10de:2882]
    version: { from: "520", before: "525.105.17" }
  severity: warn
  verdict: unsafe
  text: >-
    Drivers 520 and 525 are reported to claim P2P on GeForce 40 cards while copies go wrong and
    NCCL hangs.
  remedy: Upgrade to driver 550 or later, which no longer claims it, or set NCCL_P2P_DISABLE=1.
  source: >-
    https://github.com/NVIDIA/nccl-tests/issues/117
    https://github.com/pytorch/pytorch/issues/106474

# If the driver grants P2P to a pair that a row with 'nvml: none' calls refused, it is a patched one.
- code: advisory.geforce-no-p2p
  match:
    id: &geforce-30-on
      [10de:2203-2216, 10de:2414, 10de:2482-248e, 10de:24c7-24c9, 10de:2501-2509, 10de:2544,
       10de:2582-2584, 10de:2684-2689, 10de:2702-2709, 10de:2782-2788, 10de:2803-2808, 10de:2882,
       10de:2b85-2b8c, 10de:2c02-2c09, 10de:2d04-2d05, 10de:2d83, 10de:2f04-2f06]
    nvml: none
  severity: warn
  verdict: refused
  text: >-
    NVIDIA's stock driver is reported to offer no PCIe P2P on GeForce 30 and later cards. A patched
    one does, and which of them runs here is not known.
  remedy: >-
    With the stock driver no setting cures this: NCCL goes through host memory, but a program that
    makes its own peer copies may still get bad data. A patched driver needs BAR 1 to cover all
    VRAM, no display on the cards, and an IOMMU that does not translate. On the machine, 'p2pctl
    check' asks the driver which it is, if NVML (libnvidia-ml.so.1) is installed and answers.

- code: advisory.geforce-no-p2p
  match: { id: *geforce-30-on, nvml: refused }
  severity: warn
  verdict: refused
  text: &geforce-refused NVIDIA's driver refuses P2P between these GeForce cards.
  remedy: &no-setting-cures-it >-
    No setting cures this; workstation and data-centre cards have no such limit. NCCL goes through
    host memory, but a program that makes its own peer copies may still get bad data. To accept it,
    put 'ignore: [{ code: advisory.geforce-no-p2p }]' in a policy file; see p2pd-policy(5).

- code: advisory.geforce-no-p2p
  match:
    id: &geforce-20-with-nvlink [10de:1e03-1e07, 10de:1e81-1e87, 10de:1ec2, 10de:1ec7]
    nvml: [none, refused]
  severity: warn
  verdict: refused
  text: NVIDIA's stock driver is reported to offer no PCIe P2P on these GeForce 20 cards.
  remedy: >-
    Two of one model can be joined by an NVLink bridge. If one is fitted, 'nvidia-smi nvlink -s'
    must show its links up; if it does not, reseat the bridge. Without one NCCL goes through host
    memory, but a program that makes its own peer copies may still get bad data. To accept that,
    put 'ignore: [{ code: advisory.geforce-no-p2p }]' in a policy file.
  source: >-
    https://github.com/NVIDIA/nccl-tests/issues/117
    https://github.com/tensorflow/tensorflow/issues/24677

- code: advisory.geforce-no-p2p
  match:
    id: &geforce-20-without-nvlink [10de:1e89, 10de:1f02-1f08, 10de:1f42, 10de:1f47]
    nvml: none
  severity: warn
  verdict: unknown
  text: NVIDIA's stock driver may offer no PCIe P2P on these cards, as on larger GeForce 20 ones.
  remedy: >-
    On the machine, 'p2pctl check' asks the driver, if NVML (libnvidia-ml.so.1) is installed and
    answers.

- code: advisory.geforce-no-p2p
  match: { id: *geforce-20-without-nvlink, nvml: refused }
  severity: warn
  verdict: refused
  text: *geforce-refused
  remedy: *no-setting-cures-it

- code: advisory.epyc-nps
  match: { id: *geforce-30-on, nvml: [none, refused], relation: NODE, root-port: "1022:*" }
  severity: info
  text: >-
    Without P2P, NCCL's traffic goes through host memory. On an EPYC with one NUMA node a socket,
    an owner found that slow until the BIOS was set to NPS4.
  remedy: >-
    Measure your job both ways: with the BIOS's 'NUMA nodes per socket' as it is, and at NPS4.
  source: https://github.com/NVIDIA/nccl/issues/1285

- code: advisory.geforce-no-rdma
  match: { id: *geforce-30-on, with: nic }
  severity: warn
  verdict: refused
  text: &no-rdma NVIDIA's stock driver is reported to offer no GPUDirect RDMA on GeForce cards.
  remedy: &through-host-memory Expect network transfers to pass through host memory.

- code: advisory.geforce-no-rdma
  match: { id: *geforce-20-with-nvlink, with: nic }
  severity: warn
  verdict: refused
  text: *no-rdma
  remedy: *through-host-memory
  source: https://github.com/NVIDIA/gdrcopy/issues/211

- code: advisory.geforce-no-rdma
  match: { id: *geforce-20-without-nvlink, with: nic }
  severity: warn
  verdict: refused
  text: *no-rdma
  remedy: *through-host-memory
  source: https://github.com/NVIDIA/gdrcopy/issues/211
