"""What `fix --prepare --dry-run` says that the next boot will do, and refuse."""

import re

import pytest

from harness import GPUS
from prepare.machines import STOCK, one_line, switch

HOST = "default iommu=DMA\nhost 00.0\n"
SMALL = "amd 00.0 bar=256M"
FIRST, SECOND = "0000:03:00.0", "0000:04:00.0"


class Plan:
    def __init__(self, machine):
        before = machine.files(), machine.hardware()
        result = machine.p2pctl("fix", "--prepare", "--dry-run")
        assert result.status == 0, result.err
        assert (machine.files(), machine.hardware()) == before
        self.text = one_line(result.out)
        self.sizes = dict(re.findall(r"grow BAR \d of (\S+) from \S+ to (\S+)", self.text))
        peers = re.search(r"set IOMMU passthrough for (.*?) cost", self.text)
        self.passthrough = re.findall(r"[\da-f:]+\.\d", peers[1]) if peers else []


def iomem(*lines):
    return "/proc/iomem " + "\\n".join(lines) + "\n"


def window(start, gigabytes, name="PCI Bus 0000:00"):
    return f"{start << 30:x}-{(start + gigabytes << 30) - 1:x} : {name}"


def test_the_workstation_gets_both_cures(build):
    plan = Plan(build(STOCK))
    assert plan.sizes == dict.fromkeys(GPUS, "32G") and plan.passthrough == GPUS
    assert "never on a real GPU" in plan.text and "cannot" not in plan.text
    assert "iommu=pt" not in plan.text and "pci=realloc" not in plan.text


def test_a_sound_machine_needs_nothing(machine):
    assert "No BAR is left to grow, and no peer is translated" in Plan(machine).text


@pytest.mark.parametrize("card, policy, size", [
    ("amd 00.0 id=1002:73bf bar=256M bar-max=64G", "", "16G"),
    ("amd 00.0 id=1002:7448 bar=256M bar-max=64G", "", "64G"),  # 48G of memory
    ("amd 00.0 id=1002:7550 bar=256M bar-max=16G", "", "16G"),  # not in the table
    ("amd 00.0 id=1002:7550 bar=256M bar-max=32G +mem_info_vram_total=17000000000", "", "32G"),
    ("intel 00.0 bar=256M", "", "32G"),
    ("nvidia 00.0 id=10de:2204 bar=256M bar-max=32G", "", "32G"),
    (SMALL, "bar: 8G", "8G"),
    (SMALL, "bar: any", None),
    ("amd 00.0 id=1002:73bf bar=64G bar-max=64G", "", None),
    ("amd 00.0 bar-at=0", "", "32G"),
])
def test_the_size_is_the_smallest_that_is_enough(build, card, policy, size):
    machine = build(HOST + switch(card))
    machine.policy(f"peers: [{{ name: gpus, match: {{ class: gpu }}, {policy} }}]")
    assert Plan(machine).sizes.get(FIRST) == size


@pytest.mark.parametrize("offer", ["256M", "16G", "none"])
def test_a_card_that_offers_too_little_is_left(build, offer):
    plan = Plan(build(HOST + switch(f"{SMALL} bar-max={offer}", SMALL)))
    assert list(plan.sizes) == [SECOND] and "offers no size of 32G or more" in plan.text


@pytest.mark.parametrize("other, reason", [
    ("nvme 00.0", "0000:05:00.0 is below the same root port"),
    ("nic 00.0 driver=none", "0000:05:00.0 is below the same root port"),
    ("other 00.0 id=1000:0097 class=010700", "0000:05:00.0 is below the same root port"),
    ("other 00.0 id=1002:ab40 class=040300", "0000:05:00.0 is below the same root port"),
    ("amd 00.0 driver=vfio-pci", "0000:05:00.0 is a guest's"),
    ("amd 00.0 +removable=removable", "is an external device"),
    ("amd 00.0\n   other 00.2 id=1002:73a6 class=0c0330", "0000:05:00.2 is a USB controller"),
    ("amd 00.0 bar-max=none +boot_vga=1", "console would go on writing"),
    ("other 00.0 id=1000:00b2\nroot 02.0\n other 00.0 id=1000:0097 class=010700",
     "the disks on 0000:06:00.0 may need it"),
])
def test_nothing_but_gpus_is_enumerated_again(build, other, reason):
    plan = Plan(build(HOST + switch(SMALL, SMALL, other)))
    assert plan.sizes == {} and reason in plan.text


@pytest.mark.parametrize("own", ["other 00.0 id=1000:c010", "other 00.0 id=1000:00b2",
                                 "amd 00.0 +boot_vga=1"])
def test_the_switchs_own_functions_are_no_bystanders(build, own):
    assert list(Plan(build(HOST + switch(SMALL, SMALL, own))).sizes) == [FIRST, SECOND]


def test_a_bystander_holds_back_only_its_own_root_port(build):
    machine = build(HOST + switch(SMALL, SMALL) + switch(SMALL, "nvme 00.0", slot="02.0"))
    assert list(Plan(machine).sizes) == [FIRST, SECOND]


def test_a_card_on_a_root_bus_is_left(build):
    assert "below no root port" in Plan(build(HOST + "amd 05.0 bar=256M")).text


@pytest.mark.parametrize("cards, grown", [(1, 1), (2, 0)])
def test_under_lockdown_only_a_lone_card_grows(build, cards, grown):
    lockdown = "/sys/kernel/security/lockdown none [integrity]\n"
    plan = Plan(build(HOST + switch(*[SMALL] * cards) + lockdown))
    assert len(plan.sizes) == grown and len(plan.passthrough) == cards


@pytest.mark.parametrize("kernel, memory, fits", [
    ("6.12.30", [window(256, 112)], True),
    ("6.12.30", [window(256, 111)], False),
    ("6.12.30", [window(257, 128)], False),  # its first 31G are not aligned
    ("6.12.30", [window(256, 128), "  " + window(256, 1, "PCI Bus 0000:01")], True),
    ("6.12.30", [window(256, 128), "  " + window(256, 1, "PCI Bus 0000:09")], False),
    ("6.12.30", [window(256, 160), "  " + window(256, 1, "0000:00:14.0")], True),
    ("6.12.30", [window(256, 200), "  " + window(350, 1, "0000:00:14.0")], False),
    ("6.12.30", [window(256, 64), window(512, 512, "PCI Bus 0000:40")], False),
    ("6.12.30", [window(256, 64), window(512, 128)], True),
    ("6.12.30", ["ffffffff00000000-ffffffffffffffff : PCI Bus 0000:00"], False),
    ("7.0.0", [window(256, 112)], False),
    ("7.0.0", [window(256, 128)], True),
])
def test_the_hosts_window_must_have_room(build, kernel, memory, fits):
    """These cards have a second 64-bit BAR, which padding counts in full."""
    card = "intel 00.0 bar=256M"
    plan = Plan(build(HOST + switch(card, card) + iomem(*memory)
                      + f"/proc/sys/kernel/osrelease {kernel}"))
    assert len(plan.sizes) == 2 * fits
    assert ("In the BIOS, raise MMIO High Size" in plan.text) != fits


def test_a_lone_card_needs_less_room(build):
    memory = iomem(window(256, 64), "  " + window(319, 1, "0000:00:14.0"))
    assert len(Plan(build(HOST + switch(SMALL) + memory)).sizes) == 1


def test_two_root_ports_do_not_count_on_the_same_room(build):
    cards = switch(SMALL, SMALL) + switch(SMALL, SMALL, slot="02.0")
    assert len(Plan(build(HOST + cards + iomem(window(256, 200)))).sizes) == 2
    assert len(Plan(build(HOST + cards + iomem(window(256, 240)))).sizes) == 4


def test_with_no_high_window_only_the_bios_helps(build):
    plan = Plan(build(HOST + switch(SMALL, SMALL) + iomem(window(2, 1))))
    assert plan.sizes == {} and "Turn Above 4G Decoding on in the BIOS" in plan.text


def join_group(machine, address, other):
    link = machine.device(address) / "iommu_group"
    group = (machine.device(other) / "iommu_group").resolve()
    link.unlink()
    link.symlink_to("../" * (len(link.parent.resolve().relative_to(machine.root).parts))
                    + str(group.relative_to(machine.root)))


@pytest.mark.parametrize("other, reason", [
    ("nvme 00.0", "0000:05:00.0 shares its IOMMU group"),
    ("amd 00.0 driver=vfio-pci", "0000:05:00.0 is a guest's"),
    ("amd 00.0", None),
])
def test_a_group_gets_passthrough_only_if_all_in_it_may(build, other, reason):
    machine = build(HOST + switch("amd 00.0", "amd 00.0", other))
    join_group(machine, "0000:05:00.0", FIRST)
    plan = Plan(machine)
    assert SECOND in plan.passthrough and (FIRST in plan.passthrough) == (reason is None)
    assert (reason or "") in plan.text


def test_a_cards_audio_and_bridges_are_no_strangers(build):
    machine = build(STOCK)
    for member in "0000:07:00.1", "0000:06:00.0":
        join_group(machine, member, GPUS[0])
    assert Plan(machine).passthrough == GPUS


def test_only_peers_get_passthrough(build):
    machine = build(HOST + switch("amd 00.0", "amd 00.0", "nic 00.0"))
    machine.policy(f"peers: [{{ name: gpus, match: {{ address: '{SECOND}' }} }}]")
    assert Plan(machine).passthrough == [SECOND]


@pytest.mark.parametrize("description, policy, reason", [
    (switch("amd 00.0", "amd 00.0"), "iommu: translated", "the policy has 'iommu: translated'"),
    (switch("amd 00.0", "amd 00.0") + "/proc/cmdline mem_encrypt=on", "", "memory encryption"),
    (switch("amd 00.0 bar-at=200000000000", "amd 00.0 bar-at=210000000000"), "",
     "could not address the memory of"),
    ("root 00.0 id=10de:22b2\n nvidia 00.0", "", "Grace"),
    (switch("amd 00.0 +removable=removable"), "", "is an external device"),
])
def test_translation_stays_where_it_is_needed(build, description, policy, reason):
    machine = build("default iommu=DMA\n" + description)
    machine.policy(policy)
    plan = Plan(machine)
    assert plan.passthrough == [] and reason in plan.text


def test_what_the_owner_has_turned_off_stays_off(build):
    machine = build(STOCK)
    machine.policy("prepare: { bars: no }", "10-mine.yaml")
    plan = Plan(machine)
    assert plan.sizes == {} and plan.passthrough == GPUS

    assert machine.p2pctl("fix", "--prepare", "--yes").status == 0
    merged = machine.p2pctl("validate", "--json").json["policy"]
    assert merged["prepare"] == {"passthrough": True, "bars": False}


@pytest.mark.parametrize("text, error", [
    ("prepare: true", "such as 'passthrough: ...'"),
    ("prepare: { bar: true }", "did you mean 'bars'"),
    ("prepare: { bars: 32G }", "32G"),
])
def test_a_bad_policy_is_refused(machine, text, error):
    machine.policy(text)
    result = machine.p2pctl("validate")
    assert result.status == 1 and error in result.err + result.out
