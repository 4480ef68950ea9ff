"""What p2pd believes about the kernel, held against Linux 7. Debian 12's kernels lack P2PDMA."""

import pytest

from harness import findings
from vm.guest import ISOLATING, LEAF, PORTS, REDIRECT, ROOT_PORT, set_acs, until
from vm.stock import StockGuest

pytestmark = pytest.mark.vm

SWITCH_BITS = [1 << bit for bit in range(7)]  # all that the switch's ports have
# The ports that are not named are clear.
ACS_STATES = {
    "none": {},
    "all": dict.fromkeys([*PORTS, ROOT_PORT], ISOLATING),
    "all but redirection": dict.fromkeys(PORTS, ISOLATING & ~REDIRECT),
    **{port: {port: ISOLATING} for port in [*PORTS, ROOT_PORT]},
    **{f"{LEAF} with {bit:04x}": {LEAF: bit} for bit in SWITCH_BITS},
}


@pytest.fixture(scope="module")
def machine():
    """Its BARs are small, so amdgpu makes no link that would answer for the kernel."""
    with StockGuest("7", cards=4, engines=True) as guest:
        yield guest


def refused_by_the_kernel(machine):
    rows = [line.split()
            for line in machine.sh("cat /sys/module/oracle/parameters/distances").splitlines()]
    assert len(rows) == 6
    return {(a, b) for a, b, distance in rows if int(distance) < 0}


def refused_by_p2pctl(machine):
    return {(finding["device"], finding["peer"])
            for finding in findings(machine.p2pctl("check"), "route.refused")}


def test_p2pctl_refuses_the_pairs_that_the_kernel_refuses(machine):
    machine.sh("systemctl stop p2pd; modprobe oracle")
    # A port that wakes from sleep is given its ACS again.
    machine.sh("; ".join(f"echo on >$D/{port}/power/control" for port in [*PORTS, ROOT_PORT]))
    kernel, ours = {}, {}
    for name, state in ACS_STATES.items():
        machine.sh("; ".join([set_acs(0, *PORTS, ROOT_PORT),
                              *(set_acs(value, port) for port, value in state.items())]))
        kernel[name], ours[name] = refused_by_the_kernel(machine), refused_by_p2pctl(machine)
    assert ours == kernel
    # No pair, those of one card, those of the two cards on one branch, and every pair.
    assert {len(pairs) for pairs in kernel.values()} == {0, 3, 4, 6}


def test_the_daemon_clears_the_acs_that_a_probe_turns_on(machine):
    machine.start_without_timers()
    machine.await_acs(0)
    machine.await_idle()
    machine.sh(f"""cd /sys/bus/pci/drivers/pcieport
        echo {LEAF} >unbind; udevadm settle; dmesg --clear; echo {LEAF} >bind""")

    def changes():
        return [(write.port, write.new, write.by == "p2pd")
                for write in machine.writes() if write.new != write.old]

    until(lambda: len(changes()) >= 2)
    assert changes() == [(LEAF, ISOLATING, False), (LEAF, 0, True)]


def test_dma_reaches_a_neighbour_only_without_translation(machine):
    engine = machine.engines()[0]
    assert machine.domain(engine).startswith("DMA") and not machine.dma_arrives()
    assert f"{engine[5:]}] fault addr" in machine.sh("dmesg | grep DMAR")

    machine.sh(f"echo identity >$D/{engine}/iommu_group/type")
    assert machine.dma_arrives() and machine.domain(machine.disk()).startswith("DMA")

    machine.sh(f"echo auto >$D/{engine}/iommu_group/type")
    assert not machine.dma_arrives()
