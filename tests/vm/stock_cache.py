"""Builds what stock.py boots: Linux 7, the lab's modules, and a tree for each initramfs tool.

Run as a module, it builds all of them, and all that `lab.py --prepare` does.
"""

import hashlib
import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from vm.lab import (CACHE, GUEST_PACKAGES, HERE, KERNEL_STAMP, KERNELS, LOADERS, SUITE, build_root,
                    fetch_kernel, holds, locked, prepare, sh, unpack)

NEWEST = "7"
ALL_KERNELS = [*KERNELS, NEWEST]
NEXT_SUITE = "trixie"  # its backports have Linux 7
HOME = CACHE / "stock"
COMPILER = HOME / "compiler"
# What a module's build runs, besides what the headers depend on.
BUILD_TOOLS = ["make", "binutils", "dash", "coreutils", "sed", "grep", "mawk", "findutils",
               "diffutils"]
SOURCES = [HERE / "pexsim.c", *sorted((HERE / "modules").iterdir())]
DRIVERS = ["amdgpu", "nvidia", "snd_hda_intel"]
DISK_MODULES = ["virtio_pci", "virtio_blk", "crc32c_generic", "ext4"]

TOOLS = ["initramfs-tools", "dracut"]
IN_IMAGE = " ".join([*DRIVERS, "virtio_pci", "virtio_blk", "ext4"])
# Both run under emulation, so they take only what this machine needs, and hardly compress.
TOOL_SETTINGS = {
    "initramfs-tools": {
        "etc/initramfs-tools/conf.d/lab":
            "MODULES=list\nBUSYBOX=n\nRESUME=none\nCOMPRESS=gzip\nCOMPRESSLEVEL=1\n",
        # The list of modules would load them by name, and udev is to load them.
        "etc/initramfs-tools/hooks/lab":
            '#!/bin/sh\n[ "$1" != prereqs ] || exit 0\n'
            f". /usr/share/initramfs-tools/hook-functions\nmanual_add_modules {IN_IMAGE}\n",
    },
    "dracut": {
        "etc/dracut.conf.d/lab.conf":
            "hostonly=no\ncompress=cat\ndo_strip=no\ndo_hardlink=no\nearly_microcode=no\n"
            f'nofscks=yes\nfw_dir=/lib/firmware\ndrivers+=" {IN_IMAGE} "\n',
    },
}
# The others are deleted. A list in dracut's settings would also keep out a module of p2pd's.
DRACUT_MODULES = ["systemd", "systemd-initrd", "dracut-systemd", "kernel-modules", "udev-rules",
                  "rootfs-block", "fs-lib", "base"]
MAKE_IMAGE = {"initramfs-tools": "mkinitramfs -o", "dracut": "dracut -q --force"}


def in_chroot(root: Path, command: str) -> None:
    """It has a /proc of its own, which goes with the command, and no /sys."""
    sh(f"unshare --mount --pid --fork --root={root} --mount-proc {command} >&2")


def release_of(series: str) -> str:
    return (CACHE / series / "release").read_text()


def next_suite_apt() -> str:
    """apt's options for the next Debian, on the host's mirror but apart from the host's lists."""
    mirror = sh(f"apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: {SUITE}'"
                ).split()[0]
    state = HOME / "apt"
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    (state / "sources.list").write_text("".join(
        f"deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} {suite} main\n"
        for suite in (NEXT_SUITE, f"{NEXT_SUITE}-backports")))
    settings = {"Dir::Etc::SourceList": state / "sources.list", "Dir::Etc::SourceParts": "-",
                "Dir::State::Lists": state / "lists", "Dir::State::Status": "/dev/null",
                "Dir::Cache": state, "APT::Sandbox::User": "root", "Acquire::Languages": "none"}
    options = shlex.join(f"-o{name}={value}" for name, value in settings.items())
    sh(f"apt-get update -qq {options}")
    return options


def fetch_newest_kernel() -> None:
    """Its headers need a newer compiler and C library than the host's, so they get a chroot."""
    if holds(CACHE / NEWEST / "stamp", KERNEL_STAMP) and COMPILER.exists():
        return
    apt = next_suite_apt()
    headers = sh(f"apt-cache {apt} depends linux-headers-amd64/{NEXT_SUITE}-backports")
    release = re.findall(rf"linux-headers-({NEWEST}\.\S+)", headers)[0]
    needed = sh(f"apt-get install -s {apt} --no-install-recommends linux-headers-{release} "
                + shlex.join(BUILD_TOOLS))
    shutil.rmtree(COMPILER, ignore_errors=True)
    unpack(re.findall(r"^Inst (\S+)", needed, re.M), COMPILER, apt)
    sh("""set -e
        ln -sf usr/bin usr/lib usr/lib64 .; ln -s mawk usr/bin/awk
        mkdir -p dev proc tmp; mknod dev/null c 1 3""", COMPILER)
    fetch_kernel(CACHE / NEWEST, release,
                 [f"linux-{part}-{release}" for part in ("base", "binary", "modules")], apt)
    shutil.rmtree(HOME / "apt")


def modules_of(series: str) -> Path:
    return COMPILER / "lab" if series == NEWEST else HOME / series


def build_modules(series: str) -> None:
    home, release = modules_of(series), release_of(series)
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()
    if holds(home / "stamp", f"{release} {digest}"):
        return
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    for path in SOURCES:
        shutil.copy(path, home)
    make = f"make -s -j$(nproc) -C /usr/src/linux-headers-{release} modules"
    if series == NEWEST:
        in_chroot(COMPILER, f"{make} M=/lab")
    else:
        sh(f"{make} M={home} >&2")
    sh("strip --strip-debug *.ko", home)
    (home / "stamp").write_text(f"{release} {digest}")


def tree_of(tool: str | None) -> Path:
    return HOME / tool if tool else CACHE / "root"


def build_tree(tool: str) -> None:
    packages, stamp = [*GUEST_PACKAGES, tool], HOME / f"{tool}.stamp"
    if not holds(stamp, " ".join(packages)):
        build_root(tree_of(tool), packages)
        stamp.write_text(" ".join(packages))


def prepare_stock(kernels: Iterable[str], tools: Iterable[str]) -> None:
    """Builds whatever is missing. Several processes may call it at once."""
    prepare(series for series in kernels if series != NEWEST)
    with locked("stock.lock"):
        HOME.mkdir(exist_ok=True)
        for series in kernels:
            if series == NEWEST:
                fetch_newest_kernel()
            build_modules(series)
        for tool in tools:
            build_tree(tool)


def install_kernel(root: Path, series: str) -> None:
    """As its package would, but with the lab's few modules."""
    release, home = release_of(series), CACHE / series
    modules = root / "usr/lib/modules" / release
    (modules / "kernel").mkdir(parents=True)
    for path in [*home.glob("initramfs/modules/*.ko"), *modules_of(series).glob("*.ko")]:
        if path.stem not in ("pexsim", "bios"):
            shutil.copy(path, modules / "kernel")
    for path in home.glob("modules.builtin*"):
        shutil.copy(path, modules)
    (modules / "modules.order").touch()
    for name in ("vmlinuz", "config"):
        shutil.copy(home / name, root / "boot" / f"{name}-{release}")
    sh(f"depmod -b {root} {release}")


def make_initramfs(root: Path, series: str, tool: str) -> None:
    """With the tree's own tool, which is much faster here than in the guest."""
    for name, text in TOOL_SETTINGS[tool].items():
        (root / name).write_text(text)
        (root / name).chmod(0o755 if text.startswith("#!") else 0o644)
    (root / "usr/share/initramfs-tools/hooks/fsck").unlink(missing_ok=True)  # the guest has none
    for module in root.glob("usr/lib/dracut/modules.d/*"):
        if module.name[2:] not in DRACUT_MODULES:
            shutil.rmtree(module)
    release = release_of(series)
    in_chroot(root, f"{MAKE_IMAGE[tool]} /boot/initrd.img-{release} {release}")


if __name__ == "__main__":
    prepare(KERNELS, LOADERS)
    prepare_stock(ALL_KERNELS, TOOLS)
