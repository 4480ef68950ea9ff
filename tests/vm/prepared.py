"""What the tests of p2pd-prepare do to a stock machine, and expect of it."""

import os

import pytest

from harness import BUILD, findings
from vm.stock import ALL_KERNELS, Probe

SMALL, LARGE = 256, 32768
UNITS = ["p2pd.service", "p2pd-prepare.service"]
POLICY = {"/etc/p2pd/policy.d/50-test.yaml": "prepare: { passthrough: true, bars: true }\n"}
PRELOAD = "LD_PRELOAD=/opt/libstop-after.so"
STOP_AFTER = {"/opt/libstop-after.so": BUILD / "tests/libstop-after.so"}


def kernels(*usual):
    """These, or all under LAB_EVERY_KERNEL."""
    return list(ALL_KERNELS if os.environ.get("LAB_EVERY_KERNEL") else usual)


def alone(*values, name):
    """A case that has a guest to itself, so that either worker may take it."""
    return pytest.param(*values, id=name, marks=pytest.mark.xdist_group(name))


def news(guest):
    """Each of the daemon's findings about p2pd-prepare, as its code and its summary."""
    guest.await_bus()
    return [(finding["code"], finding["summary"])
            for finding in findings(guest.report(), "prepare.")]


def assert_probed_once(guest, megabytes, translated, redirected=False):
    probes = sorted(guest.probes())
    assert probes == [Probe(card, megabytes, True, translated, redirected)
                      for card in guest.cards()], probes


def assert_usable(guest):
    """Each function of each card has a driver, which has found all of its BARs."""
    for card in guest.cards():
        guest.sh(f"test -e $D/{card}/driver; test -e $D/{card[:-1]}1/driver")
        assert guest.bars(card[:-1] + "1")
    probes = guest.probes()
    assert sorted(probe.card for probe in probes) == guest.cards()
    assert all(probe.aperture_mb and probe.has_all_bars for probe in probes), probes
    assert guest.resized_while_decoding() == []
    assert guest.sh("cat /sys/bus/pci/resource_alignment; find /run -name '*p2pd*.conf'") == ""


def assert_cured(guest):
    assert_probed_once(guest, LARGE, translated=False)
    assert_usable(guest)
    assert guest.domain(guest.disk()).startswith("DMA")
    guest.await_bus()
    assert {pair["verdict"] for pair in guest.report()["pairs"]} == {"good"}
    assert guest.sh("systemctl list-units --failed --plain --no-legend 'p2pd*'") == ""
