"""apply and restore without a daemon, and the command line itself."""

import fcntl
import os
import pty
import shutil
import subprocess

import pytest

from harness import BUILD, ENVIRONMENT, GPUS, PORTS, ROOT_PORT, alarms, findings, p2pctl


def test_apply_and_restore(machine):
    machine.set_acs(PORTS[0], 0x5D)
    assert machine.p2pctl("apply").status == 0
    assert machine.all_acs() == {0} and machine.acs(ROOT_PORT) == 0x1D
    assert machine.power(PORTS[0]) == "on" and machine.power(ROOT_PORT) == "auto"
    assert machine.p2pctl("restore").status == 0
    assert [machine.acs(port) for port in PORTS] == [0x5D] + [0x1D] * 6
    assert machine.power(PORTS[0]) == "auto" and machine.check()["mode"] == "paused"
    machine.p2pctl("apply")
    assert machine.check()["mode"] == "enforce"


@pytest.mark.parametrize(
    "arguments",
    [
        ["check"],
        ["topo"],
        ["explain", "gpu0", "gpu1"],
        ["cmdline"],
        ["capture"],
        ["validate"],
        ["apply", "--dry-run"],
        ["restore", "--dry-run"],
    ],
    ids=" ".join,
)
def test_queries_write_nothing_and_fit_80_columns(machine, arguments):
    before = machine.hardware()
    text = machine.p2pctl(*arguments).out
    assert machine.p2pctl(*arguments, "--json").json
    assert machine.hardware() == before and not (machine.root / "run").exists()
    assert "\x1b" not in text
    assert all(len(line) <= 80 for line in text.splitlines() if str(BUILD) not in line)


def test_a_dry_run_lists_what_apply_then_does(machine):
    planned = machine.p2pctl("apply", "--dry-run", "--json").json["changes"]
    assert [change["address"] for change in planned] == PORTS
    assert machine.p2pctl("apply", "--json").json["changes"] == planned


def test_audit_mode_refuses(machine):
    machine.settings("Mode=audit")
    before = machine.hardware()
    result = machine.p2pctl("apply")
    assert result.status == 1 and "Mode=audit" in result.err and machine.hardware() == before


def test_another_writer_stops_both_verbs(machine):
    with open(machine.write("run/p2pd/lock", "")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert [machine.p2pctl(verb).status for verb in ("apply", "restore")] == [3, 3]
    assert machine.all_acs() == {0x1D}


def test_state_from_another_boot_is_not_used(machine):
    machine.p2pctl("apply")
    machine.write("proc/sys/kernel/random/boot_id", "another\n")
    for port in PORTS:
        machine.write(machine.device(port) / "power/control", "auto\n")
    assert machine.p2pctl("restore", "--json").json["changes"] == []


def test_a_link_out_of_the_root_is_not_followed(build):
    inside, outside = build(), build()
    for port in PORTS[:2]:
        inside.device(port).unlink()
        inside.device(port).symlink_to(outside.device(port))
    (inside.device(PORTS[2]) / "config").unlink()
    (inside.device(PORTS[2]) / "config").symlink_to(outside.device(PORTS[2]) / "config")
    before = outside.hardware()
    assert inside.p2pctl("apply").status == 3
    assert outside.hardware() == before
    assert "outside --root" in findings(inside.check(), "inventory")[0]["summary"]


def test_without_root_the_state_is_unknown(machine):
    for config in machine.root.glob("sys/bus/pci/devices/*/config"):
        os.truncate(config, 64)
    result = machine.p2pctl("check", "--json")
    assert result.status == 3 and result.json["pairs"][0]["route"] == "unknown"
    assert {port["acs_control"] for port in result.json["ports"]} == {None}
    assert machine.p2pctl("apply").status == machine.p2pctl("capture").status == 3


@pytest.mark.parametrize("how", ["vfio-dev/vfio0/dev", "driver_override"])
def test_a_guest_holds_its_whole_switch_and_no_other(build, how):
    machine = build(
        """
        root 01.0
          up 00.0
            down 00.0
              up 00.0
                down 00.0
                  nic 00.0
            down 04.0
        root 02.0
          up 00.0
            down 00.0"""
    )
    machine.write(machine.device("0000:05:00.0") / how, "vfio-pci\n")
    report = machine.p2pctl("apply", "--json").json
    assert [change["address"] for change in report["changes"]] == ["0000:08:00.0"]
    assert [port["held"] for port in report["ports"] if port["rule"]] == ["vfio"] * 3 + [None]


def test_external_ports_are_held_even_with_vfio_ignored(machine):
    machine.policy("vfio: ignore")
    machine.write(machine.device("0000:01:00.0") / "removable", "removable\n")
    report = machine.p2pctl("apply", "--json").json
    assert machine.all_acs() == {0x1D}
    assert alarms(report) == {"acs.external": "warn", "route.redirected": "warn"}


def test_the_wide_intel_register_is_written_in_its_own_place(build):
    machine = build("root 1c.0 id=8086:a110 acs-wide=1")
    machine.policy("acs: [{match: {port: root}, want: no-redirect}]")
    machine.p2pctl("apply")
    config = (machine.device("0000:00:1c.0") / "config").read_bytes()
    assert config[0x174:0x17A] == bytes([0x5F, 0, 0, 0, 0x11, 0])


def test_a_bit_that_the_port_lacks_fails_and_is_not_written(build):
    machine = build("root 01.0 acs-cap=1f")
    machine.policy("acs: [{match: {port: root}, want: {direct-translated: on}}]")
    assert machine.p2pctl("apply").status == 1 and machine.acs("0000:00:01.0") == 0x1D


def test_text_from_a_device_stays_text(machine):
    machine.write(machine.device(GPUS[0]) / "driver_override", b"vfio\x1b]0;x\x07\xff")
    machine.write("proc/cmdline", b"pci=\x1b[31m\xfe\n")
    for arguments in (["check"], ["check", "--json"], ["cmdline"], ["capture"]):
        assert "\x1b" not in machine.p2pctl(*arguments).out
    assert "pci=\\x1b[31m\\xfe" in machine.p2pctl("cmdline").out


def test_status_without_a_daemon_names_check(machine):
    result = machine.p2pctl()
    assert result.status == 3 and "p2pctl check" in result.err and not result.out


def test_strict_makes_a_warning_fail(machine):
    machine.policy("acs: [{match: {switch: any}, want: keep}]")
    assert (machine.p2pctl("check").status, machine.p2pctl("check", "--strict").status) == (0, 1)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["chek"], "did you mean 'check'"),
        (["--jsno"], "unknown option '--jsno'"),
        (["status", "--dry-run"], "does not take --dry-run"),
        (["explain", "gpu0"], "usage"),
        (["explain", "gpu0", "gpu7"], "gpu1 (0000:0c:00.0)"),
        (["explain", "gpu0", "07:00.0"], "two"),
        (["apply", "--from", "-"], "only with --dry-run"),
        (["wait", "--timeout", "x"], "not a time"),
        (["check", "--from"], "value is missing"),
        (["--root", "/nonexistent"], "No such file"),
    ],
)
def test_bad_usage(machine, arguments, message):
    result = machine.p2pctl(*arguments)
    assert result.status == 2 and message in result.err and machine.all_acs() == {0x1D}


def test_help_and_version():
    assert "explain A B" in p2pctl("--help").out
    assert p2pctl("--version").out.startswith("p2pctl 2.")


@pytest.mark.parametrize("environment, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals(build, environment, coloured):
    ours, theirs = pty.openpty()
    subprocess.run(
        [BUILD / "p2pctl", "--root", build("host 00.0").root, "check"],
        stdout=theirs,
        env=ENVIRONMENT | environment,
        check=True,
    )
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)


def test_ignoring_findings_does_not_hide_a_failed_restore(machine):
    machine.p2pctl("apply")
    machine.policy("ignore: [{check: acs}]")
    machine.write("sys/kernel/security/lockdown", "none [integrity]\n")
    result = machine.p2pctl("restore")
    assert result.status == 1 and "acs.not-restored" in result.out
    machine.set_acs(PORTS[0], 0x1D)
    assert machine.p2pctl("apply").status == 1


@pytest.mark.parametrize("path", ["etc/p2pd/p2pd.conf", "etc/p2pd/policy.d", "etc/p2pd"])
def test_a_dangling_link_is_not_an_empty_configuration(machine, path):
    shutil.rmtree(machine.root / path, ignore_errors=True)
    (machine.root / path).symlink_to("not-mounted-yet")
    result = machine.p2pctl("apply")
    assert result.status == 1 and path in result.err and machine.all_acs() == {0x1D}


def test_neither_verb_succeeds_without_the_device_list(machine):
    shutil.rmtree(machine.root / "sys/bus/pci/devices")
    assert [machine.p2pctl(verb).status for verb in ("apply", "restore")] == [3, 3]


def test_restore_fails_if_the_pause_cannot_be_saved(machine):
    machine.p2pctl("apply")
    (machine.root / "run/p2pd/paused").symlink_to("nowhere")
    result = machine.p2pctl("restore")
    assert result.status == 1 and "Paused" not in result.out and machine.all_acs() == {0x1D}
