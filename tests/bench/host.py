"""What p2pd costs, on fake machines. It prints figures, and judges none.

With a folder as its argument, it measures the p2pd and p2pctl below that too, in a second column.
"""

import contextlib
import os
import pty
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator

import harness
from harness import BUILD, Bus, Daemon, Machine

RUNS = 21
IDLE_SECONDS = 60
PASSES = 10000

# A column of the table each: folders that are laid out like a build tree.
BUILDS = [BUILD]


def add_build(folder: Path, scratch: Path) -> None:
    """The folder is a build tree or an installation."""
    links = scratch / "other-build"
    links.mkdir()
    (links / "tests").mkdir()
    (links / "tests/p2p-sim").symlink_to(BUILD.resolve() / "tests/p2p-sim")
    for name in "p2pd", "p2pctl":
        found = [path for pattern in (name, f"**/*bin/{name}") for path in folder.glob(pattern)
                 if path.is_file()]
        if not found:
            sys.exit(f"there is no {name} in {folder}")
        (links / name).symlink_to(found[0].resolve())
    BUILDS.append(links)


@contextlib.contextmanager
def using(build: Path) -> Iterator[None]:
    """Has the harness run this build's programs."""
    harness.BUILD = build
    try:
        yield
    finally:
        harness.BUILD = BUILD


def machines(scratch: Path, description: str = harness.WORKSTATION) -> list[Machine]:
    """One for each build."""
    return [Machine(tempfile.mkdtemp(dir=scratch), description) for _ in BUILDS]


@contextlib.contextmanager
def daemons(hosts: list[Machine], with_bus: bool = False) -> Iterator[list[Daemon]]:
    """Each build's, on its own machine, all running at once."""
    with contextlib.ExitStack() as stack:
        started = []
        for build, machine in zip(BUILDS, hosts):
            if with_bus:
                stack.callback(Bus(machine).stop)
            with using(build):
                started.append(Daemon(machine))
            stack.callback(started[-1].stop)
        yield started


def server(hundreds: int) -> str:
    """A hundred functions a domain: 22 bridges, 17 ports to clear, and 8 GPUs in all."""
    lines = []
    for domain in range(hundreds):
        lines += [f"bus {domain:04x}:00", "host 00.0", "root 01.0", " up 00.0"]
        for branch in range(3):
            lines += [f"  down {branch:02x}.0", "   up 00.0"]
            for leaf in range(5 if branch else 4):
                card = "nvidia" if domain < 4 and not branch and leaf < 2 else "nvme"
                lines += [f"    down {leaf:02x}.0", f"     {card} 00.0"]
        lines += [f"other {0x10 + n // 8:02x}.{n % 8}" for n in range(63)]
    return "\n".join(lines)


def milliseconds(*commands: list[Any]) -> list[float]:
    """Each one's median processor time, children included. They take turns, to share any noise."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(RUNS):
        for command, taken in zip(commands, times):
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            status = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            assert status.returncode in (0, 1), command
            taken.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return [1000 * statistics.median(taken) for taken in times]


def show(name: str, values: list[str]) -> None:
    print(f"| {name} | {' | '.join(values)} |", flush=True)


def proc(daemon: Daemon, name: str) -> str:
    return Path(f"/proc/{daemon.process.pid}/{name}").read_text()


def footprint(daemon: Daemon) -> str:
    anonymous = re.findall(r"RssAnon:\s+(\d+)", proc(daemon, "status"))[0]
    descriptors = len(list(Path(f"/proc/{daemon.process.pid}/fd").iterdir()))
    return f"{anonymous} KiB, {descriptors} descriptors"


def config_bytes(command: list[Any], log: Path) -> int:
    subprocess.run(
        ["strace", "-y", "-o", log, "-e", "trace=pread64,read", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    return sum(map(int, re.findall(r"/config>.* = (\d+)$", log.read_text(), re.M)))


def full_pass(scratch: Path) -> list[Machine]:
    small, large = machines(scratch, server(5)), machines(scratch, server(50))
    applies = [[build / "p2pctl", "--root", machine.root, "apply"]
               for size in (small, large) for build, machine in zip(BUILDS, size)]
    for command in applies:
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    access = ["-A", "linux-sysfs", "-O", f"sysfs.path={small[0].root}/sys/bus/pci"]
    script = 'cd "$0"; for at in *; do setpci "$@" -s "$at" ECAP_ACS+6.w; done; true'
    *times, loop, lspci = milliseconds(
        *applies,
        ["sh", "-c", script, small[0].device(""), *access],
        ["lspci", *access, "-vvv"],
    )
    short, long = times[:len(BUILDS)], times[len(BUILDS):]
    show("Full pass, 500 functions (`p2pctl apply`)", [f"{took:.1f} ms" for took in short])
    show("setpci once for each function",
         [f"{loop:.0f} ms, {loop / took:.0f} times as long" for took in short])
    show("One `lspci -vvv`",
         [f"{lspci:.1f} ms, {lspci / took:.1f} times as long" for took in short])
    show("Full pass, 5,000 functions",
         [f"{took:.0f} ms, {took / base:.1f} times as long" for took, base in zip(long, short)])
    theirs = config_bytes(["lspci", *access, "-vvv"], scratch / "trace")
    show("Config space read, 500 functions",
         [f"{config_bytes(command, scratch / 'trace'):,} bytes; `lspci -vvv` reads {theirs:,}"
          for command in applies[:len(BUILDS)]])
    return small


def bug_report(machine: Machine, scratch: Path) -> None:
    devices = machine.lspci("-nnDvvvxxxx", "-s", "0000::") + machine.lspci(
        "-nnDvvvxxxx", "-s", "0001::"
    )
    line = b"[   12.345678] nvidia 0000:05:00.0: a kernel message of a usual length, number %d\n"
    log = b"".join(line % n for n in range((6_000_000 - len(devices)) // (len(line) + 3)))
    path = scratch / "nvidia-bug-report.log"
    path.write_bytes(log + b"____\n" + devices)
    size = path.stat().st_size
    subprocess.run(["gzip", path], check=True)
    times = milliseconds(*([build / "p2pctl", "check", "--from", f"{path}.gz"] for build in BUILDS))
    show(f"A {size / 1e6:.1f} MB bug report, gzipped", [f"{took:.0f} ms" for took in times])


def processor_seconds(daemon: Daemon) -> float:
    return int(proc(daemon, "schedstat").split()[0]) / 1e9


def idle(name: str, hosts: list[Machine]) -> None:
    with daemons(hosts, with_bus=True) as running:
        before = [processor_seconds(daemon) for daemon in running]
        time.sleep(IDLE_SECONDS + 1)
        shares = [(processor_seconds(daemon) - began) / (IDLE_SECONDS + 1)
                  for daemon, began in zip(running, before)]
        show(f"Idle, {name}", [f"{share:.3%} of a core, {footprint(daemon)}"
                               for daemon, share in zip(running, shares)])


def time_one_repair(machine: Machine, port: str) -> float:
    offset = machine.control_offset(port)
    with open(machine.device(port) / "config", "r+b") as config:
        began = time.perf_counter()
        os.pwrite(config.fileno(), b"\x1d", offset)
        while os.pread(config.fileno(), 1, offset) != b"\0":
            assert time.perf_counter() - began < 10, "the port was not repaired"
        return 1000 * (time.perf_counter() - began)


def repair_time(name: str, hosts: list[Machine]) -> None:
    """From another program's write to the repair, by the clock, with a second between two."""
    with daemons(hosts) as running:
        port = next(port["address"] for port in running[0].report()["ports"] if port["rule"])
        times: list[list[float]] = [[] for _ in hosts]
        for _ in range(RUNS):
            for machine, taken in zip(hosts, times):
                time.sleep(1.1 / len(hosts))
                taken.append(time_one_repair(machine, port))
    show(f"Repair of a write, {name}", [f"{statistics.median(taken):.1f} ms" for taken in times])


def peak(daemon: Daemon) -> str:
    return f"{int(re.findall(r'VmHWM:.(.*) kB', proc(daemon, 'status'))[0]) / 1024:.1f} MiB"


def peak_memory(hosts: list[Machine]) -> None:
    with daemons(hosts, with_bus=True) as running:
        for build, machine in zip(BUILDS, hosts):
            with using(build):
                for verb in "restore", "apply", "status":
                    machine.p2pctl(verb)
        show("Peak resident memory, 80 GPUs", [peak(daemon) for daemon in running])
        for machine in hosts:
            with machine.bus.deaf_client(calls=3000):
                time.sleep(10)
        show("The same, with a client that never reads", [peak(daemon) for daemon in running])


def test_cost(build: Path, machine: Machine, start_ms: int) -> tuple[float, float, str]:
    """Returns the seconds for the pairs and in all, and the peak. It reads the line of progress.

    Every build gets the same fakes. With the least size, what is left is p2pctl's own.
    """
    gpus = [peer["address"] for peer in machine.check()["peers"]]
    environment = {"LD_LIBRARY_PATH": str(BUILD / "tests/gpu"), "FAKE_GPUS": " ".join(gpus),
                   "FAKE_START_MS": str(start_ms)}
    ours, theirs = pty.openpty()
    began, pairs = time.monotonic(), 0.0
    with subprocess.Popen(["/usr/bin/time", "-f", "%M", build / "p2pctl", "--root", machine.root,
                           "test", "--size", "4K"], env=environment, stdout=subprocess.DEVNULL,
                          stderr=theirs) as process, open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # the end of a terminal's output
            while True:
                shown += terminal.read(4096)
                if not pairs and b"all GPUs at once" in shown:
                    pairs = time.monotonic() - began
    assert process.returncode == 0
    total = time.monotonic() - began
    return pairs or total, total, re.findall(r"\d+", shown.decode())[-1]


def test_costs(scratch: Path, gpus: int, start_ms: int) -> list[tuple[float, float, str]]:
    hosts = machines(scratch, harness.server(gpus).replace("amd", "nvidia"))
    return [test_cost(build, host, start_ms) for build, host in zip(BUILDS, hosts)]


def tests(scratch: Path) -> None:
    for gpus in 2, 8:
        show(f"`p2pctl test` on {gpus} fake GPUs",
             [f"{1000 * pairs / (gpus * (gpus - 1)):.0f} ms a direction, {kib} KiB at most"
              for pairs, _, kib in test_costs(scratch, gpus, 0)])
    show("The same, if a runtime takes 0.5 s to start",
         [f"{pairs:.1f} s for the pairs, {total:.1f} s in all"
          for pairs, total, _ in test_costs(scratch, 8, 500)])


def nothing_to_prepare(scratch: Path) -> None:
    for name, description in ("the workstation", harness.WORKSTATION), ("500 functions", server(5)):
        machine = Machine(tempfile.mkdtemp(dir=scratch), description)
        machine.policy("prepare: { passthrough: true, bars: true }")
        taken, = milliseconds([BUILD / "p2pd-prepare", "--root", machine.root, "boot"])
        show(f"`p2pd-prepare` with nothing to do, {name}", [f"{taken:.1f} ms"])


def choice(scratch: Path) -> None:
    """Half of the GPUs is the count that leaves the most sets to choose from."""
    for gpus in 16, 80:
        machine = Machine(tempfile.mkdtemp(dir=scratch), harness.server(gpus))
        machine.p2pctl("apply")
        taken, = milliseconds([BUILD / "p2pctl", "--root", machine.root, "env", "--count",
                               str(gpus // 2)])
        show(f"`p2pctl env --count {gpus // 2}` on {gpus} GPUs", [f"{taken:.0f} ms"])


def diff_cost(build: Path, files: list[Path]) -> str:
    result = subprocess.run(["/usr/bin/time", "-qf", "%U %S %M", build / "p2pctl", "diff", *files],
                            capture_output=True, text=True)
    assert result.stdout.startswith(f"{len(files) - 1} alike")
    user, system, kib = map(float, result.stderr.split())
    return f"{user + system:.1f} s, {kib / 1024:.0f} MiB at most"


def fleet(scratch: Path) -> None:
    """The last build makes the captures, since a later one can read an earlier one's."""
    with using(BUILDS[-1]):
        capture = Machine(scratch / "node", harness.server(8)).p2pctl("capture").out
    files = [scratch / f"node{number}.json" for number in range(2000)]
    for path in files:
        path.write_text(capture)
    files[7].write_text(capture.replace('"width": 16', '"width": 8'))
    for count in 1000, 2000:
        show(f"`p2pctl diff` on {count:,} captures of 8 GPUs",
             [diff_cost(build, files[:count]) for build in BUILDS])


def footprint_between_passes(daemon: Daemon) -> str:
    samples = []
    for _ in range(200):
        samples.append(footprint(daemon))
        time.sleep(0.003)
    return statistics.mode(samples)


def many_passes(hosts: list[Machine]) -> None:
    for machine in hosts:
        machine.settings("RecheckInterval=10ms", "LogLevel=debug")
    with daemons(hosts) as running:
        for passes in (100, 4000, 4000 + PASSES):
            while any(len(daemon.events("p2pd")) < passes for daemon in running):
                time.sleep(1)
            show(f"After {passes:,} passes", [footprint_between_passes(each) for each in running])


def main() -> None:
    scratch = Path(tempfile.mkdtemp(prefix="p2pd-", dir="/dev/shm"))
    try:
        for folder in sys.argv[1:2]:
            add_build(Path(folder), scratch)
        show("What", ["Measured", *sys.argv[1:2]])
        print("|---" * (1 + len(BUILDS)) + "|")
        large = full_pass(scratch)
        bug_report(large[0], scratch)
        idle("the workstation (7 ports)", machines(scratch))
        idle("500 functions (85 ports)", large)
        repair_time("7 ports", machines(scratch))
        repair_time("85 ports", large)
        tests(scratch)
        choice(scratch)
        nothing_to_prepare(scratch)
        fleet(scratch)
        peak_memory(machines(scratch, harness.server(80)))
        many_passes(machines(scratch))
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
