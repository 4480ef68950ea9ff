"""--from: damaged pastes, several files of one machine, and what is refused."""

import bz2
import json
import lzma
import re

import pytest

from cli.pastes import (ON_THE_SWITCH, TWO_ON_A_SWITCH, assert_asks_for_lspci, assert_refused,
                        nvidia_details, nvidia_matrix, nvlinks, prefixed, summaries, timeless,
                        two_of)
from harness import GPUS, PORTS, alarms, findings, p2pctl

FELL_OFF = b"[  912.000001] NVRM: Xid (PCI:0000:03:00): 79, GPU has fallen off the bus.\n"
BOOT = b"[    0.000000] Linux version 6.1.0-9 (x)\n"


@pytest.mark.parametrize("punctuation", [rb"[][]", rb"[][()<>_*#+]"])
def test_markdown_escapes_change_nothing(machine, check, punctuation):
    text = machine.lspci("-nnvvv")
    escaped = check(re.sub(punctuation, rb"\\\g<0>", text))
    assert escaped.status == 1 and timeless(escaped) == timeless(check(text))


@pytest.mark.parametrize("brackets", [(b"", b""), (b"&#91;", b"&#93;"), (b"\\\\[", b"\\\\]")])
def test_brackets_damaged_in_other_ways_are_never_ok(machine, check, brackets):
    text = machine.lspci("-nnvvv").replace(b"[", brackets[0]).replace(b"]", brackets[1])
    assert check(text).status in (1, 3)


def test_a_cut_below_a_switch_that_does_not_report_active_links(build, check):
    text = build(TWO_ON_A_SWITCH).lspci("-nnvvv")
    text = re.sub(rb"(DLActive|LLActRep)\+", rb"\1-", text)
    assert "inventory.incomplete" not in alarms(check(text).json)
    cut = check(text[:text.index(b"\n04:00.0 ") + 1])
    assert cut.status and "below 0000:02:10.0" in summaries(cut, "inventory.incomplete")[0]

    # An empty Thunderbolt port shows a width too, but can say that it has no link.
    empty = text[:text.index(b"\n04:00.0 ") + 1].replace(b"LLActRep-", b"LLActRep+")
    assert "inventory.incomplete" not in alarms(check(empty).json)


def test_a_gpu_left_out_while_its_audio_function_is_there(build, check):
    text = build(TWO_ON_A_SWITCH).lspci("-nnvvv")
    audio = b"\n04:00.1 Audio device [0403]: Audio [10de:1aef]\n\tStatus: Cap-\n\n"
    result = check(text[:text.index(b"\n04:00.0 ")] + audio)
    assert result.status and "not function 0" in summaries(result, "inventory.incomplete")[0]


@pytest.mark.parametrize("masked", [False, True])
def test_status_flags_on_a_continuation_line(machine, check, masked):
    text = machine.lspci("-nnvvv")
    for label, is_set in ((b"UESta", True), (b"UEMsk", masked)):
        wrapped = b":\tDLP- SDES- TLP- MalfTLP-\n\t\t\tECRC- ACSViol" + (b"+" if is_set else b"-")
        text = re.sub(label + rb":.*(\n\t\t\t.*)*", label + wrapped, text)
    latched = summaries(check(text), "aer.latched")
    assert any("ACS violation" in summary for summary in latched) != masked


def test_iommu_groups_point_to_the_mode(machine, check):
    plain = re.sub(rb"\tIOMMU group.*\n", b"", machine.lspci("-nnvvv"))
    grouped = plain.replace(b"\tCapabilities:", b"\tIOMMU group: 3\n\tCapabilities:", 1)
    assert "Look at that next" in summaries(check(grouped), "iommu.not-in-file")[0]
    assert "groups" not in summaries(check(plain), "iommu.not-in-file")[0]


def test_two_captures_are_refused(machine, check):
    failing = machine.p2pctl("capture").out
    machine.p2pctl("apply")
    healthy = machine.p2pctl("capture").out
    assert_refused(check(healthy + failing), "more than one capture")
    assert_refused(check(failing, healthy), "paste1: this is a second capture")
    assert check(failing, failing).status == 1


def test_files_of_two_states_are_refused(machine, check):
    before, capture = machine.lspci("-nnvvv"), machine.p2pctl("capture").out
    machine.p2pctl("apply")
    after = machine.lspci("-nnvvv")
    for texts in ([before, after], [after, before], [before + after], [capture, after]):
        assert_refused(check(*texts), f"{PORTS[0]} appears with two different ACS settings")


def test_files_of_two_machines_are_refused(machine, check):
    text, capture = machine.lspci("-nnvvv"), machine.p2pctl("capture").out
    other = GPUS[0] + " 0300: 10de:2bb4\n"
    assert_refused(check(text, other), "two different IDs")
    assert_refused(check(other, capture), "two different IDs")
    assert_refused(check(capture, "77:00.0 0300: 10de:2bb4\n"), "the capture has no 0000:77:00.0")
    assert_refused(check(text, "hello"), "paste1: no PCI device found")


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_a_file_that_is_missing_is_not_hidden_by_a_good_one(machine, scratch, order):
    (scratch / "good").write_bytes(machine.lspci("-nnvvv"))
    first, second = [scratch / "missing", scratch / "good"][::order]
    assert_refused(p2pctl("check", "--from", first, "--from", second), "missing: No such file")


@pytest.mark.parametrize("bar, largest, verdict", [
    ("16G", "none", "unknown"), ("16G", "16G", "unknown"),
    ("32G", "none", "good"), ("32G", "32G", "good"),
])
def test_a_bar_is_in_doubt_if_the_model_comes_with_more_memory(build, check, bar, largest, verdict):
    card = f"amd 00.0 id=1002:66a1 bar-max={largest} bar={bar}"
    ports = "".join(f"  down 0{number}.0 acs=0000\n   {card}\n" for number in range(2))
    result = check(build("host 00.0\nroot 01.0\n up 00.0\n" + ports).lspci("-nnvvv"))
    assert result.json["pairs"][0]["verdict"] == verdict
    assert bool(summaries(result, "rebar.unreadable")) == (verdict == "unknown")


def test_b200s_are_not_said_to_have_a_fabric_if_the_machine_may_be_a_guest(build, check):
    ports = "".join(f"root 0{slot}.0\n nvidia 00.0 id=10de:2901 class=030200\n" for slot in (1, 2))
    whole = build("host 00.0\n" + ports).lspci("-nnvvv")
    only_gpus = b"\n\n".join(part for part in whole.split(b"\n\n") if b"[0302]" in part)
    assert check(whole).json["pairs"][0]["transport"] == "nvlink"
    [pair] = check(only_gpus).json["pairs"]
    assert (pair["transport"], pair["verdict"]) == ("pcie", "unknown")


def test_the_parts_of_a_machine_make_the_whole(machine, check):
    text = machine.lspci("-nnvvv")
    middle = text.index(b"\n0a:00.0 ") + 1
    whole = timeless(check(text))
    assert timeless(check(text[:middle], text[middle:])) == whole
    assert timeless(check(text[middle:], text[:middle])) == whole
    assert timeless(check(machine.lspci("-nn"), text)) == whole
    capture = machine.p2pctl("capture").out
    assert timeless(check(text, capture)) == timeless(check(capture))


def test_a_later_file_hides_neither_a_cut_nor_a_logged_error(build, check):
    machine = build(TWO_ON_A_SWITCH)
    text, names = machine.lspci("-nnvvv"), machine.lspci("-nn")
    cut = text[:text.rindex(b"\t\tLnkCap:")]
    assert "cut off" in summaries(check(cut, names), "inventory.incomplete")[0]
    for other in (BOOT + text, machine.p2pctl("capture").out):
        assert alarms(check(names + FELL_OFF, other).json)["gpu.fell-off-bus"] == "fail"


@pytest.mark.parametrize("form", ["-nnvvv", "-xxxx", "capture"])
def test_one_hosts_prefix_is_dropped_and_two_are_refused(machine, check, form):
    text = machine.p2pctl("capture").out.encode() if form == "capture" else machine.lspci(form)
    one, other = prefixed(b"gpu-07.lab", text), prefixed(b"gpu-08.lab", text)
    assert timeless(check(b"$ pdsh -w gpu-07.lab\n" + one)) == timeless(check(text))
    assert_refused(check(one + other), "several hosts, such as gpu-07.lab and gpu-08.lab")
    assert_refused(check(one, other), "from gpu-08.lab, and an earlier file is from gpu-07.lab")


@pytest.mark.parametrize("end", [b"\n", b"  \n"], ids=["plain", "padded"])
def test_hosts_under_banners(machine, check, end):
    banner = b"---------------\nnode%d\n---------------\n".replace(b"\n", end)
    text = machine.lspci("-nnvvv")
    assert check(banner % 1 + text).status == 1
    assert_refused(check(banner % 1 + text + banner % 2 + text), "several hosts")


@pytest.mark.parametrize(
    "text, message",
    [
        ("starting vllm\n", "NCCL_DEBUG=INFO"),
        ('<system version="1">\n <pci busid="0000:01:00.0"/>\n</system>', "topology file of NCCL"),
        ('<!-- a note -->\n<system version="2">\n</system>', "sudo lspci -nnDvvvxxxx"),
        (lzma.compress(b"text"), "xz -dc FILE"),
        (bz2.compress(b"text"), "bzip2 -dc FILE"),
        (b"\x28\xb5\x2f\xfd\x04\x58", "zstd -dc FILE"),
    ],
)
def test_what_is_not_read_is_answered_with_what_to_send(check, text, message):
    assert_refused(check(text), message)


TWO_ROOT_BUSES = (
    TWO_ON_A_SWITCH + "\nroot 02.0\nbus 0000:40\nhost 00.0\nroot 01.0\n amd 00.0\n"
    "bus 0001:00\nroot 01.0\n up 00.0\n  down 00.0\n   nvidia 00.0\n  down 01.0\n   nvidia 00.0"
)


def relations(report):
    return [(pair["a"], pair["b"], pair["relation"]) for pair in report["pairs"]]


@pytest.mark.parametrize("forms", [["-tv"], ["-tvnn"], ["-t", "-nn"], ["-nn", "-tv"], ["-PPnn"]])
def test_the_tree_from_a_drawing_or_from_paths(build, check, forms):
    machine = build(TWO_ROOT_BUSES)
    expected = relations(check(machine.lspci("-nnvvv")).json)
    result = check(*map(machine.lspci, forms))
    assert len(expected) == 10 and relations(result.json) == expected
    assert result.status == 3
    for pair in result.json["pairs"]:
        assert pair["relation"] != "PIX" or pair["route"] == pair["verdict"] == "unknown"


def test_a_drawing_survives_markdown_and_lost_indentation(machine, check):
    tree = machine.lspci("-tvnn")
    expected = timeless(check(tree))
    assert relations(expected) == relations(machine.check())
    for backslash in (b"", b"\\\\"):
        assert timeless(check(re.sub(rb" +", b" ", tree.replace(b"\\", backslash)))) == expected


def test_a_drawing_without_names_or_with_lines_missing_is_unknown(build, check):
    machine = build(TWO_ROOT_BUSES)
    tree = machine.lspci("-t")
    assert check(tree).status == 3
    lines = tree.splitlines(keepends=True)
    first_end = next(number for number, line in enumerate(lines) if b"\\" in line)
    for kept in (lines[:2], lines[:first_end] + lines[first_end + 1:]):
        result = check(b"".join(kept), machine.lspci("-nn"))
        assert "cut or damaged" in summaries(result, "inventory.incomplete")[0]


def test_a_drawing_beside_whole_output_changes_only_the_headline(machine, check):
    text = machine.lspci("-nnvvv")
    for form in ("-t", "-tv", "-PP"):
        drawn, plain = timeless(check(machine.lspci(form) + text)), timeless(check(text))
        assert {**drawn, "summary": None} == {**plain, "summary": None}


def test_filtered_paths_put_each_gpu_beside_its_nic(check):
    gpu = "Processing accelerators [1200]: Accelerator [1002:74a1]"
    nic = "Ethernet controller [0200]: Adapter [15b3:1021]"
    result = check(
        f"00:01.1/01:00.0/02:00.0/03:00.0 {gpu}\n20:01.1/21:00.0/22:00.0/23:00.0 {gpu}\n"
        f"00:01.1/01:00.0/02:01.0/04:00.0 {nic}\n20:01.1/21:00.0/22:01.0/24:00.0 {nic}\n"
    )
    assert result.status == 3
    assert [(row["gpu"], row["nic"], row["relation"]) for row in result.json["nics"]] == [
        ("0000:03:00.0", "0000:04:00.0", "PIX"),
        ("0000:23:00.0", "0000:24:00.0", "PIX"),
    ]


def test_gpus_alone_without_their_bridges_are_unknown(machine, check):
    blocks = machine.lspci("-nnvvv", "-d", "1002::0300").split(b"\n\n")
    result = check(b"\n\n..........\n\n".join(blocks))
    assert [peer["address"] for peer in result.json["peers"]] == GPUS
    assert result.status == 3 and result.json["pairs"][0]["verdict"] == "unknown"


@pytest.mark.parametrize(
    "message, code, severity",
    [
        ("NVRM: Xid (PCI:0000:9b:00): 119, pid=1, Timeout", "gpu.xid-driver", "warn"),
        ("NVRM: Xid (PCI:0000:9b:00): 79, GPU has fallen off the bus.", "gpu.fell-off-bus", "fail"),
        ("DMAR: [DMA Read] Request device [9b:00.0] fault addr 0x1000", "iommu.faults", "warn"),
        ("nvme 0000:9b:00.0: PCIe Bus Error: severity=Uncorrected (Fatal)", "aer.fatal", "warn"),
    ],
)
@pytest.mark.parametrize("start", ["", "[Mon Mar  3 10:00:00 2025] ", "Mar 03 10:00:00 n kernel: "])
def test_a_kernel_log_alone_gives_its_errors(check, start, message, code, severity):
    result = check(start + message)
    assert [(row["device"], row["severity"]) for row in findings(result.json, code)] == [
        ("0000:9b:00.0", severity)
    ]
    assert_asks_for_lspci(result)


def test_a_quiet_kernel_log_is_unknown(check):
    assert alarms(check(BOOT).json) == {"inventory.incomplete": "unknown"}


def test_the_drivers_own_prefix_is_no_host(check):
    log = "NVRM: GPU0 RPC history:\nNVRM: Xid (PCI:0000:9b:00): 119, pid=1\n"
    assert alarms(check(log).json)["gpu.xid-driver"] == "warn"


def test_a_cut_after_an_empty_port_of_a_switch(build, check):
    text = build("root 01.0\n up 00.0\n  down 08.0\n  down 10.0\n   nvidia 00.0").lspci("-nnvvv")
    text = text.replace(b"DLActive+", b"DLActive-").replace(b"LLActRep-", b"LLActRep+")
    cut = check(text[:text.index(b"\n02:10.0 ") + 1])
    assert cut.status and "among the ports" in summaries(cut, "inventory.incomplete")[0]


def test_a_cut_below_a_port_that_has_only_a_plain_window(build, check):
    text = build(TWO_ON_A_SWITCH).lspci("-nnvvv")
    text = re.sub(rb"Prefetchable memory behind bridge: .*\n", b"", text)
    text = re.sub(rb"Memory behind bridge: .*", b"Memory behind bridge: fc000000-fc2fffff", text)
    cut = check(text[:text.index(b"\n04:00.0 ") + 1])
    assert "below 0000:02:10.0" in summaries(cut, "inventory.incomplete")[0]


def test_a_gpu_that_another_file_shows_dead_is_not_forgotten(build, check):
    text = build(TWO_ON_A_SWITCH).lspci("-nnvvv")
    dead = "04:00.0 Unassigned class [ffff]: Illegal Vendor ID Device [ffff:ffff] (rev ff)\n"
    for texts in (text, dead), (dead, text):
        assert "inventory.unresponsive" in alarms(check(*texts).json)


def iommu_log(mode):
    return BOOT + b"[    1.000000] iommu: Default domain type: " + mode + b"\n"


@pytest.mark.parametrize("others, cause", [
    ([nvidia_details("03", device="2330")], "a GPU that lspci's output does not"),
    ([iommu_log(b"Translated"), iommu_log(b"Passthrough")], "different IOMMU modes"),
    ([nvlinks(4, 2), nvlinks(4, 4)], "both up and inactive"),
    ([nvidia_matrix("X SYS", "SYS X").partition("\n")[2]], "lacks its header"),
])
def test_files_that_cannot_all_be_believed_are_unknown(build, check, others, cause):
    result = check(build(TWO_ON_A_SWITCH).lspci("-nnvvv"), *others)
    assert cause in summaries(result, "inventory.incomplete")[0]


def test_two_bug_reports_in_one_file_are_refused(machine, check):
    report = b"____\nStart of NVIDIA bug report\n" + machine.lspci("-nnvvv")
    assert_refused(check(report + report), "several bug reports")


TRANSLATED = b"[    0.412345] iommu: Default domain type: Translated\n"
END_OF_BOOT = b"[    2.000000] Freeing unused kernel image (initmem) memory: 2772K\n"
GROUP = b"[    0.500000] pci 0000:03:00.0: Adding to iommu group 9\n"


@pytest.mark.parametrize("log, mode", [
    (TRANSLATED, "translated"),
    (TRANSLATED[15:], "translated"),
    (BOOT + TRANSLATED, "translated"),
    (TRANSLATED.replace(b"Translated", b"Passthrough"), "passthrough"),
    (BOOT + TRANSLATED + GROUP + END_OF_BOOT, "translated"),
    (BOOT + TRANSLATED + END_OF_BOOT, "off"),
    (BOOT + END_OF_BOOT + BOOT + TRANSLATED, "translated"),
    (b"[    0.000000] Command line: ro amd_iommu=off\n" + TRANSLATED, "off"),
    (b"[    0.000000] Command line: ro intel_iommu=off\n" + TRANSLATED, "translated"),
    (b"dmesg:\n" + BOOT + TRANSLATED, "translated"),
    (BOOT + TRANSLATED + b"[...]\n" + END_OF_BOOT, "translated"),
    (BOOT + END_OF_BOOT, None),
])
def test_the_iommu_is_off_only_if_a_whole_log_shows_no_group(build, check, log, mode):
    text = build(two_of("nvidia", "10de:26b1")).lspci("-nnDxxxx")
    report = check(text, log).json
    assert [peer["iommu"] for peer in report["peers"]] == [mode] * 2
    assert mode != "translated" or report["pairs"][0]["verdict"] != "good"


NO_DRIVER = b"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n"


def test_a_gpu_without_a_driver_is_named_if_the_text_shows_that(build, check):
    def driverless(*texts):
        return [finding["device"] for finding in findings(check(*texts).json, "driver.none")]

    bound = build(two_of("nvidia", "10de:1e04")).lspci("-nnvvv")
    line = b"\tKernel driver in use: nvidia\n"
    neither = re.sub(rb"\tKernel (driver|modules).*\n", b"", bound)
    assert bound.count(line) == 2 and driverless(bound) == []
    assert driverless(bound.replace(line, b"", 1)) == ON_THE_SWITCH[:1]
    assert driverless(bound[:bound.rindex(line)]) == []
    assert driverless(neither) == []
    assert driverless(neither, NO_DRIVER) == ON_THE_SWITCH
    report = b"Start of NVIDIA bug report log file.\n____\n" + neither + b"____\n" + NO_DRIVER
    assert driverless(report) == ON_THE_SWITCH


def test_blank_lines_alone_are_refused_and_change_nothing_else(machine, check):
    assert_refused(check(b"\n" * 2**24), "no PCI device found")
    text = machine.lspci("-nnvvv")
    assert timeless(check(text.replace(b"\n\n", b"\n \r\n" * 999))) == timeless(check(text))


def test_the_headline_says_what_the_file_leaves_open(build, check):
    def caveat(*texts):
        return check(*texts).json["summary"].partition("; the file ")[2]

    machine = build(two_of("nvidia", "10de:26b1") + "bus 0000:80\n" + TWO_ON_A_SWITCH)
    whole, tree = machine.lspci("-nnDvvv"), machine.lspci("-t")
    cut = whole[:whole.index(b"\n0000:80:")]
    log = TRANSLATED.replace(b"Translated", b"Passthrough") + GROUP
    assert check(whole).status == 1 and check(cut + b"\n").status == 0
    assert caveat(cut + b"\n") == "lacks the IOMMU's mode and may not show the whole machine"
    assert caveat(whole, log) == "may not show the whole machine"
    assert caveat(whole, tree) == "lacks the IOMMU's mode"
    assert caveat(cut, tree, log) == "does not show the whole machine"
    assert caveat(nvlinks(4, 4)) == "lacks the IOMMU's mode and does not show the whole machine"
    assert caveat(whole, tree, log) == caveat(machine.p2pctl("capture").out) == ""
    assert "file" not in machine.check()["summary"]
    capture = machine.p2pctl("capture").json | {"complete": False}
    assert caveat(json.dumps(capture)) == "does not show the whole machine"
