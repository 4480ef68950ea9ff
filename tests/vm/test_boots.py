"""Machines that boot differently. Each boot is looked at once and shut down, then judged."""

from types import SimpleNamespace

import pytest

from harness import advised_line, alarms, findings
from vm.guest import (GPUS, ISOLATING, LEAF, MANAGER, PORTS, REDIRECT, ROOT_PORT, SUMMARY, Guest,
                      set_acs)
from vm.lab import BASE_CMDLINE, KERNELS

pytestmark = pytest.mark.vm

PARAMETER = "pci=disable_acs_redir=pci:1000:c010"

# lockdown= on the command line would keep out pexsim, which is not signed.
LOCKDOWN = {"/etc/systemd/system/lockdown.service": """
[Unit]
DefaultDependencies=no
Before=p2pd.service
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'echo integrity >/sys/kernel/security/lockdown'
[Install]
WantedBy=sysinit.target
"""}


@pytest.fixture(scope="module", params=KERNELS)
def locked(request):
    """Under lockdown from the start, and without iommu=pt."""
    with Guest(["p2pd.service", "lockdown.service"], "intel_iommu=on", request.param,
               LOCKDOWN) as guest:
        guest.await_bus()
        guest.attempt("p2pctl apply")
        return SimpleNamespace(kernel=guest.kernel, report=guest.report(), acs=guest.acs(),
                               failures=guest.events("acs-failed"), line=guest.p2pctl("cmdline"),
                               restarts=guest.unit("NRestarts"))


@pytest.fixture(scope="module")
def advised(locked):
    """The same machine on the line that p2pctl printed: without the daemon, then with it."""
    assert advised_line(locked.line).startswith(BASE_CMDLINE)
    with Guest(["lockdown.service"], advised_line(locked.line).removeprefix(BASE_CMDLINE).strip(),
               locked.kernel, LOCKDOWN) as guest:
        seen = SimpleNamespace(registers=guest.registers(*PORTS, ROOT_PORT),
                               check=guest.p2pctl("check"), line=guest.p2pctl("cmdline"))
        guest.start()
        seen.report, seen.journal = guest.report(), guest.journal()
        return seen


@pytest.mark.every_kernel
def test_lockdown_at_start_fails_once_and_gives_the_parameter(locked):
    assert set(locked.acs.values()) == {ISOLATING} and locked.restarts == "0"
    assert alarms(locked.report)["acs.lockdown"] == "fail"
    assert all(PARAMETER in finding["remedy"] for finding in findings(locked.report, "acs"))
    [event] = locked.failures
    assert PARAMETER in event["MESSAGE"]


@pytest.mark.every_kernel
def test_a_translating_iommu_fails_and_names_the_word(locked):
    found = findings(locked.report, "iommu")
    assert [(finding["code"], finding["severity"], finding["device"]) for finding in found] \
        == [("iommu.translated", "fail", gpu) for gpu in GPUS]
    assert "iommu=pt" in found[0]["remedy"]


@pytest.mark.every_kernel
def test_the_printed_line_stops_redirection_without_the_daemon(locked, advised):
    assert locked.line["acs_parameter"] == PARAMETER
    assert advised.line["running"] == advised_line(advised.line) == advised_line(locked.line)
    assert advised.registers == [ISOLATING & ~REDIRECT] * 7 + [ISOLATING]
    assert [pair["route"] for pair in advised.check["pairs"]] == ["direct"]


@pytest.mark.every_kernel
def test_lockdown_with_the_parameter_is_ok(advised):
    assert (advised.report["state"], advised.report["summary"]) == ("ok", SUMMARY)
    assert advised.journal == []


def test_a_bus_that_never_starts():
    masked = {f"/etc/systemd/system/{unit}": None
              for unit in ("dbus.socket", "dbus.service", "systemd-logind.service")}
    with Guest(files=masked) as guest:
        assert guest.unit("StatusText") == guest.report()["summary"] == SUMMARY
        guest.sh(set_acs(ISOLATING, LEAF))
        guest.await_acs(0)
        guest.sh("p2pctl restore")
        assert set(guest.acs().values()) == {ISOLATING} and guest.unit("NRestarts") == "0"

        guest.sh("systemctl unmask dbus.socket dbus.service; systemctl start dbus.socket dbus")
        guest.await_bus()
        guest.sh(f"busctl call {MANAGER} Apply")
        assert set(guest.acs().values()) == {0}
