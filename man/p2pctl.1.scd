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
of a device. What could not be read is *unknown*, never *ok*. Where only the
policy makes the state *ok* beside a bad verdict, the text says *accepted*.

# VERBS

The default is *status*, or *check* if *--from* or *--policy* is given. Every
verb takes *--json* and *--root*. A _device_ is a PCI address, a label such as
gpu0, or an RDMA name such as mlx5_0. A _gpu_ may also be a set, such as gpu0-3.

*status* [*--strict*] [*--verbose*]
	Show the daemon's report: the state, the verdicts, and the numbered steps,
	most severe first, each below the findings that it should end. It needs
	neither root nor the bus. With no daemon it exits 3.

*check* [*--strict*] [*--verbose*] [*--from* _file_] [*--policy* _file_]
	Examine the machine now, waking devices that sleep, and print as *status*
	does. Only the daemon reports what takes time to see, such as drift.

*topo* [*--strict*] [*--verbose*] [*--from* _file_] [*--policy* _file_] [*--dot*]
	Draw the tree that leads to the GPUs and NICs, with each hop at fault
	marked; a matrix of the pairs; and the verdicts. With more than eight peers,
	like branches share a line, and the matrix needs *--verbose*. It asks the
	daemon if that runs and no file is given, and otherwise examines the machine
	as *check* does.

*explain* _device_ _device_ [*--strict*] [*--verbose*] [*--from* _file_] [*--policy* _file_]
	Walk one pair's route hop by hop. Give its verdict, its steps, and the
	commands that measure it. It gets its facts as *topo* does.

*test* [_gpu_...] [*--method* _method_] [*--size* _size_] [*--timeout* _time_] [*--force*] [*--library* _file_] [*--image* _image_] [*--strict*] [*--verbose*] [-- _command_...]
	Move data between every two GPUs, or those named, and then among all at
	once; check every byte, and time it. Then run an all-reduce by NCCL or RCCL,
	and look for the settings that it needs. See *p2pctl-test*(7).

*env* [_gpu_...] [*--count* _n_] [*--format* _format_] [*--from* _file_]
	Choose the GPUs for a job, and print the variables or the container's
	arguments to start it with. See *p2pctl-env*(7).

*cmdline* [*--strict*] [*--from* _file_] [*--policy* _file_]
	Say which kernel parameters to add and remove, with the reason and the cost
	of each, and how to do that in this machine's boot loader. It also flags
	parameters that do nothing. It changes nothing.

*fix* [*--dry-run*] [*--yes*] [*--prepare*] [*--undo*] [*--verbose*]
	Show a plan for the automatic step, ask, carry it out, and list the rest.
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
	log, a GPU maker's table or a job's log, in place of this machine and its
	policy. It may be gzipped, and - is standard input. Repeat it for files of
	one machine.

*--policy* _file_
	Lay this file over the shipped policy, in place of the host's drop-ins.
	It may be repeated.

*--dry-run*
	Show the changes, and make none. In audit mode, show what enforcing would do.

*--keep*
	Keep the capture as this boot's, in place of printing it.

*--yes*
	Do not ask. Without a terminal, *fix* needs it.

*--prepare*
	In place of kernel parameters, cure small BARs and a translating IOMMU early in
	each boot. See *p2pd-prepare*(8).

*--undo*
	Take back every fix.

*--dot*
	Print for Graphviz. It excludes *--json*.

*--timeout* _time_
	Give up after 500ms, 90s, 5min or the like. The default is infinity for
	*wait*, and 1min for each step of *test*.

*--method* _method_
	Run only the runtime's copy calls (copy), only GPU kernels (kernel), only the
	all-reduce (collective), or everything (all, the default).

*--library* _file_
	Use this NCCL or RCCL.

*--image* _image_
	Test inside this podman or docker image.

*--size* _size_
	How much to move at a time, rounded up to 4K. The default is 128M.

*--force*
	Also test GPUs that are in use, and unsafe pairs, and go on after a hang,
	without asking.

*--count* _n_
	Choose the best _n_ GPUs.

*--format* _format_
	Print for sh (the default), docker or systemd.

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
*p2pd-findings*(7) lists what can be in the way, and how that sets the state.

Pairs that are alike share a line: "gpu0-3" stands for every pair among those
four, and "between gpu0-3 and gpu4-7" for every pair with one end in each. A
ceiling is that of one pair alone, so the text names any uplink that they share.

# A JOB'S LOG

*--from* reads what a job prints under NCCL_DEBUG=INFO, PyTorch's errors and
timeouts, and the tables of nccl-tests, rccl-tests and p2pBandwidthLatencyTest.
Lines may have any prefix, and may be coloured, interleaved, cut short or from
several hosts. Give one run at a time. The report names the library, the path of
each pair that it connected, and the cause and cure of each known message. A log
alone never gives *ok* or *good*.

Beside a capture, *check* and *explain* also say whether each pair took the path
that the machine offers, and if not, why; and they hold rates against the
ceiling. Wrong results by peer-to-peer make a pair *unsafe*, a slow rate
*degraded*, and a timeout in the first ten collectives *unknown*; so is any pair
that the log cannot clear. Without peer-to-peer, a rate is slow below 10%. Every host of
the log whose GPUs the capture has is taken to be that machine; if there is
none, the exit status is 2.

# FIXING

*fix* does three things by itself:

- It opens the ports of a switch that is in a pair's way and has no rule, with
  _/etc/p2pd/policy.d/20-fix-\*.yaml_. That names the ports by address, so run
  it again after moving cards. It opens no switch that has a guest or a pause.
- It enables and starts _p2pd.service_.
- It changes kernel parameters, though never to turn an IOMMU off. It adds none
  that opens a port in audit mode, during a pause, or on a switch where the next
  boot reserves a device for a guest.

Where it cannot edit the boot loader, and for a BAR that stays small, a further step
offers *fix --prepare*.

With *--root* it starts nothing. With *--json* it prints the report from before
any change, and its text goes to standard error. Until the reboot, *status* says
that one is pending; for a week after, whether each parameter arrived and helped.

## Boot loaders

GRUB, on Debian, Ubuntu and Proxmox
	It writes _/etc/default/grub.d/zz-p2pd.cfg_, and runs update-grub.
	_/etc/grub.d/42_p2pd_ adds fallback entries, which boot the old line: hold
	Shift or tap Esc to see them. If the timeout is 0, GRUB then waits 2 s.

GRUB, on Fedora and RHEL
	It edits what grubby would: the entries, _/etc/default/grub_ and
	_/etc/kernel/cmdline_. It writes a semicolon as ';', which outlasts later
	runs of grubby. There is no fallback entry: *fix* says how to edit the line
	in GRUB's menu.

systemd-boot, with kernel-install 251 or later, on Pop!\_OS, or on Proxmox
	It edits the entries, and _/etc/kernel/cmdline_ or kernelstub's
	configuration. The fallback entry, _p2pd-before.conf_, lasts as long as the
	kernel file that it names: hold Space to see it.

Every entry with the default's root= is changed, and no kernel or initrd is
written. Under proxmox-boot-tool, so is each listed partition whose disk is
present; *fix* mounts those where no other program sees them. It and its undo name
the others, which need *proxmox-boot-tool refresh* if they come back.

For rpm-ostree, NixOS, openSUSE, Arch and unified kernel images it prints what to
do. If it cannot tell what booted the machine, or finds a handwritten entry, it
says so and exits 1.

## Refusals

Each file is replaced atomically, so the machine boots wherever *fix* is cut
short. Run *fix --undo* then, before another *fix*. It leaves the boot settings as
they were, and exits 1, if:

- update-grub fails, or a disk is full or read-only;
- update-grub would change more than the parameters shown, because the settings
  or the menu were edited since it last ran: make them agree, and run it;
- a bare semicolon already cuts GRUB's line short;
- a file has its parameters in a form that cannot be edited safely, or the line
  comes from $kernelopts or an EFI variable;
- no key could reach the menu; or
- the line would exceed 1791 bytes, which leaves 256 for recovery entries and
  kdump before the kernel cuts it short.

## Undoing

*--undo* takes every fix out of the settings as they now are, so later kernels
and edits stay. It deletes its rules, shuts the ports that those opened, and
disables the service if *fix* had enabled it. An _/etc/kernel/cmdline_ that *fix*
made stays while the running line has the fix, or the next kernel would inherit it.

While anything is left, such as a line of *fix* that has been edited, it names
that, keeps _/var/lib/p2pd/fix.json_ and exits 1. If update-grub cannot be used, take
the parameters out of the settings and the entries by hand, and run *--undo* for
the rest. To keep what is left for good, delete that record.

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
*test* what it ran, *cmdline* the command line, and *apply*, *restore* and
*isolate* the ports. *env* judges nothing. *diff* exits 0 for no difference, 1 for any, and 2 if no
earlier boot was kept or a file is unreadable or incomplete.

# ENVIRONMENT

*NO_COLOR*
	If not empty, a terminal gets no colour.

*ROCM_PATH*, *VIRTUAL_ENV*, *CONDA_PREFIX*
	Where *test* looks for GPU libraries.

*NCCL\_\**, *HSA\_\**, *\*\_VISIBLE\_DEVICES*
	Your own settings, which *env* takes into account.

*SUDO_UID*
	For root without it, the commands in the text have no sudo. Those in JSON
	always have.

*DBUS_SYSTEM_BUS_ADDRESS*
	The bus on which to find the daemon.

# EXAMPLE

See what a BIOS update changes:

```
sudo p2pctl capture > before.json
sudo p2pctl diff before.json    # after the update
```

# SEE ALSO

*io.p2pd1*(5), *p2pctl-json*(5), *p2pd-policy*(5), *p2pd.conf*(5), *p2pctl-env*(7),
*p2pctl-test*(7), *p2pd-findings*(7), *p2pd*(8), *p2pd-prepare*(8)
