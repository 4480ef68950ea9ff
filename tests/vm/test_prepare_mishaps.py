"""p2pd-prepare run by hand, on cards that are put back as at power-on before each case."""

import itertools

import pytest

from vm.prepared import (LARGE, POLICY, PRELOAD, SMALL, STOP_AFTER, alone, assert_probed_once,
                         assert_usable, kernels)
from vm.stock import StockGuest

pytestmark = pytest.mark.vm


def is_killed_after(guest, writes):
    status, output = guest.attempt(f"{PRELOAD} KILL_AFTER={writes} p2pd-prepare boot")
    assert status in (0, 137), output
    return status == 137


# Linux 7 has every step of a resize, and 6.1 every step of passthrough.
@pytest.mark.parametrize("kernel, task, least", [
    *(alone(k, "bars", 9, name=f"kill-bars-{k}") for k in kernels("7")),
    *(alone(k, "passthrough", 2, name=f"kill-passthrough-{k}") for k in kernels("6.1"))])
def test_a_kill_at_each_step_leaves_every_device_usable(kernel, task, least):
    policy = dict.fromkeys(POLICY, f"prepare: {{ {task}: true }}")
    with StockGuest(kernel, files=policy | STOP_AFTER) as guest:
        for writes in itertools.count(1):
            print("killed after write", writes)
            guest.power_on_state()
            if not is_killed_after(guest, writes):
                break
            guest.sh("p2pd-prepare recover")
            guest.load_drivers()
            assert_usable(guest)
        assert writes > least


@pytest.fixture(scope="module")
def shared():
    with StockGuest("6.12", files=POLICY | STOP_AFTER) as guest:
        yield guest


@pytest.fixture
def stock(shared):
    shared.power_on_state()
    return shared


def test_no_driver_gets_cards_that_are_left_half_done(stock):
    assert is_killed_after(stock, 4)  # the first card has its new size, and no address
    stock.sh("systemctl restart systemd-udevd; modprobe amdgpu")
    stock.load_drivers()
    assert stock.probes() == []

    stock.sh("p2pd-prepare recover; systemctl restart systemd-udevd")
    stock.load_drivers()
    assert_usable(stock)


def test_no_driver_gets_a_card_whose_bar_cannot_be_had_again(stock):
    """The owner's own alignment leaves no room for the 32-bit BARs, at any size."""
    stock.sh("echo 35@pci:1002:7551 >/sys/bus/pci/resource_alignment")
    assert "no driver will bind" in stock.sh("p2pd-prepare boot")
    stock.load_drivers()
    assert stock.probes() == []
    assert stock.sh("cat /sys/bus/pci/resource_alignment") == "35@pci:1002:7551"


def test_it_takes_no_card_from_its_driver(stock):
    stock.load_drivers()
    assert stock.sh("p2pd-prepare boot").count("has its driver already, amdgpu") == 4
    assert_probed_once(stock, SMALL, translated=True, redirected=True)
    assert_usable(stock)


@pytest.mark.parametrize("mount", ["mount -o bind,ro /etc/p2pd /etc/p2pd",
                                   "cp -a /etc/p2pd /run/etc; mount --bind /run/etc /etc/p2pd"],
                         ids=["read-only", "in-memory"])
def test_bars_stay_where_a_failed_boot_could_not_be_recorded(stock, mount):
    said = stock.sh(f"unshare --mount sh -ec '{mount}; exec p2pd-prepare boot'")
    assert "the next boot could not tell if this one fails" in said
    stock.load_drivers()
    assert_probed_once(stock, SMALL, translated=False, redirected=True)


def test_under_lockdown_it_does_what_sysfs_allows(stock):
    """Lockdown lasts until a reboot, so this comes last."""
    stock.sh("echo integrity >/sys/kernel/security/lockdown")
    assert "under kernel lockdown" in stock.sh("p2pd-prepare boot")
    for card in stock.cards():
        assert stock.bars(card)[0] == SMALL << 20 and stock.domain(card) == "identity"

    # With its branch gone, the second card no longer holds the window.
    stock.sh("echo 1 >$D/0000:02:04.0/remove; p2pd-prepare boot")
    assert stock.bars(stock.cards()[0])[0] == LARGE << 20
