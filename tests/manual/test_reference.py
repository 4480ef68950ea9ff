"""Whatever the programs offer is in the manual and the completions.

Each list comes from a program or its source, so a new name fails here until it is documented.
"""

import json
import re
import shlex
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
import yaml

from harness import BUILD, ENVIRONMENT, GPUS, PORTS, TOP, p2pctl


def read(path):
    return (TOP / path).read_text()


def found(pattern, text):
    """Never empty, so that no test passes because the source changed its shape."""
    result = set(re.findall(pattern, text))
    assert result, pattern
    return result


def c_strings(path, name):
    """The strings in every array whose name matches."""
    return found(r'"([^"]+)"', "".join(found(rf"\b{name}\[\] = \{{([^;]*)\}};", read(path))))


def section(page, heading):
    mark = heading.split()[0]
    source = (BUILD if page == "p2pd-findings.7" else TOP) / f"man/{page}.scd"
    text = source.read_text().split(f"\n{heading}\n")[1]
    return re.split(rf"(?m)^#{{1,{len(mark)}}} ", text)[0]


def bold(text):
    return found(r"\*([\w.-]+)\*", text)


def entries(text):
    """The lines that head an indented paragraph."""
    return found(r"(?m)^(\*.*)\n\t", text)


def terms(text):
    return {term for entry in entries(text) for term in bold(entry)}


def members(document):
    """Every key, at any depth."""
    if isinstance(document, dict):
        return set(document) | members(list(document.values()))
    return set().union(*map(members, document)) if isinstance(document, list) else set()


def declared(schema):
    """Every property that a schema declares."""
    if not isinstance(schema, dict):
        return set()
    return set(schema.get("properties", ())).union(*map(declared, schema.values()))


def options_in(path):
    return {"--" + name for name in found(r'\{ "([\w-]+)", \w+_argument', read(path))}


OPTIONS = options_in("cli/main.c")
VERBS = found(r'\{\s*"([\w-]+)",[^{}]*\bverb_\w+,', read("cli/main.c"))
CHECKS = c_strings("lib/model/codes.c", "p2p_check_names")
KINDS = dict(re.findall(r'^ROW\((\w+), "(.+?)"', read("lib/model/kinds.def"), re.M))
CODES = set(KINDS.values())
POLICY_SCHEMA = json.loads(read("lib/config/policy.schema.json"))
GUIDES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
UNIVERSAL = {"--root", "--help", "--version"}


@pytest.mark.parametrize("page", sorted(path.name for path in TOP.glob("man/*.scd")))
def test_page_builds_and_is_installed(page):
    subprocess.run(["scdoc"], input=read("man/" + page).encode(), capture_output=True, check=True)
    assert f"'{page.removesuffix('.scd')}'" in read("man/meson.build")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", GUIDES + [TOP / "NEWS.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_verbs_and_options():
    usage = p2pctl("--help").out
    assert found(r"(?m)^  ([a-z][\w-]*) ", usage) == VERBS
    assert found(r"--[a-z-]+", usage) == OPTIONS
    assert found(r"(?m)^\*([\w-]+)\*.*\n\t", section("p2pctl.1", "# VERBS")) == VERBS
    assert terms(section("p2pctl.1", "# OPTIONS")) - {"-h"} == OPTIONS
    assert terms(section("p2pd.8", "# OPTIONS")) - {"-h"} == options_in("daemon/main.c")


def complete(*words, folder=TOP):
    """What bash offers for the last word."""
    script = f"""
        . {shlex.quote(str(TOP / "cli/completion/p2pctl.bash"))}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        read -r _ _ function _ < <(complete -p p2pctl)
        "$function" "$1"
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    result = subprocess.run(["bash", "-c", script, "bash", BUILD / "p2pctl", *words], cwd=folder,
                            env=ENVIRONMENT, capture_output=True, text=True, check=True)
    assert not result.stderr
    return set(result.stdout.splitlines()) - {""}


@pytest.mark.parametrize("verb", sorted(VERBS))
def test_options_of_verb(machine, verb):
    # Options are judged before operands, and these operands make every verb fail.
    values = {"--method": "all", "--format": "sh"}
    takes = {option for option in OPTIONS - UNIVERSAL if "does not take " + option
             not in machine.p2pctl(verb, option, values.get(option, "1"), "a", "b", "c").err}
    entry, = (line for line in entries(section("p2pctl.1", "# VERBS"))
              if line.startswith(f"*{verb}*"))
    zsh, = found(rf"(?m)^\t{verb} '(.*)'$", read("cli/completion/p2pctl.zsh"))

    assert bold(entry) - {verb} | {"--json"} == takes
    assert complete(verb, "--") == takes | UNIVERSAL
    assert {"--" + name for name in zsh.split()} == takes


def test_zsh_describes_everything():
    text = read("cli/completion/p2pctl.zsh")
    assert found(r"(?m)^\t'([\w-]+):", text) == VERBS
    assert found(r"(--[\w-]+)=?\[", text) == OPTIONS


def test_bash_completes_verbs():
    assert complete("") == VERBS
    assert complete("re") == {"reload", "restore"}
    assert complete("--root", "check", "--json", "to") == {"topo"}
    assert complete("--from", "=", "apply", "topo", "--d") == {"--dot"}
    assert complete("status", "") == set()


def test_bash_completes_values(scratch):
    (scratch / "a b.yaml").touch()
    (scratch / "above").mkdir()
    for words in (["check", "--from", "a"], ["--policy", "="], ["--from", "=", "a"],
                  ["validate", "x", ""]):
        assert complete(*words, folder=scratch) == {"a b.yaml", "above"}
    assert complete("--root", "a", folder=scratch) == {"above"}
    assert complete("wait", "--timeout", "i") == {"infinity"}


def test_bash_completes_the_daemons_peers(build, start):
    machine = build("host 00.0\nroot 01.0\n  amd 00.0\nroot 02.0\n  nic 00.0\n")
    machine.policy("peers: [{ match: { class: nic } }]")
    start(machine)
    assert complete("--root", machine.root, "explain", "") == {"gpu0", "nic0"}


def test_report_members():
    assert declared(json.loads(read("lib/report/report.schema.json"))) == bold(
        section("p2pctl-json.5", "# THE REPORT"))


@pytest.mark.parametrize("command", [["explain", *GPUS], ["cmdline"], ["validate"], ["capture"],
                                     ["test"], ["env"]],
                         ids=lambda command: command[0])
def test_json_of_verb(machine, command):
    document = machine.p2pctl(*command, "--json").json
    assert set(document) | members(document.get("settings")) <= bold(
        section("p2pctl-json.5", "# " + command[0].upper()))


def test_settings_keys():
    source = "lib/config/settings.c"
    keys = c_strings(source, "keys")
    assert keys | c_strings(source, "(?:modes|levels)") == terms(
        section("p2pd.conf.5", "# SETTINGS"))
    assert keys == found(r"(?m)^#(\w+)=", read("conf/p2pd.conf"))


def test_policy_keys_and_words():
    page, source = read("man/p2pd-policy.5.scd"), "lib/config/policy.c"
    keys = c_strings(source, "keys")
    keys |= c_strings("lib/model/preparation.c", "p2p_prepare_task_names")
    bits = c_strings("lib/model/registers.c", "p2p_acs_bit_names")
    families = {row["family"] for row in yaml.safe_load(read("conf/hardware.yaml"))["switches"]}
    words = c_strings(source, r"(?:\w*words|\w+_names|ports)")

    assert keys | words | families <= bold(page)
    assert bits == found(r"(?m)^([a-z-]+) +0x", page)
    assert keys | bits == declared(POLICY_SCHEMA)
    assert words <= found(r'"([\w-]+)"', json.dumps(POLICY_SCHEMA))
    definitions = POLICY_SCHEMA["definitions"]
    assert set(definitions["family"]["enum"]) == families | {"any"}
    assert set(definitions["ignore-entry"]["properties"]["check"]["enum"]) == CHECKS


def test_profiles():
    assert found(r"(?m)^_(.*)_$", section("p2pd-policy.5", "# PROFILES")) == {
        path.name for path in TOP.glob("conf/profiles/*.yaml")}


def test_codes_are_documented():
    advisories = {row["code"] for row in yaml.safe_load(read("conf/advisories.yaml"))}
    assert terms(section("p2pd-findings.7", "# CODES")) == CODES | advisories


def test_findings_page_has_each_text_whole():
    """What is markup to scdoc, such as the underscores of config_acs, comes through as text."""
    roff = (BUILD / "man/p2pd-findings.7").read_text()
    page = roff.replace("\\&", "").replace("\\-", "-")
    string = r'"(?:\\.|[^"\\])*"'
    kinds = ["".join(map(json.loads, re.findall(string, strings))) for strings in
             re.findall(rf"\.manual =((?:\s*{string})+)", read("lib/model/kinds.def"))]
    advisories = [row["text"] for row in yaml.safe_load(read("conf/advisories.yaml"))]
    assert len(kinds) == len(KINDS)
    assert [text for text in kinds + advisories if text not in page] == []


def test_findings_page_escapes_markup(scratch):
    text = "- *a* _b_ c\\d ++"
    advisory = {"code": "advisory.x", "match": {"id": "1002:7551"}, "severity": "info",
                "text": text, "remedy": "None."}
    (scratch / "advisories.yaml").write_text(yaml.safe_dump([advisory]))
    (scratch / "hardware.yaml").write_text(read("conf/hardware.yaml"))
    source = subprocess.check_output([BUILD / "man/list-findings", scratch], input=b"x(7)\n")
    roff = subprocess.check_output(["scdoc"], input=source).decode()
    assert text in re.sub(r"\\[e\\]", r"\\", roff.replace("\\-", "-")).splitlines()


def test_every_kind_is_found_by_some_check():
    source = "".join(path.read_text() for folder in ("lib/check", "lib/judge")
                     for path in (TOP / folder).glob("*.c"))
    assert found(r"KIND\((\w+)\)", source) == set(KINDS)


def test_what_diff_compares():
    names = found(r'\] = \{ "([\w.-]+)"', read("lib/compare/traits.c"))
    listed = re.search(r"is one of (.*?)\. Values", section("p2pctl-json.5", "# DIFF"), re.S)[1]
    assert set(re.split(r",\s|\sand\s", listed)) == names


def test_guides_name_real_codes():
    text = "".join(page.read_text() for page in GUIDES)
    named = found(rf'`((?:{"|".join(CHECKS)})\.[a-z0-9-]+)`', text)
    assert {name for name in named if not name.endswith((".c", ".h", ".yaml"))} <= (
        terms(section("p2pd-findings.7", "# CODES")))


def test_journal():
    source, catalog = read("daemon/log.c"), read("conf/p2pd.catalog")
    events = dict(found(r'\{ "([\w-]+)",\s+"([0-9a-f]{32})"', source))
    fields = found(r'"(P2PD_\w+)=', source)

    assert terms(section("p2pd.8", "## Events")) == set(events)
    assert terms(section("p2pd.8", "## Fields")) == fields
    ids = [*events.values(), *found(r'"([0-9a-f]{32})"', read("prepare/journal.c"))]
    assert sorted(re.findall(r"(?m)^-- (\w+)$", catalog)) == sorted(ids)
    assert "@P2PD_" not in catalog  # the journal fills in no name that has a digit


def test_triggers_and_holds():
    assert terms(section("p2pd.8", "# TRIGGERS")) == c_strings("daemon/cause.h", "cause_names")
    assert terms(section("p2pd.8", "# HOLDS")) | {"none"} == c_strings(
        "lib/plan/guards.c", "p2p_hold_names")


def spelled(member):
    """A member of an interface, as the page has it."""
    name, arguments = f"*{member.get('name')}*", member.findall("arg")
    if member.tag == "property":
        return f"{name} {member.get('type')}"
    given = [f"{a.get('type')} {a.get('name')}" for a in arguments if a.get("direction") != "out"
             or member.tag == "signal"]
    returned = [a.get("type") for a in arguments if a.get("direction") == "out"
                and member.tag == "method"]
    return " -> ".join([f"{name}({', '.join(given)})", *returned])


def test_bus_members(machine, start, start_bus):
    bus = start_bus(machine)
    start(machine)
    interfaces = {}
    for path in "", "/port/" + PORTS[0], "/peer/" + GPUS[0]:
        reply = bus.busctl("call", "io.p2pd1", "/io/p2pd1" + re.sub("[:.]", "_", path),
                           "org.freedesktop.DBus.Introspectable", "Introspect")
        for interface in ElementTree.fromstring(json.loads(reply.stdout)["data"][0]):
            if interface.tag == "interface" and interface.get("name").startswith("io.p2pd1."):
                interfaces[interface.get("name")] = set(map(spelled, interface))

    assert interfaces == {
        name: {member for entry in entries(section("io.p2pd1.5", "# " + name))
               for member in re.split(r", (?=\*)", entry)}
        for name in found(r"(?m)^# (io\..*)$", read("man/io.p2pd1.5.scd"))}


def test_bus_errors():
    assert found(r'"(io\.p2pd1\.Error\.\w+)"', read("lib/report/bus.h")) <= terms(
        section("io.p2pd1.5", "# ERRORS"))
