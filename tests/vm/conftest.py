import pytest

from vm.guest import Guest
from vm.lab import KERNELS

# Marks the start of coldplug in the kernel's log, where it has a place among the ACS writes.
COLDPLUG = {"/etc/systemd/system/systemd-udev-trigger.service.d/mark.conf":
            "[Service]\nExecStartPre=/bin/sh -c 'echo lab: coldplug >/dev/kmsg'\n"}


@pytest.fixture(scope="module", params=KERNELS)
def shared_guest(request):
    """One boot a file and kernel. A test that leaves it `spent` costs a reboot, unless last."""
    with Guest(kernel=request.param, files=COLDPLUG) as guest:
        yield guest


@pytest.fixture
def booted(shared_guest):
    """As it came up, with the unit enabled. Only for looking at."""
    if shared_guest.used:
        shared_guest.reboot()
    shared_guest.await_bus()
    return shared_guest


@pytest.fixture
def guest(shared_guest):
    """With ACS on, and the daemon yet to start."""
    shared_guest.reset()
    return shared_guest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows a failed test's logs, which are otherwise lost with the machine."""
    report = (yield).get_result()
    guest = getattr(item, "funcargs", {}).get("shared_guest")
    if report.failed and guest:
        try:
            text = guest.attempt("journalctl -b -n 60 -o short-monotonic; p2pctl")[1]
        except (OSError, RuntimeError):
            text = guest.console()
        report.sections.append(("The guest", text))
