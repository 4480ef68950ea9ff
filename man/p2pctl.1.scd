p2pctl(1) "p2pd"

# NAME

p2pctl - say what is in the way of PCIe peer-to-peer transfers

# SYNOPSIS

*p2pctl* [_option_...] [_verb_] [_operand_...]

# DESCRIPTION

*p2pctl* shows and steers *p2pd*(8). It can also look at a machine by itself, or
at a file from another machine. It reads registers and makes no transfer, so the
best it can say is that nothing on the host is in the way.

Looking at the live machine needs root: others see only the first 64 bytes of a
device. What could not be read is *unknown*, never *ok*.

# VERBS

With no verb it runs *status*, or *check* if *--from* or *--policy* is given.
Every verb takes *--json* and *--root*.

*status* [*--strict*]
	Show the daemon's report. It needs neither root nor the bus. With no
	daemon it exits 3.

*check* [*--strict*] [*--from* _file_] [*--policy* _file_]
	Look now, and write nothing. It wakes sleeping devices to read them. What
	takes time to see, such as drift, only the daemon reports.

*topo* [*--strict*] [*--from* _file_] [*--policy* _file_] [*--dot*]
	Draw the tree that leads to the peers, and the matrix of pairs. It asks
	the daemon if that runs and no file is given; else it looks, as *check*
	does.

*explain* _a_ _b_ [*--strict*] [*--from* _file_] [*--policy* _file_]
	Walk one pair's route hop by hop. End with a verdict, and either the steps
	to take or a command that measures the pair. Name peers by address or by
	label, as in gpu0 gpu1. It gets its facts as *topo* does.

*cmdline* [*--strict*] [*--from* _file_] [*--policy* _file_]
	Flag words on the kernel command line that do nothing, and print the line
	that this machine should have, for GRUB and for systemd-boot. It edits no
	boot loader.

*capture*
	Print the machine as one JSON document, for *--from*. It holds no serial
	number, MAC address or host name.

*apply* [*--strict*] [*--dry-run*] [*--from* _file_] [*--policy* _file_]
	Enforce the policy now, and end a pause: through the daemon if it runs,
	else directly and once. It needs root, and is refused in audit mode. It
	takes files only with *--dry-run*.

*restore* [*--dry-run*]
	Put the ports' originals back, and pause until *apply* or a reboot. It
	needs root, and works in any mode, with or without the daemon.

*reload*
	Have the daemon read its settings and policy again, and report an error in
	them. It needs root and the bus.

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

*--from* _file_
	Read a capture, the output of *lspci*(8) or an NVIDIA bug report, instead
	of this machine. It may be gzipped, and - is standard input. The host's
	drop-ins and settings are not used.

*--policy* _file_
	Lay this file over the shipped policy, in place of the host's drop-ins.
	It may be given more than once.

*--dry-run*
	Show the writes, and make none. In audit mode it shows what enforcing
	would do.

*--dot*
	Print for Graphviz. It excludes *--json*.

*--timeout* _time_
	Give up after 500ms, 90s, 5min or the like. The default is infinity.

*--root* _dir_
	Use _sys_, _proc_, _etc_ and _run_ below _dir_, as *p2pd*(8) does.

*-h*, *--help*
	Show the verbs and options.

*--version*
	Show the version.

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
	incomplete; or a writer that is not on the bus holds the lock.

*status*, *check*, *topo* and *wait* judge the whole machine. *explain* judges
the pair, *cmdline* the command line, and *apply* and *restore* the ports: a
small BAR does not make *apply* fail.

# JSON

*status*, *check*, *topo*, *apply*, *restore*, *reload* and *wait* print the
report. Errors go to standard error, as text. What is not known is null. Later
releases may add members. The report's JSON Schema is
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

	*route*: direct if traffic turns in a switch; redirected if it would, but
	the ports in *blockers* send it to the CPU; host if no switch joins the
	two; or unknown. *turn* is the bridge where it turns or would, if any.

	*ceiling_mb_per_s*: the slowest link on the route, one way, before packet
	overhead. A GPU's own link counts at the best speed that both ends allow,
	since an idle card slows it.

*findings*
	Worst first. Each has a *check*, a *code* and a *severity*; the *device*,
	and for a pair the *peer*, or null; a *summary* and a *remedy*, both for
	people; and *ignored*, true if the policy lowered it.

*tree*
	The peers and all bridges above them. Each has an *address*, *id*, *name*
	and *type*; its *parent*; *in_card*, true inside a GPU card; and the *link*
	above it.

*changes*
	What this pass wrote, or a dry run would write: the *address*, the *old*
	and *new* ACS control, and the *action*: enforce, isolate or restore.

## explain

*state* and *verdict* judge the pair. *pair*, *hops* and *findings* are the
parts of the report that concern it, with the hops as in *tree*, from _a_ to
_b_. *test_command* measures it, or is null unless both are GPUs of one maker.

## cmdline

*running* is the line that the kernel has. *plain* is the one that it should
have, and *grub* is that as an assignment for _/etc/default/grub_.
*acs_parameter* is the word in them that does the policy's work, or null.
*findings* are those about the line or a broken policy.

## validate

*valid* is true or false, and *error* is the message or null. If valid, there
are also *settings*, with *mode*, *poll_interval_ms* and *recheck_interval_ms*;
the *files* that were used and those *skipped* as being for another machine; and
the merged *policy*, in the form of *p2pd-policy*(5).

## capture

*format* is p2pd-capture, and *version* is 1. *complete* says whether every
device could be listed. *host* and *devices* hold the facts, for *--from* to
read; members that are zero or unknown are left out.

# FINDINGS

A code names one kind of finding for good, and starts with the name of its
check. The severities, in rising order, are *info*, *warn*, *unknown* and
*fail*. Each finding comes with a remedy for the machine at hand.

The severities below are the usual ones. With fewer than two peers, only *acs*,
*drift*, *policy*, missing devices and what the policy demands rise above
*info*.

## policy

*policy.broken* (fail)
	A policy file or the settings have an error.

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

## rebar

*rebar.small* (fail)
	The aperture is below the policy's size or, on AMD and Intel, below VRAM.
	On NVIDIA a small one is info. The remedy names the layer at fault.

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
	The IOMMU translates a peer's DMA, and the policy is *auto*.

*iommu.mismatch* (fail)
	The mode is not the one that the policy names.

*iommu.dma-mask* (fail)
	One AMD GPU's aperture lies beyond what another can address.

*iommu.faults* (warn)
	The kernel has logged IOMMU faults for a peer in this boot.

*iommu.unreadable* (unknown)
	There is an IOMMU, but the peer's mode cannot be told.

*iommu.not-in-file* (info)
	The file does not show the mode.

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
	A held port is still as p2pd cleared it. Start no guest on that switch.

*acs.not-restored* (fail)
	A port's original value cannot be written back.

*acs.vfio* (warn)
	The port is held, because VFIO has a device on its switch.

*acs.external* (warn)
	The port is held, because it is Thunderbolt or USB4.

*acs.unpinned* (warn)
	The port's _power/control_ cannot be written.

*acs.unsaved* (warn)
	Originals cannot be saved in _/run/p2pd_, so no new port is changed.
	It fails *restore*, whose pause would not last.

*acs.originals-lost* (warn)
	The saved state was damaged or deleted. *restore* will set the kernel's usual bits.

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
	The route crosses a host bridge that is known to fail peer reads, or that
	the kernel refuses to this driver.

*route.chipset* (warn)
	A peer sits behind the chipset, and shares its uplink.

*route.unreadable* (unknown)
	A device on the route is missing, could not be read, or is a host bridge
	that cannot be identified.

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

*driver.nvidia-rebar-off* (info)
	The card offers a larger BAR, but NVIDIA's driver is not set to resize it.

*driver.none* (info)
	A GPU has no driver.

*driver.not-in-file* (info)
	The file does not show drivers' versions and options.

## link

*link.below-policy* (fail)
	A peer's link is slower or narrower than its rule demands.

*link.narrow* (warn)
	A link has fewer lanes than both ends allow. Off every route it is info.

*link.slow* (warn)
	A link is slower than both ends allow. Off every route it is info.

*link.unreadable* (unknown)
	A rule demands a link that could not be read.

*link.idle* (info)
	A GPU's own link is slow, and the GPU may be idle.

## aer

*aer.fatal* (fail)
	Fatal PCIe errors were counted on a peer's path.

*aer.nonfatal* (warn)
	Uncorrectable errors were counted there.

*aer.correctable* (warn)
	Corrected errors rose in the last ten minutes. A steady count is info.

*aer.latched* (info)
	Error status bits are set, perhaps since power-on.

*aer.not-in-file* (info)
	The file does not show error counts.

## drift

*drift.frequent* (warn)
	One port was repaired three times in ten minutes.

## cmdline

*cmdline.missing* (fail)
	The kernel lacks a word that the policy demands.

*cmdline.no-effect* (warn)
	A word does nothing here, or not what it seems to.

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
	Driver 545 claims peer-to-peer on GeForce 40, and copies move nothing.

*advisory.geforce-no-p2p* (info)
	NVIDIA's stock driver has no PCIe peer-to-peer on GeForce 30 and later.

*advisory.rdna4-host-route* (info)
	RCCL fails for some owners of RDNA 4 cards on separate root ports.

*advisory.gfx1201-hip* (info)
	HIP's peer calls misbehave on gfx1201, although RCCL works.

*advisory.r9700-bios* (info)
	BIOS settings for R9700 cards behind a switch, which Linux cannot see.

*advisory.r9700-vllm* (info)
	Settings that vLLM in a container needs on R9700 cards.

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

Try a policy on another machine, without touching it:

```
ssh node7 sudo p2pctl capture > node7.json
p2pctl apply --dry-run --from node7.json --policy new.yaml
```

List the codes that fail:

```
p2pctl --json | jq -r '.findings[] | select(.severity == "fail").code'
```

# SEE ALSO

*io.p2pd1*(5), *p2pd-policy*(5), *p2pd.conf*(5), *p2pd*(8), *lspci*(8)
