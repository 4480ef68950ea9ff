"""Fills a new release's folder with what its build writes and offers. See docs/testing.md."""

import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from gpu.conftest import Rig, on_a_switch
from harness import BUILD, ENVIRONMENT, Bus, Daemon, Machine, findings, p2pctl, until
from release import interface, stored
from vm.conftest import FAKE_ROCM, NO_KEEPING
from vm.guest import Guest

AMD, NVIDIA, NIC = "amd 00.0", "nvidia 00.0", "nic 00.0 +infiniband/mlx5_0/node_type=1"

NEEDS_PASSTHROUGH = on_a_switch(AMD, AMD, above="default iommu=DMA")
GRUB = """\
/proc/cmdline BOOT_IMAGE=/vmlinuz root=/dev/a ro quiet iommu=nopt
/etc/default/grub GRUB_CMDLINE_LINUX_DEFAULT="quiet iommu=nopt"
""" + NEEDS_PASSTHROUGH
SYSTEMD_BOOT = "/proc/cmdline root=/dev/a ro quiet\n" + NEEDS_PASSTHROUGH
LOADER_VARIABLES = {"LoaderInfo": "systemd-boot 252", "LoaderEntrySelected": "abc-6.1.0.conf"}
LOADER_ENTRY = """\
title Debian
version 6.1.0
options root=/dev/a ro quiet
linux /abc/6.1.0/linux
initrd /abc/6.1.0/initrd
"""
PLX_SWITCH = """\
host 00.0
root 01.0
 up 00.0 id=10b5:8747
  down 00.0 id=10b5:8747
   nvidia 00.0
  down 01.0 id=10b5:8747
   nvidia 00.0
"""
TWO_SWITCHES = "host 00.0\n" + "".join(
    f"root {slot}\n up 00.0\n  down 00.0\n   {AMD}\n  down 01.0\n   {AMD}\n"
    for slot in ("01.0", "02.0"))


def record_configuration(release, machine):
    stored.install_policy(release, machine)
    changes = machine.p2pctl("apply", "--dry-run", "--json").json["changes"]
    stored.install_settings(release, machine)
    validated = machine.p2pctl("validate", "--json").json
    stored.write_json(release / "policy.expected.json", validated["policy"] | {"changes": changes})
    stored.write_json(release / "p2pd.expected.json", validated["settings"])


def record_capture(release, machine):
    capture = release / "capture.json"
    capture.write_text(machine.p2pctl("capture").out)
    report = p2pctl("check", "--json", "--from", capture).json
    stored.write_json(release / "capture.expected.json", stored.stable(report))


def record_state(release, machine):
    """The state after a start, two repairs, and a hold for a guest."""
    bus, daemon = Bus(machine), Daemon(machine)
    try:
        for count, port in enumerate(["0000:02:00.0", "0000:02:04.0"], 1):
            machine.set_acs(port, 0x1D)
            until(lambda: daemon.report()["repairs"] == count)
        stored.reserve_for_guest(machine)
        report = until(lambda: daemon.events("acs-restored") and machine.p2pctl("reload", "--json"))
    finally:
        daemon.stop()
        bus.stop()
    shutil.copyfile(machine.root / "run/p2pd/state.json", release / "state.json")
    expected = {"running": stored.port_settings(machine), "repairs": report.json["repairs"],
                "ports": report.json["ports"]}
    machine.p2pctl("restore")
    expected["restored"] = stored.port_settings(machine)
    stored.write_json(release / "state.expected.json", expected)


def succeed(machine, *arguments):
    result = machine.p2pctl(*arguments)
    assert result.status == 0, result.err


def keep(machine, name, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(machine.root / name, destination)


def fix_once(machine):
    succeed(machine, "fix", "--yes")


def fix_twice(machine):
    """The first fix takes out iommu=nopt. The second, a boot later, adds what a policy wants."""
    fix_once(machine)
    machine.write("proc/cmdline", "BOOT_IMAGE=/vmlinuz root=/dev/a ro quiet iommu=pt\n")
    machine.write(stored.BOOT_ID, "2" * 32 + "\n")
    machine.write("run/p2pd/policy.d/50-test.yaml", "cmdline: [pci=realloc]")
    fix_once(machine)


def fix_until_killed(machine):
    """Kills it once it has written the fallback menu, and before it writes the drop-in."""
    for change in itertools.count(1):
        run = subprocess.run([BUILD / "p2pctl", "--root", machine.root, "fix", "--yes"],
                             env=ENVIRONMENT | {"LD_PRELOAD": str(BUILD / "tests/libmishap.so"),
                                                "KILL_AT": str(change)}, capture_output=True)
        assert run.returncode < 0, "the fix ended before it was killed"
        if (machine.root / "etc/grub.d/42_p2pd").exists():
            break
        succeed(machine, "fix", "--undo", "--yes")
    assert stored.read_json(machine.root / stored.FIX_RECORD)["unfinished"]


def install_systemd_boot(machine):
    machine.efi_variables(**LOADER_VARIABLES)
    machine.write("boot/efi/loader/entries/abc-6.1.0.conf", LOADER_ENTRY)
    for name in "vmlinuz-6.1.0", "initrd.img-6.1.0", "efi/abc/6.1.0/linux", "efi/abc/6.1.0/initrd":
        machine.write("boot/" + name, "")
    (machine.root / "etc/kernel").mkdir()


def record_fixes(release, scratch):
    """Each case's record, with /etc and /boot before and after."""
    cases = {"grub-twice": (GRUB, fix_twice), "grub-killed": (GRUB, fix_until_killed),
             "systemd-boot": (SYSTEMD_BOOT, fix_once),
             "systemd-boot-no-cmdline": (SYSTEMD_BOOT, fix_once), "plx": (PLX_SWITCH, fix_once)}
    for name, (description, fix) in cases.items():
        machine = Machine(scratch / name, description)
        if description == SYSTEMD_BOOT:
            install_systemd_boot(machine)
        if name == "systemd-boot":
            machine.write("etc/kernel/cmdline", "root=/dev/a ro quiet\n").chmod(0o600)
        before = stored.boot_files(machine)
        fix(machine)
        keep(machine, stored.FIX_RECORD, release / "fixes" / name / "fix.json")
        stored.write_json(release / "fixes" / name / "machine.json", {
            "machine": description,
            "efi_variables": LOADER_VARIABLES if description == SYSTEMD_BOOT else {},
            "proc": {path: (machine.root / path).read_text()
                     for path in ("proc/cmdline", stored.BOOT_ID)},
            "codes": [finding["code"] for finding in findings(machine.check(), "cmdline.")
                      if finding["code"].startswith(("cmdline.fix-", "cmdline.reboot-"))],
            "before": before, "after": stored.boot_files(machine)})


def boot_of(number, *cards):
    """Each boot has a BIOS version of its own, which shows which one `diff` has used."""
    return on_a_switch(*cards, above=f"/{stored.BOOT_ID} {str(number) * 32}\n"
                                     f"/sys/class/dmi/id/bios_version 1.{number}")


def record_boots(release, scratch):
    """A healthy boot, one with a small BAR, and one whose only fault is that the NIC is gone."""
    small = AMD + " bar=256M"
    numbers = itertools.count()

    def boot(description):
        machine = Machine(scratch / str(next(numbers)), description)
        if (release / "boots").exists():
            shutil.copytree(release / "boots", machine.root / stored.BOOTS)
        return machine

    last = boot_of(3, AMD, AMD)
    for description in boot_of(1, AMD, AMD, NIC), boot_of(2, AMD, small, NIC), last:
        machine = boot(description)
        succeed(machine, "capture", "--keep")
        shutil.copytree(machine.root / stored.BOOTS, release / "boots", dirs_exist_ok=True)
    keep(machine, stored.SETBACK, release / "setback.json")
    stored.write_json(release / "setback.expected.json", {
        "machine": last, "findings": stored.stable(findings(machine.check(), "drift."))})

    # The machine on which `diff` goes by each file.
    uses = {"latest": boot_of(4, AMD, small), "previous": last,
            "healthy": boot_of(3, AMD, small, NIC)}
    stored.write_json(release / "boots.expected.json", {"comparisons": [
        {"with": name, "machine": description,
         "differences": boot(description).p2pctl("diff", "--json").json["differences"]}
        for name, description in uses.items()]})


def record_paused_devices(release, scratch):
    machine = Machine(scratch, TWO_SWITCHES)
    succeed(machine, "apply")
    succeed(machine, "restore", "gpu2")
    keep(machine, stored.PAUSED_DEVICES, release / "paused-devices.json")
    report = machine.check()
    stored.write_json(release / "paused-devices.expected.json", {
        "machine": TWO_SWITCHES, "paused": report["paused"],
        "ports": [{key: port[key] for key in ("address", "acs_control")}
                  for port in report["ports"]]})


def record_test_results(release, scratch):
    """Every result and method, and a test against the host's memory."""
    description = on_a_switch(*[NVIDIA] * 4, above="/sys/module/nvidia/version 570.86.15")
    rig = Rig(scratch, description)
    for arguments, settings in [("gpu0 gpu1", {}),
                                ("gpu0 gpu2 --method copy", {"mb_per_s": 1850}),
                                ("gpu0 gpu3", {"lie": "refuse"}),
                                ("gpu1 gpu2", {"lie": "crash"}),
                                ("gpu1 gpu3", {"lie": "deaf"}),
                                ("gpu2 gpu3 --method kernel", {"lie": "lose"}),
                                ("gpu3", {"lie": "flip"})]:
        rig.test(*arguments.split(), **settings)
    lines = [json.dumps(stored.read_json(path)) + "\n"
             for path in sorted(rig.root.glob("**/p2pd/tests/*.json"))]
    (release / "test-results.jsonl").write_text("".join(lines))
    report = rig.check()
    stored.write_json(release / "test-results.expected.json", {
        "machine": description, "bindings": stored.bindings(rig),
        "pairs": [{key: pair[key] for key in ("a", "b", "verdict", "tested")}
                  for pair in report["pairs"]],
        "findings": stored.stable(findings(report, "test."))})


def record_kernel_log(release, guest):
    """A capture with a `log`, which needs a real journal."""
    guest.reset()
    guest.sh("echo 'lab: NVRM: Xid (PCI:0000:05:00): 79, GPU has fallen off the bus.' >/dev/kmsg\n"
             "journalctl --sync")
    until(lambda: guest.p2pctl("capture")["log"])
    capture = release / "capture-log.json"
    capture.write_text(guest.sh("p2pctl capture") + "\n")
    report = p2pctl("check", "--json", "--from", capture).json
    stored.write_json(release / "capture-log.expected.json",
                      {"findings": stored.stable(findings(report, "gpu."))})


def main(release):
    if (release / "capture.json").exists():
        sys.exit(f"{release} is already recorded, and a release's files never change")
    for record in record_configuration, record_capture, record_state:
        with tempfile.TemporaryDirectory(prefix="p2pd-") as root:
            record(release, stored.server(release, root))
    for record in record_fixes, record_boots, record_paused_devices, record_test_results:
        with tempfile.TemporaryDirectory(prefix="p2pd-") as scratch:
            record(release, Path(scratch))
    for name, probe in interface.probes(release).items():
        stored.write_table(release / f"{name}.txt", probe())
    with Guest(enable=[], files=FAKE_ROCM | NO_KEEPING) as guest:
        stored.write_table(release / "journal.txt", interface.journal(guest))
        record_kernel_log(release, guest)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
