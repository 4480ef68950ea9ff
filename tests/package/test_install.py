"""`meson install` from a release tarball, into a DESTDIR."""

import json
import platform
import re
import shutil
import stat
import subprocess
from types import SimpleNamespace

import pytest

from gpu.conftest import Rig, on_a_switch
from harness import BUILD, PORTS, TOP, until
from package.tools import (PROGRAMS, assert_within_minimums, copy_source, libraries_of, locked,
                           run)

PREFIXES = ["/usr", "/usr/local"]
SETTINGS = "etc/p2pd/p2pd.conf"
LIBVIRT_HOOK = "etc/libvirt/hooks/qemu.d/50-p2pd"
OLDEST_CLANG = shutil.which("clang-14")


def install(build, destdir):
    run("meson", "install", "-C", build, "--destdir", destdir)


def build_release(home):
    source = copy_source(home / "source")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "-m", "Release")
    run("meson", "setup", home / "dist", source, "-Dtests=disabled")
    run("meson", "dist", "-C", home / "dist", "--no-tests", "--formats", "gztar")
    run("tar", "-xf", *(home / "dist/meson-dist").glob("*.tar.gz"), "-C", home)
    # Meson warns of any feature that is newer than the version that the project asks for.
    (home / "setup.log").write_text(
        run("meson", "setup", home / "build", *home.glob("p2pd-*"), "-Dtests=disabled",
            "-Dbuildtype=plain", "--fatal-meson-warnings", f"-Dclang={OLDEST_CLANG or ''}"))
    for prefix in PREFIXES:
        run("meson", "configure", home / "build", "--prefix", prefix)
        install(home / "build", home / prefix.replace("/", "_"))
    run("meson", "configure", home / "build", "-Dlibvirt_hook=false")
    install(home / "build", home / "hook-off")


@pytest.fixture(scope="session")
def release(tmp_path_factory, request):
    """One build for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    with locked((base.parent if hasattr(request.config, "workerinput") else base) / "release") \
            as home:
        if not (home / "source").exists():
            build_release(home)
    return home


@pytest.fixture(params=PREFIXES)
def installed(release, request):
    root = release / request.param.replace("/", "_")
    return SimpleNamespace(root=root, prefix=request.param, tree=root / request.param[1:])


def test_systemd_finds_the_units_and_their_programs(installed):
    units = installed.tree / "lib/systemd/system"
    assert f"{installed.prefix}/lib/systemd/system" in run("systemd-analyze", "unit-paths").split()
    for unit, program in {"p2pd": "sbin/p2pd", "p2pd-ready": "bin/p2pctl",
                          "p2pd-prepare": "sbin/p2pd-prepare"}.items():
        text = (units / f"{unit}.service").read_text()
        assert re.findall(r"^ExecStart=(\S+)", text, re.M) == [f"{installed.prefix}/{program}"]
        assert (installed.tree / program).stat().st_mode & 0o777 == 0o755


def test_the_service_is_installed_disabled(installed):
    listing = run("systemctl", "--root", installed.root, "list-unit-files", "--no-legend")
    assert dict(line.split()[:2] for line in listing.splitlines()) == {
        "p2pd.service": "disabled", "p2pd-ready.service": "static",
        "p2pd-prepare.service": "disabled", "p2pd-prepare-finish.service": "static",
        "p2pd-keep.service": "static", "p2pd-keep.timer": "static"}


def test_journalctl_finds_the_catalog(installed, scratch):
    run("cp", "-a", f"{installed.root}/.", scratch)
    run("journalctl", "--root", scratch, "--update-catalog")
    shipped = re.findall(r"^-- (\w{32})", (TOP / "conf/p2pd.catalog").read_text(), re.M)
    listed = run("journalctl", "--root", scratch, "--list-catalog")
    assert shipped and set(re.findall(r"^(\w{32}) p2pd", listed, re.M)) == set(shipped)


def test_the_bus_policy_is_where_the_system_bus_reads(installed):
    """It does not read /usr/local."""
    folder = "usr/share" if installed.prefix == "/usr" else "etc"
    assert list(installed.root.rglob("io.p2pd1.conf")) == [
        installed.root / folder / "dbus-1/system.d/io.p2pd1.conf"]


def test_everything_is_below_the_prefix_or_etc_and_readable(installed):
    files = [path for path in installed.root.rglob("*") if path.is_file()]
    assert installed.tree / "share/p2pd/prometheus/p2pd.rules.yml" in files
    for path in files:
        assert {installed.tree, installed.root / "etc"} & set(path.parents)
        assert path.stat().st_mode & 0o777 in (0o644, 0o755), path


def test_every_profile_is_installed(installed):
    assert ({path.name for path in (installed.tree / "share/p2pd/profiles").iterdir()} ==
            {path.name for path in (TOP / "conf/profiles").glob("*.yaml")})


def test_the_hooks_are_installed_executable(installed):
    hooks = (installed.tree / "share/p2pd/hooks").iterdir()
    assert {path.name: path.stat().st_mode & 0o777 for path in hooks} == {
        "libvirt-qemu": 0o755, "proxmox-hookscript": 0o755}


def test_the_libvirt_hook_is_switched_on_and_knows_where_p2pctl_is(installed):
    hook = installed.root / LIBVIRT_HOOK
    assert list(hook.parent.iterdir()) == [hook]
    assert hook.lstat().st_mode == stat.S_IFREG | 0o755
    assert hook.read_text() == (installed.tree / "share/p2pd/hooks/libvirt-qemu").read_text()
    assert hook.read_text() == (BUILD / "hooks/libvirt-qemu.joined").read_text().replace(
        "@bindir@", f"{installed.prefix}/bin")


def test_an_option_leaves_the_libvirt_hook_off(release):
    assert not (release / "hook-off/etc/libvirt").exists()
    assert (release / "hook-off/usr/local/share/p2pd/hooks/libvirt-qemu").exists()


def test_the_udev_rule_runs_the_installed_p2pctl(installed):
    rules = (installed.tree / "lib/udev/rules.d/90-p2pd.rules").read_text()
    assert re.findall(r'RUN\+="(.*)"', rules) == [f"{installed.prefix}/bin/p2pctl isolate"]


def test_the_installed_programs_find_their_data(installed, machine):
    p2pctl = [installed.tree / "bin/p2pctl", "--root", machine.root]
    assert json.loads(run(*p2pctl, "validate", "--json"))["files"] == [
        str(installed.tree.resolve() / "lib/p2pd/policy.d/10-pex880xx.yaml")]

    with subprocess.Popen([installed.tree / "sbin/p2pd", "--root", machine.root]) as daemon:
        try:
            until((machine.root / "run/p2pd/status.json").exists)
            assert f"ACS clear on {len(PORTS)} ports" in run(*p2pctl, "status")
        finally:
            daemon.terminate()
    assert machine.all_acs() == {0}


def test_only_p2pctl_can_start_a_program_and_nothing_can_look_up_a_host(installed):
    def imports(program, pattern):
        return re.findall(rf" U ({pattern})@", run("nm", "--dynamic", installed.tree / program))

    starting = r"v?fork|clone|exec\w+|posix_spawnp?"
    assert imports("bin/p2pctl", starting)
    assert imports("sbin/p2pd", starting + "|dlopen") == []
    for program in PROGRAMS:
        assert imports(program, r"system|popen|getaddrinfo|gethostby\w+|inet_\w+") == []


def test_a_plain_build_links_shared_libraries_and_asks_for_no_newer_ones(release):
    assert libraries_of(release / "_usr/usr/bin/p2pctl") >= {
        "libinih", "libjson-c", "libyaml-0", "libz"}
    # A later glibc's headers ask for its own symbols.
    if platform.libc_ver()[1] == "2.36":
        assert_within_minimums(release / "_usr/usr")


@pytest.mark.skipif(not OLDEST_CLANG, reason="there is no clang-14")
@pytest.mark.parametrize("chip, summary, why", [
    ("gfx90a", ["GPU kernels"], []),
    ("gfx1201", ["No GPU kernels"], ["this build's clang was too old"]),
    ("gfx803", [], ["p2pd has none"]),
])
def test_clang_14_makes_some_kernels_and_says_which(release, scratch, chip, summary, why):
    log = (release / "setup.log").read_text()
    assert re.findall(rf"(?m)^ +([\w ]+?) *: .*\b{chip}\b", log) == summary
    rig = Rig(scratch / "rig", on_a_switch(*["amd 00.0"] * 2))
    tested = subprocess.run([release / "_usr/usr/bin/p2pctl", *rig.command("--json")[1:]],
                            env=rig.environment(chip=chip), capture_output=True)
    row = json.loads(tested.stdout)["tests"][0]
    assert row["result"] == "ok"
    assert re.findall(r"the kernels did not run: (.*) for this", row["detail"] or "") == why


def test_a_reinstall_keeps_the_settings(release, scratch):
    with locked(release):
        install(release / "build", scratch)
        assert (scratch / SETTINGS).read_text() == (TOP / "conf/p2pd.conf").read_text()
        (scratch / SETTINGS).write_text("[Daemon]\nMode=audit\n")
        install(release / "build", scratch)
    assert (scratch / SETTINGS).read_text() == "[Daemon]\nMode=audit\n"


@pytest.mark.parametrize("path, pattern", [("debian/changelog", r"p2pd \((.*)\)"),
                                           ("rpm/p2pd.spec", r"Version: +(\S+)")])
def test_the_packages_have_the_projects_version(path, pattern):
    version = re.search(r"\bversion: '(.*)'", (TOP / "meson.build").read_text())[1]
    assert re.search(pattern, (TOP / path).read_text())[1] == version
