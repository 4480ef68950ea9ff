"""The machine as an owner has it before any cure: small BARs, a translating IOMMU and ACS on."""

import random
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from vm.guest import Guest
from vm.lab import CACHE, FOR_SPEED, HERE, SILENCE_LIMIT, drive, load_order, pex88096, sh
from vm.stock_cache import (ALL_KERNELS, DISK_MODULES, DRIVERS, install_kernel, make_initramfs,
                            modules_of, prepare_stock, release_of, tree_of)

__all__ = ["ALL_KERNELS", "ENGINE_ID", "Probe", "StockGuest"]

# With panic=-1, a boot that fails ends QEMU at once.
CMDLINE = (f"console=ttyS0 quiet root=/dev/vda ro panic=-1 rdinit=/lab/init {FOR_SPEED} "
           "intel_iommu=on pexsim.bar_mb=256")
CARDS = ["0000:05:00.0", "0000:08:00.0", "0000:0b:00.0", "0000:0c:00.0"]
VENDORS = {"amd": "0x1002", "nvidia": "0x10de"}
DISK_SLOT = 2
BYSTANDER_ID, ENGINE_ID = "1b36:000d", "1234:11e8"
HOLD = "/run/lab-hold-drivers"
SYSTEM_FILES = {
    "etc/fstab": "/dev/vda / ext4 defaults 0 0\n",
    "etc/udev/rules.d/10-lab.rules": f'SUBSYSTEM=="pci", TEST=="{HOLD}", ENV{{MODALIAS}}=""\n',
}
IORESOURCE_MEM, IORESOURCE_UNSET = 0x200, 0x20000000
# QEMU's edu device: its DMA registers, the bits of the last, and the address of its own buffer.
SOURCE, TARGET, COUNT, COMMAND = 0x80, 0x88, 0x90, 0x98
RUNNING, OUTWARD = 1, 2
BUFFER = 0x40000


class Probe(NamedTuple):
    """What the GPU's driver found when it was given a card."""

    card: str
    aperture_mb: int  # 0 if it has no address, or the card and the kernel disagree on it
    has_all_bars: bool  # the others
    translated: bool
    redirected: bool  # by a port above it on the switch


class StockGuest(Guest):
    """Has stand-in drivers, which udev loads, and a disk that lasts through a power cycle.

    `bystander` adds a USB controller to the switch, and `engines` two of QEMU's edu devices.
    `initramfs` names a tool whose image, with the drivers in it, starts each boot.
    """

    def __init__(self, kernel: str = "6.12", cards: int = 2, maker: str = "amd",
                 bystander: bool = False, host_window_gb: int = 512, initramfs: str | None = None,
                 enable: Iterable[str] = (), files: Mapping[str, str | Path | None] | None = None,
                 cmdline: str = "", engines: bool = False) -> None:
        self.maker, self.host_window_gb, self.initramfs = maker, host_window_gb, initramfs
        self._cards, self._enable = CARDS[:cards], list(enable)
        self._others = ["qemu-xhci"] * bystander + ["edu,dma_mask=0xffffffffffff"] * 2 * engines
        self._cmdline = f"{CMDLINE} pexsim.maker={maker} {cmdline}".strip()
        self._extra_words: str | None = None
        self._other_image: str | None = None
        super().__init__(self._enable, kernel=kernel, files=files)

    @property
    def release(self) -> str:
        return release_of(self.kernel)

    # The machine

    def _fill_cache(self) -> None:
        prepare_stock([self.kernel], [self.initramfs] if self.initramfs else [])

    def _devices(self) -> list[str]:
        devices = pex88096(hotplug="off")
        for n in range(len(self._cards)):
            devices += [f"pci-testdev,bus=port{n},addr=0.{function},multifunction=on"
                        for function in (0, 1)]
        for n, device in enumerate(self._others):
            devices += [f"xio3130-downstream,id=other{n},bus=switch,addr={0xc + n:x},chassis=3,"
                        f"slot={n},hotplug=off", f"{device},bus=other{n}"]
        return devices

    def _disks(self, payload: Path) -> list[str]:
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            root = Path(folder, "root")
            sh(f"cp -a {tree_of(self.initramfs)} {root}")
            install_kernel(root, self.kernel)
            for name, text in SYSTEM_FILES.items():
                (root / name).write_text(text)
            shutil.copy("/bin/busybox", root / "opt")  # for devmem; no initramfs tool looks there
            if self.initramfs:
                make_initramfs(root, self.kernel, self.initramfs)
            sh(f"tar -xf {payload} -C {root}")
            if self._enable:
                sh(f"chroot {root} systemctl -q --root=/ enable {shlex.join(self._enable)}")
            sh(f"mke2fs -q -F -t ext4 -d {root} root.ext4 1G", self.scratch)
        # A virtio device bypasses the IOMMU unless it is told otherwise.
        return drive(self.scratch / "root.ext4", DISK_SLOT, keep=True,
                     options=",disable-legacy=on,iommu_platform=on")

    def _boot(self, payload: Path, cmdline: str) -> list[str]:
        """Packs the lab's own part of the initramfs."""
        lab = self.scratch / "first/lab"
        (lab / "proc").mkdir(parents=True)
        shutil.copy(HERE / "stock-init", lab / "init")
        for path in ("/bin/busybox", *(modules_of(self.kernel) / name
                                       for name in ("pexsim.ko", "bios.ko"))):
            shutil.copy(path, lab)
        if not self.initramfs:
            (lab / "disk").mkdir()
            files = {path.stem: path
                     for path in (CACHE / self.kernel).glob("initramfs/modules/*.ko")}
            for n, name in enumerate(dict.fromkeys(load_order(DISK_MODULES, files))):
                shutil.copy(files[name], lab / f"disk/{n:02}-{name}.ko")
        sh("find lab | cpio --quiet -o -H newc >../first.cpio", lab.parent)
        return ["-no-reboot", "-kernel", f"{CACHE / self.kernel}/vmlinuz"]

    def _read_disk(self, path: str) -> bytes:
        """As a boot loader would. After a power cut, the file may be only in the journal."""
        copy = self.scratch / "copy"
        copy.unlink(missing_ok=True)
        said = sh("e2fsck -p -E journal_only root.ext4; "
                  f"debugfs -R {shlex.quote(f'dump {path} copy')} root.ext4 2>&1", self.scratch)
        if not copy.exists():
            raise RuntimeError(said)
        return copy.read_bytes()

    def _arguments(self) -> list[str]:
        image = (self.scratch / "first.cpio").read_bytes()
        if self.initramfs:
            image += self._read_disk(self._other_image or f"/boot/initrd.img-{self.release}")
        (self.scratch / "initramfs").write_bytes(image)
        line = " ".join(filter(None, [self._cmdline, self._extra_words]))
        return [*self._command, "-initrd", f"{self.scratch}/initramfs", "-append", line]

    def _await_boot(self) -> None:
        super()._await_boot()
        self.sh("udevadm settle")  # no unit waits for the drivers

    # Power

    def _power_cycle(self, cmdline: str | None, initrd: str | None) -> None:
        self.qemu.wait(SILENCE_LIMIT)
        self._extra_words, self._other_image, self._since = cmdline, initrd, "0"
        self.used = self.spent = False
        self._switch_on()

    def reboot(self, cmdline: str | None = None, initrd: str | None = None) -> None:
        """Keeps the whole disk. More kernel parameters, or another image, hold for one boot."""
        self._shut_down("reboot")
        self._power_cycle(cmdline, initrd)

    def cut_power(self, cmdline: str | None = None, initrd: str | None = None) -> None:
        self.sh("sync")
        self.qemu.kill()
        self._power_cycle(cmdline, initrd)

    def power_on_state(self) -> None:
        """As after a boot in which neither p2pd nor a driver has run. It forgets the logs."""
        self.unload_drivers()
        self._since = self.sh("""
            systemctl stop p2pd; rm -rf /run/p2pd
            echo >/sys/bus/pci/resource_alignment; echo 1 >/sys/bus/pci/drivers_autoprobe
            echo 1 >/sys/module/bios/parameters/power_on
            udevadm settle; journalctl --sync; dmesg --clear; date +%s.%6N""").split()[-1]

    # The drivers

    def unload_drivers(self) -> None:
        """udev does not load them again until `load_drivers`."""
        self.sh(f"""
            : >{HOLD}; udevadm settle
            for name in {" ".join(DRIVERS)}; do [ ! -d /sys/module/$name ] || rmmod $name; done""")

    def load_drivers(self) -> None:
        """As coldplug does."""
        self.sh(f"rm -f {HOLD}; udevadm trigger --settle --action=add --subsystem-match=pci "
                f"--attr-match=vendor={VENDORS[self.maker]}")

    def probes(self) -> list[Probe]:
        """In their order, since the boot or `power_on_state`."""
        found = re.findall(r"(\S+): probed: \w+=(\d+) \w+=(\d) \w+=(\d) \w+=(\d)",
                           self.sh("dmesg | grep probed: || true"))
        return [Probe(card, int(size), *(flag == "1" for flag in flags))
                for card, size, *flags in found]

    # The hardware

    def cards(self) -> list[str]:
        """Where the GPUs belong, whether or not the kernel has them now."""
        return list(self._cards)

    def disk(self) -> str:
        return f"0000:00:{DISK_SLOT:02x}.0"

    def _find(self, ids: str) -> list[str]:
        return [line.split()[0] for line in self.sh(f"lspci -Dn -d {ids}").splitlines()]

    def bystander(self) -> str:
        return self._find(BYSTANDER_ID)[0]

    def engines(self) -> list[str]:
        return self._find(ENGINE_ID)

    def _placed_bars(self, address: str) -> dict[int, range]:
        rows = [[int(word, 16) for word in line.split()]
                for line in self.sh(f'echo "$(<$D/{address}/resource)"').splitlines()[:6]]
        return {index: range(start, end + 1) for index, (start, end, flags) in enumerate(rows)
                if start and flags & (IORESOURCE_MEM | IORESOURCE_UNSET) == IORESOURCE_MEM}

    def bars(self, address: str) -> dict[int, int]:
        """The size in bytes of each memory BAR that has an address."""
        return {index: len(span) for index, span in self._placed_bars(address).items()}

    def domain(self, address: str) -> str:
        return self.sh(f'echo "$(<$D/{address}/iommu_group/type)"')

    def resized_while_decoding(self) -> list[str]:
        """The cards whose size was changed with memory decoding on, which PCIe forbids."""
        return re.findall(r"pexsim: (\S+) aperture .* while decoding",
                          self.sh("dmesg | grep aperture || true"))

    def dma_arrives(self) -> bool:
        """Has the first engine copy a word from one register of the second to another.

        It is given the physical addresses of its neighbour's BAR, as a GPU is in P2P.
        """
        engines, word = self.engines(), random.randrange(1, 1 << 32)
        own, neighbour = (self._placed_bars(engine)[0].start for engine in engines)
        return word == int(self.sh(f"""
            devmem() {{ /opt/busybox devmem "$@"; }}
            copy() {{
                devmem {own + SOURCE} 64 $1; devmem {own + TARGET} 64 $2
                devmem {own + COMMAND} 64 $3
                while (($(devmem {own + COMMAND}) & {RUNNING})); do :; done
            }}
            setpci -d {ENGINE_ID} COMMAND=6:6  # memory decoding and bus mastering
            devmem {neighbour + SOURCE} 32 {word}; devmem {own + COUNT} 64 4
            copy {neighbour + SOURCE} {BUFFER} {RUNNING}
            copy {BUFFER} {neighbour + TARGET} {RUNNING | OUTWARD}
            devmem {neighbour + TARGET}"""), 16)
