"""The same machine, started by OVMF and a real GRUB or systemd-boot.

The host only makes empty file systems and puts the kernel in /boot. A guest installs the loader,
with the loader's own tools, and the disks that it leaves are kept in the cache.
"""

import hashlib
import re
import shlex
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from vm.guest import Guest
from vm.lab import (BASE_CMDLINE, CACHE, DISK, HERE, SILENCE_LIMIT, Lab, drive, holds, locked,
                    pack_initramfs, prepare, sh)

KERNEL = "6.12"
TRANSLATING = "intel_iommu=on"
OVMF = Path("/usr/share/OVMF")
ESP = "/boot/efi"
ESP_MB, BOOT_MB = 96, 64
FALLBACK_TITLE = "Without the changes of p2pctl fix"
# The key that opens the menu, the seconds between its presses, and the keys that choose the
# fallback entry. systemd-boot looks for a key for 0.1 s, so Space repeats as if it were held.
FALLBACK_KEYS = {"grub": ("esc", 0.15, ["end", "ret", "ret"]),
                 "systemd-boot": ("spc", 0.03, ["down", "ret"])}

MOUNT = f"""
    echo 'LABEL=boot /boot ext4 defaults 0 0' >>/etc/fstab
    echo 'LABEL=ESP {ESP} vfat umask=0077 0 0' >>/etc/fstab
    mount /dev/vdb2 /boot; mount -m /dev/vdb1 {ESP}"""
INSTALL = {
    "grub": f"""
        sed -e 's/^GRUB_TIMEOUT=.*/GRUB_TIMEOUT=0/' -e 's/^#GRUB_TERMINAL=/GRUB_TERMINAL=/' \\
            -e 's/^GRUB_CMDLINE_LINUX=.*/GRUB_CMDLINE_LINUX="{BASE_CMDLINE}"/' \\
            -e 's/^GRUB_CMDLINE_LINUX_DEFAULT=.*/GRUB_CMDLINE_LINUX_DEFAULT="{TRANSLATING}"/' \\
            /usr/share/grub/default/grub >/etc/default/grub
        # These add nothing to this machine's menu, and take their time to find that out.
        chmod -x /etc/grub.d/{{05_debian_theme,20_linux_xen,30_os-prober}}
        # This one would add an entry under OVMF, but not now, so that the menu would never match.
        chmod -x /etc/grub.d/30_uefi-firmware
        grub-install --target=x86_64-efi --removable --no-nvram --locales= --fonts=
        update-grub""",
    "systemd-boot": f"""
        echo 'root=/dev/vda {BASE_CMDLINE} {TRANSLATING}' >/etc/kernel/cmdline
        bootctl install --no-variables
        kernel-install add $(uname -r) /boot/vmlinuz-$(uname -r) /boot/initrd.img-$(uname -r)""",
}


class Installer(Lab):
    """Starts without a loader, has the loader's packages, and writes to its disks for good."""

    def __init__(self, home: Path) -> None:
        self.home = home
        super().__init__(home / "packages", kernel=KERNEL)

    def _disks(self, payload: Path) -> list[str]:
        return [*drive(self.home / "root.ext4", 2, keep=True),
                *drive(self.home / "boot.img", 4, keep=True)]

    def install(self, script: str) -> None:
        # Without /etc/lab-enable, the next boot is a first one, and takes its own payload.
        status, output = self.run(f"set -e\n{MOUNT}\n{script}\nrm /etc/lab-enable")
        if status != 0:
            raise RuntimeError(output)
        self._shut_down("poweroff")
        self.qemu.wait(SILENCE_LIMIT)


def build_boot_disk(home: Path) -> None:
    """An empty ESP, and a /boot of its own, so that a test can fill either."""
    release, boot = (CACHE / KERNEL / "release").read_text(), home / "boot"
    shutil.rmtree(boot, ignore_errors=True)
    boot.mkdir()
    shutil.copyfile(CACHE / KERNEL / "vmlinuz", boot / f"vmlinuz-{release}")
    pack_initramfs(KERNEL, boot / f"initrd.img-{release}")
    table = f"label: gpt\nstart=1MiB,size={ESP_MB}MiB,type=U\nsize={BOOT_MB}MiB,type=L\n"
    sh(f"""set -e
        rm -f boot.img; truncate -s {ESP_MB + BOOT_MB + 2}M boot.img
        printf %s {shlex.quote(table)} | sfdisk -q --no-reread --no-tell-kernel boot.img
        mkfs.vfat -F 32 -s 1 -n ESP --offset 2048 boot.img {ESP_MB << 10} 2>&1
        mke2fs -q -F -t ext4 -L boot -d boot -E offset={(ESP_MB + 1) << 20} boot.img {BOOT_MB}M
        rm -r boot""", home)


def install_loader(loader: str) -> None:
    """Leaves root.ext4 and boot.img in the loader's folder, unless they are up to date."""
    prepare([KERNEL], [loader])
    home = CACHE / loader
    sources = [HERE / "firmware.py", HERE / "lab.py", HERE / "init",
               CACHE / KERNEL / "initramfs/modules/pexsim.ko"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    recipe = f"{digest} {DISK.stat().st_mtime_ns}"
    with locked(f"{loader}.lock"):
        if holds(home / "installed", recipe):
            return
        (home / "installed").unlink(missing_ok=True)
        sh(shlex.join(["cp", "--sparse=always", str(DISK), "root.ext4"]), home)
        build_boot_disk(home)
        with Installer(home) as guest:
            guest.install(INSTALL[loader])
        (home / "installed").write_text(recipe)


class FirmwareGuest(Guest):
    """Boots whatever line its loader gives it: at first, one with a translating IOMMU."""

    def __init__(self, loader: str, enable: Iterable[str] = (),
                 files: Mapping[str, str | Path | None] | None = None) -> None:
        self.loader, self._at_keyboard = loader, False
        install_loader(loader)
        super().__init__(enable, kernel=KERNEL, files=files)

    def _boot(self, payload: Path, cmdline: str) -> list[str]:
        shutil.copyfile(OVMF / "OVMF_VARS_4M.fd", self.scratch / "variables")
        return ["-no-reboot",
                "-drive", f"if=pflash,format=raw,readonly=on,file={OVMF}/OVMF_CODE_4M.fd",
                "-drive", f"if=pflash,format=raw,file={self.scratch}/variables"]

    def _disks(self, payload: Path) -> list[str]:
        sh(f"cp --sparse=always root.ext4 boot.img {self.scratch}", CACHE / self.loader)
        return [*drive(self.scratch / "root.ext4", 2, keep=True),
                *drive(self.scratch / "boot.img", 4, keep=True, options=",bootindex=0"),
                *drive(payload, 5)]

    def reboot(self) -> None:
        """Keeps /etc/p2pd, unlike other guests.

        It takes a new QEMU. The old one would spend half a minute on forgetting the code that it
        has translated, while the loader writes over it.
        """
        self._shut_down("reboot")
        self.qemu.wait(SILENCE_LIMIT)
        self._switch_on()

    def reboot_into_fallback(self) -> None:
        """With the keys that fix names. The menu's timeout is 0 under both loaders."""
        self._at_keyboard = True
        self.reboot()

    def _press(self, key: str, pause: float = 0.15) -> None:
        self.qmp("send-key", keys=[{"type": "qcode", "data": key}], **{"hold-time": 10})
        time.sleep(pause)

    def _await_boot(self) -> None:
        if self._at_keyboard:
            self._at_keyboard = False
            self._choose_fallback()
        super()._await_boot()

    def _choose_fallback(self) -> None:
        """The firmware copies the screen to the serial console."""
        menu_key, pause, choice = FALLBACK_KEYS[self.loader]
        # Any earlier, Esc opens the firmware's menu, and any key can leave the keyboard dead.
        while "starting Boot" not in self.console():
            assert self.qemu.poll() is None
            time.sleep(0.02)
        while FALLBACK_TITLE not in (screen := self.console()):
            assert not re.search("Loading Linux|pexsim|systemd\\[", screen), "it showed no menu"
            self._press(menu_key, pause)
        for key in choice:
            self._press(key)

    def line(self) -> list[str]:
        return self.sh("cat /proc/cmdline").split()
