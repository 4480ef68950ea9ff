p2pctl(1) "p2pd"

# NAME

p2pctl - say what is in the way of PCIe peer-to-peer transfers

# SYNOPSIS

*p2pctl* [_option_...] [_verb_] [_operand_...]

# DESCRIPTION

*p2pctl* gives a verdict to each pair of GPUs, and to each GPU and its nearest
RDMA NIC, and lists the steps that would improve it. It controls *p2pd*(8), and
can also examine a machine by itself, or a file from another machine.

Examining the live machine needs root: other users see only the first 64 bytes
of a device. What could not be read is *unknown*, never *ok*.

# VERBS

The default is *status*, or *check* if *--from* or *--policy* is given. Every
verb takes *--json* and *--root*. A _device_ is a PCI address, a label such as
gpu0, or an RDMA name such as mlx5_0.

*status* [*--strict*] [*--verbose*]
	Show the daemon's report: the state, the verdicts, and the numbered steps,
	most severe first, each below the findings that it should end. It needs
	neither root nor the bus. With no daemon it exits 3.

*check* [*--strict*] [*--verbose*] [*--from* _file_] [*--policy* _file_]
	Examine the machine now, waking devices that sleep, and print as *status*
	does. Only the daemon reports what takes time to see, such as drift.

*topo* [*--strict*] [*--from* _file_] [*--policy* _file_] [*--dot*]
	Draw the tree that leads to the GPUs and NICs, with each hop at fault
	marked, and a matrix of the pairs. It asks the daemon if that runs and no
	file is given, and otherwise examines the machine as *check* does.

*explain* _device_ _device_ [*--strict*] [*--verbose*] [*--from* _file_] [*--policy* _file_]
	Walk one pair's route hop by hop. Give its verdict, its steps, and the
	commands that measure it. It gets its facts as *topo* does.

*test* [_gpu_...] [*--method* _method_] [*--size* _size_] [*--timeout* _time_] [*--force*] [*--strict*] [*--verbose*]
	Move data each way between every two GPUs, or those named; check every
	byte, and time it. One GPU is tested against host memory. See *TESTING*.

*cmdline* [*--strict*] [*--from* _file_] [*--policy* _file_]
	Say which kernel parameters to add and remove, with the reason and the cost
	of each, and how to do that in this machine's boot loader. It also flags
	parameters that do nothing. It changes nothing.

*fix* [*--dry-run*] [*--yes*] [*--undo*]
	Show the steps, ask, carry out those that are automatic, and list the rest.
	It needs root, and never reboots. See *FIXING*.

*capture* [*--keep*]
	Print the machine as one JSON document, for *--from* and *diff*. It holds
	no serial number, MAC address or host name.

*diff* [_file_...] [*--policy* _file_]
	With no file, say what has changed since the last boot; with one, since that
	file; with two, from the first to the second. With more, say which differ
	from the rest. See *COMPARING*.

*apply* [_device_...] [*--strict*] [*--dry-run*] [*--from* _file_] [*--policy* _file_]
	Enforce the policy now: through the daemon if it runs, else once. It needs
	root, is refused in audit mode, and takes files only with *--dry-run*. It
	ends the pauses of the named devices or, with none, the pause of every port.
	A switch stays paused while any device below it is.

*restore* [_device_...] [*--dry-run*]
	Put the ports' original values back, and pause until *apply* or a reboot.
	It needs root, and works in any mode, with or without the daemon. With
	devices, it shuts only the ports that isolate them, whoever opened those,
	and exits 0 only if the devices are as isolated as their IOMMU groups claim.
	If one does not exist, nothing changes. See GUESTS and RESTORING in *p2pd*(8).

*isolate*
	Shut every switch on which a guest has a device, and exit 1 if one stays
	open. It needs root, opens no port and begins no pause.

*reload*
	Have the daemon read its settings and policy again, and report any error in
	them. It needs root.

*validate* [_file_...]
	Check the host's settings and policy, and print the merged result. Given
	files, lay those over the shipped policy instead. A file whose name ends in
	_.conf_ is read as settings.

*wait* [*--strict*] [*--timeout* _time_]
	Block until the daemon's state is *ok* or *warn*; with *--strict*, until
	it is *ok*. On a timeout, print what is in the way.

# OPTIONS

*--json*
	Print JSON, which is stable; the text is not. See *p2pctl-json*(5).

*--strict*
	Treat a warning as a failure.

*--verbose*
	Also show the *info* findings, the managed ports, the peers, the daemon's
	event sources, and each transfer's detail. JSON always has everything.

*--from* _file_
	Read a capture, the output of *lspci*(8), an NVIDIA bug report, a kernel
	log or a GPU maker's table, in place of this machine and its policy. It may
	be gzipped, and - is standard input. Repeat it for files of one machine.

*--policy* _file_
	Lay this file over the shipped policy, in place of the host's drop-ins.
	It may be repeated.

*--dry-run*
	Show the changes, and make none. In audit mode, show what enforcing would do.

*--keep*
	Keep the capture as this boot's, in place of printing it.

*--yes*
	Do not ask. Without a terminal, *fix* needs it.

*--undo*
	Take back every fix.

*--dot*
	Print for Graphviz. It excludes *--json*.

*--timeout* _time_
	Give up after 500ms, 90s, 5min or the like. The default is infinity for
	*wait*, and 1min for each transfer of *test*.

*--method* _method_
	Use the runtime's copy calls (copy), GPU kernels (kernel), or both (all, the
	default).

*--size* _size_
	How much to move at a time, rounded up to 4K. The default is 128M.

*--force*
	Also test GPUs that are in use, and unsafe pairs without asking.

*--root* _dir_
	Use _sys_, _proc_, _etc_, _run_ and _var_ below _dir_, never the real ones.

*-h*, *--help*, *--version*
	Show the usage, or the version.

# VERDICTS

A verdict is about the host, and promises nothing about a job. Where several
apply to a pair, the first in this list is shown.

*refused*
	The kernel or the driver will not do peer-to-peer.

*unsafe*
	Peer-to-peer is offered, but is known or reported to hang or corrupt data.

*degraded*
	It should work, but well below what the hardware can do.

*unknown*
	Something that decides could not be read, or the evidence disagrees.

*good*
	Nothing known is in the way. The reason says "works" only after a transfer.

Two GPUs use NVLink or xGMI if that joins them, and otherwise PCIe. There,
traffic turns in a switch unless ACS on that switch's ports, or a translating
IOMMU, sends it through the CPU. If NCCL or RCCL would not use the route by
default, the verdict stays, and the report names the variable to set.

## Verdicts and the state

A verdict is the worst effect among the findings that bear on one pair. The
state is the worst severity on the machine, and decides the exit status. A pair
that is refused, unsafe or degraded makes the state at least *warn*, unless:

- the two are unlike cards that refuse each other, and another pair is good, as
  with a display card beside two compute cards;
- it is a path to a NIC that is no peer and shares no switch with the GPU, and
  is not unsafe;
- the policy ignores or accepts the finding.

An unknown verdict may go with any state: a virtual machine that hides its
routes is *ok*. A port that is not as its rule wants fails, even if every pair
is good.

The policy's *ignore* changes the state, and not the verdict. The one exception
is an advisory's refusal, which becomes unknown: a patched driver may lift it.

# FIXING

*fix* does three things by itself:

- It opens the ports of a switch that is in a pair's way and has no rule, with
  _/etc/p2pd/policy.d/20-fix-\*.yaml_. That names the ports by address, so run
  it again after moving cards. It opens no switch that has a guest or a pause.
- It enables and starts _p2pd.service_.
- It changes kernel parameters, though never to turn an IOMMU off. It adds none
  that opens a port in audit mode, during a pause, or on a switch where the next
  boot reserves a device for a guest.

With *--root* it starts nothing. With *--json* it prints the report from before
any change, and its text goes to standard error. Until the reboot, *status* says
that one is pending; for a week after, whether each parameter arrived and helped.

## Boot loaders

GRUB, on Debian, Ubuntu and Proxmox
	It writes _/etc/default/grub.d/zz-p2pd.cfg_, and runs update-grub.
	_/etc/grub.d/42_p2pd_ adds fallback entries, which boot the old line: hold
	Shift or tap Esc to see them. If the timeout is 0, GRUB then waits 2 s.

systemd-boot 251 or later, with entries from kernel-install
	It edits or makes _/etc/kernel/cmdline_, and runs kernel-install for each
	kernel whose entry has the default's line. The fallback entry,
	_p2pd-before.conf_, lasts as long as today's kernel: hold Space to see it.

For grubby, kernelstub, proxmox-boot-tool, rpm-ostree, NixOS, openSUSE, Arch and
unified kernel images it prints what to do. If it cannot tell what booted the
machine, or finds a handwritten entry, it says so and exits 1.

## Refusals

The loader's tool writes a draft, which replaces the menu or an entry atomically,
so the machine boots wherever *fix* is cut short. Run *fix --undo* then, before
another *fix*. It leaves the boot settings as they were, and exits 1, if:

- the tool fails, or a disk is full or read-only;
- the draft differs in more than the parameters shown, because the settings or
  the tool's output were edited since it last ran: make them agree, and run it;
- kernel-install would not give the kernel and the initrd that the boot partition
  has, as when one was signed in place;
- no key could reach the fallback entry; or
- the line would exceed 1791 bytes, which leaves 256 for recovery entries and
  kdump before the kernel cuts it short.

## Undoing

*--undo* takes every fix out of the settings as they now are, so later kernels
and edits stay. It deletes its rules, shuts the ports that those opened, and
disables the service if *fix* had enabled it. An _/etc/kernel/cmdline_ that *fix*
made stays while the running line has the fix, or the next kernel would inherit it.

While anything is left, such as a line of *fix* that has been edited, it names
that, keeps _/var/lib/p2pd/fix.json_ and exits 1. If the tool cannot be used, take
the parameters out of the settings and the entries by hand, and run *--undo* for
the rest. To keep what is left for good, delete that record.

# TESTING

*test* needs no root and no SDK: only _libcuda.so.1_, from NVIDIA's driver, or
ROCm's _libhsa-runtime64.so.1_. It ignores CUDA_VISIBLE_DEVICES and
ROCR_VISIBLE_DEVICES. With *--root*, it uses the runtime's GPUs at those addresses.

For each direction a new helper process asks the driver for peer access. It moves
data that is unique to the run by copy engine, by a kernel that writes to the
peer and by one that reads from it, and reports the fastest. The latency is that
of a flag that two kernels pass to and fro or, without kernels, of a small copy.

*ok*
	Every byte arrived. From 70% of the ceiling is normal within a switch, and
	from 50% through the CPU. These thresholds are this project's judgement.

*slow* (warn)
	Every byte arrived, at under 40% of the ceiling. NVLink and xGMI have no
	ceiling, nor has a guest's GPU that shows no port.

*refused* (warn)
	The driver gives no peer access.

*corrupt*, *hang*, *error* (fail)
	Data was lost or damaged; a flag never showed, or the time ran out; or the
	runtime failed. The detail lists the PCIe errors that came meanwhile and,
	if the journal can be read, the IOMMU faults and Xid errors.

*skipped*
	There is no runtime, the GPU is in use or in MIG mode, or memory is short.
	If all are skipped, or the run is cut short, the state is *unknown*.

A fault can reset a GPU, so one that is in use is skipped: on NVIDIA by any
program, a desktop included; on AMD by a ROCm program. A transfer on an unsafe
pair can crash the machine, so *test* asks first, or with no terminal skips it.
If a helper is stuck in the driver and cannot be killed, *test* names it and stops.

Run as root, *test* keeps its results, and they outrank predictions: those findings
become *info*. But copies alone do not clear an unsafe pair, and wrong ports,
logged errors and whatever only slows a pair count as before. A result ends with
a reboot, or a change to the pair's route, BARs, IOMMU mode or driver.

# COMPARING

*diff* takes any file that *--from* does. Where both sides show them, it compares
firmware, kernel and driver versions and settings; the peers and RDMA NICs, with
their BARs and IOMMU modes; the bridges and links on the way; and the verdicts.
Devices are matched by their place in the tree, not by bus number.

Of three or more files, each is compared with those of the same board, host
bridge and GPU models, and the most common value is the one expected.

Two minutes into each boot, _p2pd-keep.timer_ runs *capture --keep*, unless ports
are paused. _/var/lib/p2pd/boots_ then holds the last two boots and the last in
which every pair was *good* and nothing failed, as _latest.json_, _previous.json_
and _healthy.json_.

A boot is a regression if a peer, its driver or a NIC is gone, a BAR or a link has
shrunk, the IOMMU has begun to translate, or a verdict has fallen, since the last
boot or else the last healthy one. The finding *drift.since-boot* reports it.

# EXIT STATUS

*0*
	The state is *ok* or *warn*, or the action succeeded.

*1*
	The state is *fail*, or *warn* with *--strict*; the action failed or was
	refused; *validate* or *reload* found an error.

*2*
	Bad usage, input that cannot be read, or an action that needs root.

*3*
	The state is *unknown*; the daemon does not answer; a capture is
	incomplete; or a writer that cannot be reached holds the lock.

*status*, *check*, *topo* and *wait* judge the whole machine; *explain* the pair,
*test* its transfers, *cmdline* the command line, and *apply*, *restore* and
*isolate* the ports. *diff* exits 0 for no difference, 1 for any, and 2 if no
earlier boot was kept or a file is unreadable or incomplete.

# FINDINGS

A code names one kind of finding for good, and starts with the name of its
check. The severities, in rising order, are *info*, *warn*, *unknown* and
*fail*. Each finding comes with a remedy for the machine at hand.

The severities below are the usual ones. With fewer than two peers, only *acs*,
*drift*, *policy*, missing or lost devices, passthrough on Grace and what the
policy demands rise above *info*; the rest reach *warn* if a GPU shares a switch
with its RDMA NIC.

A finding about peer-to-peer over PCIe is lowered where no pair depends on that:

- to *info*, for a pair on NVLink or xGMI, and in the first two cases under
  *Verdicts and the state*;
- from *fail* to *warn*, for cards that may have a link that cannot be seen;
- to *warn*, for a path to a NIC that is no peer.

Errors on a link, a link below what its ends allow, and what the policy demands
are not lowered in this way.

With more than 32 peers, a finding that is the same for several pairs is given
for the first, with a count of the rest. Every pair still has its own verdict
and reason. Pairs are traced for at most 512 peers.

## policy

*policy.broken* (fail)
	A policy file or the settings have an error.

*policy.suspect* (warn)
	The policy is valid, but likely not as meant: a value has curled quotes,
	which are read as straight ones, or a file in _policy.d_ is not read because
	its name only nearly ends in .yaml or .yml, or YAML has split a kernel word
	at a comma, or a profile overrides one of your rules and may open more.
	*validate* warns of it too.

*policy.skipped* (info)
	A policy's *machine* asks for a name that the input file lacks.

## inventory

*inventory.count* (fail)
	A rule matches more or fewer devices than its *count*.

*inventory.incomplete* (unknown)
	Devices may be missing from what was read.

*inventory.unresponsive* (unknown)
	A peer is listed, but reads as all ones.

*inventory.vanished* (warn)
	A peer that was here in this boot is gone.

## gpu

These come from the kernel's log. Xid codes are NVIDIA's; sorting them by cause
is this project's reading of its catalog.

*gpu.fell-off-bus* (fail)
	A GPU has fallen off the bus in this boot.

*gpu.fell-off-earlier* (warn)
	A bug report says so in a log that may be from an earlier boot, or an
	external GPU that fell off answers again.

*gpu.xid-earlier* (info)
	A log that may be from an earlier boot has other Xid errors for a GPU.

*gpu.xid-hardware* (warn)
	A GPU logged errors of the bus, its power, its memory or NVLink.

*gpu.xid-driver* (warn)
	It logged errors of the driver or its firmware.

*gpu.xid-application* (info)
	It logged errors that a program's own fault usually causes.

*gpu.xid-other* (info)
	It logged an Xid that p2pd does not list.

*gpu.no-log* (info)
	There is an NVIDIA GPU, and the kernel's log was not seen.

## rebar

*rebar.small* (fail)
	The aperture is below the policy's size or, on AMD and Intel, below VRAM.
	On NVIDIA a small one is info, or warn if it is 256M or less and the GPU
	works with an RDMA NIC. The remedy names the layer at fault.

*rebar.unassigned* (fail)
	The aperture got no address.

*rebar.zeroed* (warn)
	The kernel assigned the BAR, but its register reads zero.

*rebar.unreadable* (unknown)
	The size of the aperture, or of VRAM, is not known.

*rebar.not-in-file* (info)
	The file does not show the size of a BAR that cannot be resized.

## iommu

*iommu.translated* (fail)
	The IOMMU translates a peer's DMA, and the policy is *auto*. That degrades
	AMD GPUs, and makes others unsafe. Grace is meant to translate, and is
	exempt.

*iommu.mismatch* (fail)
	The mode is not the one that the policy names.

*iommu.dma-mask* (fail)
	One AMD GPU's aperture lies beyond what another can address. amdgpu from
	Linux 6.12 waives that under translation; where the IOMMU's mode or the
	driver's age cannot be told, it is unknown.

*iommu.detour* (warn)
	Translation is needed for that reason, so traffic climbs to the IOMMU
	whatever ACS says. It is info if the policy's *iommu* accepts translation.

*iommu.grace-passthrough* (warn)
	Passthrough is on, on Grace before Linux 6.11. It is reported to stop CUDA.

*iommu.faults* (warn)
	The kernel has logged IOMMU or SMMU faults for a peer in this boot, or for
	a device that a partial file does not list.

*iommu.unreadable* (unknown)
	There is an IOMMU, but the peer's mode cannot be told.

*iommu.not-in-file* (info)
	The file does not show the mode. If it shows IOMMU groups, the mode is the
	thing to look at next.

## acs

*acs.redirects* (fail)
	A port redirects, against its rule.

*acs.differs* (fail)
	A bit named in a rule's map is not as wanted, other than by redirecting.

*acs.stuck* (fail)
	The write failed, or the port ignores it.

*acs.lockdown* (fail)
	Kernel lockdown forbids the write. It is info if none is needed.

*acs.unsupported* (fail)
	A rule wants a bit on that the port lacks.

*acs.not-isolated* (fail)
	A port that must isolate a guest, or an external one, is open. Start no
	guest on that switch.

*acs.not-restored* (fail)
	A port's original value cannot be written back.

*acs.vfio* (warn)
	The port is held, because a guest has a device on its switch, or will.

*acs.config-acs* (warn)
	The port's rule and pci=config_acs want a bit differently. *p2pd* leaves
	that bit alone.

*acs.forwarding* (info)
	The port keeps Upstream Forwarding, since a switch port below it redirects.

*acs.sriov* (info)
	SR-IOV functions made below an open port will share one IOMMU group.

*acs.external* (warn)
	The port is held, because it is Thunderbolt or USB4.

*acs.unpinned* (warn)
	The port's _power/control_ cannot be written.

*acs.unsaved* (warn)
	Originals cannot be saved in _/run/p2pd_, so no new port is changed.
	It fails *restore*, whose pause would not last.

*acs.originals-lost* (warn)
	The saved state was damaged or deleted. *restore* will set the kernel's
	usual bits.

*acs.paused* (warn)
	The port's switch is paused for a device, by *restore*.

*acs.pending* (unknown)
	The port is new, and is written once the kernel is done with it.

*acs.unreadable* (unknown)
	ACS control could not be read.

*acs.other-bits* (info)
	The port differs from its rule only in bits that do not redirect.

## route

*route.redirected* (fail)
	ACS sends the pair's traffic through the CPU. It is warn if only *keep*
	rules, or holds for VFIO or external ports, are the cause.

*route.refused* (fail)
	The kernel refuses the route to amdgpu or xe; or NVIDIA's driver refuses
	it, between the sockets of a Xeon up to E5 v4, or to a NIC on a host where
	the two must share a bridge. It is warn on an Intel desktop processor with
	a driver that does not ask the kernel, since owners' reports disagree;
	where only a newer kernel lists the host bridge; for a guest's host bridge;
	and between Xeon sockets where one of the two has a partner on its own.

*route.unforwarded* (warn)
	A port redirects, and the port above it in the turning switch has upstream
	forwarding off. PCIe leaves the result undefined.

*route.chipset* (warn)
	A peer sits behind the chipset, and shares its uplink.

*route.unreadable* (unknown)
	A device on the route is missing, could not be read, or is a host bridge
	that cannot be identified.

*route.disagrees* (unknown)
	A pasted *nvidia-smi topo -m* gives the pair another relation than the tree
	does. It is info if both agree on whether a switch joins the two.

*route.table* (info)
	What a pasted table of nvidia-smi or rocm-smi shows, where there is no tree
	to compare it with, or its numbers cannot be matched to addresses.

*route.too-many-peers* (unknown)
	There are more than 512 peers, so no pair is traced.

*route.host* (info)
	No switch joins the pair, or a hypervisor hides the route.

## driver

*driver.amdgpu-p2p-built-out* (fail)
	amdgpu was built without peer-to-peer.

*driver.amdgpu-p2p-off* (fail)
	amdgpu was loaded with pcie_p2p off.

*driver.amdgpu-no-link* (warn)
	amdgpu made no peer-to-peer link for the pair when it loaded.

*driver.amdgpu-atomics* (warn)
	A Radeon's PCIe atomics do not reach the processor: amdgpu logged so, or a
	guest's root port lacks them.

*driver.mixed-makers* (warn)
	The two GPUs are of different makers.

*driver.nvidia-p2p-off* (warn)
	NVIDIA's registry key ForceP2P turns peer reads or writes off.

*driver.nvidia-chips* (warn)
	The two are different NVIDIA chips, between which the driver offers no PCIe
	peer-to-peer.

*driver.no-compute* (warn)
	A GPU is bound to nouveau or radeon, which CUDA and ROCm cannot use.

*driver.nvidia-rebar-off* (info)
	The card offers a larger BAR, but NVIDIA's driver is not set to resize it.

*driver.none* (info)
	A GPU has no driver, so its pairs cannot be called good.

*driver.not-in-file* (info)
	The file does not show drivers' versions and options.

## fabric

*fabric.manager* (warn)
	There is an NVSwitch, and its fabric manager is not running. It is info if
	that cannot be seen. The switches of a B200 or B300 board are not PCI
	devices: they are inferred from the GPUs, unless the machine may be a
	guest.

*fabric.inactive* (warn)
	A GPU has fewer NVLinks up than another of its model, or none although it
	is on an NVSwitch. Other inactive links are info. Only a bug report or
	*nvidia-smi nvlink -s* shows them.

## rdma

*rdma.no-peer-memory* (warn)
	No peer-memory module is loaded, and dma-buf cannot serve instead, or may
	not. That needs Linux 5.12 and, on NVIDIA, the open kernel modules.

*rdma.distant* (warn)
	A GPU's nearest RDMA NIC is on another NUMA node, which is reported to be
	slow. It is info unless the NIC is a peer.

*rdma.not-in-file* (info)
	The file does not show whether such a module is loaded.

## library

*library.level* (info)
	By default NCCL or RCCL uses no peer-to-peer on this route across the CPU.
	The remedy names the variable.

*library.flat-topology* (info)
	A guest shows no switch, so NCCL cannot tell which devices are near.

## link

*link.below-policy* (fail)
	A peer's link is slower or narrower than its rule demands.

*link.narrow* (warn)
	A link has fewer lanes than both ends allow. Off every route it is info.

*link.slow* (warn)
	A link is slower than both ends allow. Off every route it is info.

*link.slot* (warn)
	A slot gives a GPU a quarter of its lanes, or fewer.

*link.unreadable* (unknown)
	A rule demands a link that could not be read.

*link.idle* (info)
	A GPU's own link is slow, and the GPU may be idle.

## aer

*aer.fatal* (fail)
	Fatal PCIe errors were counted or logged on a peer's path. It is warn on
	the way to a NIC that is no peer.

*aer.nonfatal* (warn)
	Uncorrectable errors were counted or logged there.

*aer.correctable* (warn)
	Corrected errors rose in the last ten minutes. A steady count is info.

*aer.latched* (info)
	Error status bits are set, perhaps since power-on. The summary names them.

*aer.not-in-file* (info)
	The file does not show error counts.

## drift

*drift.frequent* (warn)
	One port was repaired three times in ten minutes.

*drift.since-boot* (warn, info)
	This boot is worse than an earlier one; see *COMPARING*. It is info once no
	other finding is above that, unless a peer, its driver or a NIC has gone
	since the last boot.

## cmdline

*cmdline.missing* (fail)
	The kernel lacks a word that the policy demands.

*cmdline.reboot-pending* (warn)
	*fix* has changed the next boot's words.

*cmdline.fix-worked*, *cmdline.fix-no-cure* (info)
	Such a change has reached the kernel, and its finding has ended, or has not.

*cmdline.fix-lost* (warn)
	It has not reached the kernel. It is info if its finding has ended anyway.

*cmdline.fix-unfinished* (warn)
	*fix* or *fix --undo* was cut short, or still runs.

*cmdline.no-effect* (warn)
	A word does nothing here, or not what it seems to. It is info if the machine
	is as its writer meant it to be anyway, or the policy requires it.

*cmdline.overridden* (warn)
	A later word undoes an earlier one about passthrough.

*cmdline.acs-syntax* (warn)
	The kernel cannot parse the ACS parameter's list of devices.

*cmdline.acs-twice* (warn)
	The ACS parameter is repeated, and only the last counts.

*cmdline.acs-unmatched* (warn)
	An entry of that parameter names no device here.

*cmdline.acs-partial* (warn)
	That parameter leaves out ports between the peers.

*cmdline.kernel-bug* (warn)
	This kernel version may mishandle that parameter.

*cmdline.unreadable* (unknown)
	Whether the kernel has a demanded word is not known.

*cmdline.not-in-file* (info)
	The file does not show the command line.

## firmware

*firmware.above-4g* (info)
	PCI has no addresses above 4 GiB.

*firmware.csm* (info)
	The machine booted through CSM, not EFI.

*firmware.ten-bit-tags* (info)
	A peer supports 10-bit tags, and they are off.

## advisory

These are owners' reports, and were not reproduced by this project.

*advisory.geforce40-driver-545* (warn)
	The driver claims peer-to-peer, and copies go wrong: 545 on GeForce 30 and
	40, and from 520 until 525.105.17 on GeForce 40. The pair is unsafe.

*advisory.geforce-no-p2p* (warn)
	NVIDIA's stock driver has no PCIe peer-to-peer on GeForce 30 and later,
	nor on the GeForce 20 cards that take an NVLink bridge, so the pair is
	refused. If the driver's options force peer-to-peer, this is info and the
	verdict unknown. On the other GeForce 20 cards the verdict is unknown.

*advisory.geforce-no-rdma* (warn)
	Nor has it GPUDirect RDMA on any of those cards, so the path is refused.

*advisory.rdna4-host-route* (info)
	RCCL fails for some owners of RDNA 4 cards on separate root ports.

*advisory.gfx1201-hip* (info)
	HIP's peer calls misbehave on gfx1201, although RCCL works.

*advisory.r9700-bios* (info)
	BIOS settings for R9700 cards behind a switch, which Linux cannot see.

*advisory.r9700-vllm* (info)
	Settings that vLLM in a container needs on R9700 cards.

*advisory.r9700-profile* (info)
	The r9700-pex88096 profile fits this machine. An optional step offers it
	until it is installed.

## test

These come from *test*, run as root, for a pair or for one GPU and the host.

*test.corrupt*, *test.hang* (fail)
	A transfer lost or damaged data, or hung. The pair is unsafe.

*test.error* (warn)
	A transfer ended in an error, so the verdict is unknown.

*test.refused*, *test.slow* (warn)
	The driver refused it, or it reached under 40% of the ceiling.

# ENVIRONMENT

*NO_COLOR*
	If not empty, a terminal gets no colour.

*DBUS_SYSTEM_BUS_ADDRESS*
	The bus on which to find the daemon.

# EXAMPLE

See what a BIOS update changes:

```
sudo p2pctl capture > before.json
sudo p2pctl diff before.json    # after the update
```

# SEE ALSO

*io.p2pd1*(5), *p2pctl-json*(5), *p2pd-policy*(5), *p2pd.conf*(5), *p2pd*(8)
