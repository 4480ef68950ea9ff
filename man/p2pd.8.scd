p2pd(8) "p2pd"

# NAME

p2pd - keep PCIe ports fit for peer-to-peer transfers

# SYNOPSIS

*systemctl enable --now p2pd*

*p2pd* [*--root* _dir_]

# DESCRIPTION

A PCIe switch can carry traffic straight from one GPU to another, unless Access
Control Services (ACS) on its ports redirect it to the CPU. Linux turns ACS on
whenever there is an IOMMU, and again after each resume or reset.

*p2pd* sets ACS on the ports that *p2pd-policy*(5) names, and keeps it so. It
also checks the other things that peer-to-peer needs of the host: BAR sizes, the
IOMMU, links, drivers, the kernel command line, and errors in the kernel's log,
which it reads from the journal. Those it reports on and never changes; see
*p2pd-prepare*(8). From them it gives a verdict to each pair of GPUs, and to each GPU and its nearest
RDMA NIC. *p2pctl*(1) shows the result.

Clearing ACS lets the devices on a switch reach each other without the IOMMU
seeing it. Read *GUESTS* before you give any of them to a guest.

# OPTIONS

*--root* _dir_
	Use _sys_, _proc_, _etc_ and _run_ below _dir_, which may be plain files,
	and never the real ones. Shipped policy and data still come from the
	installation.

*-h*, *--help*
	Show the usage.

*--version*
	Show the version.

# WHAT IT WRITES

Two things, on ports that a rule manages, and only where they differ:

- _power/control_ becomes *on*, because a port that sleeps wakes with ACS on.
- Those of ACS control bits 0 to 6 that the rule names and the port supports.

On the ports of a guest's switch it also sets the bits that isolate, whatever
the rules say; see *GUESTS*.

A port's originals are saved first; if they cannot be, the port is left alone.
They are filed by the port's place in the tree and its ID, so they survive a
renumbering of buses, and the first saved in a boot stands. A port that no rule
manages any more gets them back.

Each write is read back. After three that do not stick, *p2pd* logs it once and
tries again each *RecheckInterval*. A port that appears later is written when
its driver has bound, or after 2 s, so that the kernel forms IOMMU groups first.
That write is no repair, even if the port was there before.

Stopping, crashing or upgrading the daemon changes no register.

The report's _mode_ is *enforce* or *audit*, as *p2pd.conf*(5) says, or *paused*
from *p2pctl restore* until *p2pctl apply* or a reboot. A pause of single
switches leaves the mode as it is.

# TRIGGERS

Each pass reads the machine, corrects the ports, checks, and publishes a report.
The journal and the bus name what caused it:

*boot*
	The daemon started. The unit runs before udev loads GPU drivers, because
	amdgpu decides on peer-to-peer once, when it probes. It reports
	readiness after this pass and, if the bus is up, after waiting at most 2 s
	for its name.

*udev*
	The kernel announced a PCI device or a change of driver. A burst of
	events makes one pass.

*write*
	Another program wrote to a managed port or a guest's, to _driver_override_
	on a switch that is managed or open, or to the lockdown level.

*reset*
	The kernel restored some device after a reset or a runtime resume, and a
	managed port had changed.

*resume*
	The system woke from sleep, or the process was thawed. A sleep that does
	not stop the clocks, such as an aborted one, may show as *reset* or *poll*.

*poll*
	The poll saw a change that no event had shown, or *RecheckInterval* or
	another timer ran out.

*reload*
	*p2pctl reload*, or SIGHUP.

*request*
	*p2pctl apply*, *restore*, *isolate*, *test* or *fix*.

On *write*, *reset* and *resume* the ports are repaired first, under the same
holds, and the pass follows. Passes for *poll*, *write* and *reset* wake no
sleeping device, unless it had stopped answering.

Drivers resize BARs when they probe. So for 30 s after a peer appears without a
driver, a failure of the *rebar*, *driver* or *inventory* check is reported as
*unknown*, and not logged.

# EVENT SOURCES

These tell the daemon of a change at once. Each is optional. If the kernel or the
sandbox refuses one, the poll stands in for it, and new devices are found within
*RecheckInterval*. *p2pctl status --verbose* says which work. With *--root* there
are only *sysfs-write* and *resume*.

*udev*
	The kernel's device events.

*sysfs-write*, *proc-write*
	inotify on the files in sysfs, and on those in _/proc/bus/pci_. A write
	through a container's own procfs or sysfs raises no event: the poll finds
	one to ACS, and any other waits for *RecheckInterval*.

*reset*
	A kprobe where pci_restore_state() has just set ACS, opened with
	*perf_event_open*(2) on each processor. It needs CONFIG_PCI_IOV, and
	lockdown at the confidentiality level refuses it. A
	processor that comes online later has none until a restart or a resume.
	The kernel removes the probes one by one, so with hundreds of processors
	stopping the daemon may take many seconds.

*resume*
	A timer that the kernel cancels when the system wakes.

Firmware and a BMC raise no event, so each poll reads the ACS control of every
managed port that leads to a peer or isolates something, and of eight of the
others in turn. Without *udev* or *sysfs-write* it reads all, and also
_power/control_, reservations and lockdown.

So that a program which fights the daemon cannot keep
it busy, it acts on at most ten events in 200 ms, and reports them at most once a
second, or once each *PollInterval* if that is shorter.

# HOLDS

A port that is _held_ is not cleared, whatever its rule wants.

*vfio*
	A guest has a device on the port's switch; see *GUESTS*.

*external*
	The port is a Thunderbolt or USB4 port, or below one. It is always held.

*lockdown*
	Kernel lockdown forbids the write. *p2pctl cmdline* prints a kernel
	parameter that works instead.

Two kinds of bit keep their original values on a port that is not held: Upstream
Forwarding, while a switch port below redirects and so depends on it; and any bit
that pci=config_acs sets against the rule.

# GUESTS

A device is a guest's if it:

- is bound to a VFIO driver, pci-stub or Xen's pciback, or reserved for one
  through _driver_override_;
- has a mediated device; or
- has no driver yet, and vfio-pci.ids=, pci-stub.ids= or xen-pciback.hide= names
  it, on the kernel command line or as an option in _modprobe.d_.

The ports that isolate it are those of the topmost switch above it, with all
that is below that, and its root port. While it is a guest's and for 5 s more,
and while *p2pctl restore* _device_ has paused for it, they get and keep the bits
with which the kernel isolates (0x1d). That is so whoever opened them, with or
without a rule, in every mode and under a broken policy. Afterwards, in enforce
mode, one that no rule manages gets its original back.

If a port cannot be shut, the state is *fail*. That is so under lockdown, and
where pci=config_acs clears one of those bits. A port that pci=disable_acs_redir
opens is shut like any other, since Linux merges the IOMMU groups below such a
port, but not across ports. It is also kept awake, or it would wake open; after
a suspend of the host, only the running daemon shuts it again.

Where no IOMMU group relies on a port, *p2pd* only takes back what it has itself
changed there:

- The kernel has put all devices on the switch in one IOMMU group.
- There is no IOMMU, and the host does not run under Xen.

A port that has no ACS cannot be shut, whatever pcie_acs_override makes the
groups claim.

The daemon acts just after a device is bound, and just after _driver_override_ is
set on a switch that it manages or has seen open. It sees other reservations at
its next full pass. For isolation before the guest starts, run *p2pctl restore*
_device_, as the hooks for libvirt and Proxmox do. *vfio: ignore* in the policy
turns all of this off, but for a pause.

# RESTORING

*p2pctl restore* puts back the originals in _/run/p2pd/state.json_. Without
them it sets the bits with which the kernel isolates (0x1d), on ports that a
rule matches:

- If the file is damaged or deleted, on each that *p2pd* may have opened. An
  open port that no rule matches is not written, and makes *restore* fail.
- In any case, on each that was both open and kept awake (_power/control_ on)
  when first seen. That is how *p2pd* leaves its ports, and all of _/run/p2pd_
  may have been removed since. If so, an open port that no rule matches any more
  is not noticed, and neither is one on a host that shows no IOMMU.

A managed port that another program has opened since its original was saved gets
that back too.

Bits that pci=disable_acs_redir or pci=config_acs sets are left as it sets them,
except on a guest's switch; see *GUESTS*.

# JOURNAL

Changes are logged, not passes. Each event has a *MESSAGE_ID* with a catalog
entry, which *journalctl -x* shows. Outside systemd the same messages go to
standard error, each after its event's name.

## Events

*acs-set* (notice)
	A port's first write, or its first since a hold or a change of goal.

*acs-boot* (warning)
	Once a boot: the firmware or the kernel had left ports redirecting.

*acs-drift* (warning)
	A port changed again and was repaired. One port logs 12 of these in a row
	at most, then one a minute, with a count of those left out.

*acs-restored* (notice)
	A port got its original value, or its isolation, back. Isolations are
	limited as repairs are.

*acs-failed* (error)
	A port could not be written.

*finding* (warning)
	A finding above *info* appeared, or changed its severity. After 40 polls
	or events in a row have changed the findings, one a minute is logged.

*finding-cleared* (info)
	Such a finding went away.

*test-failed* (error)
	*p2pctl test* found damage, a hang or an error.

*boot-worse* (warning)
	This boot is a regression from an earlier one; see COMPARING in *p2pctl*(1).

*policy-error* (error)
	The policy or the settings are broken.

## Fields

*P2PD_EVENT*, *P2PD_TRIGGER*
	The event and the pass's trigger. Every event has both.

*P2PD_DEVICE*, *P2PD_PEER*
	The PCI address concerned, and the other device of a pair.

*P2PD_OLD*, *P2PD_NEW*
	ACS control before and after, as 0x001d. In *acs-failed*, the second is
	the value that was wanted.

*P2PD_PORTS*
	In *acs-boot*, the number of ports.

*P2PD_CHECK*, *P2PD_CODE*, *P2PD_SEVERITY*, *P2PD_REMEDY*
	The finding's members of those names. Events about a port or the policy
	have the first only.

```
journalctl -b P2PD_EVENT=acs-drift P2PD_DEVICE=0000:02:00.0
```

# SIGNALS

*SIGHUP*
	Read the settings and the policy again. *systemctl reload p2pd* sends it;
	*p2pctl reload* also tells you of errors.

*SIGTERM*, *SIGINT*
	Exit, and leave the ports as they are.

# EXIT STATUS

0 after a signal to stop; 1 if it cannot go on, as when another *p2pd* holds the
lock or the shipped policy is damaged; 2 on bad usage, or if _dir_ or the
shipped data cannot be read. An error in the host's policy does not stop it.

# ENVIRONMENT

*DBUS_SYSTEM_BUS_ADDRESS*
	The bus to use, in place of _/run/dbus/system_bus_socket_.

# FILES

Paths in _/usr_ follow the installation's prefix. Files in _/run/p2pd_ are
replaced atomically, and outlive the daemon but not the boot.

_/etc/p2pd/p2pd.conf_
	Settings; see *p2pd.conf*(5).

_/etc/p2pd/policy.d/_, _/run/p2pd/policy.d/_, _/usr/lib/p2pd/policy.d/_
	Policy; see *p2pd-policy*(5).

_/usr/share/p2pd/_
	_hardware.yaml_ and _advisories.yaml_, read at start; _profiles/_ to copy;
	_hooks/_ for guests; and in _schema/_, JSON Schemas of the policy and the
	report.

_/run/p2pd/status.json_, _/run/p2pd/metrics.prom_
	The latest report, as JSON and in Prometheus' text format. Anyone may read
	them. They stay when the daemon stops, so mind the time in them.

_/run/p2pd/state.json_
	The ports' originals, and this boot's history.

_/run/p2pd/saved_
	Exists once a state has been saved, so that its loss is noticed.

_/run/p2pd/paused_
	Exists during a pause of every port.

_/run/p2pd/paused-devices.json_
	The devices whose switches are paused. If it is damaged, every port is.

_/run/p2pd/private_
	A socket for root's *p2pctl*, which thus needs no system bus and waits
	behind none of its clients. It is no interface for other programs.

_/run/p2pd/tests/_, _/var/lib/p2pd/tests/_
	The results of *p2pctl test*, a file each: those for this boot, and the
	faults that outlive it.

_/run/p2pd/nvml.json_
	What NVIDIA's driver last told *p2pctl* about each pair.

_/var/lib/p2pd/fix.json_
	What *p2pctl fix* has changed. The daemon only reads it.

_/run/p2pd-fix/_
	The boot loader's draft, while *p2pctl fix* runs.

_/var/lib/p2pd/boots/_, _/run/p2pd/setback.json_
	Captures of earlier boots, and this one's regression, if any. _p2pd-keep.service_
	writes them, so a /var that is missing, full or read-only stops nothing
	else.

_/usr/libexec/p2pd/p2p-probe_
	The helper with which *p2pctl* makes transfers and asks NVIDIA's driver.

_/etc/libvirt/hooks/qemu.d/50-p2pd_, _/usr/lib/udev/rules.d/90-p2pd.rules_
	libvirt's hook and the udev rule; see *GUESTS*.

_/run/p2pd-hooks/_
	The hooks' record of each guest's devices.

_/run/p2pd/lock_
	Locked by whoever may write ports: the daemon, for its whole life.

# SEE ALSO

*p2pctl*(1), *io.p2pd1*(5), *p2pd-policy*(5), *p2pd.conf*(5), *p2pd-findings*(7),
*p2pd-prepare*(8)
