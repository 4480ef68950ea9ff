p2pd-policy(5) "p2pd"

# NAME

p2pd-policy - which ports p2pd manages, and what it demands of a machine

# SYNOPSIS

_/etc/p2pd/policy.d/\*.yaml_++
_/run/p2pd/policy.d/\*.yaml_++
_/usr/lib/p2pd/policy.d/\*.yaml_

# DESCRIPTION

The policy is the sum of these YAML files, in the order of their names. They may
also end in _.yml_. Of files with one name, only the first in the list above is
read, so an empty file or a link to _/dev/null_ masks a shipped one. A link that
leads nowhere is an error, not an empty policy.

One file is shipped, _10-pex880xx.yaml_:

```
version: 1
acs:
  - name: pex880xx
    match: { switch: pex880xx, port: downstream }
    want: clear
peers:
  - name: gpus
    match: { class: gpu }
```

Test a change with *p2pctl validate* and *p2pctl apply --dry-run*, and put it in
force with *p2pctl reload*.

An unknown key or a bad value is an error, given with its file, line and column,
and the finding *policy.broken* fails. After a reload, the last good policy
stays in force. After a start, the daemon runs but clears no port.

Wherever a list is taken, a single value will do. Case does not count in keys
and keywords. A file holds one document, of 1 MiB at most.

# KEYS

All are optional.

*version*
	The format's version: 1.

*machine*
	Skip the file unless this machine matches. It maps *hostname* (from
	_/etc/hostname_), *board* and *product* (from DMI) to shell patterns. Each
	key that is given must match one of its patterns, in any case. A skipped
	file is still checked for errors.

*acs*
	A list of rules for ports. See *ACS RULES*.

*peers*
	A list of rules for devices. See *PEER RULES*.

*iommu*
	The mode that peers' DMA must be in: *passthrough*, *translated*, *off* or
	*any*. The default, *auto*, takes passthrough or off; but where one AMD
	GPU's aperture lies beyond what another can address, it wants translation
	on Linux 6.12 or later, and on Grace it takes translation. The last file to
	say wins.

*vfio*
	*protect*, the default, shuts a switch while a guest has a device on it;
	see GUESTS in *p2pd*(8). *ignore* leaves its ports to the rules, and so
	lets a guest reach its neighbours' memory. The last file to say wins.

*prepare*
	What *p2pd-prepare*(8) does at boot, if its unit is enabled. A map of
	*passthrough*, which takes the peers out of IOMMU translation, and *bars*,
	which grows the GPUs' apertures. Each is true or false, and off by default:
	*prepare: { passthrough: true, bars: true }*. A size goes in a peer's *bar*.
	The last file to say wins, and *p2pctl fix --prepare* respects a false.

*cmdline*
	A list of kernel parameters that the machine must have booted with. They are
	compared as the kernel reads them, so pci=realloc=on satisfies
	pci=realloc, and console=tty0 may stand beside another console. Put one
	that has a comma or a space in quotes: 'vfio-pci.ids=10de:2204,10de:1aef',
	'acpi_osi="Windows 2015"'. The files' lists add up.

*ignore*
	A list of findings to lower to *info*. An entry has one or more of
	*check*, *code* and *device*, each a single value, and all must hold.
	*device* is an address, and matches either end of a pair.
	*p2pd-findings*(7) lists the checks and their codes. Only its own *code*
	matches acs.not-isolated. The files' lists add up.

	Ignoring changes the state, and drops the finding's step. It changes no
	write and no verdict, except that a pair refused by an ignored advisory
	becomes unknown. Likewise, *bar: any* and *iommu: any* accept a fault, and
	the verdict still shows it.

# RULES

*name*
	Optional. A rule replaces an earlier one of its name in the same list,
	and takes the later place. Without one, it is called by its file, line and
	column.

*match*
	Required, and not empty. Every key must hold, and a key holds if any of
	its values does.

## Keys of match

*id*
	Vendor and device, in hexadecimal: 1000:c010, 10b5:8714-8796 or 10b5:\*.

*address*
	"0000:41:00.0", or without the domain. Bus numbers move when cards are
	added, so prefer the other keys.

*switch* (ports only)
	*pex880xx*, *pex890xx*, *plx87xx*, *plx97xx*, *switchtec* or *asmedia*:
	the families in _/usr/share/p2pd/hardware.yaml_. *any* is a downstream
	port of any switch but the chipset's and those inside GPU cards.

*port* (ports only)
	*downstream* or *root*.

*leads-to* (ports only)
	A class of device that has been seen below the port in this boot.

*class* (peers only)
	*gpu*, *nic*, *rdma* or *nvme*. A GPU is a discrete one or an accelerator:
	not a BMC's or an emulated display, integrated graphics, or a virtual
	function. *rdma* takes those NICs that have an _infiniband_ folder in
	sysfs, an InfiniBand class code, or a driver known for RDMA. They match
	*nic* too.

# ACS RULES

The last rule that matches a port decides. Besides *name* and *match*, a rule
needs *want*, which is one of:

*clear*
	All seven bits off, which is what guides that read *lspci* look for.

*no-redirect*
	The three bits that redirect off (mask 0x2c); the rest as they were.

*keep*
	Unmanaged. If *p2pd* had changed the port, it puts it back once. A route
	that only such ports redirect is a warning, not a failure.

a map
	Bits from this table, each *on* or *off* (or *true*, *false*, *yes*,
	*no*). Bits that are not named stay as they were.

```
BIT                   MASK  IN LSPCI     REDIRECTS
source-validation     0x01  SrcValid     no
translation-blocking  0x02  TransBlk     no
request-redirect      0x04  ReqRedir     yes
completion-redirect   0x08  CmpltRedir   yes
upstream-forwarding   0x10  UpstreamFwd  no
egress-control        0x20  EgressCtrl   yes
direct-translated     0x40  DirectTrans  no
```

# PEER RULES

A device that any rule matches is a peer, and every two peers form a pair. Each
rule counts and checks its own matches. A device that VFIO has is counted, but
forms no pair.

Each GPU's path to its nearest RDMA NIC gets a verdict under any policy, but a
fault in that path alone is at most a warning, unless the NIC is a peer.

Besides *name* and *match*, a rule may have:

*count*
	Exactly how many devices must match.

*bar*
	The least size of the aperture, such as 32G; units are binary. The
	default, *auto*, wants it to cover VRAM on AMD and Intel GPUs. *any* asks
	for nothing. Between those two, the last rule that matches decides.

*link*
	A map with the least *generation* (1 to 6, or Gen4) and *width* (1 to 32,
	or x16) of the device's own link. An idle GPU is judged by the generation
	that both ends allow.

# PROFILES

Copy these from _/usr/share/p2pd/profiles/_ to _/etc/p2pd/policy.d/_. Name each
of the first three _00-NAME.yaml_ there, so that your own rules override it. One
that comes after a rule of yours, and may open what that leaves shut, is
reported as *policy.suspect*.

_any-switch.yaml_
	Stop redirection on the ports of any switch that lead to a GPU.

_gpu-nic.yaml_
	The same for ports that lead to a GPU or an RDMA NIC, with those NICs as
	peers. Other NICs are left out.

_root-ports.yaml_
	Stop redirection on root ports that lead to a GPU.

_r9700-pex88096.yaml_
	Demand the settings reported good for two Radeon AI PRO R9700 behind a
	PEX88096. It has no ACS rule.

_vm-host.yaml_
	Clear nothing, on a host that gives GPUs to guests.

# EXAMPLES

Demand eight healthy GPUs of some hosts in a fleet:

```
machine: { hostname: "gpu-*" }
peers:
  - name: gpus
    match: { class: gpu }
    count: 8
    bar: 32G
    link: { generation: 4, width: 16 }
iommu: passthrough
cmdline: [iommu=pt, pci=realloc]
```

Change the shipped rule, so that it clears less and on fewer ports:

```
acs:
  - name: pex880xx
    match: { switch: pex880xx, leads-to: gpu }
    want: no-redirect
```

Keep isolation, and let devices that use ATS go direct (0x005d):

```
acs:
  - name: ats
    match: { switch: any, leads-to: [gpu, nic] }
    want:
      source-validation: on
      translation-blocking: off
      request-redirect: on
      completion-redirect: on
      upstream-forwarding: on
      egress-control: off
      direct-translated: on
ignore:
  - { code: route.redirected }
```

Accept one card's narrow link:

```
ignore:
  - { check: link, device: "0000:41:00.0" }
```

Accept that GeForce cards have no peer-to-peer:

```
ignore:
  - { code: advisory.geforce-no-p2p }
```

# EDITORS

An editor that uses the YAML language server checks and completes a file that
starts with the line below. Put addresses in quotes: some YAML tools take them
for numbers.

```
# yaml-language-server: $schema=/usr/share/p2pd/schema/policy.schema.json
```

# SEE ALSO

*p2pctl*(1), *p2pd.conf*(5), *p2pd-findings*(7), *p2pd*(8)
