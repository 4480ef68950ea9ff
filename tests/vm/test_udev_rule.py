"""The udev rule, which isolates a guest's switch while the daemon is stopped."""

import pytest

from vm.guest import GPUS, ISOLATING, PORTS, REDIRECT, Guest, set_acs, until
from vm.lab import PASSTHROUGH, SILENCE_LIMIT

pytestmark = pytest.mark.vm

BIND = f"""echo vfio-pci >$D/{GPUS[1]}/driver_override; echo {GPUS[1]} >/sys/bus/pci/drivers_probe
    test -e $D/{GPUS[1]}/driver; udevadm settle --timeout={SILENCE_LIMIT}"""


def leave_ports_open(guest):
    guest.start()
    guest.sh("systemctl stop p2pd")
    assert set(guest.acs().values()) == {0}


@pytest.mark.every_kernel
def test_binding_to_vfio_isolates_while_the_daemon_is_stopped(guest):
    leave_ports_open(guest)
    guest.sh(BIND)
    assert {write.port: write.new for write in guest.writes(by="p2pctl")} \
        == dict.fromkeys(PORTS, ISOLATING)
    assert set(guest.registers(*PORTS)) == {ISOLATING}
    assert guest.unit("ActiveState") == "inactive"


def test_nothing_happens_under_vfio_ignore(guest):
    guest.policy("vfio: ignore")
    leave_ports_open(guest)
    guest.sh(BIND)
    assert set(guest.registers(*PORTS)) == {0}


def test_nothing_happens_where_p2pd_never_ran(guest):
    guest.sh(f"mkdir /run/p2pd; {set_acs(0, *PORTS)}")
    guest.sh(BIND)
    assert guest.writes(by="p2pctl") == [] and guest.sh("ls /run/p2pd") == ""


def test_the_events_that_the_rule_acts_on(guest):
    """The lab has no other of these drivers, so udev is shown a made-up /sys, and runs nothing."""
    def acts(action, subsystem, driver, file="state.json"):
        return "/usr/bin/p2pctl isolate" in guest.sh(f"""unshare -m sh -ec '
            mount -t tmpfs none /run; mkdir /run/p2pd; : >/run/p2pd/{file}
            mount -t tmpfs none /sys; mkdir -p /sys/devices/made-up; cd /sys/devices/made-up
            echo DRIVER={driver} >uevent
            ln -s ../../bus/{subsystem} subsystem; ln -s subsystem/drivers/{driver} driver
            SYSTEMD_DEVICE_VERIFY_SYSFS=0 udevadm test --action={action} $PWD' 2>&1""")

    assert acts("bind", "pci", "mlx5_vfio_pci")
    assert acts("bind", "pci", "pci-stub", file="saved")
    assert acts("bind", "pci", "pciback", file="status.json")
    assert acts("add", "mdev", "none")
    assert not acts("bind", "pci", "amdgpu")
    assert not acts("change", "pci", "vfio-pci")
    assert not acts("remove", "mdev", "none")


def test_ports_that_a_kernel_parameter_opens_stay_shut_through_a_guests_sleep():
    """Linux leaves the GPUs in separate groups, and opens a port again each time that it wakes."""
    with Guest(enable=(), cmdline=f"{PASSTHROUGH} pci=disable_acs_redir=pci:1000:c010") as guest:
        assert set(guest.registers(*PORTS)) == {ISOLATING & ~REDIRECT}
        assert len({guest.sh(f"readlink -f $D/{gpu}/iommu_group") for gpu in GPUS}) == 2
        guest.sh(f"p2pctl restore {GPUS[1]}\n{BIND}\necho auto >$D/{GPUS[1]}/power/control")
        until(lambda: guest.sh(f"cat $D/{GPUS[1]}/power/runtime_status") == "suspended")
        guest.sh(f"sleep 1; echo on >$D/{GPUS[1]}/power/control")
        assert set(guest.registers(*PORTS)) == {ISOLATING}
