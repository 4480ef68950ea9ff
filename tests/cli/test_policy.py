"""Policy and settings files: how they merge, what they forgive and what they refuse."""

import pytest

from harness import GPUS, PORTS, ROOT_PORT, TOP, alarms, findings, p2pctl

CLEAN = """\
# Grüße
acs:
  - name: mine
    match: { id: "1000:c010", address: "0000:04:1a.0" }
    want: { request-redirect: false }
peers:
  - name: gpus
    match: { class: gpu }
    bar: 32G
    link: { generation: 4, width: 16 }
"""
SPELLINGS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "no final newline": CLEAN.rstrip().encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "document marks": f"---\n{CLEAN}...\n".encode(),
    **{
        new: CLEAN.replace(old, new).encode()
        for old, new in [
            ("1000:c010", "1000:C010"),
            ("1000:c010", "0x1000:0xc010"),
            ('"1000:c010"', "1000:c010"),
            ('"1000:c010"', "[1000:c010]"),
            ('"0000:04:1a.0"', "04:1A.0"),
            ("32G", "32GB"),
            ("32G", "32 GiB"),
            ("false", "off"),
            ("4, width: 16", "Gen4, width: x16"),
        ]
    },
}


def merged(machine):
    result = machine.p2pctl("validate", "--json")
    assert result.status == 0, result.err
    return result.json["policy"]


def rules(machine):
    return {port["address"]: port["rule"] for port in machine.check()["ports"] if port["rule"]}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_mean_the_same(machine, spelling):
    machine.policy(SPELLINGS[spelling])
    policy = merged(machine)
    assert policy["acs"][1] == {
        "name": "mine",
        "want": {"request-redirect": False},
        "match": {"id": ["1000:c010"], "address": ["0000:04:1a.0"]},
    }
    assert policy["peers"] == [
        {
            "name": "gpus",
            "match": {"class": ["gpu"]},
            "bar": "32G",
            "link": {"generation": 4, "width": 16},
        }
    ]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
MISTAKES = [
    ("acs:\n  - match: {swich: any}\n", ":2:13: unknown key 'swich'; did you mean 'switch'"),
    ("acs:\n- match: {port: root}\n  want: claer", ":3:9: unknown value 'claer'; did you mean 'cl"),
    ("acs: [{match: {switch: pex88096}, want: clear}]", "did you mean 'pex880xx'"),
    ("acs: [{match: {}, want: clear}]", ":1:15: an empty 'match'"),
    ("acs: [{match: {id: []}, want: clear}]", "'id' has no value"),
    ("acs: [{match: {port: root}}]", "has no 'want'"),
    ("acs: [{want: clear}]", "has no 'match'"),
    ("acs: [{match: {class: gpu}, want: clear}]", "did you mean 'leads-to'"),
    ("acs: [{match: {id: 1000}, want: clear}]", "'1000' is not a PCI ID"),
    ("peers: [{match: {address: 41:20.0}}]", "is not a PCI address"),
    ("peers: [{match: {class: gpu}, bar: 32}]", "'32' is not a size"),
    ("peers: [{match: {class: gpu}, count: -1}]", "'-1' is not a whole number"),
    ("ignore: [{code: acs.redirect}]", "did you mean 'acs.redirects'"),
    ("iommu: off\niommu: any\n", ":2:1: 'iommu' is given twice"),
    ("iommu:\n", "a value is missing"),
    ("version: 2", "unknown policy version '2'"),
    ("acs:\n\t- x", "indent with spaces"),
    ("vfio: ignore\n---\nvfio: protect", "a second YAML document"),
    ("machine: {hostname: other}\nvfio: ignor", "did you mean 'ignore'"),
    ('"\\e[2J": 1', "unknown key '\\x1b[2J'"),
    ("acs: " + "[" * 100000, "nested deeper than 32"),
    (BOMB, "aliases expanded"),
    ("#" * (2**20 + 1), "limit of 1 MiB"),
]


@pytest.mark.parametrize("text, message", MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_named_and_nothing_is_written(machine, text, message):
    path = machine.policy(text)
    before = machine.hardware()
    result = machine.p2pctl("apply")
    assert result.status == 1 and str(path) in result.err and message in result.err
    assert machine.hardware() == before


def test_a_broken_policy_fails_the_check_and_a_missing_file_is_bad_input(machine):
    path = machine.policy("nonsense: 1")
    assert alarms(machine.check())["policy.broken"] == "fail"
    assert p2pctl("--root", machine.root, "validate", path).status == 1
    assert machine.p2pctl("check", "--policy", path).status == 2
    assert machine.p2pctl("validate", "/nonexistent.yaml").status == 2


@pytest.mark.parametrize(
    "text",
    [
        b"[Daemon]\nMode=audit\nPollInterval=1500ms",
        b"\xef\xbb\xbf[Daemon]\r\nMode = Audit\r\nPollInterval = 1.5s\r\n",
        b'[daemon]\n  mode="audit"  # for now\n  PollInterval=1.5 ; seconds\n#' + b"-" * 999,
        "[Daemon]\nMode=audit\nPollInterval=1.5s\n".encode("utf-16"),
        b"[ Daemon ] # old Mac\r# off\rMode=audit\rPollInterval=1.5s\n",
        b"[Daemon]\nMode=enforce\nPollInterval=2s\nMode=audit\nMode=audit\nPollInterval=1.5s",
    ],
)
def test_settings_spellings(machine, text):
    machine.write("etc/p2pd/p2pd.conf", text)
    assert machine.p2pctl("validate", "--json").json["settings"] == {
        "mode": "audit",
        "poll_interval_ms": 1500,
        "recheck_interval_ms": 60000,
    }


@pytest.mark.parametrize(
    "text, message",
    [
        ("[Daemon]\nMode=audti", ":2: unknown value 'audti'; did you mean 'audit'"),
        (
            "[Daemon]\n\n PolInterval=1s",
            ":3: unknown key 'PolInterval'; did you mean 'PollInterval'",
        ),
        ("[Deamon]\n", ":1: unknown section 'Deamon'; did you mean 'Daemon'"),
        ("[Daemon]\nPollInterval=0", ":2: '0' is not a time"),
        ("Mode=audit", "needs a [Daemon] line"),
        ("[Daemon]\naudit", ":2: expected"),
        ("[Daemon]\r\n\r\nMode=x\r\nLogLevel=y", ":3: unknown value 'x'"),
        ("[Daemon]\nMode=audit\n[Daemon]\nmode=Enforce", ":4: Mode=enforce contradicts"),
        ("[Daemon]\nLogLevel=info" + " " * 200 + "Mode=audit", ":2: the line is too long"),
        ("\f[Daemon] Mode=audit", ":1: expected"),
        ("[Daemon]\nLogLevel=info Mode=audit", ":2: unknown value"),
    ],
)
def test_settings_mistakes(machine, text, message):
    machine.write("etc/p2pd/p2pd.conf", text)
    assert message in machine.p2pctl("apply").err
    assert machine.all_acs() == {0x1D}


def test_an_empty_etc_manages_only_the_switch(machine):
    assert rules(machine) == dict.fromkeys(PORTS, "pex880xx")


def test_etc_beats_run_and_names_give_the_order(machine):
    machine.write("run/p2pd/policy.d/50-test.yaml", "vfio: ignore")
    machine.write("run/p2pd/policy.d/60-late.yml", "iommu: any\ncmdline: b")
    machine.policy("iommu: off\ncmdline: [a]")
    machine.policy("broken", "70-backup.yaml~")
    policy = merged(machine)
    assert (policy["vfio"], policy["iommu"], policy["cmdline"]) == ("protect", "any", ["a", "b"])


def test_an_empty_file_or_a_link_to_null_masks(machine):
    path = machine.policy("", "10-pex880xx.yaml")
    assert merged(machine)["acs"] == []
    path.unlink()
    path.symlink_to("/dev/null")
    assert merged(machine)["acs"] == []


def test_a_name_replaces_and_the_last_match_decides(machine):
    machine.policy(
        """acs:
      - {name: all, match: {port: [root, downstream], leads-to: gpu}, want: keep}
      - {name: pex880xx, match: {address: 02:00.0}, want: clear}"""
    )
    found = rules(machine)
    assert (found[ROOT_PORT], found[PORTS[0]], found[PORTS[1]]) == ("all", "pex880xx", "all")
    assert "0000:02:08.0" not in found


@pytest.mark.parametrize(
    "condition, applies",
    [
        ("hostname: 'sim*'", True),
        ("hostname: [a, b]", False),
        ("board: 'TRX40 *'", True),
        ("hostname: 'sim*', product: x", False),
    ],
)
def test_machine_selects_files(machine, condition, applies):
    machine.write("sys/class/dmi/id/board_name", "TRX40 Creator\n")
    machine.policy(f"machine: {{{condition}}}\nvfio: ignore")
    assert (merged(machine)["vfio"] == "ignore") == applies


def test_ignored_findings_stay_listed_as_info(machine):
    machine.policy(f"ignore: [{{check: acs}}, {{code: route.redirected, device: '{GPUS[1]}'}}]")
    report = machine.check()
    assert report["state"] == "ok"
    assert [finding["ignored"] for finding in findings(report, "acs")] == [True] * 7


def test_each_peers_rule_counts_its_own_matches(machine):
    machine.p2pctl("apply")
    machine.policy(
        """peers:
      - {name: two, match: {id: 1002:7551}, count: 2}
      - {name: four, match: {class: gpu}, count: 4}"""
    )
    (finding,) = findings(machine.check(), "inventory")
    assert finding["severity"] == "fail" and "'four' matches 2 devices" in finding["summary"]


def test_the_printed_policy_reads_back_the_same(machine):
    machine.policy(CLEAN + "ignore: [{check: link, device: 41:00.0}]\ncmdline: ['pci=a;b']")
    before = merged(machine)
    machine.policy(machine.p2pctl("validate").out)
    assert merged(machine) == before


MIXED = """
    root 01.0
      up 00.0 id=10b5:8747
        down 08.0 id=10b5:8747
          nvidia 00.0
        down 09.0 id=10b5:8747
          nvidia 00.0
        down 0a.0 id=10b5:8747
          nic 00.0
        down 0b.0 id=10b5:8747
          nvme 00.0
"""


@pytest.mark.parametrize(
    "profile, written, state",
    [
        ("any-switch", ["02:08.0", "02:09.0"], "warn"),
        ("gpu-nic", ["02:08.0", "02:09.0", "02:0a.0"], "ok"),
        ("root-ports", ["00:01.0"], "fail"),
        ("vm-host", [], "warn"),
    ],
)
def test_profiles(build, profile, written, state):
    machine = build(MIXED)
    machine.policy((TOP / f"conf/profiles/{profile}.yaml").read_text())
    report = machine.p2pctl("apply", "--json").json
    assert [change["address"][5:] for change in report["changes"]] == written
    assert report["state"] == state


@pytest.mark.parametrize(
    "family, id",
    [
        ("pex880xx", "1000:c012"),
        ("pex890xx", "1000:c030"),
        ("plx87xx", "10b5:8796"),
        ("plx97xx", "10b5:9797"),
        ("switchtec", "11f8:4052"),
        ("asmedia", "1b21:2824"),
    ],
)
def test_switch_families(build, family, id):
    machine = build(f"root 01.0\n up 00.0 id={id}\n  down 00.0 id={id}")
    assert bool(rules(machine)) == (family == "pex880xx")
    machine.policy(f"acs: [{{name: it, match: {{switch: {family}}}, want: clear}}]")
    assert rules(machine) == {"0000:02:00.0": "it"}


@pytest.mark.parametrize("name", ["p2pd.conf", "P2PD.CONF"])
def test_validate_knows_settings_by_their_extension(scratch, name):
    (scratch / name).write_text("[Daemon]\nMode=audit\n")
    assert p2pctl("validate", "--json", scratch / name).json["settings"]["mode"] == "audit"
