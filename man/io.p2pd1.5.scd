io.p2pd1(5) "p2pd"

# NAME

io.p2pd1 - the D-Bus interface of p2pd

# DESCRIPTION

*p2pd*(8) owns the name *io.p2pd1* on the system bus. It works without the bus,
and takes the name when one appears. A call never starts the daemon.

Properties are the members of the report, which *p2pctl-json*(5) explains. They are
read-only, anyone may read them, and each change is announced with
PropertiesChanged. Types are given as D-Bus signatures.

# LIMITS

A client that never reads its replies can make the bus stop taking the daemon's
messages. Repairs go on, *p2pctl* still works for root, and the daemon connects
afresh within about 6 s. Until then actions are carried out, but their replies
may be lost. Queries fail with LimitsExceeded once 1 MiB may be waiting to be
sent, and are dropped once 64 messages do. Signals are dropped too, so a client
that must not miss a change should also read the properties from time to time.

The bus carries no message above 32 MiB. So *Report* fails with LimitsExceeded
above 31 MiB, which takes some 400 peers, and a property holds only the first
32,768 entries of its list, which are the pairs of 256 peers.
_/run/p2pd/status.json_ always has everything.

# UNKNOWN VALUES

D-Bus has no null. Where the report has one:

- a string (s) is empty;
- a number (x) is -1;
- a boolean (b) is true: a port that could not be read counts as redirecting;
- a dictionary (a{sv}) leaves the key out.

# io.p2pd1.Manager

On _/io/p2pd1_, which also has org.freedesktop.DBus.ObjectManager for the ports
and peers below it.

## Methods

*Report*() -> s
	The latest report, as JSON. Anyone may call it. It touches no hardware.

*Apply*()
	Enforce the policy now, and end the pause of *Restore*. Those of devices
	stay. Root only.

*Restore*()
	Put the ports' originals back, and pause. Root only.

*RestoreDevices*(as devices), *ApplyDevices*(as devices)
	The same for the switches above these devices, named as for *p2pctl*(1).
	The list must not be empty. Root only.

*Reload*()
	Read the settings and the policy again, and run a pass. Root only.

All but the first reply when the work is done.

## Properties

*State* s
	ok, warn, unknown or fail.

*Summary* s
	One line for people.

*Mode* s
	enforce, audit or paused.

*Repairs* t
	Repairs of all ports in this boot. A port's first write is no repair.

*Findings* aa{sv}, *Pairs* aa{sv}, *Nics* aa{sv}, *Steps* aa{sv}
	The report's lists, with its keys. Values are s, b, t, as or, for a pair's
	tested, a{sv}. Each entry of *Pairs* and *Nics* has its verdict and reason.

*PausedDevices* as
	The addresses of the devices whose switches are paused for them.

*Version* s
	The daemon's version.

## Signals

*Drift*(s address, q found, q wanted, s trigger)
	A port's ACS control had changed to _found_, and was set to _wanted_
	again. *p2pd*(8) lists the triggers.

# io.p2pd1.Port

On _/io/p2pd1/port/0000_02_00_0_ and so on: one for each of the report's ports.

*Address* s, *Id* s, *Type* s
	The port's address, its vendor:device, and root or downstream.

*AcsControl* x, *Redirects* b
	The register, and whether it sends peer traffic to the CPU.

*Rule* s, *Held* s
	The rule that decides, and vfio, external or lockdown. Empty if none.

*Repairs* t
	Repairs of this port in this boot.

# io.p2pd1.Peer

On _/io/p2pd1/peer/0000_07_00_0_ and so on: one for each of the report's peers.

*Address* s, *Id* s, *Label* s, *Name* s, *Class* s
	Which device it is. The label is gpu0, nic0 or the like.

*Driver* s, *Vfio* b
	Its driver, and whether it is a guest's, as GUESTS in *p2pd*(8) has it.

*NumaNode* x, *Iommu* s
	Its NUMA node, and passthrough, translated or off.

*BarIndex* x, *BarBytes* x, *BarMaxBytes* x
	Which BAR is the aperture, its size, and the largest on offer.

*LinkGeneration* x, *LinkWidth* x, *LinkMaxGeneration* x, *LinkMaxWidth* x
	Its own link as it runs, and the best that both ends allow.

# ERRORS

*io.p2pd1.Error.AuditMode*
	From *Apply*: the settings say Mode=audit.

*io.p2pd1.Error.BadPolicy*
	From *Reload*: a file is broken. From *Apply*: no good policy has been
	read since the start. The message names the file and the line.

*io.p2pd1.Error.Failed*
	From *Apply* or *Restore*: a port could not be read or is not as it should
	be, devices may be missing, or the pause could not be saved. The message
	has the first such finding and its remedy. The other
	ports were done.

*io.p2pd1.Error.NoSuchDevice*
	A device does not exist, or none was named. Nothing was changed.

*org.freedesktop.DBus.Error.AccessDenied*
	The method is for root.

# EXAMPLES

```
busctl tree io.p2pd1
busctl get-property io.p2pd1 /io/p2pd1 io.p2pd1.Manager State
sudo busctl call io.p2pd1 /io/p2pd1 io.p2pd1.Manager Restore
```

# SEE ALSO

*busctl*(1), *p2pctl*(1), *p2pctl-json*(5), *p2pd*(8)
