"""scripts/install, with a stand-in for each command that would build or change anything."""

import shutil
import subprocess

import pytest

from harness import TOP

HARMLESS = ["dirname", "fold", "mkdir", "mktemp", "rm", "sed", "tar"]
EVERYWHERE = {"id": "echo 1000", "sudo": "", "systemctl": "echo running", "meson": "", "ninja": "",
              "p2pctl": "echo fail; exit 1"}
DEBIAN = {"apt-get": "", "dpkg-query": "printf installed", "pkgconf": "",
          "dpkg-buildpackage": "test -x debian/rules && : >../p2pd_1_all.deb"}
ENABLE = ["systemctl enable p2pd.service", "systemctl start p2pd.service"]


@pytest.fixture
def install(scratch):
    """Returns the result, and the commands given to sudo. Nothing else is on PATH."""
    def install(stand_ins):
        path, temporary, log = scratch / "bin", scratch / "tmp", scratch / "log"
        path.mkdir()
        temporary.mkdir()
        for name in HARMLESS:
            (path / name).symlink_to(shutil.which(name))
        for name, body in (EVERYWHERE | stand_ins).items():
            (path / name).write_text(f'#!/bin/sh\necho "{name} $*" >>{log}\n{body}\n')
            (path / name).chmod(0o755)
        result = subprocess.run([TOP / "scripts/install"], capture_output=True, text=True,
                                env={"PATH": path, "TMPDIR": temporary})
        assert list(temporary.iterdir()) == []
        return result, [line.removeprefix("sudo ") for line in log.read_text().splitlines()
                        if line.startswith("sudo ")]
    return install


def test_debian_gets_the_package_and_then_the_report(install):
    result, as_root = install(DEBIAN)
    assert result.returncode == 0, result.stderr
    assert as_root[0].startswith("dpkg --install ") and as_root[0].endswith("/p2pd_1_all.deb")
    assert as_root[1:] == ENABLE
    assert result.stdout.endswith("$ p2pctl\nfail\n")


def test_systemd_dev_is_installed_where_systemd_has_no_pc_file(install):
    _, as_root = install(DEBIAN | {
        "pkgconf": "exit 1", "dpkg-query": '[ "$3" = systemd-dev ] || printf installed'})
    assert as_root[1].endswith("apt-get install -y --no-install-recommends systemd-dev")


def test_a_failed_build_installs_nothing(install):
    result, as_root = install(DEBIAN | {"dpkg-buildpackage": "echo no compiler; exit 2"})
    assert (result.returncode, as_root) == (1, [])
    assert "no compiler" in result.stderr


def test_without_a_running_systemd_it_only_enables(install):
    result, as_root = install(DEBIAN | {"systemctl": "echo offline; exit 1"})
    assert (result.returncode, as_root[1:]) == (0, ENABLE[:1])
    assert "next boot" in result.stdout


@pytest.mark.parametrize("stand_ins, hook, reloads", [
    ({}, "true", ["systemctl reload libvirtd.service", "systemctl reload virtqemud.service"]),
    ({"systemctl": '[ "$3" != libvirtd.service ]'}, "true", ["systemctl reload virtqemud.service"]),
    ({"selinuxenabled": ""}, "false", []),
    ({"aa-enabled": ""}, "false", []),
], ids=["libvirt runs", "only virtqemud runs", "SELinux", "AppArmor"])
def test_other_systems_get_meson_install(install, scratch, stand_ins, hook, reloads):
    result, as_root = install(stand_ins)
    assert result.returncode == 0, result.stderr
    assert f"-Dlibvirt_hook={hook}" in (scratch / "log").read_text()
    assert as_root[0].startswith("meson install ")
    assert as_root[1:] == ["journalctl --update-catalog", "systemctl daemon-reload",
                           "systemctl reload dbus.service", "systemctl try-restart p2pd.service",
                           *reloads, *ENABLE]
