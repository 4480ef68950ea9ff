"""The lab with p2pd in it: what can be seen there, and what can be made to happen."""

import json
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from harness import BUILD
from vm.lab import PASSTHROUGH, SILENCE_LIMIT, Lab

T = TypeVar("T")

PORTS = ["0000:02:00.0", "0000:02:04.0", "0000:02:08.0", "0000:04:10.0", "0000:07:10.0",
         "0000:0a:10.0", "0000:0a:14.0"]
LEAF = "0000:04:10.0"  # the first GPU's port
ROOT_PORT = "0000:00:03.0"
GPUS = ["0000:05:00.0", "0000:08:00.0"]
ISOLATING, REDIRECT = 0x001d, 0x002c
# The emulated GPUs have no driver, whose own conditions are thus unchecked.
SUMMARY = "P2P is in doubt for 1 pair; ACS clear on 7 ports; 2 GPUs, 32G BARs, IOMMU passthrough"
MANAGER = "io.p2pd1 /io/p2pd1 io.p2pd1.Manager"
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
REFUSALS = "/run/systemd/system/p2pd.service.d/refuse.conf"
PRELUDE = "set -e; D=/sys/bus/pci/devices; P=/sys/module/pexsim/parameters"


class Write(NamedTuple):
    """One write to ACS control, from pexsim's log."""

    time: float
    port: str
    old: int
    new: int
    by: str


def until(condition: Callable[[], T], seconds: float = 180) -> T:
    """Waits for a true result. The limit only stops a hang; no test asserts a speed."""
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it never came to that"
        time.sleep(0.3)
    return result


def set_acs(value: int, *ports: str, options: str = "") -> str:
    return f"setpci {options} " + " ".join(f"-s {port} ECAP_ACS+6.w={value:04x}" for port in ports)


def set_acs_silently(value: int, port: str) -> str:
    """As firmware would: each mount of procfs has inodes of its own, and p2pd watches one."""
    return ("[ -d /run/proc/bus ] || mount -m -t proc proc /run/proc\n"
            + set_acs(value, port, options="-A linux-proc -O proc.path=/run/proc/bus/pci"))


class Guest(Lab):
    """Has the build installed, and `files` too; a Path is copied, and None masks a unit."""

    def __init__(self, enable: Iterable[str] = ("p2pd.service",), cmdline: str = PASSTHROUGH,
                 kernel: str = "6.12",
                 files: Mapping[str, str | Path | None] | None = None) -> None:
        self.used = False  # no longer as it booted
        self.spent = False  # changed in a way that only a reboot undoes
        self._since = "0"
        tree = Path(tempfile.mkdtemp(prefix="p2pd-"))
        try:
            subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet",
                            "--destdir", tree], check=True)
            for name, text in (files or {}).items():
                path = tree / name.lstrip("/")
                path.parent.mkdir(parents=True, exist_ok=True)
                if text is None:
                    path.symlink_to("/dev/null")
                elif isinstance(text, Path):
                    shutil.copy(text, path)
                else:
                    path.write_text(text)
            super().__init__(tree, enable, cmdline, kernel)
        finally:
            shutil.rmtree(tree)

    def attempt(self, script: str) -> tuple[int, str]:
        """As `run`, with $D and $P set, and away from the terminal with its pagers and colours."""
        return self.run(f"(\n{PRELUDE}\n{script}\n) >/run/lab-output 2>&1\n"
                        'status=$?; printf %s "$(</run/lab-output)"; exit $status')

    def sh(self, script: str) -> str:
        status, output = self.attempt(script)
        assert status == 0, f"{script}\n{output}"
        return output

    def write(self, path: str, text: str) -> None:
        folder = Path(path).parent
        self.sh(f"[ -d {folder} ] || mkdir -p {folder}; printf %s {shlex.quote(text)} >{path}")

    def reboot(self) -> None:
        self.sh("rm -rf /etc/p2pd/* /var/lib/p2pd/*tests")
        super().reboot()
        self.used = self.spent = False
        self._since = "0"

    def reset(self) -> None:
        """Leaves the machine as if p2pd had never run, and forgets the logs."""
        if self.spent:
            self.reboot()
        self.used = True
        self._since = self.sh(f"""
            systemctl stop p2pd 'test-*'
            rm -rf /run/p2pd /etc/p2pd/* /var/lib/p2pd/tests
            if [ -e {REFUSALS} ]; then rm {REFUSALS}; systemctl daemon-reload; fi
            echo 0 >$P/stuck; echo 0 >$P/gone; echo 32768 >$P/bar_mb
            # Enumerating is slow, so only if a GPU has come, gone or been given away.
            if [ "$(cat $D/0000:0[58b]:00.0/driver_override)" != $'(null)\\n(null)' ]; then
                for slot in $(find /sys/bus/pci/slots -name power); do
                    [ "$(<$slot)" = 0 ] || echo 0 >$slot
                done
                echo 1 >$D/{ROOT_PORT}/remove; echo 1 >/sys/bus/pci/rescan
            fi
            for gpu in {" ".join(GPUS)}; do echo on >$D/$gpu/power/control; done
            for port in {" ".join(PORTS)}; do echo auto >$D/$port/power/control; done
            {set_acs(ISOLATING, *PORTS)}
            udevadm settle --timeout={SILENCE_LIMIT}  # a test may leave thousands of events
            journalctl --sync; dmesg --clear; date +%s.%6N""").split()[-1]

    # The daemon

    def policy(self, text: str) -> None:
        self.write("/etc/p2pd/policy.d/50-test.yaml", text)

    def start(self, *settings: str) -> None:
        self.write("/etc/p2pd/p2pd.conf", "\n".join(["[Daemon]", *settings, ""]))
        self.sh("systemctl start p2pd")
        self.await_bus()

    def start_without_timers(self, *settings: str) -> None:
        """So that only an event leads to a pass. A new peer would bring one after 30 s."""
        self.write("/etc/p2pd/policy.d/40-no-peers.yaml",
                   "peers: [{ name: gpus, match: { class: nvme } }]\n")
        self.start("PollInterval=1h", "RecheckInterval=1h", *settings)

    def tighten_sandbox(self, setting: str) -> None:
        """It holds from the next start on."""
        self.write(REFUSALS, f"[Service]\n{setting}\n")
        self.sh("systemctl daemon-reload")

    def refuse(self, *calls: str) -> None:
        self.tighten_sandbox(f"SystemCallFilter=~{' '.join(calls)}")

    def await_bus(self) -> None:
        until(lambda: self.attempt(f"busctl get-property {MANAGER} State")[0] == 0)

    def unit(self, name: str) -> str:
        return self.sh(f"systemctl show --value -p {name} p2pd")

    def p2pctl(self, arguments: str) -> Any:
        status, output = self.attempt(f"p2pctl {arguments} --json")
        assert status in (0, 1, 3) and output.startswith("{"), output
        return json.loads(output)

    def report(self) -> Any:
        return self.p2pctl("status")

    def await_state(self, state: str) -> Any:
        return until(lambda: (report := self.report())["state"] == state and report)

    def journal(self, match: str = "SYSLOG_IDENTIFIER=p2pd") -> list[dict[str, str]]:
        output = self.sh(f"journalctl --sync; journalctl -qb -o json -S @{self._since} {match}")
        return [json.loads(line) for line in output.splitlines()]

    def events(self, name: str) -> list[dict[str, str]]:
        return self.journal(f"P2PD_EVENT={name}")

    def passes(self) -> int:
        """How many there have been. It needs LogLevel=debug."""
        return sum(entry["MESSAGE"].startswith("Pass (") for entry in self.journal())

    def await_passes(self, count: int) -> None:
        goal = self.passes() + count
        until(lambda: self.passes() >= goal)

    def await_polls(self, count: int) -> None:
        """A poll reads each managed port once."""
        self.sh(f"""goal=$(($(<$P/accesses) + {count * len(PORTS)}))
            until (($(<$P/accesses) >= goal)); do sleep 0.2; done""")

    def await_idle(self) -> None:
        """Until the daemon has not run for longer than it takes to follow a call with a ping."""
        self.sh(f"""stat=/proc/{self.unit("MainPID")}/schedstat; before=
            until [ "$(<$stat)" = "$before" ]; do before=$(<$stat); sleep 1.2; done""")

    # The hardware

    def writes(self, by: str | None = None) -> list[Write]:
        found = re.findall(r"\[ *([\d.]+)\] pexsim: (\S+) acs (\w+) -> (\w+) by (.*)",
                           self.sh("dmesg | grep pexsim: || true"))
        return [Write(float(when), port, int(old, 16), int(new, 16), writer)
                for when, port, old, new, writer in found if by in (None, writer)]

    def acs(self) -> dict[str, int]:
        """From the log, because reading a sleeping port would itself turn ACS on."""
        return dict.fromkeys(PORTS, ISOLATING) | {write.port: write.new for write in self.writes()}

    def await_acs(self, value: int) -> None:
        until(lambda: set(self.acs().values()) == {value})

    def registers(self, *ports: str) -> list[int]:
        words = self.sh("setpci " + " ".join(f"-s {port} ECAP_ACS+6.w" for port in ports))
        return [int(word, 16) for word in words.split()]

    def power(self, attribute: str = "control", devices: Iterable[str] = PORTS) -> list[str]:
        return self.sh("cat " + " ".join(f"$D/{at}/power/{attribute}" for at in devices)).split()

    # Events. Each returns when the kernel is done with it.

    def hot_add(self) -> str:
        self.qmp("device_add", driver="pci-testdev", bus="port2")
        until(lambda: self.attempt("test -e $D/0000:0b:00.0/iommu_group")[0] == 0)
        return "0000:0b:00.0"

    def rescan(self) -> None:
        self.sh("echo 1 >$D/0000:01:00.0/remove; echo 1 >/sys/bus/pci/rescan")

    def remove_gpus(self) -> None:
        # Linux 6.1 uses up a port's saved state when it wakes, and then cannot recover it from an
        # error. So the ports must not fall asleep without their GPUs.
        self.sh("; ".join(f"echo on >$D/{port}/power/control" for port in PORTS))
        self.sh("; ".join(f"echo 1 >$D/{gpu}/remove" for gpu in GPUS))

    def fatal_error(self) -> None:
        """Recovery needs every device to have a driver, so remove the GPUs first."""
        self.spent = True  # p2pd finds the error in the kernel's log for the rest of the boot
        self.qmp("human-monitor-command", **{"command-line": "pcie_aer_inject_error root-port DLP"})
        verdict = until(lambda: self.attempt("dmesg | grep 'AER: device recovery'")[1])
        assert "successful" in verdict

    def suspend(self, how: str = "systemctl suspend") -> None:
        """All but the firmware's part, from which QEMU does not wake. One script does the
        waiting, since a suspended serial port would lose a second."""
        self.sh(f"""
            echo platform >/sys/power/pm_test; echo 1 >/sys/module/suspend/parameters/pm_test_delay
            count=/sys/power/suspend_stats/success; before=$(<$count)
            {how}
            until [ "$(<$count)" != $before ]; do sleep 0.2; done""")

    def bus_reset(self) -> None:
        self.sh(f"echo 1 >$D/{ROOT_PORT}/reset_subordinate")

    def let_gpus_sleep(self) -> None:
        self.sh("; ".join(f"echo auto >$D/{gpu}/power/control" for gpu in GPUS))
        until(lambda: set(self.power("runtime_status", GPUS)) == {"suspended"})

    def wake_gpus(self) -> None:
        self.sh("; ".join(f"echo on >$D/{gpu}/power/control" for gpu in GPUS))
