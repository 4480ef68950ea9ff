"""--from: captures, lspci output and bug reports, as people save and paste them."""

import gzip
import json
import os
import re
import subprocess
import zlib

import pytest

from harness import GPUS, PORTS, WORKSTATION, alarms, findings, p2pctl

RULE = b"____________________________________________\n\n"


def check(data, *arguments):
    return p2pctl("check", "--json", "--from", "-", *arguments, stdin=data)


def timeless(report):
    return {key: value for key, value in report.items() if key not in ("time", "boot_id")}


def essence(report):
    """Without IDs, which a name does not always settle."""
    return (
        [{**port, "id": None} for port in report["ports"]],
        report["pairs"],
        [(peer["address"], peer["bar"], peer["link"]) for peer in report["peers"]],
    )


def test_a_capture_gives_the_machines_report_and_none_of_its_secrets(build):
    machine = build(
        "default iommu=DMA\n"
        + WORKSTATION.replace(
            "amd 00.0", "amd 00.0 bar=256M +aer_dev_nonfatal=TOTAL_ERR_NONFATAL", 1
        )
    )
    machine.write(
        "proc/cmdline",
        "root=UUID=0b1c2d3e-aaaa-bbbb-cccc-0123456789ab amd_iommu=on quiet "
        "BOOTIF=01-aa-bb-cc-dd-ee-ff systemd.hostname=zeus rd.lvm.lv=zeus/root role=simulated",
    )
    machine.poke(GPUS[0], 0x304, 0x1122334455667788, size=8)
    capture = machine.p2pctl("capture").out
    assert timeless(check(capture.encode()).json) == timeless(machine.check())
    for secret in (
        "0b1c2d3e",
        "aa-bb",
        "zeus",
        "simulated",
        "5eed0000",
        "11223344",
        str(0x1122334455667788),
    ):
        assert secret not in capture


def test_from_ignores_this_host_and_takes_a_policy(machine):
    capture = machine.p2pctl("capture").out.encode()
    machine.policy("broken")
    assert "policy.broken" not in alarms(check(capture, "--root", machine.root).json)
    trial = machine.write("trial.yaml", "acs: [{match: {switch: any}, want: keep}]")
    assert check(capture, "--policy", trial).json["state"] == "warn"
    trial.write_text("machine: {hostname: x}")
    assert findings(check(capture, "--policy", trial).json, "policy.skipped")


@pytest.mark.parametrize(
    "flags", ["-xxxx", "-nxxxx", "-Dnnvvvxxxx", "-vxxxx", "-vvv", "-nvv", "-nnDvvvxxx"]
)
def test_every_full_form_of_lspci_agrees_with_the_machine(machine, flags):
    machine.set_acs(PORTS[0], 0x11)
    report = check(machine.lspci(flags)).json
    assert essence(report) == essence(machine.check())
    assert alarms(report) == {"acs.redirects": "fail", "route.redirected": "fail"}
    assert [finding["severity"] for finding in findings(report, "iommu")] == ["info"]


def test_names_from_another_pci_ids_are_resolved(machine):
    text = machine.lspci("-vvv")
    text = re.sub(rb"Broadcom / LSI PEX880xx.*", b"LSI Logic / Symbios Logic PEX88096 Switch", text)
    text = re.sub(
        rb"(VGA compatible controller: ).*",
        rb"\1Advanced Micro Devices, Inc. [AMD/ATI] Navi 48 [Radeon AI PRO R9700]",
        text,
    )
    report = check(text).json
    assert essence(report) == essence(machine.check())
    assert report["peers"][0]["id"] == "1002:7551"


def test_old_pciutils(machine):
    text = re.sub(rb"Physical Resizable BAR\n.*", b"#15", machine.lspci("-nnvvv"))
    text = re.sub(rb"(LnkSta:.*)\n\t\t\t", rb"\1, ", text)
    report = check(text).json
    assert report["pairs"] == machine.check()["pairs"]
    assert report["peers"][0]["bar"] == {"index": 0, "bytes": 2**35, "max_bytes": None}


PASTES = {
    "prompt": lambda text: b"me@box:~$ sudo lspci\n[sudo] password for me: \n"
    + text
    + b"me@box:~$ ",
    "fence": lambda text: b"Here it is:\n```text\n" + text.rstrip() + b"\n```\nThanks {all}",
    "spaces": lambda text: text.expandtabs(),
    "no indent": lambda text: re.sub(rb"(?m)^[ \t]+", b"", text),
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "utf-16": lambda text: text.decode().replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big-endian": lambda text: ("\ufeff" + text.decode()).encode("utf-16-be"),
    "stray bytes": lambda text: b"Gr\xfc\xdfe\n" + text,
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "colour": lambda text: re.sub(
        rb"(Ctl|\d\d\.\d|[{:])", b"\x1b[01;31m\x1b[K\\1\x1b[m\x1b[K", text
    ),
    "quoted": lambda text: re.sub(rb"(?m)^", b"> ", text),
    "no-break spaces": lambda text: text.replace(b" ", b"\xc2\xa0"),
    "warnings": lambda text: b"lspci: Unable to load libkmod resources: error -2\n"
    + text.replace(
        b"\n\tCapabilities: [1",
        b"\npcilib: sysfs_read_vpd: read failed: Input/output error\n\tCapabilities: [1",
    ),
    "no final newline": bytes.rstrip,
    "gzip": gzip.compress,
}


@pytest.mark.parametrize("form", ["-vvv", "-xxxx", "capture"])
def test_pasting_changes_nothing(machine, form):
    text = machine.p2pctl("capture").out.encode() if form == "capture" else machine.lspci(form)
    clean = timeless(check(text).json)
    assert clean["pairs"]
    for name, paste in PASTES.items():
        result = check(paste(text))
        assert result.out and timeless(result.json) == clean, (name, result.err)


def without_root(machine):
    for config in machine.root.glob("sys/bus/pci/devices/*/config"):
        os.truncate(config, 64)
    return machine.lspci("-nnvvv")


@pytest.mark.parametrize(
    "damage",
    [
        without_root,
        lambda machine: machine.lspci("-xxx"),
        lambda machine: machine.lspci("-nn"),
        lambda machine: machine.lspci("-nnv"),
        lambda machine: machine.lspci("-nnvvv", "-d", "1002:"),
        lambda machine: machine.lspci("-nnvvv").split(b"\n0a:00.0 ")[0],
        lambda machine: machine.lspci("-xxxx")[:-30000],
        lambda machine: re.sub(rb"(?s)\n04:10.0 .*?\n\n", b"\n", machine.lspci("-nnvvv")),
        lambda machine: gzip.compress(machine.lspci("-xxxx"))[:-9],
    ],
    ids=[
        "no root",
        "-xxx",
        "-nn",
        "-v",
        "gpus only",
        "cut text",
        "cut hex",
        "no bridge",
        "cut gzip",
    ],
)
def test_partial_output_is_unknown_and_says_how_to_get_it_all(machine, damage):
    machine.p2pctl("apply")
    result = check(damage(machine))
    assert result.status == 3 and set(alarms(result.json).values()) == {"unknown"}
    assert GPUS[0] in [peer["address"] for peer in result.json["peers"]]
    assert "sudo lspci -nnDvvvxxxx" in result.json["findings"][0]["remedy"]


def test_virtual_functions_in_lspci_output_are_not_peers(build):
    machine = build("root 01.0\n nvidia 00.0\n nvidia 00.2\n nvidia 00.3")
    for offset, value in (
        (0x200, 0x30010015),
        (0x300, 0x10010),
        (0x308, 1),
        (0x310, 2),
        (0x314, 0x10002),
    ):
        machine.poke("0000:01:00.0", offset, value, size=4)
    for flags in ("-nnvvv", "-xxxx"):
        assert len(check(machine.lspci(flags)).json["peers"]) == 1


def bug_report(machine, kernel_log):
    return gzip.compress(
        RULE.join(
            [
                b"Start of NVIDIA bug report log file.\n\xff\xfe\x00binary\n",
                b"*** /proc/cmdline\n*** ls: -r--r--r-- 0 /proc/cmdline\nro amd_iommu=on\n\n",
                b"*** /proc/driver/nvidia/./version\n"
                b"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  545.29.06  Release\n",
                b"/bin/dmesg:\n\n[ 0.0] Linux version 6.5.0-14-generic (b@h)\n" + kernel_log,
                b"/usr/bin/lspci -nntv\n\n" + machine.lspci("-nntv"),
                b"/usr/bin/lspci -nn\n\n" + machine.lspci("-nn"),
                b"/usr/bin/lspci -nnDvvvxxxx\n\n"
                + re.sub(rb"\tIOMMU group.*\n", b"", machine.lspci("-nnDvvvxxxx")),
                b"End of NVIDIA bug report log file.\n",
            ]
        )
    )


@pytest.mark.parametrize(
    "domain, groups, mode",
    [
        (b"Translated", True, "translated"),
        (b"Passthrough (set via kernel command line)", True, "passthrough"),
        (b"Translated", False, "off"),
    ],
)
def test_a_bug_report(build, domain, groups, mode):
    machine = build(
        "host 00.0\n" + "".join(f"root 0{n}.0\n nvidia 00.0 id=10de:2684\n" for n in (1, 2))
    )
    log = b"[ 0.4] iommu: Default domain type: " + domain + b"\n"
    report = check(
        bug_report(machine, log + groups * b"[ 0.5] pci 0000:01:00.0: Adding to iommu group 9\n")
    ).json
    assert [peer["iommu"] for peer in report["peers"]] == [mode] * 2
    assert set(alarms(report)) - {"iommu.translated", "cmdline.no-effect"} == {
        "advisory.geforce40-driver-545"}
    [word] = findings(report, "cmdline.no-effect")
    assert word["severity"] == ("warn" if mode == "off" else "info")


def test_a_dry_run_on_a_file(machine):
    result = p2pctl("apply", "--dry-run", "--from", "-", stdin=machine.lspci("-xxxx"))
    assert result.status == 0 and re.findall(r"0000:\S+", result.out) == PORTS


def test_hex_agrees_with_what_lspci_makes_of_it(machine):
    dump = machine.write("dump.txt", machine.lspci("-xxxx"))
    text = subprocess.run(["lspci", "-F", dump, "-nnvvv"], capture_output=True, check=True).stdout
    assert essence(check(text).json) == essence(check(dump.read_bytes()).json)


def zeros(mebibytes):
    packer = zlib.compressobj(1, wbits=31)
    return b"".join(packer.compress(bytes(2**20)) for _ in range(mebibytes)) + packer.flush()


def capture_of(devices, version=1):
    return json.dumps(
        {"format": "p2pd-capture", "version": version, "host": {}, "devices": devices}
    ).encode()


@pytest.mark.parametrize(
    "data, message",
    [
        (lambda: b"", "expected a 'p2pctl capture'"),
        (lambda: b"\x89PNG\r\n\x1a\n\x00\x00", "expected a 'p2pctl capture'"),
        (lambda: "00:00.0 0600: 8086:1234\n".encode("utf-16")[:-1], "marked as UTF-16, but"),
        (lambda: b'"format": "p2pd-capture"', "the start of the capture is missing"),
        (lambda: b'{"schema": 1}', "expected a 'p2pctl capture'"),
        (lambda: b"\x1f\x8b\x08\x00" + b"\xff" * 99, "gzip data is damaged"),
        (lambda: capture_of([])[:-3], "broken JSON"),
        (lambda: capture_of([], version=2), "version 2 is newer"),
        (lambda: capture_of([{"address": "00:01.0", "parent": "00:01.0"}]), "'parent'"),
        (lambda: capture_of([{"address": "00:01.0", "vendor": 70000}]), "bad value for 'vendor'"),
        (lambda: capture_of([{"address": "0"}] * 65537), "65536 PCI functions"),
        (
            lambda: b"".join(b"%04x:00:00.0 0600: 8086:1234\n" % n for n in range(65537)),
            "65536 PCI functions",
        ),
        (lambda: b"a\n" * 8000001, "8000000 lines"),
        (lambda: capture_of([])[:-1] + b', "log": [' + b"{}," * 1024 + b"{}]}", "1024 entries"),
        (lambda: zeros(257), "256 MiB"),
    ],
)
def test_anything_else_gets_one_line(data, message):
    result = check(data())
    assert (result.status, result.out) == (2, "") and message in result.err
    assert result.err.count("\n") == 1


def test_too_many_peers_are_listed_but_not_paired():
    report = check(b"".join(b"%04x:00:01.0 0302: 10de:20b0\n" % n for n in range(600))).json
    assert len(report["peers"]) == 600 and not report["pairs"]
    assert alarms(report)["route.too-many-peers"] == "unknown"


def test_text_cut_within_a_function_is_never_ok(build):
    """The cut falls on a later root bus, where no bridge promises what is missing."""
    machine = build(
        "root 01.0\n nvidia 00.0\nother 08.0\nbus 0000:40\nother 00.0\nroot 01.0\n nvidia 00.0"
    )
    text = machine.lspci("-nnvvv")
    start = text.index(b"\n40:00.0 ")
    for marker in (
        b"Control: I/O- Mem",
        b"Latency: 0\n",
        b"DevCap:\tMaxPay",
        b"FLReset-",
        b"UESta:\tDLP",
    ):
        assert check(text[:text.index(marker, start) + len(marker)]).status == 3, marker


def test_path_headings_and_wrapped_lines(machine):
    assert essence(check(machine.lspci("-PPnnvvv")).json) == essence(machine.check())
    wrapped = machine.lspci("-nnvvv").replace(
        b"Devices, Inc. [AMD/ATI]", b"Devices,\nInc. [AMD/ATI]"
    )
    for text in (machine.lspci("-Pnnvvv"), wrapped):
        assert "inventory.incomplete" in alarms(check(text).json)


def test_a_bug_report_whose_kernel_log_has_wrapped(build):
    machine = build("host 00.0\nroot 01.0\n nvidia 00.0\nroot 02.0\n nvidia 00.0")
    text = b"*** /proc/cmdline\nro quiet\n" + RULE + machine.lspci("-nnvvv") + RULE
    assert alarms(check(text).json) == {"iommu.unreadable": "unknown"}
    fault = b"nvidia 0000:01:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x1]\n"
    assert alarms(check(text + fault).json)["iommu.translated"] == "fail"


def test_the_host_bridge_in_lspci_output(build):
    machine = build(
        "host 00.0 id=8086:a700\nother 04.0 id=1af4:1041 class=020000\n"
        "root 01.0 id=8086:a70d\n amd 00.0\nroot 06.0 id=8086:a74d\n amd 00.0"
    )
    text = machine.lspci("-vvv")
    assert alarms(check(text).json) == {"route.refused": "fail"}
    renamed = re.sub(rb"(Host bridge: Intel Corporation ).*", rb"\1A Name From The Future", text)
    assert alarms(check(renamed).json) == {"route.unreadable": "unknown"}


def test_a_host_name_is_withheld_and_takes_no_other_word_with_it(machine):
    machine.write("etc/hostname", "gpu.lab7.example\n")
    machine.write("proc/cmdline", "amdgpu.runpm=0 node=gpu site=lab7 lab7\n")
    assert machine.p2pctl("capture").json["host"]["cmdline"] == (
        "amdgpu.runpm=0 node=(withheld) site=(withheld) (withheld)"
    )


@pytest.mark.parametrize(
    "card, expected",
    [("bar-zeroed=1", {"rebar.zeroed": "warn"}), ("bar-at=0", {"rebar.unassigned": "fail"})],
)
def test_hex_tells_a_wiped_bar_from_an_unassigned_one(build, card, expected):
    machine = build(f"host 00.0\nroot 01.0\n amd 00.0\nroot 02.0\n amd 00.0 {card}")
    assert alarms(check(machine.lspci("-xxxx")).json) == expected


def test_text_does_not_give_the_acs_of_a_port_with_wide_registers(build):
    machine = build("host 00.0\nroot 1c.0 id=8086:a110 acs-wide=1")
    for options, control in ("-nnvvv", None), ("-nnvvvxxxx", 0x1D):
        report = p2pctl("check", "--json", "--from", "-", stdin=machine.lspci(options)).json
        assert report["ports"][0]["acs_control"] == control


def test_a_policy_that_is_not_utf8_is_refused_with_its_place(machine):
    policy = machine.write("old.yaml", "acs: []\n# Grüße\n".encode("latin-1"))
    result = p2pctl("validate", policy)
    assert result.status and "old.yaml:2:5: " in result.err and "as UTF-8" in result.err
