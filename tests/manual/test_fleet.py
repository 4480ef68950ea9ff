"""The busctl commands of docs/fleet.md, as printed there, against the daemon on a private bus."""

import json
import re
import shlex
import subprocess

from harness import GPUS, PORTS, TOP, until


def arguments(verb):
    line, = re.findall(rf"busctl ({verb} .*)", (TOP / "docs/fleet.md").read_text())
    return shlex.split(line)


def test_property_and_method(machine, start, start_bus):
    bus = start_bus(machine)
    start(machine)
    lines = bus.busctl(*arguments("get-property")).stdout.splitlines()
    assert [json.loads(line)["data"] for line in lines] == ["ok", 0]
    assert bus.busctl(*arguments("call")).returncode == 0
    assert bus.get("PausedDevices") == GPUS[:1]


def test_monitor_shows_a_repair(machine, start, start_bus, cleanup, scratch):
    bus = start_bus(machine)
    start(machine)
    log = scratch / "monitor"
    output = cleanup.enter_context(log.open("w"))
    monitor = cleanup.enter_context(subprocess.Popen(
        ["busctl", "--address", bus.address, *arguments("monitor")], stdout=output, stderr=output))
    cleanup.callback(monitor.terminate)

    def repair_is_shown():
        """The monitor may not be listening yet, so each try changes the port again."""
        machine.set_acs(PORTS[0], 0x1D)
        return f'"data":["{PORTS[0]}",29,0,' in log.read_text()

    until(repair_is_shown)
