"""What scripts/release leaves. tests/vm installs it."""

import json
import os
import re
import shutil
import subprocess
import tarfile

import pytest

from gpu.conftest import Rig, on_a_switch
from harness import TOP, Result
from package.tools import PROGRAMS, assert_within_minimums, copy_source, libraries_of, released, run

OLD = TOP / "build/old-libraries"  # from fetch-old-libraries


@pytest.fixture(scope="module")
def release():
    return released()


@pytest.fixture
def unpacked(release, scratch):
    return release.unpack(scratch)


def test_the_names_and_their_checksums(release, unpacked):
    version = run(unpacked / "bin/p2pctl", "--version").split()[1]
    assert release.archive.name == f"p2pd-{version}-linux-{os.uname().machine}.tar.gz"
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=release.folder).splitlines()
    assert set(checked) == {f"{path.name}: OK" for path in release[1:]}


def test_the_archive_is_one_folder_of_roots(release):
    with tarfile.open(release.archive) as archive:
        members = archive.getmembers()
    assert len({member.name.split("/")[0] for member in members}) == 1
    assert {(member.uid, member.gid, member.mode) for member in members if not member.issym()} == {
        (0, 0, 0o644), (0, 0, 0o755)}


def test_the_packages_hold_the_archives_programs_and_licences(release, unpacked, scratch):
    notices = [f"share/doc/p2pd/LICENSE.{name}" for name in ("inih", "json-c", "libyaml", "zlib")]
    assert all("copyright" in (unpacked / name).read_text().lower() for name in notices)
    expected = run("sha256sum", *PROGRAMS, *notices, cwd=unpacked)
    run("dpkg-deb", "--extract", release.deb, scratch / "deb")
    assert run("sha256sum", *PROGRAMS, *notices, cwd=scratch / "deb/usr") == expected
    in_rpm = run("rpm", "--dbpath", scratch, "-qp", release.rpm,
                 "--qf", r"[%{FILEDIGESTS}  %{FILENAMES}\n]")
    assert set(expected.splitlines()) <= set(in_rpm.replace("  /usr/", "  ").splitlines())


def test_the_programs_need_only_glibc_systemd_and_pciutils(unpacked):
    assert {program: libraries_of(unpacked / program) for program in PROGRAMS} == {
        "bin/p2pctl": {"libc", "libpci", "libsystemd"},
        "sbin/p2pd": {"libc", "libsystemd", "libudev"},
        "sbin/p2pd-prepare": {"libc", "libsystemd"},
        "libexec/p2pd/p2p-probe": {"libc"}}
    assert_within_minimums(unpacked)


def test_the_static_libraries_stand_in_for_no_shared_one(unpacked):
    assert " T " not in run("nm", "--dynamic", "--defined-only", *PROGRAMS, cwd=unpacked)


def test_ubuntu_22_04_can_install_the_deb(release):
    has = {"libc6": "2.35", "libpci3": "1:3.7.0", "libsystemd0": "249", "libudev1": "249"}
    depends = run("dpkg-deb", "--field", release.deb, "Depends").strip().split(", ")
    needs = dict(re.fullmatch(r"(\S+) \(>= (\S+)\)", item).groups() for item in depends)
    assert needs.keys() == has.keys()
    for package, version in needs.items():
        run("dpkg", "--compare-versions", version, "le", has[package])
    assert run("ar", "t", release.deb).split()[1:] == ["control.tar.xz", "data.tar.xz"]


def test_the_helper_has_kernels_for_every_target(unpacked):
    listed = set(re.findall(r"'(gfx\w+)'", (TOP / "probe/meson.build").read_text()))
    helper = (unpacked / "libexec/p2pd/p2p-probe").read_text("latin-1")
    assert {"gfx950", "gfx1201"} <= listed
    assert [target for target in listed if f"amdgcn-amd-amdhsa--{target}" not in helper] == []
    assert ".entry ping_pong" in helper


def check_capture_and_test(rig, p2pctl, *test_arguments):
    def output(*arguments):
        result = Result(subprocess.run([*p2pctl, *arguments], env=rig.environment(),
                                       stdin=subprocess.DEVNULL, capture_output=True))
        assert result.status == 0, result.out + result.err
        return result.out

    pairs = rig.check()["pairs"]
    assert pairs and json.loads(output("--root", rig.root, "check", "--json"))["pairs"] == pairs
    capture = rig.root / "capture.json"
    capture.write_text(output("--root", rig.root, "capture"))
    assert json.loads(output("check", "--json", "--from", capture))["pairs"] == pairs
    rows = json.loads(output("--root", rig.root, "test", "--json", *test_arguments))["tests"]
    assert [{way["way"]: way["result"] for way in row["ways"]}["write"] for row in rows] == [
        "ok", "ok"]


@pytest.mark.parametrize("card", ["amd", "nvidia"])
def test_it_runs_in_place(unpacked, scratch, card):
    rig = Rig(scratch / "rig", on_a_switch(*[f"{card} 00.0"] * 2))
    check_capture_and_test(rig, [unpacked / "bin/p2pctl"])


def test_it_runs_on_glibc_2_34_with_debian_11s_libraries(unpacked, scratch):
    loaders = list(OLD.glob("glibc/*/sysroot/lib64/ld-linux-x86-64.so.2"))
    if not loaders or not (OLD / "debian-11").exists():
        pytest.skip("fetch-old-libraries has not got them")
    rig = Rig(scratch / "rig", on_a_switch(*["amd 00.0"] * 2))
    folders = [loaders[0].parent, *OLD.glob("debian-11/**/x86_64-linux-gnu"),
               rig.environment()["LD_LIBRARY_PATH"]]
    # p2pctl looks for its data from the running program, which is now the loader.
    loader = [shutil.copy(loaders[0], unpacked / "bin"), "--library-path",
              ":".join(map(str, folders))]
    assert "version 2.34" in run(*loader, "--version")
    loaded = re.findall(r"\.so\S* => (\S+)", run(*loader, "--list", unpacked / "bin/p2pctl"))
    assert {path.startswith((str(OLD), str(unpacked))) for path in loaded} == {True}
    check_capture_and_test(rig, [*loader, unpacked / "bin/p2pctl"], "--", *loader)


def test_another_folder_time_and_umask_give_the_same_bytes(release, scratch):
    source = copy_source(scratch / "elsewhere")
    run("chmod", "-R", "go=", source)
    run("find", source, "-exec", "touch", "-d", "2001-02-03", "{}", "+")
    run(source / "scripts/release", umask=0o077,
        env={"TZ": "Asia/Tokyo", "TMPDIR": scratch, "DEB_CFLAGS_APPEND": "-O1"})
    assert ((source / "build/release/SHA256SUMS").read_text() ==
            (release.folder / "SHA256SUMS").read_text())
