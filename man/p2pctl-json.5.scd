p2pctl-json(5) "p2pd"

# NAME

p2pctl-json - what p2pctl prints with --json

# DESCRIPTION

The verbs *status*, *check*, *topo*, *apply*, *restore*, *isolate*, *reload*,
*wait* and *fix* of *p2pctl*(1) print the report, which is also the content of
_/run/p2pd/status.json_. Its JSON Schema is
_/usr/share/p2pd/schema/report.schema.json_. Each other verb has a section below.

What is not known is null. Errors go to standard error, as text. Later releases
may add members and values, so test *schema*, and skip what you do not know.
Text that is "for people" may change.

# THE REPORT

*schema*
	The format's version: 1.

*state*, *summary*
	The worst severity among the findings, or ok if none is above info; and
	one line for people.

*mode*
	enforce, audit or paused.

*repairs*
	How often the daemon has repaired a port in this boot. A port's first
	write is no repair.

*time*, *boot_id*
	When the pass ran, in UTC, and the kernel's ID of this boot.

*ports*
	Every root and downstream port that has ACS, or may have. Each has an
	*address*; an *id*, as vendor:device; a *type*; *acs_control*, the
	register; *redirects*, true if it sends peer traffic to the CPU; the *rule*
	that decides, if any; *held*, which is vfio, external, lockdown or null;
	and its own *repairs*.

*peers*
	The devices that the policy's peer rules match: by default, the GPUs.
	Each has an *address*, *id*, *label*, *name*, *class*, *driver* and
	*numa_node*; *vfio*, true if a guest has it; *iommu*, which is
	passthrough, translated or off; *bar*; and its own *link*. *device_number*
	is a GPU's number in ROCm, or in CUDA under CUDA_DEVICE_ORDER=PCI_BUS_ID.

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
	route, in a job on all of the GPUs, such as NCCL_P2P_LEVEL=SYS; or null.

	*tested*: null, or the *result* and *mb_per_s* of the worse direction in
	a test. One good direction alone is null.

	*hazard*: why a transfer may hang or crash the machine, even where the
	verdict is refused; or null. *p2pctl test* asks before it tests such a pair.

	*folded*: with more than 32 peers, the codes of its findings above info
	that are given under another pair.

*nics*
	Each GPU with its nearest RDMA NIC, or with each of several that are as
	near, under any policy. Each has the addresses *gpu* and *nic*; the NIC's
	*name*, such as mlx5_0, or null; and a pair's *relation*, *route*, *turn*,
	*blockers*, *ceiling_mb_per_s*, *verdict*, *reason*, *environment* and
	*folded*.

*collective*
	null, or the last all-reduce of p2pctl test: its *gpus*, *library*,
	*version*, *result*, *transport* and *bus_mb_per_s*, and the *settings* that
	it needs, each as NAME=VALUE. A pass that needs none ends with a reboot or a
	change on the route.

*job*
	null, or what a job's log says: the *library*, nccl or rccl; its *version*;
	and the *transport*: p2p, shm, net, mixed or null. Each of the
	*connections* joins two GPUs, *a* and *b*, of one *host* by a *transport*.
	A GPU that the log only numbers is in the domain ffffffff, with its number
	as the bus.

*findings*
	Worst first. Each has a *check*, a *code* and a *severity*, as in
	p2pd-findings(7); the *device*, and for a pair the *peer*, or null; a
	*summary* and a *remedy*, both for people; *ignored*, true if the policy
	lowered it; and *step*, the number of its step, counted from 1, or null.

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
	The daemon's event sources, as listed in p2pd(8). Each has a *name*; *live*, true
	if it works; and if it does not, the *error*.

# EXPLAIN

*state* judges the pair, and *verdict* is a sentence about it; the one-word
verdict is in *pair*. That, *hops* and *findings* are the parts of the report
that concern it, with the hops as in *tree*, from _a_ to _b_. A path to a NIC
has the form of a pair here. *test_command* measures two GPUs of one maker, or
an AMD or NVIDIA GPU and a NIC whose name is known; else it is null.
*p2pctl_command* is p2pctl's own test for the pair, or null.

# TEST

*schema* is 1, and *state* judges all that ran. *runtimes* has the paths of the
GPU runtimes, and *notes* says, for people, what was left out and why. Each
*result* is as in *p2pctl-test*(7), each *detail* and *errors* is for people, and
each *environment* is an object of variables.

Each of the *tests* has *from* and *to*, which are addresses or host; its
*result*; *mb_per_s*, *ceiling_mb_per_s* and *latency_us*, or null; a *detail*; and
the *environment* that two processes needed. Its *ways* are those that were tried,
each with its *way*, *result*, *mb_per_s* and *detail*.

*load* is null if the GPUs were not run at once. Otherwise it has *gpus*,
*result*, *mb_per_s*, *ceiling_mb_per_s*, *detail* and *errors*. *limit* is the
address of the device whose link sets the ceiling.

*collective* is null if no all-reduce was run. Otherwise it has *gpus*; the
*library*, nccl or rccl, with its *version* and *path*; the variables that it
*inherited*; *errors*; a *cure* for a cause that the log names, or null; and the
members of the best attempt. *tried* lists every attempt, the first with no
setting added. An attempt has the *environment* that was added, its *result*,
*bus_mb_per_s* and *detail*, and a *transport*: p2p, shm, net, mixed or null.

# ENV

*schema* is 1. *gpus* has the addresses of the job's GPUs, *environment* is an
object of its variables, and *docker* lists the arguments for its container.
*without_p2p* lists the pairs, each as *a* and *b*, that NCCL or RCCL is then
expected to join without peer-to-peer. *notes* has the reasons and the warnings,
for people.

# CMDLINE

*running* is the line that the kernel has. *add* and *remove* list the changes,
each with the kernel parameter in *word*, its *reason* and its *cost*.
*loader* is grub, systemd-boot, grubby or the like, or null; *instructions* is
for people, or null.

*left_out* lists the parameters of the running line that were for this one boot,
and do not belong in the boot loader's settings.

*acs_parameter* is the kernel parameter that would open the policy's ports, or
null. *findings* are those about the line or a broken policy.

# VALIDATE

*valid* is true or false, and *error* is the message or null. If valid, there
are also *settings*, with *mode*, *poll_interval_ms* and *recheck_interval_ms*;
the *files* that were used and those *skipped* as being for another machine;
*warnings*, as for policy.suspect; and the merged *policy*, in the form of
*p2pd-policy*(5).

# CAPTURE

*format* is p2pd-capture, and *version* is 1. *complete* says whether every
device could be listed. *host* and *devices* hold the facts, for *--from* to
read; members that are zero or unknown are left out.

*log* has what the kernel logged in this boot, by address: Xid codes, counts of
uncorrectable PCIe errors, a fall off the bus, GPU faults and resets, refusals and
missing atomics. It holds no message text. *tests* and *group_tests* have the
stored results of *p2pctl test*.

*provides* says which of kernel-log, xgmi and rdma were read; the
others count as not in the file, as all three do if the member is missing.

A capture that *--keep* wrote also has *boot*: the boot's *id*, its *date* in
seconds, and *healthy*.

# DIFF

*schema* is 1. Each of *differences* has *file*, which is null for this machine;
*device* and *peer*, addresses or null; *what*; *value*; and *expected*, which
is the value in the earlier boot or the first file, or among three or more files
the most common one.

*what* is one of firmware.version, firmware.above-4g, kernel.version,
kernel.cmdline, kernel.lockdown, nvidia.version, nvidia.open, amdgpu.version,
amdgpu.p2p, peer, nic, id, driver, iommu, bar, link.width, link.generation,
link.max-generation, nvlinks, acs and verdict. Values are strings; those of peer
and nic are present, unresponsive and missing.

# EXAMPLES

List the pairs that are not good, and the codes that fail:

```
p2pctl --json | jq '.pairs[] | select(.verdict != "good")'
p2pctl --json | jq -r '.findings[] | select(.severity == "fail").code'
```

# SEE ALSO

*p2pctl*(1), *io.p2pd1*(5), *p2pd*(8)
