"""--from: the tables of nvidia-smi, rocm-smi and amd-smi, alone and beside other files."""

import json

import pytest
from jsonschema import Draft7Validator

from cli.pastes import (ON_THE_SWITCH, TWO_ON_A_SWITCH, assert_asks_for_lspci, assert_refused,
                        nvidia_details, nvidia_matrix, nvlinks, prefixed, summaries, timeless,
                        two_of)
from harness import TOP, alarms, findings, p2pctl

LINKABLE = TWO_ON_A_SWITCH.replace("nvidia 00.0", "nvidia 00.0 id=10de:2230")


def rocm_matrix(*rows):
    header = " ".join(f"GPU{number}" for number in range(len(rows)))
    text = ""
    for title, cells in (("Hops", ["2 " * len(rows)] * len(rows)), ("Link Type", rows)):
        text += f"==== {title} between two GPUs ====\n    {header}\n"
        text += "".join(f"GPU{number}  {row}\n" for number, row in enumerate(cells)) + "\n"
    return text


def test_a_matrix_alone_gives_its_relations_and_is_unknown(check):
    text = nvidia_matrix("X NODE SYS SYS", "NODE X SYS SYS", "SYS SYS X NV4", "SYS SYS NV4 X")
    for paste in (text, text.expandtabs(), text.replace("\x1b", ""), prefixed(b"n", text.encode())):
        result = check(paste)
        assert result.status == 3 and summaries(result, "route.table") == [
            "nvidia-smi shows 4 GPUs, by its own numbers: "
            "NODE for 0-1; NVLink for 2-3; SYS for every other pair"
        ]
        assert_asks_for_lspci(result)


@pytest.mark.parametrize("form", ["lspci", "bug report", "capture"])
@pytest.mark.parametrize(
    "cell, transport, disagreement",
    [("PIX", "pcie", []), ("NV4", "nvlink", []), ("PXB", "pcie", ["info"]),
     ("SYS", "pcie", ["unknown"])],
)
def test_a_matrix_beside_the_tree(build, check, form, cell, transport, disagreement):
    machine = build(LINKABLE)
    matrix = nvidia_matrix(f"X {cell}", f"{cell} X")
    if form == "bug report":
        result = check(machine.lspci("-nnvvv") + b"________\n\n" + matrix.encode())
    elif form == "capture":
        result = check(matrix, machine.p2pctl("capture").out)
    else:
        result = check(matrix, machine.lspci("-nnvvv"))
    assert result.json["pairs"][0]["transport"] == transport
    assert [found["severity"] for found in findings(result.json, "route.disagrees")] == disagreement


def test_a_table_with_more_gpus_shows_that_lspci_is_cut(build, check):
    text = build(TWO_ON_A_SWITCH).lspci("-nnvvv")
    three = nvidia_matrix("X NV4 SYS", "NV4 X SYS", "SYS SYS X")
    for table in (three, nvlinks(4, 4, 4), nvidia_details("03", "04", "81")):
        result = check(text, table)
        assert "inventory.incomplete" in alarms(result.json)
        assert result.json["pairs"][0]["transport"] == "pcie"


@pytest.mark.parametrize("version, is_unsafe", [("545.23.08", True), ("580.178.04", False)])
def test_the_details_give_the_drivers_version(build, check, version, is_unsafe):
    text = build(TWO_ON_A_SWITCH.replace("nvidia 00.0", "nvidia 00.0 id=10de:2684")).lspci("-nnvvv")
    details = f"Driver Version     : {version}\n" + nvidia_details("03", "04", device="2684")
    assert bool(findings(check(text, details).json, "advisory.geforce40-driver-545")) == is_unsafe


def test_a_list_of_nvlinks_that_is_cut_is_unknown(build, check):
    text, whole = build(LINKABLE).lspci("-nnvvv"), nvlinks(4, 4)
    start, link, end = whole.rpartition("\tLink 2: 25 GB/s\n")
    for files in ([start], [text, start]):
        result = check(*files)
        assert "inventory.incomplete" in alarms(result.json)
        assert findings(result.json, "fabric.inactive") == []
    assert "inventory.incomplete" not in alarms(check(text, whole).json)
    assert alarms(check(text, start + end).json)["fabric.inactive"] == "warn"


def test_inactive_nvlinks_alone_and_beside_lspci(build, check):
    alone = check(nvlinks(4, 3, 4))
    assert alarms(alone.json)["fabric.inactive"] == "warn"
    [inactive] = findings(alone.json, "fabric.inactive")
    assert inactive["device"] == alone.json["peers"][1]["address"]
    assert inactive["summary"] == "3 of its NVLinks are up, where a GPU like it has 4"
    assert alarms(check(nvlinks(2, 2)).json) == {"inventory.incomplete": "unknown"}
    machine = build(LINKABLE)
    # With more GPUs than lspci shows, the table's numbers match no addresses.
    assert summaries(check(machine.lspci("-nnvvv"), nvlinks(4, 3, 4)), "fabric.inactive") == [
        "nvidia-smi's GPU 1 has 3 NVLinks up, where a GPU like it has 4"
    ]
    for other in (machine.lspci("-nnvvv"), machine.p2pctl("capture").out):
        beside = findings(check(other, nvlinks(4, 3)).json, "fabric.inactive")
        assert [(row["device"], row["severity"]) for row in beside] == [("0000:04:00.0", "warn")]


def test_lines_that_a_terminal_has_padded_or_a_forum_indented_read_the_same(check):
    for text in (nvidia_details("03"), nvlinks(4, 3), nvidia_matrix("X NV4", "NV4 X")):
        padded = "".join(f"    {line}  \n" for line in text.splitlines())
        assert timeless(check(padded)) == timeless(check(text))


def test_nvidia_details_alone_and_with_a_tree(build, check):
    alone = check(nvidia_details("04", "03"))
    assert alone.status == 3
    peers = alone.json["peers"]
    assert [(peer["address"], peer["id"], peer["bar"]["bytes"]) for peer in peers] == [
        ("0000:03:00.0", "10de:2204", 2**28),
        ("0000:04:00.0", "10de:2204", 2**28),
    ]
    machine = build(TWO_ON_A_SWITCH)
    report = check(machine.lspci("-t"), machine.lspci("-nn"),
                   nvidia_details("03", "04", device=machine.check()["peers"][0]["id"][5:])).json
    link = report["peers"][0]["link"]
    assert (link["generation"], link["width"]) == (3, 8)


def test_rocm_smi_alone_and_beside_lspci(build, check):
    machine = build(two_of("amd", "1002:738c"))
    alone = check(rocm_matrix("0 PCIE PCIE", "PCIE 0 PCIE", "PCIE PCIE 0"))
    assert alone.status == 3 and summaries(alone, "route.table") == [
        "rocm-smi shows 3 GPUs, by its own numbers: PCIe for every pair"
    ]
    for cell in ("XGMI", "PCIE"):
        report = check(machine.lspci("-nnvvv"), rocm_matrix(f"0 {cell}", f"{cell} 0")).json
        assert report["pairs"][0]["transport"] == cell.lower()


def test_two_matrices_that_differ_are_unknown(build, check):
    text = build(TWO_ON_A_SWITCH).lspci("-nnvvv")
    result = check(text, nvidia_matrix("X PIX", "PIX X"), nvidia_matrix("X NV4", "NV4 X"))
    assert "contradict" in summaries(result, "inventory.incomplete")[0]


def amd_matrix(addresses, *rows, title="LINK TYPE"):
    text = f"{title} TABLE:\n{'':13}{' '.join(addresses)}\n"
    return text + "".join(f"{address} {row}\n" for address, row in zip(addresses, rows)) + "\n"


def nvidia_table(*buses):
    rule = "+" + "-" * 60 + "+\n"
    top = "| NVIDIA-SMI 545.23.08   Driver Version: 545.23.08   CUDA Version: 12.3 |\n"
    return rule + top + "".join(
        f"|   {number}  NVIDIA GeForce RTX 4090     Off |   00000000:{bus}:00.0 Off |   N/A |\n"
        f"| 30%   35C    P8    20W /  450W |      1MiB /  24564MiB |   0%   Default |\n{rule}"
        for number, bus in enumerate(buses)
    ) + "|    0   N/A  N/A      1234      C   python      100MiB |\n"


def pairs_of(result):
    labels = {peer["address"]: peer["label"] for peer in result.json["peers"]}
    return [(labels[pair["a"]], labels[pair["b"]], pair["relation"], pair["transport"])
            for pair in result.json["pairs"]]


THREE_AMD = ["0000:0c:00.0", "0000:22:00.0", "0000:38:00.0"]
ONE_XGMI_PAIR = [("gpu0", "gpu1", None, "pcie"), ("gpu0", "gpu2", None, "pcie"),
                 ("gpu1", "gpu2", None, "xgmi")]
TWO_ON_PCIE = [("gpu0", "gpu1", None, "pcie")]
TABLES = {
    "topo -m": (nvidia_matrix("X PIX SYS", "PIX X NV4", "SYS NV4 X"),
                [("gpu0", "gpu1", "PIX", "pcie"), ("gpu0", "gpu2", "SYS", "pcie"),
                 ("gpu1", "gpu2", None, "nvlink")]),
    "after a prompt": ("$ nvidia-smi topo -m" + nvidia_matrix("X PHB", "PHB X"),
                       [("gpu0", "gpu1", "PHB", "pcie")]),
    "one GPU": (nvidia_matrix("X"), []),
    "topo -p2p": (" \tGPU0\tGPU1\t\n GPU0\tX\tOK\t\n GPU1\tOK\tX\t\n", TWO_ON_PCIE),
    "nvlink -s": (nvlinks(4, 4), [("gpu0", "gpu1", None, "nvlink")]),
    "nvidia-smi": (nvidia_table("01", "41"), TWO_ON_PCIE),
    "both": (nvidia_table("01", "41") + nvidia_matrix("X NV4", "NV4 X"),
             [("gpu0", "gpu1", None, "nvlink")]),
    "rocm-smi": (rocm_matrix("0 PCIE PCIE", "PCIE 0 XGMI", "PCIE XGMI 0"), ONE_XGMI_PAIR),
    "only hops": (rocm_matrix("0 PCIE", "PCIE 0").partition("\n\n")[0], TWO_ON_PCIE),
    "amd-smi": (amd_matrix(THREE_AMD, "0 2 2", "2 0 1", "2 1 0", title="HOPS")
                + amd_matrix(THREE_AMD, "SELF PCIE PCIE", "PCIE SELF XGMI", "PCIE XGMI SELF"),
                ONE_XGMI_PAIR),
    "unsorted": (amd_matrix(THREE_AMD[::-1], "SELF XGMI PCIE", "XGMI SELF PCIE", "PCIE PCIE SELF"),
                 ONE_XGMI_PAIR),
    "partitions": (amd_matrix(["0000:0c:00.0", "0000:0c:00.1", "0000:22:00.0"],
                              "SELF XGMI PCIE", "XGMI SELF PCIE", "PCIE PCIE SELF"), TWO_ON_PCIE),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_alone_gives_its_gpus_and_pairs_as_unknown(check, name):
    text, expected = TABLES[name]
    result = check(text)
    assert result.status == 3 and result.json["peers"] and pairs_of(result) == expected
    assert {pair["verdict"] for pair in result.json["pairs"]} <= {"unknown"}
    assert alarms(result.json) == {"inventory.incomplete": "unknown"}
    schema = json.loads((TOP / "lib/report/report.schema.json").read_text())
    Draft7Validator(schema).validate(result.json)
    assert timeless(check(text.expandtabs().replace("\n", "  \r\n"))) == timeless(result)


def test_a_table_gives_addresses_only_if_it_has_them(check):
    def peers(name):
        return [(peer["address"], peer["name"]) for peer in check(TABLES[name][0]).json["peers"]]

    assert peers("amd-smi") == [(address, None) for address in THREE_AMD]
    assert peers("both") == [(f"0000:{bus}1:00.0", "NVIDIA GeForce RTX 4090") for bus in "04"]
    assert peers("nvlink -s") == [("ffffffff:00:00.0", "Model"), ("ffffffff:01:00.0", "Model")]


@pytest.mark.parametrize("verb", [["check", "--verbose"], ["topo"], ["explain", "gpu0", "gpu1"]])
def test_a_placeholder_address_is_never_printed(verb):
    text = nvidia_matrix("X SYS", "SYS X") + nvlinks(4, 3)
    out = p2pctl(*verb, "--from", "-", stdin=text.encode()).out
    assert "gpu1" in out and "ffffffff" not in out


def test_the_plain_table_gives_the_drivers_version(build, check):
    text = build(two_of("nvidia", "10de:2684")).lspci("-nnvvv")
    assert findings(check(text, nvidia_table("03", "04")).json, "advisory.geforce40-driver-545")


@pytest.mark.parametrize("form", ["lspci", "capture"])
@pytest.mark.parametrize("maker, device, table, message", [
    ("nvidia", "10de:2206", nvidia_matrix("X NV12", "NV12 X"), "(10de:2206) NVLink, which"),
    ("nvidia", "10de:2684", nvlinks(4, 4), "(10de:2684) NVLink, which"),
    ("nvidia", "10de:2204", nvidia_matrix("X NV12", "NV12 X"), "at most 4 NVLinks"),
    ("nvidia", "10de:20b5", nvidia_matrix("X NV18", "NV18 X"), "at most 12 NVLinks"),
    ("amd", "1002:7551", rocm_matrix("0 XGMI", "XGMI 0"), "(1002:7551) xGMI, which"),
    ("amd", "1002:744c", amd_matrix(ON_THE_SWITCH, "SELF XGMI", "XGMI SELF"), "amd-smi is not"),
], ids=["3080", "4090", "3090", "A100", "rocm-smi", "amd-smi"])
def test_links_that_the_cards_cannot_have_are_refused(build, check, form, maker, device, table,
                                                      message):
    machine = build(two_of(maker, device))
    other = machine.lspci("-nnvvv") if form == "lspci" else machine.p2pctl("capture").out
    assert_refused(check(other, table), message)
    assert_refused(check(table, other), "is not of this machine")


@pytest.mark.parametrize("device, cell", [("2204", "NV4"), ("20b5", "NV12"), ("1db2", "NV2"),
                                          ("3f00", "NV36")])
def test_links_that_a_card_may_have_are_believed(build, check, device, cell):
    text = build(two_of("nvidia", f"10de:{device}")).lspci("-nnvvv")
    [pair] = check(text, nvidia_matrix(f"X {cell}", f"{cell} X")).json["pairs"]
    assert pair["transport"] == "nvlink"


@pytest.mark.parametrize("table", [
    nvidia_matrix("X SYS SYS", "SYS X SYS", "SYS SYS X"), rocm_matrix("0 PCIE", "PCIE 0"),
    amd_matrix(ON_THE_SWITCH, "SELF PCIE", "PCIE SELF"),
], ids=["one more", "rocm-smi", "amd-smi"])
def test_a_table_with_a_gpu_that_a_capture_lacks_is_refused(build, check, table):
    machine = build(two_of("nvidia", "10de:2230"))
    assert_refused(check(machine.p2pctl("capture").out, table), "the capture")
    assert "inventory.incomplete" in alarms(check(machine.lspci("-nnvvv"), table).json)


@pytest.mark.parametrize("tables", [
    [nvidia_matrix("X NV4", "PIX X")],
    [nvidia_matrix("X PIX", "PIX X"), nvidia_matrix("X NV4", "NV4 X")],
    [nvlinks(4, 2), nvlinks(4, 4)],
], ids=["lopsided", "two matrices", "two lists"])
def test_tables_that_contradict_themselves_make_no_pair_good(build, check, tables):
    machine = build(two_of("nvidia", "10de:2230"))
    for other in (machine.lspci("-nnvvv"), machine.p2pctl("capture").out):
        [pair] = check(other, *tables).json["pairs"]
        assert (pair["transport"], pair["verdict"]) == ("pcie", "unknown")


@pytest.mark.parametrize("cell, verdict", [("OK", "good"), ("NS", "good"), ("CNS", "refused"),
                                           ("GNS", "refused"), ("TNS", "refused")])
def test_the_refusals_in_nvidias_table_of_p2p(build, check, cell, verdict):
    text = build(two_of("nvidia", "10de:26b1")).lspci("-nnvvv")
    table = f"\tGPU0\tGPU1\n GPU0\tX\t{cell}\n GPU1\t{cell}\tX\n"
    assert check(text, table).json["pairs"][0]["verdict"] == verdict


@pytest.mark.parametrize("link, verdict", [("PIX", "refused"), ("NV4", "good"), (None, "unknown")])
def test_a_refusal_between_cards_that_take_nvlink(build, check, link, verdict):
    text = build(two_of("nvidia", "10de:2230")).lspci("-nnvvv")
    links = [nvidia_matrix(f"X {link}", f"{link} X")] if link else []
    report = check(text, nvidia_matrix("X CNS", "CNS X"), *links).json
    assert report["pairs"][0]["verdict"] == verdict


def test_a_bridge_joins_only_two_cards(build, check):
    third = "  down 02.0 acs=0000\n   nvidia 00.0 id=10de:2331\n"
    text = build(two_of("nvidia", "10de:2331") + third).lspci("-nnvvv")
    table = nvidia_matrix("X NV12 NV12", "NV12 X NV12", "NV12 NV12 X")
    assert_refused(check(text, table), "only one other card")


@pytest.mark.parametrize("cell, verdict", [("ENABLED", "good"), ("DISABLED", "refused")])
def test_the_refusals_in_amds_table_of_access(build, check, cell, verdict):
    text = build(two_of("amd", "1002:7551")).lspci("-nnvvv")
    table = amd_matrix(ON_THE_SWITCH, f"ENABLED {cell}", f"{cell} ENABLED", title="ACCESS")
    assert check(text, table).json["pairs"][0]["verdict"] == verdict
