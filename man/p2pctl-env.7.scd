p2pctl-env(7) "p2pd"

# NAME

p2pctl-env - choose GPUs for a job, and print what to start it with

# SYNOPSIS

```
eval "$(p2pctl env --count 4)"
docker run $(p2pctl env --format docker) IMAGE
p2pctl env gpu0-3 --format systemd
```

# DESCRIPTION

*p2pctl env* prints what a job on NVIDIA's or AMD's GPUs needs on this machine.
The reasons go to standard error. It starts no job and changes nothing. No word
that it prints needs quotes.

Run it as the job's user, whose settings it reads. For any user but root the
verdicts come from *p2pd*(8); without that, they are unknown, and it says so.
With *--from* it goes by that file alone.

# THE GPUS

With no operand it takes all GPUs that can work together; with operands, such as
gpu0-3, those; and with *--count*, the best so many of either. Without operands
it keeps within your own CUDA\_, HIP\_ or ROCR_VISIBLE_DEVICES, as a scheduler or
an earlier eval leaves it. It never takes a guest's GPU, or
one that its compute driver has passed over. Unless they are named without *--count*, it takes no
unlike cards that refuse each other. Like cards that do, as GeForce ones do, can
work together through host memory.

A display card is taken only by name. That is a VGA card of at most 8G, beside a
card with twice its memory, or four times if it has a twin; or the only one of
its model, beside two of another, if it drives a monitor.

The best set is found by these, each deciding only a tie in those before it:

. The best verdict of its worst pair, with unsafe last.
. The fewest GPUs that another job is using.
. The best rate to expect of its slowest pair. That is highest over NVLink or
  xGMI; otherwise it is 70% of the ceiling in a switch,
  50% through the CPU, and 40% across NUMA nodes.
. The most bandwidth when each GPU sends to each other one. Where a set must span
  switches, this may spread it over more uplinks.
. The fewest NUMA nodes, and then the nearest RDMA NICs.

Beyond about 16 GPUs the search is cut short, and may miss the very best set.
With *--count*, NVML is asked which NVIDIA GPUs are in use, which can take
seconds without persistence mode.

# THE VARIABLES

*ROCR_VISIBLE_DEVICES*
	AMD's GPUs, numbered in KFD's order, which need not be that of their
	addresses. A partitioned GPU has several numbers. A guest's GPU has none, so
	with either maker the numbers can differ from those of the labels.

*CUDA_VISIBLE_DEVICES*
	NVIDIA's GPUs, by UUID where the driver shows it. Otherwise, and for a
	container, by number, beside CUDA_DEVICE_ORDER=PCI_BUS_ID. vLLM is reported
	to take only numbers, so a note gives those too.

What *p2pctl test* found
	The settings that an all-reduce or two processes needed. A higher
	NCCL_P2P_LEVEL is set only if the test covered all of the job's GPUs, and
	the pairs that it adds are still good.

*HSA_ENABLE_IPC_MODE_LEGACY=0*
	With the kernel's own amdgpu.

*NCCL_P2P_DISABLE=1*
	For an unsafe pair; or a lower NCCL_P2P_LEVEL, if that leaves sound links in
	use. Not for a fault that a test has shown the library to avoid. Recent RCCL
	ignores both unless the processor is AMD's, and a warning says so.

*NCCL_IB_HCA*, *NCCL_DMABUF_ENABLE=1*, *NCCL_NET_GDR_LEVEL=LOC*
	The GPUs' nearest RDMA NICs; dma-buf, for RCCL with no peer-memory module;
	and no GPUDirect RDMA where that is unsafe.

Notes name the programs whose own peer code these do not govern.

# YOUR OWN SETTINGS

It reads them where the library does, and the first to name a variable wins: the
environment; $NCCL_CONF_FILE, or else _~/.nccl.conf_; and _/etc/nccl.conf_. RCCL's
files are _~/.rccl.conf_ and _/etc/rccl.conf_.

A setting that the job needs overrides yours, with a warning. One that would only
make it faster gives way to yours, with a note. It warns of what the library
ignores: a level such as sys, NCCL_P2P_DISABLE=true, a line with export or
spaces, a second line for one name, and the other library's file.

# FORMATS

*sh*
	export lines.

*docker*
	Arguments for docker run or podman run: the devices, 16G for _/dev/shm_,
	no limit on locked memory, and the variables. The container gets all of that
	maker's GPUs, and the variables choose among them, so this is no isolation.
	podman before 5 ignores --gpus: add --device nvidia.com/gpu=all.

*systemd*
	A drop-in for a service: save it as
	_/etc/systemd/system/NAME.service.d/gpus.conf_, and run systemctl daemon-reload.

The last two pass on your own settings about P2P and RDMA, and name the others.

# EXIT STATUS

0 if it printed the settings, whatever the verdicts. Otherwise standard output is
empty, and the status is 1 if there are no such GPUs to be had, 2 for bad usage,
or 3 if a file does not show how the runtime numbers them. A shell goes on after a
failed $(...), so a script should test it:

```
settings=$(p2pctl env --count 4) && eval "$settings"
```

# SEE ALSO

*p2pctl*(1), *p2pctl-json*(5), *p2pctl-test*(7)
