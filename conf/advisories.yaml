# What owners have reported about kinds of machine. None of it was reproduced by this project.
#
# An advisory applies to a GPU that is in a pair with another of the listed IDs. Under `match`:
#   id       the GPUs it is about
#   route    only for a pair with this route: direct, redirected or host
#   driver   only with this driver bound
#   version  { from, before }: the NVIDIA driver's version
#   kernel   { from, before }: the kernel's

- code: advisory.rdna4-host-route
  match: { id: [1002:7550-7551, 1002:7590], route: host }
  severity: info
  text: >-
    Some owners of RDNA 4 cards on separate root ports report that RCCL fails in
    hipIpcGetMemHandle; others run well.
  remedy: >-
    If it fails, first unset HSA_ENABLE_IPC_MODE_LEGACY, to which some traced that message.
    NCCL_P2P_DISABLE=1 worked at about half speed, and a PCIe switch avoided the failure.
  source: >-
    https://github.com/ROCm/rccl-tests/issues/162
    https://github.com/ROCm/rocm-systems/issues/2209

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
  text: vLLM in a container is reported to need four settings on these cards.
  remedy: >-
    Use --shm-size=16G, NCCL_IB_DISABLE=1, NCCL_SOCKET_IFNAME set to the real NIC, and
    disable_custom_all_reduce=True.
  source: Level1Techs forum, on PCIe switches and RCCL with dual R9700

- code: advisory.gfx1201-hip
  match: { id: 1002:7550-7551, route: [direct, redirected] }
  severity: info
  text: >-
    On gfx1201, hipMemcpyPeer is reported to hang and hipDeviceCanAccessPeer to say no, although
    RCCL works.
  remedy: >-
    Judge by rccl-tests. NCCL_DMABUF_ENABLE and NCCL_NET_GDR_LEVEL changed nothing there, and
    DDP crashed until batches were padded to one length.
  source: Level1Techs forum, on PCIe switches and RCCL with dual R9700

- code: advisory.geforce40-driver-545
  match:
    id: [10de:2684-2689, 10de:2702-2709, 10de:2782-2788, 10de:2803-2808, 10de:2882]
    version: { from: "545", before: "546" }
  severity: warn
  text: >-
    Driver 545 is reported to claim P2P on GeForce 40 cards while copies move nothing and NCCL
    hangs.
  remedy: Upgrade to driver 550 or later, which no longer claims it, or set NCCL_P2P_DISABLE=1.

- code: advisory.geforce-no-p2p
  match:
    id: [10de:2203-2216, 10de:2414, 10de:2482-248e, 10de:24c7-24c9, 10de:2501-2509, 10de:2544,
         10de:2582-2584, 10de:2684-2689, 10de:2702-2709, 10de:2782-2788, 10de:2803-2808, 10de:2882,
         10de:2b85-2b8c, 10de:2c02-2c09, 10de:2d04-2d05, 10de:2d83, 10de:2f04]
  severity: info
  text: NVIDIA's stock driver offers no PCIe P2P on GeForce 30 and later cards.
  remedy: >-
    Expect NCCL to copy through host memory whatever the route. Workstation and data-centre
    cards have no such limit.
