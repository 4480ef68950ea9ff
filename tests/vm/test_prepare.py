"""p2pd-prepare in real boots of a machine with small BARs, a translating IOMMU and ACS on."""

import re

import pytest

from vm.guest import until
from vm.prepared import (LARGE, POLICY, PRELOAD, SMALL, STOP_AFTER, UNITS, alone, assert_cured,
                         assert_probed_once, assert_usable, kernels, news)
from vm.stock import ALL_KERNELS, ENGINE_ID, StockGuest

pytestmark = pytest.mark.vm

RECORD = "/etc/p2pd/prepared-boot.json"
SETTINGS = "find /etc/p2pd /etc/systemd /var/lib/p2pd ! -type d ! -path '*/boots/*' | sort"
DROP_IN = "/etc/systemd/system/p2pd-prepare.service.d/test.conf"


def steps(guest):
    return " ".join(step["do"] for step in guest.report()["steps"])


@pytest.mark.parametrize("kernel", [alone(k, name=f"cure-{k}") for k in ALL_KERNELS])
def test_one_reboot_cures_it(kernel):
    with StockGuest(kernel, enable=["p2pd.service"] * (kernel == "6.12")) as guest:
        line, settings = guest.sh("cat /proc/cmdline"), guest.attempt(SETTINGS)[1].splitlines()
        # The daemon comes first, although the root file system starts out read-only.
        assert_probed_once(guest, SMALL, translated=True, redirected=kernel != "6.12")
        guest.sh("p2pctl fix --prepare --yes")

        # Too late for this boot, however it is started.
        guest.sh("systemctl start p2pd-prepare; test ! -e /run/p2pd/prepare.json")
        assert "A reboot is pending" in news(guest)[0][1]

        guest.reboot()
        assert_cured(guest)
        assert guest.sh("cat /proc/cmdline") == line
        [(code, summary)] = news(guest)
        assert code == "prepare.done"
        assert re.search(r"grew 2 BARs and set passthrough for 2 devices; it took \d+ ms", summary)
        entries = guest.events("prepare")
        assert [entry.get("P2PD_DEVICE") for entry in entries] == [*guest.cards() * 2, None]
        assert entries[-1]["MESSAGE"] == summary
        guest.sh(f"test ! -e {RECORD}")
        assert guest.sh("systemd-analyze verify --man=no p2pd-prepare.service") == ""

        guest.sh("p2pctl fix --undo --yes")
        assert set(guest.sh(SETTINGS).splitlines()) <= set(settings)


@pytest.mark.parametrize("kernel", [alone(k, name=f"four-{k}") for k in ALL_KERNELS])
def test_four_cards(kernel):
    with StockGuest(kernel, cards=4, enable=UNITS, files=POLICY) as guest:
        assert_cured(guest)


@pytest.mark.parametrize("kernel", [alone(k, name=f"nvidia-{k}") for k in kernels("7")])
def test_cards_with_large_register_bars(kernel):
    with StockGuest(kernel, maker="nvidia", enable=UNITS, files=POLICY) as guest:
        assert_probed_once(guest, LARGE, translated=False)
        assert_usable(guest)


@pytest.mark.parametrize("kernel", [alone(k, name=f"window-{k}") for k in kernels("6.12")])
def test_a_small_window_is_named_and_survived(kernel):
    with StockGuest(kernel, host_window_gb=64, enable=UNITS, files=POLICY) as guest:
        assert_probed_once(guest, SMALL, translated=False)
        assert_usable(guest)
        assert "the host's window of 64G" in news(guest)[1][1]
        assert "MMIO High Size" in steps(guest) and "disable_acs_redir" not in steps(guest)

        # With a map that overstates the room, it tries, and has to go back.
        guest.power_on_state()
        guest.sh("""
            echo '4000000000-ffffffffff : PCI Bus 0000:00' >/run/iomem
            unshare --mount sh -c 'mount --bind /run/iomem /proc/iomem; exec p2pd-prepare boot'
            grep -q 'got no address; the cards are usable' /run/p2pd/prepare.json""")
        guest.load_drivers()
        assert_probed_once(guest, SMALL, translated=False, redirected=True)
        assert_usable(guest)


@pytest.mark.parametrize("kernel", [alone(k, name=f"bystander-{k}") for k in kernels("7")])
def test_a_bystander_is_never_taken_away_and_peers_reach_each_other(kernel):
    """tests/vm/test_kernel.py shows that the engines' DMA fails under translation."""
    engines = {"/etc/p2pd/policy.d/60-engines.yaml": f"peers: [{{ match: {{ id: {ENGINE_ID} }} }}]"}
    with StockGuest(kernel, bystander=True, engines=True, enable=UNITS,
                    files=POLICY | engines) as guest:
        assert_probed_once(guest, SMALL, translated=False)
        assert_usable(guest)
        assert f"{guest.bystander()} is below the same root port" in news(guest)[1][1]
        assert guest.bars(guest.bystander())
        assert guest.domain(guest.bystander()).startswith("DMA")
        assert guest.dma_arrives()


@pytest.mark.xdist_group("failed-boot")
def test_it_cannot_cost_the_boot():
    """It hangs with the root port removed, and then the boot is cut short."""
    hang = {DROP_IN: f"[Service]\nTimeoutStartSec=10s\nExecStart=\n"
                     f"ExecStart=env {PRELOAD} HANG_AFTER=7 /usr/sbin/p2pd-prepare boot\n",
            "/etc/systemd/system/p2pd-prepare-finish.service": None}
    with StockGuest(enable=UNITS, files=POLICY | STOP_AFTER | hang) as guest:
        assert guest.sh("systemctl show --value -p Result p2pd-prepare") == "timeout"
        assert_probed_once(guest, SMALL, translated=True)
        assert_usable(guest)
        assert "cut short" in news(guest)[0][1] and "old sizes" in news(guest)[1][1]

        guest.sh(f"rm {' '.join(hang)}")
        guest.cut_power()
        assert_probed_once(guest, SMALL, translated=True)
        assert "never finished" in news(guest)[0][1]
        assert "never finished" in guest.events("prepare")[0]["MESSAGE"]
        guest.sh(f"test -e {RECORD}; p2pctl fix --prepare --yes; test ! -e {RECORD}")
        until(lambda: "A reboot is pending" in news(guest)[0][1])

        guest.reboot("p2pd.prepare=0")
        assert_probed_once(guest, SMALL, translated=True)
        assert "p2pd.prepare=0" in news(guest)[0][1]
