"""Time spent redirecting after each event: p2pd, a oneshot setpci unit, the kernel parameter.

    sudo env P2PD_BUILD=build/gcc PYTHONPATH=tests python3 tests/bench/events.py

The machine is emulated, so times are longer than on hardware. What carries over is whether ACS
comes back, and whether it then stays.
"""

import math
import random
import statistics
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from vm.guest import ISOLATING, LEAF, PORTS, REDIRECT, Guest, Write, set_acs
from vm.lab import PASSTHROUGH

RUNS = 3
PATIENCE = 5  # seconds to wait for a repair
ONESHOT: dict[str, str | None] = {"/etc/systemd/system/setpci.service": f"""
[Service]
Type=oneshot
ExecStart=/usr/bin/{set_acs(0, *PORTS)}
[Install]
WantedBy=multi-user.target
"""}


class Method(NamedTuple):
    name: str
    units: list[str]
    word: str
    apply: Callable[[Guest], object]  # brings a machine that was reset to where a boot would


class Event(NamedTuple):
    name: str
    happen: Callable[[Guest], object]
    prepare: Callable[[Guest], object] = lambda guest: None


def sleep_then_lspci(guest: Guest) -> None:
    guest.let_gpus_sleep()
    guest.sh("sleep 1; lspci -vvv")


METHODS = [
    Method("p2pd", ["p2pd.service"], "", Guest.start),
    Method("Oneshot setpci unit", ["setpci.service"], "",
           lambda guest: guest.sh("systemctl start setpci")),
    Method("`pci=disable_acs_redir=`", [], "pci=disable_acs_redir=pci:1000:c010", Guest.rescan),
]
EVENTS = [
    Event("GPU hot-added", Guest.hot_add),
    Event("Switch removed and rescanned", Guest.rescan),
    Event("AER recovery", Guest.fatal_error, Guest.remove_gpus),
    Event("Suspend and resume", Guest.suspend),
    Event("Bus reset", Guest.bus_reset),
    Event("Write by another program", lambda guest: guest.sh(set_acs(ISOLATING, LEAF))),
    Event("Runtime suspend, then `lspci`", sleep_then_lspci),
]


def time_redirecting(writes: list[Write]) -> float:
    """Seconds in which at least one port redirected. Infinite if one still does."""
    redirecting: set[str] = set()
    total = previous = 0.0
    for write in writes:
        total += write.time - previous if redirecting else 0
        previous = write.time
        if write.new & REDIRECT:
            redirecting.add(write.port)
        else:
            redirecting.discard(write.port)
    return math.inf if redirecting else total


def await_outcome(guest: Guest) -> float:
    end = time.monotonic() + PATIENCE
    while (seconds := time_redirecting(guest.writes())) == math.inf and time.monotonic() < end:
        time.sleep(0.5)
    return seconds


def measure(guest: Guest, method: Method, event: Event) -> list[float]:
    runs: list[float] = []
    # Only a time varies. Whether ACS comes back, or stays, is the same in every run.
    while len(runs) < RUNS and not {0, math.inf} & set(runs):
        guest.reset()
        method.apply(guest)
        event.prepare(guest)
        assert not any(value & REDIRECT for value in guest.acs().values())
        guest.sh("udevadm settle; dmesg --clear")
        time.sleep(random.random())  # anywhere between two polls
        event.happen(guest)
        runs.append(await_outcome(guest))
        print(f"{method.name}: {event.name}: {runs[-1]:.2f}", file=sys.stderr)
    return runs


def describe(runs: list[float]) -> str:
    if math.inf in runs:
        return "**stays on**"
    if not any(runs):
        return "0"
    spread = f" ({min(runs):.2f} to {max(runs):.2f})" if len(runs) > 1 else ""
    return f"{statistics.median(runs):.2f} s{spread}"


def column(method: Method) -> list[str]:
    with Guest(method.units, f"{PASSTHROUGH} {method.word}", files=ONESHOT) as guest:
        boot = describe([await_outcome(guest)])
        return [method.name, boot, *(describe(measure(guest, method, event)) for event in EVENTS)]


def main() -> None:
    head, *rows = zip(["Event", "Boot, from enumeration", *(event.name for event in EVENTS)],
                      *map(column, METHODS))
    for row in head, ["---"] * len(head), *rows:
        print("| " + " | ".join(row) + " |")


if __name__ == "__main__":
    main()
