"""The folders that hold what each release wrote and offered."""

import json
import shutil
from pathlib import Path

from harness import Machine

RELEASES = sorted(path for path in Path(__file__).parent.glob("[0-9]*") if path.is_dir())
SHIPPED_POLICY = "10-pex880xx.yaml"

FIX_RECORD = "var/lib/p2pd/fix.json"
BOOTS = "var/lib/p2pd/boots"
BOOT_ID = "proc/sys/kernel/random/boot_id"
PAUSED_DEVICES = "run/p2pd/paused-devices.json"
SETBACK = "run/p2pd/setback.json"
TEST_RESULTS = "run/p2pd/tests"

# Members that are text or advice for people, or that differ from run to run.
UNSTABLE = {"summary", "remedy", "reason", "steps", "step", "test_command", "time", "files"}


def every(pattern):
    """The files of that name, from those releases that have the format."""
    return [path for release in RELEASES for path in sorted(release.glob(pattern))]


def name_of(path):
    return str(path.relative_to(Path(__file__).parent))


def read_table(path):
    """Lines of "subject: word word", as a set of words for each subject."""
    rows = [line.rpartition(":") for line in path.read_text().splitlines()]
    return {subject: set(words.split()) for subject, _, words in rows}


def write_table(path, table):
    path.write_text("".join(" ".join([subject + ":", *sorted(words)]) + "\n"
                            for subject, words in sorted(table.items())))


def missing(stored, today):
    """What a stored table has and today's lacks."""
    assert stored
    return {subject: words - today.get(subject, set()) for subject, words in stored.items()
            if subject not in today or not words <= today[subject]}


def read_json(path):
    return json.loads(path.read_text())


def write_json(path, document):
    """One line for each element of a list, to keep the file short."""
    def member(value):
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join("    " + json.dumps(item) for item in value) + "\n  ]"
        return json.dumps(value)

    lines = [f"  {json.dumps(key)}: {member(value)}" for key, value in document.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def stable(document):
    """The part of a JSON document that later releases must repeat."""
    if isinstance(document, list):
        return [stable(item) for item in document]
    if isinstance(document, dict):
        return {key: stable(value) for key, value in document.items() if key not in UNSTABLE}
    return document


def without_additions(today, stored, key=None):
    """Today's document, less the members, findings, hops and differences that were not stored."""
    if isinstance(today, dict) and isinstance(stored, dict):
        return {key: without_additions(today[key], stored[key], key)
                for key in stored if key in today}
    if not isinstance(today, list) or not isinstance(stored, list):
        return today
    if key in ("findings", "tree", "differences"):
        return [old for old in stored if any(without_additions(new, old) == old for new in today)]
    return [*map(without_additions, today, stored), *today[len(stored):]]


def server(release, root):
    """The machine on which the release's files were made."""
    return Machine(root, (release / "server.machine").read_text())


def install_policy(release, machine):
    """In place of the shipped policy, which may change."""
    machine.policy("", SHIPPED_POLICY)
    machine.policy((release / "policy.yaml").read_text())


def install_settings(release, machine):
    shutil.copyfile(release / "p2pd.conf", machine.root / "etc/p2pd/p2pd.conf")


def boot_files(machine):
    """The path, mode and text of all in /etc and /boot. A folder has only a path."""
    def entry(path):
        name = {"path": str(path.relative_to(machine.root))}
        if path.is_dir():
            return name
        return name | {"mode": f"{path.stat().st_mode & 0o7777:o}",
                       "text": path.read_bytes().decode()}

    return [entry(path) for top in ("boot", "etc")
            for path in sorted((machine.root / top).rglob("*"))]


def install_boot_files(machine, entries):
    """In place of what the machine was built with."""
    shutil.rmtree(machine.root / "etc")
    for entry in entries:
        if "text" in entry:
            machine.write(entry["path"], entry["text"]).chmod(int(entry["mode"], 8))
        else:
            (machine.root / entry["path"]).mkdir(parents=True)


def bindings(machine):
    """The inode of each peer's driver link, by which a test's result knows the binding."""
    return {peer["address"]: (machine.device(peer["address"]) / "driver").lstat().st_ino
            for peer in machine.check()["peers"]}


def reserve_for_guest(machine):
    """Holds the server's second switch."""
    machine.write(machine.device("0000:08:00.0") / "driver_override", "vfio-pci\n")


def port_settings(machine):
    """ACS control and power/control of each port."""
    return {port["address"]: [machine.acs(port["address"]), machine.power(port["address"])]
            for port in machine.check()["ports"]}
