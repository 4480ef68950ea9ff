p2pctl(1) "p2pd"

# NAME

p2pctl - say what is in the way of PCIe peer-to-peer transfers

# SYNOPSIS

*p2pctl* [_option_...] [_verb_] [_operand_...]

# DESCRIPTION

*p2pctl* gives each pair of GPUs, and each GPU and its nearest RDMA NIC, a
verdict, and lists the steps that would improve it. It shows and steers
*p2pd*(8), and can also look at a machine by itself, or at a file from another
machine. From registers, the best it can say is that nothing known is in the
way. *test* proves it with a transfer.

Looking at the live machine needs root: others see only the first 64 bytes of a
device. What could not be read is *unknown*, never *ok*.

# VERBS

With no verb it runs *status*, or *check* if *--from* or *--policy* is given.
Every verb takes *--json* and *--root*.

*status* [*--strict*] [*--verbose*]
	Show the daemon's report, as *OUTPUT* describes. It needs neither root nor
	the bus. With no daemon it exits 3.

*check* [*--strict*] [*--verbose*] [*--from* _file_] [*--policy* _file_]
	Look now, write nothing, and print what *status* would. It wakes sleeping
	devices to read them. What takes time to see, such as drift, only the
	daemon reports.

*topo* [*--strict*] [*--from* _file_] [*--policy* _file_] [*--dot*]
	Draw the tree that leads to the peers and their nearest RDMA NICs, with an
	arrow and a severity at each hop at fault. A switch with no peer is drawn
	if a rule manages it, or if the machine has no peer. Then come a matrix of
	each pair's relation and verdict, with its legend, and the summary. It asks
	the daemon if that runs and no file is given; else it looks, as *check*
	does.

*explain* _a_ _b_ [*--strict*] [*--verbose*] [*--from* _file_] [*--policy* _file_]
	Walk one pair's route hop by hop. Then give its verdict; a command that
	measures what a job would get, unless the pair is unsafe or refused or a
	finding about it is above *warn*; the steps that bear on it; and the *test*
	that proves it.
	Name two peers, or a GPU and its nearest RDMA NIC, by address, label or
	RDMA name: gpu0 gpu1, or gpu0 mlx5_0. It gets its facts as *topo* does.

*test* [_gpu_...] [*--method* _method_] [*--size* _size_] [*--timeout* _time_] [*--force*] [*--strict*] [*--verbose*]
	Move data each way between every two GPUs, or those named; check every
	byte, and time it. One GPU is tested against the host's memory. See
	*TESTING*.

*cmdline* [*--strict*] [*--from* _file_] [*--policy* _file_]
	Say which words to add to the kernel command line and which to remove, each
	with its reason and its cost, and how to do that in this machine's boot
	loader. A word is removed only if it would undo one that is needed. The ACS
	parameter is among them where p2pd cannot do its work, and else an option.
	Words that do nothing are flagged. It changes nothing.

*fix* [*--dry-run*] [*--yes*] [*--undo*]
	Show the steps and the exact change to each file, ask, carry out the steps
	that are automatic, and list the rest. It needs root, and never reboots.
	See *FIXING*.

*capture* [*--keep*]
	Print the machine as one JSON document, for *--from* and *diff*. It holds
	no serial number, MAC address or host name.

*diff* [_file_...] [*--policy* _file_]
	With no file, say what has changed since the last boot; with one, since that
	file; with two, from the first to the second. With more, say which differ
	from the rest. See *COMPARING*.

*apply* [_device_...] [*--strict*] [*--dry-run*] [*--from* _file_] [*--policy* _file_]
	Enforce the policy now: through the daemon if it runs, else directly and
	once. It needs root, and is refused in audit mode. It takes files only
	with *--dry-run*.

	With no device, end the pause of *restore* with no device, and leave those
	of devices, which guests may rely on. With devices, end just their pauses.
	A switch stays paused while any other device below it is. Those pauses end
	even if the rest is refused.

*restore* [_device_...] [*--dry-run*]
	Put the ports' originals back, and pause until *apply* or a reboot. It
	needs root, and works in any mode, with or without the daemon. Where the
	record of the originals is damaged or gone, it sets the kernel's usual
	isolation, or fails; see RESTORING in *p2pd*(8).

	With devices, do so only for the ports that isolate them: the topmost
	switch above each, with all that is below it, and its root port. Those are
	also shut if something else has opened them, and it exits 0 only if they
	are as isolated as the IOMMU groups claim; see GUESTS in *p2pd*(8). The
	other ports stay as they are, and have no say in the exit status. A device
	is an address, a label such as gpu0, or an RDMA name. If one does not
	exist, nothing changes.

*isolate*
	Shut every switch on which a guest has a device, as the daemon does while
	it runs. It opens no port and begins no pause, and exits 1 if a switch
	stays open. It needs root. A udev rule runs it when a device is bound for
	a guest.

*reload*
	Have the daemon read its settings and policy again, and report an error in
	them. It needs root.

*validate* [_file_...]
	Check the host's settings and policy, and print the merged result. Given
	files, lay those over the shipped policy instead. One whose name ends in
	_.conf_ is read as settings.

*wait* [*--strict*] [*--timeout* _time_]
	Block until the daemon's state is *ok* or *warn*; with *--strict*, until
	it is *ok*. On a timeout, print what is in the way. _p2pd-ready.service_
	runs this for 90 s, for other units to require and be ordered after.

# OPTIONS

*--json*
	Print JSON. It is stable from release to release; the text is not.

*--strict*
	Treat a warning as a failure.

*--verbose*
	Show the *info* findings, which are otherwise only counted as notes. With
	*status* and *check*, also show the managed ports and the peers; with
	*status*, the daemon's signals too. With *test*, show each transfer's
	detail. JSON always has everything.

*--from* _file_
	Read a capture, the output of *lspci*(8) or an NVIDIA bug report, instead
	of this machine. A kernel log, *nvidia-smi topo -m*, *nvlink -s* and *-q*,
	and *rocm-smi --showtopo* are read too; alone they never give ok. The file
	may be gzipped, and - is standard input. The host's
	drop-ins and settings are not used.

	Give it more than once to merge several files of one machine. Files that
	contradict each other, two captures, and output from several hosts give
	exit status 2. One host's prefix, as pdsh and clush add, is dropped.

*--policy* _file_
	Lay this file over the shipped policy, in place of the host's drop-ins.
	It may be given more than once.

*--dry-run*
	Show the changes, and make none. In audit mode it shows what enforcing
	would do.

*--keep*
	Keep the capture as this boot's, in place of printing it. See *COMPARING*.

*--yes*
	Do not ask. Without a terminal, *fix* needs it.

*--undo*
	Take back every fix.

*--dot*
	Print for Graphviz. It excludes *--json*.

*--timeout* _time_
	Give up after 500ms, 90s, 5min or the like. For *wait* the default is
	infinity. For *test* it is 1min, and counts for each transfer.

*--method* _method_
	With copy, use only the runtime's copy calls; with kernel, only GPU
	kernels. The default, all, uses both.

*--size* _size_
	How much to move at a time, rounded up to 4K. The default is 128M.

*--force*
	Also test GPUs that are in use, and unsafe pairs without asking.

*--root* _dir_
	Use _sys_, _proc_, _etc_, _run_ and _var_ below _dir_, never the real ones.

*-h*, *--help*
	Show the verbs and options.

*--version*
	Show the version.

# OUTPUT

*status* and *check* print, in this order:

- The state and the summary. That gives the leading verdict and how many pairs
  have it; in brackets, the code and device of the first fault; and then ACS,
  GPUs, BARs and the IOMMU in brief.
- The pairs, from unsafe to good, grouped by verdict, route and reason; then the
  paths to NICs in the same way. At most eight groups of each are shown. A
  machine with no pair gets the table of peers.
- Numbered steps, each below the findings that it should end. The most severe
  come first, and among those, what stops peer-to-peer before what slows it.
  All changes to the kernel command line are one step, with one reboot.
- The number of notes that *--verbose* would add.

# VERDICTS

A verdict says what a pair's owner will get. Where several apply, the first in
this list is given.

*refused*
	The kernel or the driver will not do peer-to-peer. Programs usually copy
	through host memory instead.

*unsafe*
	Peer-to-peer is offered, but is known or reported to hang or corrupt data.

*degraded*
	It should work, but well below what the hardware can do.

*unknown*
	Something that decides could not be read, or the evidence disagrees.

*good*
	Nothing known is in the way. Only after a transfer does the reason say
	that it works.

## The three questions

. What does the hardware do? Two GPUs use NVLink or xGMI if that joins them, and
  else PCIe. There, traffic turns in a switch or crosses the CPU. ACS blocks it
  only at the two ports by which it enters the switch in which it would turn. A
  translating IOMMU draws it to the CPU whatever ACS says.
. Will the kernel and the driver offer peer-to-peer? amdgpu and xe need a BAR
  that covers VRAM, and ask the kernel about the route. On a host bridge that it
  does not list, the kernel counts ACS on every port between the two, those
  inside the cards too. NVIDIA's driver has rules of its own, about chips,
  sockets and product lines.
. Will NCCL or RCCL use it by default? If not, the verdict stays as it is, the
  report names the variable to set, and *explain* puts that in its test command.

The running machine shows xGMI, and NVLink through an NVSwitch. An NVLink bridge
shows only in an NVIDIA bug report. Where a link cannot be seen and the cards
could have one, the pair is judged by its PCIe route, and the reason says so.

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
- It changes the kernel's parameters, though never to turn an IOMMU off. It adds
  none that opens a port in audit mode, during a pause, or on a switch where the
  next boot reserves a device for a guest.

With *--root* it writes below that folder, starts nothing, and lists what it
would have started. With *--json* it prints the report from before any change,
and its text goes to standard error.

## Boot loaders

GRUB, on Debian, Ubuntu and Proxmox
	It writes _/etc/default/grub.d/zz-p2pd.cfg_, which edits what your own
	settings come to, and runs update-grub. _/etc/grub.d/42_p2pd_ adds the
	fallback entries, which boot the old line. Hold Shift or tap Esc at boot
	to see them. Where the timeout is 0, it has GRUB wait 2 s for that key.

systemd-boot 251 or later, with entries from kernel-install
	It edits _/etc/kernel/cmdline_, or makes it from the default entry, and
	runs kernel-install for each kernel whose entry has the default's line.
	The fallback entry, _p2pd-before.conf_, boots the old line for as long as
	today's default kernel is installed. Hold Space at boot to see it.

For grubby, kernelstub, proxmox-boot-tool, rpm-ostree, NixOS, openSUSE, Arch and
unified kernel images it prints what to do; those commands come from the tools'
manuals, and have not been run. If it cannot tell what booted the machine, or
finds a handwritten entry, it leaves the boot settings alone, says why, and
exits 1.

## Safety

Each change is recorded in _/var/lib/p2pd/fix.json_ before it is made. The
loader's tool writes a draft in _/run/p2pd-fix_, and that replaces the menu or
an entry in one step, so the machine boots wherever *fix* is cut short. A second
run changes nothing more.

It refuses, leaves the boot settings as they were, and exits 1:

- If the tool fails, or a disk is full or read-only.
- If the draft differs in more than the parameters shown: in another parameter,
  the default kernel, an entry or the timeout. Either the settings were edited
  and the tool has not run since, or its output was edited by hand. Make the two
  agree, run the tool, and try again.
- If kernel-install would not give the kernel and the initrd that the boot
  partition has, as when one was signed in place or a plugin rebuilds it.
- If no key could reach the fallback entry.
- If the line would be longer than 1791 bytes. The kernel cuts it short at 2047,
  and the rest is kept for what recovery entries, kdump or you add later.

If it is killed, or a kernel's package makes an entry meanwhile, *status* and
*check* report *cmdline.fix-unfinished*, and *fix --undo* must run before another
*fix*.

Until the reboot, *status* says that one is pending. For a week after it, or for
as long as the trouble lasts, it says whether each parameter arrived and helped.

## Undoing

*--undo* takes every fix out of the settings as they now are, so kernels and
edits that came later stay. It runs the tool again, with the same checks. Then
it deletes its rules and shuts the ports that those opened. If *fix* had enabled
the service, it disables that, and shuts every port that p2pd had opened.

While anything is left undone, it names that, keeps the record and exits 1; run
it again once that is mended. That is also so if a line that *fix* wrote has
been edited. If the tool cannot be used, take the parameters out of the settings
and the entries by hand, and run *--undo* for the rest. To keep what is left for
good, delete the record.

An _/etc/kernel/cmdline_ that *fix* made stays, without the fix, if the running
line has the fix: with no such file, the next kernel would get that line.

# TESTING

*test* needs no root and no SDK: only _libcuda.so.1_, which comes with NVIDIA's
driver, or ROCm's _libhsa-runtime64.so.1_. Other GPUs are skipped. It ignores
CUDA_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES. With *--root*, the tree is the
fake one, and the GPUs are whichever the runtime has at those addresses.

*No transfer has run between two real GPUs, nor on any of AMD's.* *test* has run
only between one NVIDIA H100 and host memory, in a virtual machine, by copy engine
and by kernels. For the rest, the calls are checked against the makers' headers
and libraries, the kernels with their tools, and the logic against fake runtimes.

For each direction a new helper process:

. Asks the driver for peer access. Without that a copy would pass through the
  host's memory, so none is made.
. Moves the data by copy engine, by a kernel that writes to the peer, and by one
  that reads from it. Each word is unique to the run and its offset. The target
  is spoilt first, and both buffers are filled and checked only through their
  own GPU.
. Times each way after a warm-up, and checks the data again. The bandwidth is
  that of the fastest way.
. Has two kernels pass a flag to and fro, as NCCL and RCCL do. The latency is
  one hop's. With the copy method alone, it is the time of a small copy.

A build without clang 19 has no kernels. It, or a GPU that cannot load them, is
tested by copy alone, and the detail says so.

## Results

*ok*
	Every byte arrived. From 70% of the ceiling is normal within a switch, and
	from 50% through the CPU. These thresholds are our own judgement.

*slow* (warn)
	Every byte arrived, at under 40% of the ceiling. Against the host, that is
	what the links could do, so a narrow one shows. NVLink and xGMI have none.
	Nor has a guest's GPU that shows no port.

*refused* (warn)
	The driver gives no peer access.

*corrupt*, *hang*, *error* (fail)
	Data was lost or damaged; a flag never showed, or the time ran out; or the
	runtime failed or crashed. The detail says how and in which phase, and
	lists the PCIe errors, IOMMU faults and Xid errors that came meanwhile.
	The last two need the right to read the journal.

*skipped*
	There is no runtime, the GPU is in use or in MIG mode, memory is short, or
	the like. If all are skipped, or the run is cut short, the state is
	*unknown*.

## Safety

A fault can reset a GPU, so one that is in use is skipped. For NVIDIA that is
any user that NVML shows, a desktop included; for AMD, only ROCm programs. A
transfer on an unsafe pair can crash the machine, so *test* asks first, and
skips the pair if there is no terminal. *--force* answers for both.

A helper that runs out of time, or is interrupted, is killed. If it is stuck in
the driver and cannot be, *test* names it, and tests nothing more.

## What a result changes

Run as root, *test* keeps its results in _/run/p2pd/tests_, and the report shows
them. They outrank every prediction: a pair that worked is no longer unsafe,
refused or unknown on account of one, and such findings become *info*. But
copies alone do not make an unsafe pair safe. A port that is not as its rule
wants, an error that was seen, and whatever only slows a pair, count as before.

A result ends with a reboot, or a change to the pair's route, BARs, IOMMU mode
or driver. A failure is not replaced by an error, a refusal, or a pass with a
smaller size or fewer methods. A timeout before any data has moved is kept as an
error.

# COMPARING

*diff* takes any file that *--from* does. To read this machine it needs root. It
compares these, wherever both sides carry them:

- The BIOS version, Above 4G Decoding, the kernel, lockdown, the kernel's PCI
  and IOMMU words, and the GPU drivers' versions.
- Which peers and RDMA NICs there are; each peer's ID, driver, IOMMU mode, BAR
  and NVLinks.
- The ID and ACS control of each bridge on the way, and each link's width and
  speed. A GPU's present speed counts only if it was busy.
- Each pair's verdict, unless that is *unknown*.

Devices are matched by their place in the tree, so new bus numbers are no
difference. Nor are other devices, counters or times. Between two sides, each
line gives the old value and then the new, and a loss is marked *worse*.

Of three or more files, each is compared with those of its kind: the same board,
host bridge and GPU models, of which it may have lost some. The most common
value is the one expected. A file that cannot be read is named and left out. One
that is incomplete, or lacks registers, is named too.

## Since the last boot

_p2pd.service_ starts _p2pd-keep.timer_, which runs *capture --keep* two minutes
into each boot. That wakes no device, and does nothing while ports are paused.
It keeps the last two boots, and the last in which every pair was *good* and
nothing failed, in _/var/lib/p2pd/boots_: _latest.json_, _previous.json_ and
_healthy.json_. Each is a capture, which *diff* and *--from* take.

*diff* with no file compares the machine as it is now with an earlier boot,
never with this boot's own capture. So it works from the boot after the first
that was kept.

A boot is worse if a peer, its driver or a NIC is gone, a BAR or a link has
shrunk, the IOMMU has begun to translate, or a verdict has fallen. Lanes that a
GPU may have shed by going idle do not count. Once a worse boot has been kept,
the report has the finding *drift.since-boot*, and while that warns, the journal
has the event *boot-worse*. If a boot is no worse than the last but is worse
than the last healthy one, the finding and *diff* go by the healthy one.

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

*diff* exits 0 for no difference, and 1 for any, even one for the better. It
exits 2 if no earlier boot was kept, or if any file is unreadable or incomplete,
although it still prints what it could compare.

*status*, *check*, *topo* and *wait* judge the whole machine. *explain* judges
the pair, *test* its transfers, *cmdline* the command line, and *apply*,
*restore* and *isolate* the ports: a small BAR does not make *apply* fail.

# JSON

*status*, *check*, *topo*, *apply*, *restore*, *isolate*, *reload*, *wait* and
*fix* print the report. Errors go to standard error, as text. What is not known is null.
Later releases may add members. The report's JSON Schema is
_/usr/share/p2pd/schema/report.schema.json_.

## The report

*schema*
	The format's version: 1.

*state*, *summary*
	The worst severity among the findings, or ok if none is above info; and
	one line for people.

*mode*
	enforce, audit or paused.

*repairs*
	Corrections in this boot, after each port's first. Only the daemon counts.

*time*, *boot_id*
	When the pass ran, in UTC, and the kernel's ID of this boot.

*ports*
	Every root and downstream port that has ACS, or may have. Each has an
	*address*; an *id*, as vendor:device; a *type*; *acs_control*, the
	register; *redirects*; the *rule* that decides, if any; *held*, which is
	vfio, external, lockdown or null; and its own *repairs*.

*peers*
	Each has an *address*, *id*, *label*, *name*, *class*, *driver* and
	*numa_node*; *vfio*, true if it is a guest's; *iommu*, which is
	passthrough, translated or off; *bar*; and its own *link*.

	*bar* is the aperture onto its memory: the BAR's *index*, its size in
	*bytes* as the kernel assigned it, and *max_bytes*, the most on offer.

	A *link* has the *generation* and *width* that it runs at, and the
	*max_generation* and *max_width* that both ends allow.

*pairs*
	Each has two addresses, *a* before *b*, and:

	*relation*: PIX (one switch), PXB (several), PHB (one host bridge), NODE
	(one NUMA node) or SYS (across nodes). Bridges inside a GPU card count as
	the card.

	*route*, over PCIe: direct if traffic turns in a switch; redirected if it
	would, but the ports in *blockers* or a translating IOMMU send it to the
	CPU; host if no switch joins the two; or unknown. *turn* is the bridge
	where it turns or would, if any.

	*ceiling_mb_per_s*: the slowest link on that route, one way, before packet
	overhead. Since an idle GPU slows its own link, that counts at the best
	speed allowed, unless the GPU is known to be busy.

	*transport*: pcie, nvlink or xgmi, whichever the two would use.

	*verdict*: good, degraded, unsafe, refused or unknown. *reason* is one
	sentence for people.

	*environment*: what NCCL or RCCL needs in order to use peer-to-peer on this
	route, such as NCCL_P2P_LEVEL=SYS; or null.

	*tested*: null, or the *result* and *mb_per_s* of the worse direction in
	a test. One good direction alone is null.

	*folded*: with more than 32 peers, the codes of its findings above info
	that are given under another pair.

*nics*
	Each GPU with its nearest RDMA NIC, or with each of several that are as
	near, under any policy. Each has the addresses *gpu* and *nic*; the NIC's
	*name*, such as mlx5_0, or null; and a pair's *relation*, *route*, *turn*,
	*blockers*, *ceiling_mb_per_s*, *verdict*, *reason*, *environment* and
	*folded*.

*findings*
	Worst first. Each has a *check*, a *code* and a *severity*; the *device*,
	and for a pair the *peer*, or null; a *summary* and a *remedy*, both for
	people; *ignored*, true if the policy lowered it; and *step*, the number
	of its step, counted from 1, or null.

*steps*
	What to do, in order. Each has *do*, for people; the *command* to type,
	which may be several lines, or null; *automatic*, true if p2pctl fix
	can do it; *reboot*, true if it needs a reboot or the power off;
	and the *codes* of the findings that it should end. While a pair has
	not been shown to work, the last step is a test, and has no codes.

*tree*
	The peers and all bridges above them. Each has an *address*, *id*, *name*
	and *type*; its *parent*; *in_card*, true inside a GPU card; and the *link*
	above it.

*changes*
	What this pass and the repairs that led to it wrote, or what a dry run
	would write: the *address*, the *old* and *new* ACS control, and the
	*action*: enforce, isolate or restore.

*paused*
	The addresses of the devices whose switches are paused for them.

*scope*
	After apply or restore with devices, their addresses and those of the
	ports concerned. Else empty.

*signals*
	The daemon's, as in SIGNALS FROM THE KERNEL in p2pd(8). Each has a
	*name*; *live*; and if it is not, the *error*.

## explain

*state* judges the pair, and *verdict* is a sentence about it; the one-word
verdict is in *pair*. That, *hops* and *findings* are the parts of the report
that concern it, with the hops as in *tree*, from _a_ to _b_. A path to a NIC
has the form of a pair here. *test_command* measures two GPUs of one maker, or
an AMD or NVIDIA GPU and a NIC whose name is known; else it is null.
*p2pctl_command* is p2pctl's own test for the pair, or null.

## test

*schema* is 1, and *state* judges the transfers. Each of the *tests* has *from*
and *to*, which are addresses or host; its *result*; *mb_per_s*,
*ceiling_mb_per_s* and *latency_us*, or null; and a *detail* for people.

## cmdline

*running* is the line that the kernel has. *add* and *remove* list the changes,
each with its word, reason and cost. *loader* is grub, systemd-boot, grubby or
the like, or null; *instructions* is for people, or null.

*left_out* lists the words of the running line that were for this one boot, and
do not belong in the settings.

*acs_parameter* is the word that would do the policy's work, or null.
*findings* are those about the line or a broken policy.

## validate

*valid* is true or false, and *error* is the message or null. If valid, there
are also *settings*, with *mode*, *poll_interval_ms* and *recheck_interval_ms*;
the *files* that were used and those *skipped* as being for another machine;
*warnings*, as for policy.suspect; and the merged *policy*, in the form of
*p2pd-policy*(5).

## capture

*format* is p2pd-capture, and *version* is 1. *complete* says whether every
device could be listed. *host* and *devices* hold the facts, for *--from* to
read; members that are zero or unknown are left out.

*log* has what the kernel logged in this boot, by address: Xid codes, counts of
uncorrectable PCIe errors, a fall off the bus, and missing atomics. It holds no
message text. *provides* says which of kernel-log, xgmi and rdma were read; the
others count as not in the file, as all three do if the member is missing.

A capture that *--keep* wrote also has *boot*: the boot's *id*, its *date* in
seconds, and *healthy*.

## diff

*schema* is 1. Each of *differences* has *file*, which is null for this machine;
*device* and *peer*, addresses or null; *what*; *value*; and *expected*, which
is the value in the earlier boot or the first file, or among three or more files
the most common one.

*what* is one of firmware.version, firmware.above-4g, kernel.version,
kernel.cmdline, kernel.lockdown, nvidia.version, nvidia.open, amdgpu.version,
amdgpu.p2p, peer, nic, id, driver, iommu, bar, link.width, link.generation,
link.max-generation, nvlinks, acs and verdict. Values are strings; those of peer
and nic are present, unresponsive and missing.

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

# EXAMPLES

Find out why two GPUs are slow:

```
sudo p2pctl explain gpu0 gpu1
```

See what a BIOS update changes:

```
sudo p2pctl capture > before.json
sudo p2pctl diff before.json    # after the update
```

Try a policy on another machine, without touching it:

```
ssh node7 sudo p2pctl capture > node7.json
p2pctl apply --dry-run --from node7.json --policy new.yaml
```

List the pairs that are not good:

```
p2pctl --json | jq '.pairs[] | select(.verdict != "good")'
```

List the codes that fail:

```
p2pctl --json | jq -r '.findings[] | select(.severity == "fail").code'
```

# SEE ALSO

*io.p2pd1*(5), *p2pd-policy*(5), *p2pd.conf*(5), *p2pd*(8), *lspci*(8)
