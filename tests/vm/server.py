"""The same machine with Debian's libvirt, QEMU, AppArmor and podman, on a disk of its own."""

import shlex
import shutil
from pathlib import Path

from vm.guest import Guest
from vm.lab import CACHE, GUEST_PACKAGES, SUITE, Lab, apt_sources, drive, holds, locked, prepare, sh

HOME = CACHE / "server"
PACKAGES = [*GUEST_PACKAGES, "libvirt-daemon-system", "qemu-system-x86", "apparmor", "podman",
            "crun"]


def build_disk() -> None:
    prepare([])
    with locked("server.lock"):
        if holds(HOME / "stamp", " ".join(PACKAGES)):
            return
        shutil.rmtree(HOME, ignore_errors=True)
        HOME.mkdir()
        sh(shlex.join(["mmdebstrap", "-q", "--variant=essential", "--include=" + ",".join(PACKAGES),
                       SUITE, "root", *apt_sources()]), HOME)
        # The shell that the tests talk to comes from the lab's own tree.
        sh("""set -e
            (cd ../root; cp -a --parents etc/hostname etc/systemd/system/lab-shell.service \\
                etc/systemd/system/sysinit.target.wants/lab-shell.service ../server/root)
            mke2fs -q -F -t ext4 -d root root.ext4 2G; rm -r root""", HOME)
        (HOME / "stamp").write_text(" ".join(PACKAGES))


class Server(Guest):
    """Gets `payload` in place of the build, so that a test can install the package."""

    def __init__(self, payload: Path) -> None:
        self.spent = False
        build_disk()
        Lab.__init__(self, payload)

    def _disks(self, payload: Path) -> list[str]:
        return drive(HOME / "root.ext4", 2)
