"""What the packaging tests share: a copy of the source, the release, and outside programs."""

import contextlib
import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import TOP

CACHE = TOP / "build/tools"
PROGRAMS = ["bin/p2pctl", "sbin/p2pd", "sbin/p2pd-prepare", "libexec/p2pd/p2p-probe"]
# By symbol version: the minimums in docs/install.md, and else the libraries of RHEL 9.
MINIMUMS = {"GLIBC": "2.34", "LIBSYSTEMD": "248", "LIBUDEV": "248", "LIBPCI": "3.7",
            "JSONC": "0.14", "ZLIB": "1.2.11"}


def run(*command, **options):
    """Returns what a command printed. It must succeed, and sees none of the caller's settings."""
    options["env"] = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"} | options.get("env", {})
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                            **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


@contextlib.contextmanager
def locked(folder):
    """Lets one of pytest's workers at a time fill a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def libraries_of(program):
    return set(re.findall(r"NEEDED +(lib[^.]+)\.so", run("objdump", "-p", program)))


def assert_within_minimums(prefix):
    def numbers(version):
        return [int(part) for part in version.split(".")]

    needs = re.findall(r"Name: (\S+) +Flags", run("readelf", "-V", *PROGRAMS, cwd=prefix))
    assert {"GLIBC_2.34", "LIBSYSTEMD_248"} <= set(needs)
    for need in needs:
        library, version = need.split("_", 1)
        assert numbers(version) <= numbers(MINIMUMS[library]), need


def is_source(name):
    return name != ".git" and not name.startswith("build")


def copy_source(to):
    def left_out(folder, names):
        return [name for name in names if folder == str(TOP) and not is_source(name)]
    return shutil.copytree(str(TOP), to, ignore=left_out)


class Release(NamedTuple):
    folder: Path
    archive: Path
    deb: Path
    rpm: Path

    def unpack(self, to):
        """Returns the archive's one folder."""
        run("tar", "-xf", self.archive, "-C", to)
        return to / self.archive.name.removesuffix(".tar.gz")


def released():
    """What scripts/release leaves. It runs again if a source is newer."""
    if "VERSION_CODENAME=bookworm" not in Path("/etc/os-release").read_text():
        pytest.skip("a release is made on Debian 12")
    if not shutil.which("rpmbuild"):
        pytest.skip("there is no rpmbuild")
    folder = TOP / "build/release"
    sums = folder / "SHA256SUMS"
    sources = [name for name in os.listdir(TOP) if is_source(name) and name != "tests"]
    with locked(CACHE / "release"):
        if not sums.exists() or run("find", *sources, "-type", "f", "-newer", sums, cwd=TOP):
            run(TOP / "scripts/release")
    [archive], [deb], [rpm] = (folder.glob(f"*.{kind}") for kind in ("tar.gz", "deb", "rpm"))
    return Release(folder, archive, deb, rpm)


def program(name, *packages):
    """Finds a program, or unpacks the first of its packages that exists.

    Installing Prometheus's packages would start their services.
    """
    if found := shutil.which(name):
        return found
    if not shutil.which("apt-get"):
        pytest.skip(f"{name} is not installed")
    with locked(CACHE):
        path, lists = CACHE / "usr/bin" / name, CACHE / "lists"
        if not path.exists():
            # Lists of our own, since the system's may be old or missing.
            apt = ["-qq", "-o", f"Dir::State::Lists={lists}", "-o", f"Dir::Cache={lists}"]
            (lists / "partial").mkdir(parents=True, exist_ok=True)
            run("apt-get", *apt, "update")
            known = run("apt-cache", *apt, "pkgnames", "prom").split()
            package = next(package for package in packages if package in known)
            run("apt-get", *apt, "download", package, cwd=CACHE)
            for deb in CACHE.glob(package + "_*.deb"):
                run("dpkg", "-x", deb, CACHE)
                deb.unlink()
            shutil.rmtree(lists)
        return path
