# What `p2pctl test` tries when an all-reduce by NCCL or RCCL goes wrong. The reasons come from the
# libraries' source and from owners' reports.
#
# A setting, least costly first:
#   set      NAME=VALUE
#   when     what it may cure: an error, a hang, corrupt data, a sound P2P path that is left unused,
#            or ipc, for two processes that cannot share a buffer
#   library  nccl or rccl, if it is for one alone
#   limits   cpu if it ends P2P across the CPU; all if it ends all P2P
#   reason   why it helps

settings:
  # https://github.com/ROCm/rocm-systems/issues/2209
  - set: HSA_ENABLE_IPC_MODE_LEGACY=0
    when: [error, ipc]
    library: rccl
    reason: >-
      Processes then share GPU memory by dma-buf. ROCm's legacy way needs a call that the amdgpu of
      mainline Linux lacks.

  # https://github.com/ROCm/ROCR-Runtime/issues/355
  - set: HSA_ENABLE_IPC_MODE_LEGACY=1
    when: [error, ipc]
    library: rccl
    reason: Processes then share GPU memory in ROCm's legacy way, since dma-buf fails here.

  # https://github.com/ROCm/rocm-systems/issues/5480
  - set: NCCL_PROTO=Simple
    when: [hang, corrupt]
    reason: It avoids the low-latency protocols, which go wrong here. Small messages take longer.

  - set: NCCL_CUMEM_ENABLE=0
    when: [error, hang, corrupt]
    reason: Ranks then share buffers by IPC handles, and not by the cuMem calls, which fail here.

  - set: NCCL_CUMEM_HOST_ENABLE=0
    when: error
    library: nccl
    reason: >-
      Host buffers then come from /dev/shm. The cuMem calls for them need NUMA calls, which Docker
      blocks without --cap-add SYS_NICE.

  - set: NCCL_P2P_LEVEL=PHB
    when: unused
    reason: It allows P2P across the CPU within a NUMA node, which the library avoids by default.

  - set: NCCL_P2P_LEVEL=SYS
    when: unused
    reason: It allows P2P between any two GPUs, which the library avoids by default.

  - set: NCCL_P2P_LEVEL=PXB
    when: [error, hang, corrupt]
    limits: cpu
    reason: P2P across the CPU fails here, and this keeps it within each switch.

  - set: NCCL_P2P_DISABLE=1
    when: [error, hang, corrupt]
    limits: all
    reason: >-
      P2P fails here, and this sends all data through host memory. It also stops the use of NVLink
      and xGMI, and does nothing for programs that make peer copies of their own.

# A line of the log that names the cause:
#   text  a part of the line, or several of which any will do
#   when  what it explains
#   set   the setting to try first
#   cure  what to do if that does not help; without `set`, no setting is tried

messages:
  - text: [failed to extend /dev/shm/, Error while creating shared memory segment]
    when: error
    cure: >-
      /dev/shm is too small. Start the container with --shm-size=1g or more; on a host, make room
      there.

  - text: hipIpcGetMemHandle failed
    when: error
    set: HSA_ENABLE_IPC_MODE_LEGACY=0
    cure: ROCm up to 6.2 can share memory only with AMD's own amdgpu driver. Use a later ROCm.

  - text: CUDA driver version is insufficient for CUDA runtime version
    when: error
    cure: >-
      This NCCL was built for a later CUDA than NVIDIA's driver here supports. Update the driver, or
      use a build for an earlier CUDA.

  - text: Could not find real path of /sys/class/pci_bus/
    when: error
    cure: The library cannot see the GPUs in /sys. Give the container the host's /sys.

  - text: [NCCL_P2P_DISABLE set by environment to 1, NCCL_P2P_LEVEL set by environment to LOC]
    when: unused
    cure: >-
      P2P has been turned off, by NCCL_P2P_DISABLE or NCCL_P2P_LEVEL in the environment, nccl.conf or
      rccl.conf. To use it, take that setting away.

# RCCL gives these at its start on many healthy machines, so they are not quoted as a cause.
routine-warnings:
  - NUMA auto balancing enabled
  - Missing "iommu=pt" from kernel command line
  - Missing "HSA_FORCE_FINE_GRAIN_PCIE=1" from environment

# What `p2pctl env` says of programs that move data between GPUs with code of their own.
programs:
  - text: >-
      vLLM has peer code of its own, which NCCL's variables do not govern, and which can fail where
      NCCL works. --disable-custom-all-reduce turns it off, in SGLang too.
    source: https://github.com/noonghunna/club-3090/issues/1332

  - text: >-
      llama.cpp makes peer copies of its own, which can garble its output. Leave GGML_CUDA_P2P
      unset, since even 0 turns P2P on; a build with -DGGML_CUDA_NO_PEER_COPY=ON makes none.
    source: https://github.com/ggml-org/llama.cpp/pull/6208
