"""The pairs that `p2pctl env` expects NCCL to connect without P2P, against NCCL's own code.

NCCL reads the simulated sysfs itself, so nothing here says how it folds bridges or judges a path.
NCCL_MACHINES sets the number of random machines in each test. A seed always gives the same one.
"""

import os
import random
import shutil
import subprocess
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

from harness import BUILD, ENVIRONMENT, TOP, Result

TOPOLOGY_CODE = TOP / "build/nccl/topology-2.29.7.o"  # from fetch-nccl
MACHINES = int(os.environ.get("NCCL_MACHINES", 30))


@dataclass
class Platform:
    cpuinfo: str
    host_bridge: str
    root_port: str
    cpu: dict  # what NCCL would learn from the processor that it runs on


PLATFORMS = {
    "amd": Platform("vendor_id : AuthenticAMD\\ncpu family : 23", "1022:1480", "1022:1483",
                    dict(arch="x86_64", vendor="AuthenticAMD", familyid="143", modelid="49")),
    "intel": Platform("vendor_id : GenuineIntel\\ncpu family : 6", "8086:2020", "8086:2030",
                      dict(arch="x86_64", vendor="GenuineIntel", familyid="6", modelid="85")),
    "hygon": Platform("vendor_id : HygonGenuine\\ncpu family : 24", "1d94:1450", "1d94:1453",
                      dict(arch="x86_64", vendor="HygonGenuine", familyid="159", modelid="0")),
    "arm": Platform("CPU implementer : 0x41", "1def:e100", "1def:e101", dict(arch="arm64")),
}

PLX = "id=10b5:8747"
BROADCOM_4 = "id=1000:c010 +subsystem_vendor=0x1000 +subsystem_device=0xa096"
BROADCOM_5 = "id=1000:c030 +subsystem_vendor=0x1000 +subsystem_device=0x0072"
BROADCOM_5_INNER = "id=1000:c030 +subsystem_vendor=0x1000 +subsystem_device=0x1072"
BROADCOM_4_REBRANDED = "id=1000:c010 +subsystem_vendor=0x15d9 +subsystem_device=0xa096"
BROADCOM_4_OTHER_MODE = "id=1000:c010 +subsystem_vendor=0x1000 +subsystem_device=0x100b"
# A Broadcom chip shows as two levels of switches, which NCCL knows by their IDs and merges.
SWITCHES = {
    "separate": [PLX, PLX, BROADCOM_4_REBRANDED, BROADCOM_4_OTHER_MODE],
    "merged": [BROADCOM_4, BROADCOM_4, BROADCOM_5, BROADCOM_5, PLX, BROADCOM_4_REBRANDED,
               BROADCOM_4_OTHER_MODE],
}
NEXT_LEVEL = {BROADCOM_5: BROADCOM_5_INNER, BROADCOM_5_INNER: BROADCOM_5}

USUAL_LEVELS = ["LOC", "NVL", "PIX", "PIX", "PIX", "PXB", "PHB", "PHB", "SYS"]
ODD_LEVELS = ["NVB", "C2C", "P2C", "PXN", "0", "1", "2", "3", "4", "5", "99", "03", "0x1", "3rd",
              "sys", "NODE", "XGMI", "NET", "true", "-1", " 3", "SYS ", ""]
DISABLE_VALUES = ["1", "1", "0", "2", "true", "01", "0x1", " 1", "1st", "-1", ""]


def preamble(platform):
    """The start of a description in which every pair of GPUs is sound."""
    return [f"/proc/cpuinfo {platform.cpuinfo}", "/sys/module/nvidia/version 570.86.15"]


class RandomMachine:
    """Two to ten GPUs, on root ports and below up to three levels of switches."""

    def __init__(self, dice, switches):
        self.dice = dice
        self.switches = switches
        self.platform = PLATFORMS[dice.choice(["amd", "amd", *PLATFORMS])]
        self.lines = preamble(self.platform)
        # Firmware that names no node gives -1. Some processors have several nodes in a socket.
        nodes = dice.choice([[-1], [0], [0, 1], [0, 1], [0, 1, 2, 3]])
        for number, gpus in enumerate(self.share(dice.randint(2, 10), 4)):
            self.add_host_bridge(number, dice.choice(nodes), gpus)

    def share(self, gpus, most_parts):
        """Splits a number of GPUs into parts of at least one."""
        parts = self.dice.randint(1, min(gpus, most_parts))
        cuts = sorted(self.dice.sample(range(1, gpus), parts - 1))
        return [end - start for start, end in zip([0, *cuts], [*cuts, gpus])]

    def add(self, depth, kind, slot, options=""):
        self.lines.append(f"{' ' * depth}{kind} {slot:02x}.0 {options}")

    def add_host_bridge(self, number, node, gpus):
        self.lines += [f"bus {number // 2:04x}:{number % 2 * 0x80:02x}", f"default numa={node}"]
        self.add(0, "host", 0, f"id={self.platform.host_bridge}")
        for slot, part in enumerate(self.share(gpus, 2), 1):
            self.add(0, "root", slot, f"id={self.platform.root_port} acs=0000")
            self.fill_port(1, part, self.dice.choice(self.switches))

    def fill_port(self, depth, gpus, switch):
        if gpus == 1 and (depth > 5 or self.dice.random() < 0.7):
            self.add(depth, "nvidia", 0)
            return
        self.add(depth, "up", 0, switch)
        for slot, part in enumerate([1] * gpus if depth == 5 else self.share(gpus, 4)):
            self.add(depth + 1, "down", slot, f"{switch} acs=0000")
            below = NEXT_LEVEL.get(switch, switch)
            if self.dice.random() < 0.3:
                below = self.dice.choice(self.switches)
            self.fill_port(depth + 2, part, below)


def random_settings(dice):
    settings = {}
    if dice.random() < 0.7:
        settings["NCCL_P2P_LEVEL"] = dice.choice(dice.choice([USUAL_LEVELS] * 2 + [ODD_LEVELS]))
    if dice.random() < 0.15:
        settings["NCCL_P2P_DISABLE"] = dice.choice(DISABLE_VALUES)
    return settings


def random_jobs(dice, gpus):
    """Yields the GPUs and the settings of four jobs."""
    most = min(len(gpus), 8)
    # Two GPUs are a case of their own on AMD.
    for size in 2, dice.randint(2, most), dice.randint(2, most):
        yield dice.sample(gpus, size), random_settings(dice)
    # Only this level shows which switches NCCL merges.
    yield dice.sample(gpus, most), {"NCCL_P2P_LEVEL": "PIX"}


def gpus_of(machine):
    return sorted(path.name for path in machine.device("").iterdir()
                  if (path / "class").read_text().startswith("0x03"))


class Oracle:
    def __init__(self, program):
        self.program = program

    def run(self, *arguments, settings=None):
        result = subprocess.run([self.program, *arguments], env=ENVIRONMENT | (settings or {}),
                                capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def write_topology(self, machine, platform, job):
        """Has NCCL scan the machine, and adds what it takes from the job and the processor."""
        path = machine.write("topology.xml", '<system version="1">\n</system>\n')
        self.run("scan", path, machine.root, *job)
        topology = ElementTree.parse(path)
        for cpu in topology.iter("cpu"):
            cpu.attrib = {key: cpu.get(key) for key in ("host_hash", "numaid")} | platform.cpu
        for gpu in topology.iter("gpu"):
            gpu.attrib |= {"rank": gpu.get("dev"), "gdr": "0"}
        # NCCL's parser takes no space before the end of a tag.
        path.write_text(ElementTree.tostring(topology.getroot(), "unicode").replace(" />", "/>"))
        return path

    def without_p2p(self, machine, platform, job, settings):
        path = self.write_topology(machine, platform, job)
        lines = self.run("decide", path, str(len(job)), settings=settings).splitlines()
        pairs = {tuple(job[int(rank)] for rank in line.split()) for line in lines}
        assert pairs == {(b, a) for a, b in pairs}, "the two directions differ"
        return sorted((a, b) for a, b in pairs if a < b)


@pytest.fixture(scope="session")
def oracle(tmp_path_factory):
    if not TOPOLOGY_CODE.exists():
        pytest.skip("there is no NCCL 2.29.7: `tests/nccl/fetch-nccl build/nccl` gets it from "
                    "libnccl-dev in Debian sid, if the host's mirror has that version")
    program = tmp_path_factory.mktemp("nccl") / "oracle"
    subprocess.run(["gcc", "-std=gnu11", "-Wall", "-Werror", "-no-pie", "-o", program,
                    TOP / "tests/nccl/oracle.c", TOPOLOGY_CODE, "-l:libstdc++.so.6",
                    "-Wl,--wrap=fopen,--wrap=opendir,--wrap=realpath",
                    "-Wl,--unresolved-symbols=ignore-all"], check=True)
    return Oracle(program)


def expected_without_p2p(machine, job, settings):
    command = [BUILD / "p2pctl", "--root", machine.root, "env", *job, "--json"]
    result = Result(subprocess.run(command, env=ENVIRONMENT | settings, capture_output=True,
                                   timeout=120))
    assert result.out, result.err
    return sorted(tuple(sorted((pair["a"], pair["b"]))) for pair in result.json["without_p2p"])


def landmarks(platform):
    """From the first GPU, the other four are at NCCL's distances PIX, PXB, PHB and SYS."""
    return "\n".join([
        *preamble(platform), "default numa=0 acs=0000", f"host 00.0 id={platform.host_bridge}",
        f"root 01.0 id={platform.root_port}", f" up 00.0 {PLX}",
        f"  down 00.0 {PLX}", "   nvidia 00.0",
        f"  down 01.0 {PLX}", "   nvidia 00.0",
        f"  down 02.0 {PLX}", f"   up 00.0 {PLX}", f"    down 00.0 {PLX}", "     nvidia 00.0",
        f"root 02.0 id={platform.root_port}", " nvidia 00.0",
        "bus 0000:80", "default numa=1", f"host 00.0 id={platform.host_bridge}",
        f"root 01.0 id={platform.root_port}", " nvidia 00.0"])


def test_the_oracle_tells_the_distances_apart(oracle, build):
    """If NCCL could not read the simulated sysfs, it would put every GPU on one processor."""
    platform = PLATFORMS["intel"]
    machine = build(landmarks(platform))
    first, *others = job = gpus_of(machine)
    for reached, level in enumerate(["LOC", "PIX", "PXB", "PHB", "SYS"]):
        pairs = oracle.without_p2p(machine, platform, job, {"NCCL_P2P_LEVEL": level})
        assert [b for a, b in pairs if a == first] == others[reached:], level


def disagreements(oracle, machine, platform, job, settings):
    """A line for each pair on which NCCL and p2pctl differ."""
    real = oracle.without_p2p(machine, platform, job, settings)
    expected = expected_without_p2p(machine, job, settings)
    return [f"{settings}, job {' '.join(job)}: only {'NCCL' if pair in real else 'p2pctl'} "
            f"has {pair} without P2P" for pair in sorted(set(real) ^ set(expected))]


def test_every_setting_at_every_distance(oracle, build):
    platform = PLATFORMS["amd"]
    machine = build(landmarks(platform))
    gpus = gpus_of(machine)
    # The two jobs have different defaults, so an ignored value cannot pass for a level.
    jobs = gpus, [gpus[0], gpus[-1]]
    cases = [{"NCCL_P2P_LEVEL": level} for level in sorted({*USUAL_LEVELS, *ODD_LEVELS})]
    cases += [{"NCCL_P2P_LEVEL": "PHB", "NCCL_P2P_DISABLE": value}
              for value in sorted(set(DISABLE_VALUES))]
    found = [line for settings in cases for job in jobs
             for line in disagreements(oracle, machine, platform, job, settings)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize("switches", SWITCHES)
def test_random_machines(oracle, build, switches):
    found = []
    for seed in range(MACHINES):
        dice = random.Random(f"{switches} {seed}")
        model = RandomMachine(dice, SWITCHES[switches])
        description = "\n".join(model.lines)
        machine = build(description)
        for job, settings in random_jobs(dice, gpus_of(machine)):
            if lines := disagreements(oracle, machine, model.platform, job, settings):
                found.append("\n".join([f"seed {seed}:", description, *lines]))
        shutil.rmtree(machine.root)
    assert not found, f"{len(found)} jobs differ. The shortest case is {min(found, key=len)}"
