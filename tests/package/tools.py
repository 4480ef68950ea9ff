"""What the packaging tests share: a copy of the source, and other people's programs."""

import contextlib
import fcntl
import os
import shutil
import subprocess

import pytest

from harness import TOP

CACHE = TOP / "build/tools"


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


def copy_source(to):
    def left_out(folder, names):
        return [name for name in names
                if folder == str(TOP) and (name == ".git" or name.startswith("build"))]
    return shutil.copytree(str(TOP), to, ignore=left_out)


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
