p2pd-prepare(8) "p2pd"

# NAME

p2pd-prepare - grow the GPUs' BARs and set IOMMU passthrough for them, at boot

# SYNOPSIS

*p2pctl fix --prepare* [*--dry-run*]

*p2pd-prepare* [*--root* _dir_] *initramfs*|*restore*|*boot*|*recover*|*finish*

# DESCRIPTION

A small BAR and a translating IOMMU can both be cured while no driver has the
card. _p2pd-prepare.service_ does that early in each boot, if the policy's
*prepare* asks. It needs no kernel parameter and no BIOS setting, and nothing that
it does to the hardware outlasts a power cycle.

*It has run only on emulated hardware, never on a real GPU.* So plain *p2pctl fix*
adds iommu=pt and pci=realloc instead, which owners have confirmed.

*p2pctl fix --prepare* shows what the next boot will do, and what it will refuse.
It then writes _/etc/p2pd/policy.d/20-fix-prepare.yaml_, enables this unit and
_p2pd.service_, and opens ports as *fix* does. It leaves the kernel command line
alone. *p2pctl fix --undo* and a reboot take it all away.

After the boot, *p2pctl status* says what was done or why not, and how long it
took. The findings' codes begin with *prepare*.

# BARS

Each peer GPU's aperture gets the smallest size that covers its memory, or the
policy's *bar*. Where the model's memory is not known, it gets the largest that
the card offers. None is made smaller.

It first asks the kernel to resize, which is enough for a card that is alone below
its root port. Otherwise it sets the size, removes the root port and finds it
again. From Linux 6.18.14, 6.19.4 and 7.0 on, that leaves the second card without a
BAR, so it then enumerates with padded BARs, which makes the windows large enough.
A screen on these cards is dark from then until their driver loads.

It reads every endpoint's memory BARs back. If one is missing, it goes back to the
old sizes. A function that still lacks one gets the driver_override *none*, which
keeps every driver off it in this boot. Cards that it leaves alone are not blocked.

It leaves the cards below a root port alone if:

- the host's window has no room. Two 32G cards need 112G in one piece, or 128G
  with padding. The step names the BIOS setting;
- that port leads to anything but GPUs, their own functions and the switch's;
- a driver there cannot be made to wait: that of a card's USB port, or mpt3sas on a
  Broadcom switch if the machine has a Broadcom disk controller too;
- the firmware's console is on a card there that has no Resizable BAR, or on any
  before Linux 6.1;
- a device there is a guest's or external, or has a driver; or a driver for the
  cards is loaded;
- the kernel is locked down, and there are two or more cards; or
- _/etc_ is read-only, in memory or an overlay; see *IF A BOOT FAILS*.

# PASSTHROUGH

Each translated peer's IOMMU group gets the type *identity*. Those devices can then
reach all memory, and all others keep their translation. Linux 6.1 changes only a
group of one device, so there a card's audio function is removed for a moment.

It leaves a group alone if:

- an endpoint in it is no peer and no part of a peer's card;
- a device in it is a guest's or external, or has a driver; or
- the peer needs translation: on Grace, with mem_encrypt=on, where an AMD GPU could
  not otherwise address another's memory, or under *iommu: translated*.

A card that is removed and found again later in the boot is translated again.

# THE INITRAMFS

A driver in the initramfs binds before any unit starts. *fix --prepare* lists the
images in _/boot_ of the running kernel and any later one. For an image of
initramfs-tools or dracut that has a driver for the cards, it writes that tool's
hook and makes the image again. It checks the new image, replaces the old one
atomically, and keeps that under its name with _.p2pd-before_ added. The undo makes
the images again too, so it leaves the old one, for you to delete after a good boot.

In the initramfs, *p2pd-prepare* sets passthrough and opens the policy's ports before
the driver loads. The daemon takes over their original values; if it will not start,
the ports are shut again before the initramfs ends. Where BARs are to grow, the
drivers wait until the unit has done that.

The image has a copy of the policy and the settings. After you change those, run
*fix --prepare* again.

systemd-boot, kernelstub and proxmox-boot-tool boot a copy of the image. There
*fix* and its undo change only the hook, and name the command that you must run.
For any other tool, such as mkinitcpio, take the driver out of the initramfs.

# IF A BOOT FAILS

- *p2pd.prepare=0* on the kernel command line skips it, in the initramfs too. So
  do *Mode=audit* and a kdump kernel.
- The unit has 45 s, and the initramfs 20 s. If it is killed or runs out of time, the
  change under way is taken back before any driver loads. If even that fails, the
  cards' drivers stay blocked for this boot.
- Before its first change, the unit records the boot. _p2pd-prepare-finish.service_
  removes the record once _multi-user.target_ is reached and the drivers have probed.
  A later boot that finds the record skips the unit, and says so, until you run
  *p2pctl fix --prepare* again. The initramfs cannot see the record.

# COMMANDS

The units and the hooks run these. Exit status 1 means that one could not run, and
2 bad usage; a refusal is no failure.

*initramfs*, *restore*
	The work in the initramfs, and the shutting of its ports.

*boot*, *recover*
	The unit's work, and the taking back of a change that was cut short.

*finish*
	Remove the record of this boot.

# JOURNAL

The unit logs an entry for each BAR and each peer, with *P2PD_DEVICE*, and one for the
run. They cover the initramfs too, whose ports are only counted.

```
journalctl -b P2PD_EVENT=prepare
```

# FILES

_/run/p2pd/prepare.json_, _/run/p2pd/prepare-work.json_
	What it has done in this boot, and the change under way.

_/etc/p2pd/prepared-boot.json_
	The record of a boot that has not finished. It is not below _/var_, which may be
	mounted only after the drivers have loaded.

_/run/modprobe.d/00-p2pd-prepare.conf_
	Blocks the cards' drivers during a resize.

_/etc/initramfs-tools/hooks/p2pd_, _/etc/initramfs-tools/scripts/\*/00-p2pd_,
_/usr/lib/dracut/modules.d/90p2pd/_
	The hooks. They do nothing once p2pd has been removed.

# SEE ALSO

*p2pctl*(1), *p2pd-policy*(5), *p2pd-findings*(7), *p2pd*(8)
