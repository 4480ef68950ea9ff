"""Finds out what the built programs offer, by running them.

Each function returns a table: a set of words for each subject. A release's tables are in its
folder, as text files. Add to the probes here as the programs grow, and never reword
one, since stored tables quote them.
"""

import contextlib
import functools
import json
import re
import subprocess
import tempfile
import xml.etree.ElementTree as ElementTree
from collections import defaultdict
from pathlib import Path

from gpu.conftest import Rig, on_a_switch
from harness import (BUILD, ENVIRONMENT, GPUS, PORTS, TOP, TRANSLATED, WORKSTATION, Bus, Daemon,
                     p2pctl)
from release import stored
from vm.guest import GPUS as GUEST_GPUS, ISOLATING, LEAF, set_acs

USAGE = 2
VERBS = ["status", "check", "topo", "explain gpu0 gpu1", "cmdline", "capture", "validate", "wait",
         "reload", "restore", "apply"]
# Each with what it needs in order to run with no terminal and no earlier boot.
LATER_VERBS = ["test --size 4K", "fix --yes", "diff CAPTURE"]
OPTIONS = ["--json", "--strict", "--from CAPTURE", "--policy POLICY", "--dry-run", "--dot",
           "--timeout 90s", "--timeout infinity", "--root ROOT", "--help", "-h", "--version",
           "--verbose", "--keep", "--yes", "--undo", "--method copy", "--size 4K", "--force"]

NARROW_LINK = WORKSTATION.replace("amd 00.0 link=5x16", "amd 00.0 link=5x16 now=5x8", 1)
UNREADABLE = "default config=64\n" + WORKSTATION
USELESS_WORD = "/proc/cmdline iommu=pt pci=nosuchoption\n"
BROKEN_POLICY = "/etc/p2pd/policy.d/50-test.yaml vfio: maybe\n"
AUDIT = "/etc/p2pd/p2pd.conf [Daemon]\\nMode=audit\n"
LOCKDOWN = "/sys/kernel/security/lockdown none [integrity]\n"
# So that every member of the JSON has a value on some machine.
VARIED = USELESS_WORD + """\
/etc/p2pd/policy.d/60-other.yaml machine: { hostname: other }
/etc/p2pd/policy.d/70-peers.yaml peers: [{ match: { class: nic } }]
default numa=0
""" + WORKSTATION + """\
root 04.0
  up 00.0
    down 00.0
      nic 00.0 driver=vfio-pci
"""
GRUB = '/etc/default/grub GRUB_CMDLINE_LINUX_DEFAULT="quiet"\n'
WITHOUT_PASSTHROUGH = "/proc/cmdline BOOT_IMAGE=/vmlinuz ro single iommu=nopt\n" + TRANSLATED
DAMAGED_FIX = "/var/lib/p2pd/fix.json {\n"
WITH_NIC = on_a_switch("nvidia 00.0", "nvidia 00.0", "nic 00.0 +infiniband/mlx5_0/node_type=1")

JUDGING = ["status", "check", "topo", "explain gpu0 gpu1", "cmdline", "wait --timeout 100ms"]
STRICT = [command + " --strict" for command in JUDGING]

# A machine, whether the daemon runs on it, and commands in the order in which they are run.
SITUATIONS = {
    "all is well": (WORKSTATION, True, [*STRICT, "capture", "validate", "reload", "restore",
                                        "apply"]),
    "a warning": (USELESS_WORD + NARROW_LINK, True, [*JUDGING, *STRICT]),
    "audit mode": (AUDIT + WORKSTATION, True, [*JUDGING, "apply", "apply --dry-run", "restore"]),
    "no daemon": (WORKSTATION, False, [*JUDGING, "reload", "apply", "restore"]),
    "unreadable ports": (UNREADABLE, True, [*JUDGING, "capture"]),
    "a broken policy": (BROKEN_POLICY + WORKSTATION, True, ["validate", "reload", "check",
                                                            "apply"]),
    "lockdown": (LOCKDOWN + WORKSTATION, False, ["apply"]),
    "bad usage": (WORKSTATION, False, ["no-such-verb", "check --no-such-option", "explain gpu0",
                                       "check --from no-such-file", "validate no-such-file",
                                       "topo --dot --json"]),
    "one device": (WORKSTATION, True, ["restore gpu0 --dry-run", "restore gpu0", "restore gpu1",
                                       "apply gpu0 gpu1", "restore gpu9", "apply gpu9"]),
    "one device and no daemon": (WORKSTATION, False, ["restore gpu0", "apply gpu0"]),
    "a fix": (GRUB + WITHOUT_PASSTHROUGH, False, ["fix --dry-run", "fix", "fix --yes",
                                                  "fix --undo --dry-run", "fix --undo --yes"]),
    "nothing to fix": (WORKSTATION, True, ["fix --yes", "fix --undo --yes"]),
    "an unknown boot loader": (WITHOUT_PASSTHROUGH, False, ["fix --yes"]),
    "a damaged fix record": (DAMAGED_FIX + GRUB + WITHOUT_PASSTHROUGH, False,
                             ["fix --yes", "fix --undo --yes"]),
    "the first boot": (WORKSTATION, False, ["capture --keep", "diff", "diff no-such-file"]),
}

# What the fake runtime does, as in tests/gpu/fake.h, and the arguments of each test.
TRANSFERS = {
    "data arrives": ({}, ["--strict", "gpu0", "gpu0 gpu1", "--method all", "--method copy",
                          "--method kernel", "--method invented", "gpu9"]),
    "a slow transfer": ({"mb_per_s": 1850}, ["", "--strict"]),
    "no peer access": ({"lie": "refuse"}, ["", "--strict"]),
    "busy GPUs": ({"lie": "busy"}, ["", "--force"]),
    "data is lost": ({"lie": "lose"}, [""]),
}


@contextlib.contextmanager
def machine_of(description, daemon=True):
    """Run `p2pctl test` only through its test(), whose fake runtimes keep real GPUs out of it."""
    with contextlib.ExitStack() as stack:
        machine = Rig(stack.enter_context(tempfile.TemporaryDirectory(prefix="p2pd-")), description)
        if daemon:
            stack.callback(Bus(machine).stop)
            stack.callback(Daemon(machine).stop)
        yield machine


def run_p2pd(*arguments):
    return subprocess.run([BUILD / "p2pd", *arguments], env=ENVIRONMENT, capture_output=True,
                          timeout=120).returncode


def lose_a_gpu_in_a_reboot(machine):
    machine.p2pctl("capture", "--keep")
    machine.write(stored.BOOT_ID, "2" * 32)
    machine.device(machine.check()["peers"][-1]["address"]).unlink()


@functools.cache
def verbs():
    """The options that each verb takes."""
    table = defaultdict(set)
    with machine_of(WORKSTATION) as machine:
        files = {"ROOT": machine.root, "POLICY": machine.write("trial.yaml", "vfio: protect"),
                 "CAPTURE": machine.write("capture.json", machine.p2pctl("capture").out)}
        for verb in VERBS + LATER_VERBS:
            for option in OPTIONS:
                words = [files.get(word, word) for word in f"{verb} {option}".split()]
                if verb == "apply" and option.startswith(("--from", "--policy")):
                    words.append("--dry-run")
                result = machine.test(*words[1:]) if words[0] == "test" else machine.p2pctl(*words)
                if result.status != USAGE:
                    table["p2pctl " + verb.split()[0]].add(option.split()[0])
        table["p2pd"] = {option for option in ("-h", "--help", "--version")
                         if run_p2pd("--root", machine.root, option) == 0}
    return table


def exit_statuses_of_test():
    table = {}
    for situation, (settings, commands) in TRANSFERS.items():
        with machine_of(WITH_NIC, daemon=False) as machine:
            for command in commands:
                result = machine.test(*command.split(), **settings)
                table[f"{situation}, p2pctl test {command}".strip()] = result.status
    return table


def exit_statuses_of_diff():
    table = {}
    with machine_of(WITH_NIC, daemon=False) as machine:
        files = {"OLD": machine.write("old.json", machine.p2pctl("capture").out)}
        lose_a_gpu_in_a_reboot(machine)
        files["NEW"] = machine.write("new.json", machine.p2pctl("capture").out)
        for command in ("diff", "diff OLD", "diff NEW", "diff OLD NEW", "diff NEW OLD",
                        "diff OLD OLD OLD", "diff OLD OLD NEW", "capture --keep"):
            words = [files.get(word, word) for word in command.split()]
            table[f"a lost GPU, p2pctl {command}"] = machine.p2pctl(*words).status
    return table


@functools.cache
def exit_statuses():
    table = exit_statuses_of_test() | exit_statuses_of_diff()
    for situation, (description, daemon, commands) in SITUATIONS.items():
        with machine_of(description, daemon) as machine:
            for command in commands:
                table[f"{situation}, p2pctl {command}"] = machine.p2pctl(*command.split()).status
    with machine_of(WORKSTATION) as machine:
        table["all is well, p2pctl"] = machine.p2pctl().status
        table["a second daemon, p2pd"] = run_p2pd("--root", machine.root)
        table["bad usage, p2pd"] = run_p2pd("--root", machine.root, "--no-such-option")
    return {subject: {str(status)} for subject, status in table.items()}


def members(value, path=""):
    """Every path in a document, with its type."""
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer",
             float: "number", type(None): "null"}
    yield f"{path or '.'} {kinds[type(value)]}"
    if isinstance(value, dict):
        for key, member in value.items():
            yield from members(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from members(item, path + "[]")


def json_members(release):
    """The verbs that print each member. The release's server and policy bring out the rare ones."""
    table = defaultdict(set)

    def look(machine, *commands):
        for command in commands:
            for member in members(machine.p2pctl(*command.split(), "--json").json):
                table[member].add(command.split()[0])

    with machine_of(VARIED) as machine:
        look(machine, *VERBS[:-2], "restore", "explain gpu0 gpu1", "apply")
        for member in members(json.loads((machine.root / "run/p2pd/status.json").read_text())):
            table[member].add("status.json")
    with machine_of(UNREADABLE) as machine:
        look(machine, "status", "check", "topo", "explain gpu0 gpu1", "cmdline")
    with machine_of(BROKEN_POLICY + WORKSTATION, daemon=False) as machine:
        look(machine, "validate")
    with machine_of((release / "server.machine").read_text(), daemon=False) as machine:
        look(machine, "check", "topo", "explain gpu0 gpu1", "explain gpu0 gpu2", "capture",
             "apply --dry-run")
        machine.policy((release / "policy.yaml").read_text())
        look(machine, "validate")
    with machine_of(GRUB + WITHOUT_PASSTHROUGH, daemon=False) as machine:
        machine.policy("", "misnamed.yaml.txt")
        look(machine, "cmdline", "fix --dry-run", "validate")
    with machine_of(WITH_NIC) as machine:
        for settings in {"lie": "refuse"}, {}:
            for member in members(machine.test("--json", **settings).json):
                table[member].add("test")
        look(machine, "status", "check", "explain gpu0 gpu1", "explain gpu0 mlx5_0",
             "restore", "apply", "restore gpu0", "apply gpu0")
    with machine_of(WITH_NIC, daemon=False) as machine:
        old = machine.write("old.json", machine.p2pctl("capture").out)
        lose_a_gpu_in_a_reboot(machine)
        machine.write("proc/sys/kernel/osrelease", "7.0\n")
        machine.set_acs("0000:02:00.0", ISOLATING)
        new = machine.write("new.json", machine.p2pctl("capture").out)
        look(machine, "diff", f"diff {old} {new}")
    return table


@functools.cache
def findings():
    """The codes of each check: those of a release or the manual that a policy can name."""
    page = (BUILD / "man/p2pd-findings.7.scd").read_text()
    codes = set(re.findall(r"(?m)^\*([a-z]+\.[a-z0-9-]+)\* \(", page))
    for path in TOP.glob("tests/release/*/findings.txt"):
        codes = codes.union(*stored.read_table(path).values())
    entries = [{"check": code.split(".")[0], "code": code} for code in sorted(codes)]
    table = defaultdict(set)
    with machine_of(WORKSTATION, daemon=False) as machine:
        machine.policy(json.dumps({"ignore": entries}))
        result = machine.p2pctl("validate", "--json")
        assert result.status == 0, result.err
        for entry in result.json["policy"]["ignore"]:
            table[entry["check"]].add(entry["code"])
    return table


@functools.cache
def keywords():
    """The values that a key takes, for keys that one stored file can show only one value of."""
    candidates = {
        ("policy.yaml", "iommu: {}"): "auto any passthrough translated off",
        ("policy.yaml", "vfio: {}"): "protect ignore",
        ("p2pd.conf", "[Daemon]\nMode={}"): "enforce audit",
        ("p2pd.conf", "[Daemon]\nLogLevel={}"): "err warning notice info debug",
        ("p2pd.conf", "[Daemon]\nPollInterval={}"): "10ms 2 2s 2min 24h",
    }
    table = {}
    with tempfile.TemporaryDirectory(prefix="p2pd-") as root:
        for (name, template), words in candidates.items():
            path, key = Path(root, name), re.search(r"(\w+)\W+\{", template)[1]
            table[f"{name} {key}"] = accepted = set()
            for word in words.split():
                path.write_text(template.format(word) + "\n")
                if p2pctl("--root", root, "validate", path).status == 0:
                    accepted.add(word)
    return table


def bus_error(machine, method, *arguments):
    """The name of the error that a call ends in. busctl does not show it."""
    result = subprocess.run(["dbus-send", "--bus=" + machine.bus.address, "--print-reply",
                             "--dest=io.p2pd1", "/io/p2pd1", "io.p2pd1.Manager." + method,
                             *arguments],
                            capture_output=True, text=True, timeout=120)
    return set(re.findall(r"^Error ([\w.]+)", result.stderr))


def bus_signature(member):
    if member.tag == "property":
        return {member.get("type"), member.get("access")}
    types = {"in": "", "out": ""}
    for argument in member.findall("arg"):
        types[argument.get("direction", "out")] += argument.get("type")
    return {f"({types['in']})->({types['out']})"}


@functools.cache
def bus():
    """Each object's interfaces, their members' signatures, dictionaries' keys, and errors."""
    table = defaultdict(set)

    def add_keys(machine, *properties):
        for name in properties:
            for item in machine.bus.get(name):
                for key, value in item.items():
                    table[f"key {name}.{key}"].add(value["type"])

    with machine_of(AUDIT + VARIED) as machine:
        for below in "", "/port/" + PORTS[0], "/peer/" + GPUS[0]:
            path = "/io/p2pd1" + re.sub("[:.]", "_", below)
            reply = machine.bus.busctl("call", "io.p2pd1", path,
                                       "org.freedesktop.DBus.Introspectable", "Introspect")
            node = ElementTree.fromstring(json.loads(reply.stdout)["data"][0])
            for interface in node.findall("interface"):
                name = interface.get("name")
                table["object " + path].add(name)
                for member in interface if name.startswith("io.p2pd1.") else []:
                    table[f"{member.tag} {name}.{member.get('name')}"] = bus_signature(member)
        add_keys(machine, "Findings", "Pairs", "Steps")
        table["error Apply in audit mode"] = bus_error(machine, "Apply")
        table["error ApplyDevices in audit mode"] = bus_error(machine, "ApplyDevices",
                                                              "array:string:gpu0")
    with machine_of(WITH_NIC) as machine:
        machine.test()
        add_keys(machine, "Pairs", "Nics")
        for key, value in machine.bus.get("Pairs")[0]["tested"]["data"].items():
            table[f"key Pairs.tested.{key}"].add(value["type"])
        for method in "ApplyDevices", "RestoreDevices":
            table[f"error {method} of no such device"] = bus_error(machine, method,
                                                                   "array:string:gpu9")
    with machine_of(BROKEN_POLICY + WORKSTATION) as machine:
        table["error Apply with a broken policy"] = bus_error(machine, "Apply")
        table["error Reload with a broken policy"] = bus_error(machine, "Reload")
    with machine_of(LOCKDOWN + WORKSTATION) as machine:
        table["error Apply under lockdown"] = bus_error(machine, "Apply")
    return table


@functools.cache
def metrics():
    """The labels of each metric, and the values of those labels that are fixed words."""
    with machine_of(VARIED) as machine:
        text = (machine.root / "run/p2pd/metrics.prom").read_text()
    with machine_of(WITH_NIC) as machine:
        machine.test()
        text += (machine.root / "run/p2pd/metrics.prom").read_text()
    types = dict(re.findall(r"(?m)^# TYPE (\w+) (\w+)$", text))
    table = {}
    for name, labels in re.findall(r"(?m)^(\w+)(\{.*\})? \S+$", text):
        words = table.setdefault(f"{name} {types[name]}", set())
        for label, value in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels):
            fixed = label in ("state", "mode", "check", "severity")
            words.add(f"{label}={value}" if fixed else label)
    return table


def journal(guest):
    """The ID, priority and fields of each event. Only a virtual machine has a journal for this."""
    guest.start()
    guest.sh(set_acs(ISOLATING, LEAF))
    guest.await_acs(0)
    guest.sh("p2pctl restore; echo 1 >$P/stuck; p2pctl apply || true; echo 0 >$P/stuck\n"
             "p2pctl apply")
    guest.attempt("env LD_LIBRARY_PATH=/opt/fake LD_PRELOAD=libfake-gpu.so FAKE_LIE=lose "
                  f"FAKE_GPUS='{' '.join(GUEST_GPUS)}' p2pctl test --size 4K")
    # Under another ID, this boot's capture passes for that of an earlier boot with more GPUs.
    guest.sh("p2pctl capture --keep\n"
             'sed -i "s/$(</proc/sys/kernel/random/boot_id)/0/" /var/lib/p2pd/boots/latest.json')
    guest.remove_gpus()
    guest.sh("p2pctl capture --keep; rm /var/lib/p2pd/boots/*.json")
    guest.policy("vfio: maybe")
    guest.attempt("p2pctl reload")
    table = defaultdict(set)
    for entry in guest.journal():
        if "P2PD_EVENT" in entry:
            table[entry["P2PD_EVENT"]] |= {
                "MESSAGE_ID=" + entry["MESSAGE_ID"], "PRIORITY=" + entry["PRIORITY"],
                *(field for field in entry if field.startswith("P2PD_"))}
    return table


def probes(release):
    """Those that need no virtual machine, by the name of their file."""
    return {"verbs": verbs, "exit-statuses": exit_statuses, "json": lambda: json_members(release),
            "findings": findings, "keywords": keywords, "bus": bus, "metrics": metrics}
