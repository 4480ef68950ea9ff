"""p2pd-prepare with the GPU's driver in a real initramfs."""

import pytest

from vm.guest import ISOLATING, PORTS
from vm.prepared import SMALL, alone, assert_cured, assert_probed_once, kernels, news
from vm.stock import StockGuest

pytestmark = pytest.mark.vm

LARGE_BARS = "pexsim.bar_mb=32768"


def probes_in_initramfs(guest):
    """How many come before the root file system is mounted."""
    log = guest.sh("dmesg | grep -E 'probed:|EXT4-fs.*mounted'")
    return log.partition("EXT4-fs")[0].count("probed:")


@pytest.mark.parametrize("tool, kernel", [
    *(alone("initramfs-tools", k, name=f"initramfs-tools-{k}") for k in kernels("7")),
    *(alone("dracut", k, name=f"dracut-{k}") for k in kernels("6.12"))])
def test_the_cure_comes_before_a_driver_in_the_initramfs(tool, kernel):
    with StockGuest(kernel, initramfs=tool) as guest:
        image = f"/boot/initrd.img-{guest.release}"
        assert probes_in_initramfs(guest) == 2
        first = guest.sh(f"sha256sum <{image}")
        guest.sh("p2pctl fix --prepare --yes")
        assert guest.sh(f"sha256sum <{image}.p2pd-before") == first

        guest.reboot()
        assert_cured(guest)
        assert probes_in_initramfs(guest) == 0

        # With no BAR to grow, the driver need not wait.
        guest.reboot(LARGE_BARS)
        assert_cured(guest)
        assert probes_in_initramfs(guest) == 2
        assert "2 devices and opened 7 ports from the initramfs" in news(guest)[0][1]
        guest.sh("p2pctl restore")
        assert set(guest.registers(*PORTS)) == {ISOLATING}

        # The image outlasts the undo here, as it does where the loader has a copy of it.
        guest.sh(f"ln {image} /boot/stale; p2pctl fix --undo --yes")
        guest.reboot(LARGE_BARS, initrd="/boot/stale")
        assert [probe.redirected for probe in guest.probes()] == [False, False]
        assert set(guest.registers(*PORTS)) == {ISOLATING}

        guest.reboot()
        assert_probed_once(guest, SMALL, translated=True, redirected=True)
        assert probes_in_initramfs(guest) == 2
        guest.sh("test ! -e /run/p2pd")
