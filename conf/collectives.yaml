# What is known of NCCL, RCCL and the programs that use them. It comes from the libraries' source
# and from owners' reports.
#
# A setting that `p2pctl test` tries when an all-reduce goes wrong, least costly first:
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

# A line of the log that names a cause. The first row that matches a line counts.
#   text   a part of the line, or several of which any will do
#   when   what it explains: an error or unused P2P. If healthy jobs get it too: note, or hint if it
#          may explain a hang
#   cause  a sentence, without its full stop
#   set    the setting to try first
#   cure   what to do, or what else; without `set`, `p2pctl test` tries no setting

messages:
  - text:
      - failed to extend /dev/shm/
      - Error while creating shared memory segment
      - "posix_fallocate failed : No space left on device"
    when: error
    cause: /dev/shm is too small
    cure: Start the container with --shm-size=1g or more; on a host, make room there.

  - text: [hipIpcGetMemHandle failed, "WARN Cuda failure 'invalid device pointer'"]
    when: error
    cause: ROCm could not share GPU memory, most often since its legacy way needs AMD's own amdgpu
    set: HSA_ENABLE_IPC_MODE_LEGACY=0
    cure: >-
      ROCm up to 6.2 can share memory only with AMD's own amdgpu driver, amdgpu-dkms: install that,
      or use a later ROCm. NCCL_P2P_DISABLE=1 does without.

  # https://github.com/NVIDIA/nccl-tests/issues/287
  - text: exceeds device/fn maxSharedMem
    when: error
    cause: This NCCL is too old for these GPUs, whatever the path between them
    cure: Use a later one; the RTX 50 series needs 2.26.2.

  - text: CUDA driver version is insufficient for CUDA runtime version
    when: error
    cause: This NCCL was built for a later CUDA than NVIDIA's driver here supports
    cure: Update the driver, or use a build for an earlier CUDA.

  - text: Could not find real path of /sys/class/pci_bus/
    when: error
    cause: The library cannot see the GPUs in /sys
    cure: Give the container the host's /sys.

  - text: [failed to peer with device, peer access is not supported between these two devices]
    when: error
    cause: The library chose P2P, but the runtime refused access to the peer
    set: NCCL_P2P_DISABLE=1
    cure: >-
      To keep P2P, let every rank see all of the job's GPUs, and run 'sudo p2pctl check' for the
      driver's reason.

  - text: [Duplicate GPU detected, Multiple Ranks are using the same GPU]
    when: error
    cause: Two ranks chose one GPU
    cure: >-
      Start no more ranks than there are GPUs, and have each select the device of its local rank
      before its first collective.

  - text: [ibv_reg_mr failed, ibv_reg_mr_iova2 failed, ibv_create_qp failed, ibv_create_cq failed]
    when: error
    cause: The RDMA NIC was refused memory, most often by the limit on locked memory
    cure: >-
      Lift that limit: --ulimit memlock=-1 in a container, LimitMEMLOCK=infinity in a service. On
      one host, NCCL_IB_DISABLE=1 does without the NIC.

  - text: [Got completion from peer, Got completion with error]
    when: error
    cause: A transfer by the RDMA NIC failed
    cure: >-
      Error 4 often means that ACS or the IOMMU is in its way, which 'sudo p2pctl check' finds;
      NCCL_NET_GDR_LEVEL=LOC avoids that path. Error 12 means that the other end did not answer:
      check that rank, and the network.

  - text: [torch.OutOfMemoryError, CUDA out of memory, HIP out of memory, "'out of memory'"]
    when: error
    cause: A GPU ran out of memory, which is no fault of the path
    cure: Leave the library some of it, and look for other processes on the GPU.

  - text: system not yet initialized
    when: error
    cause: CUDA does not start on an NVSwitch without the fabric manager
    cure: Start nvidia-fabricmanager, in the driver's exact version.

  - text: [Caught signal 7 (Bus error, "Fatal Python error: Bus error", Signal 7 (SIGBUS)]
    when: error
    cause: A rank died of a bus error, most often since /dev/shm is full
    cure: Start the container with --shm-size=1g or more.

  - text: [custom_all_reduce.cuh, custom_all_reduce_hip.cuh]
    when: error
    cause: The program's own all-reduce failed, which is not NCCL's
    cure: Start vLLM or SGLang with --disable-custom-all-reduce.

  - text: [an illegal memory access, Memory access fault by GPU]
    when: error
    cause: A kernel touched memory that it may not, by a bug or by a bad mapping of a peer
    cure: >-
      Run 'sudo p2pctl test'. If that passes, turn off the program's own peer code, as the notes of
      'p2pctl env' say.

  - text: [no socket interface found, no interface found]
    when: error
    cause: The ranks found no network interface on which to meet
    cure: Set NCCL_SOCKET_IFNAME to one that the job has; on one host, lo will do.

  - text: Failed to bind NVLink SHARP
    when: error
    cause: The NVSwitch refused multicast memory
    cure: Restart the fabric manager, or do without it by NCCL_NVLS_ENABLE=0.

  # https://github.com/ROCm/ROCm/issues/3001
  - text: [Pcie atomics not enabled, the operation cannot be performed in the present state]
    when: error
    cause: RCCL needs PCIe atomics, which a GPU in a chipset's slot or in a guest may lack
    cure: >-
      Move the card to a slot on the processor's lanes. 'sudo p2pctl check' names it. Turning P2P
      off does not help.

  # https://github.com/vllm-project/vllm/issues/20939
  - text: "with base 10: 'GPU-"
    when: error
    cause: The program takes no UUID in CUDA_VISIBLE_DEVICES
    cure: Name the GPUs by number, as the notes of 'p2pctl env' do.

  - text: P2P is disabled between NVLINK connected GPUs
    when: error
    cause: NVIDIA's driver refuses P2P over an NVLink that is up, which points to the hardware
    cure: Reseat the bridge, or restart the fabric manager. NCCL_IGNORE_DISABLED_P2P=1 runs without it.

  - text: [NCCL_P2P_DISABLE set by environment to 1, NCCL_P2P_LEVEL set by environment to LOC]
    when: unused
    cause: >-
      P2P has been turned off, by NCCL_P2P_DISABLE or NCCL_P2P_LEVEL in the environment, nccl.conf or
      rccl.conf
    cure: To use it, take that setting away.

  - text: [P2P is disabled between connected GPUs, Could not enable P2P between dev]
    when: unused
    cause: The driver refuses P2P between some of the GPUs, as NVIDIA's does on GeForce cards
    cure: "'sudo p2pctl check' says why, and whether anything cures it."

  - text: cuMem host allocations do not appear to be working
    when: note
    cause: NCCL could not make the NUMA calls that containers block, and did without
    cure: Add --cap-add SYS_NICE, or set NCCL_CUMEM_HOST_ENABLE=0.

  - text: Missing "iommu=pt" from kernel command line
    when: hint
    cause: The IOMMU may translate, which makes jobs hang; RCCL looks only for that word
    cure: "'sudo p2pctl check' says whether it does. If so, boot with iommu=pt."

  - text: Missing "HSA_FORCE_FINE_GRAIN_PCIE=1" from environment
    when: note
    cause: An RCCL built for HIP before 5.7 uses P2P over PCIe only with that variable
    cure: Set HSA_FORCE_FINE_GRAIN_PCIE=1.

  - text: NUMA auto balancing enabled
    when: note
    cause: The kernel may move the job's pages between NUMA nodes, which makes its speed vary
    cure: If it does vary, run 'sudo sysctl kernel.numa_balancing=0'.

  - text: [Dmabuf feature disabled without, GDRDMA not enabled]
    when: note
    cause: One of RCCL's two ways to GPUDirect RDMA is off, which matters only between hosts
    cure: For such a job, set NCCL_DMABUF_ENABLE=1.

  - text: GPU Direct RDMA Disabled for HCA
    when: note
    cause: NCCL has no GPUDirect RDMA on a NIC, which matters only between hosts
    cure: For such a job, use NVIDIA's open kernel modules, or load nvidia_peermem.

  - text: [Failed to open libibverbs, Failed to find CUDA library, rocprofiler-register failed]
    when: note
    cause: The library did without something that it does not need on one host
    cure: Nothing is needed.

  - text: Could not find a path for pattern
    when: note
    cause: The library found no good order for the GPUs, and took a simple one
    cure: Nothing is needed if the job is fast enough.

  - text: Custom allreduce is disabled because
    when: note
    cause: vLLM does without its own all-reduce, and uses the library's
    cure: Nothing is needed.

# What `p2pctl env` says of programs. One is `about`:
#   peer-code  of its own; said where GPUs are joined by PCIe
#   uuid       said where GPUs are named so, and followed by their numbers

programs:
  - about: uuid
    text: "vLLM is reported to stop at a UUID. Give it these instead:"
    source: https://github.com/vllm-project/vllm/issues/20939

  - about: peer-code
    text: >-
      vLLM has peer code of its own, which NCCL's variables do not govern, and which can fail where
      NCCL works. --disable-custom-all-reduce turns it off, in SGLang too.
    source: https://github.com/noonghunna/club-3090/issues/1332

  - about: peer-code
    text: >-
      llama.cpp makes peer copies of its own, which can garble its output. Leave GGML_CUDA_P2P
      unset, since even 0 turns P2P on; a build with -DGGML_CUDA_NO_PEER_COPY=ON makes none.
    source: https://github.com/ggml-org/llama.cpp/pull/6208
