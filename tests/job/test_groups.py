"""`check` and `topo` speak of sets of GPUs."""

import itertools
import random
import re

import pytest

from harness import server
from job.common import NVIDIA, case, host, switch


def text(machine, *arguments):
    return " ".join(machine.p2pctl(*arguments).out.split())


@pytest.mark.parametrize("verb", ["check", "topo"])
def test_two_sets_and_their_uplinks(build, verb):
    machine = build(case("eight-gpus-on-two-switches"))
    machine.p2pctl("fix", "--yes")
    machine.p2pctl("apply")
    said = text(machine, verb)
    for words in ["good gpu0-3: one switch, direct", "good gpu4-7: one switch, direct",
                  "good between gpu0-3 and gpu4-7: PCIe, through the CPU",
                  "gpu0-3 (0000:01:00.0) and gpu4-7 (0000:81:00.0) each share an uplink of 63.0"]:
        assert words in said
    assert "gpu0+" not in said and said.count("uplink") == 1


def test_the_narrow_uplink_is_named(build):
    said = text(build(host(switch(NVIDIA, NVIDIA, uplink="link=4x8"), NVIDIA)), "check")
    assert "gpu0-1 (0000:01:00.0) share an uplink of 15.8 GB/s" in said


@pytest.mark.parametrize("verb", ["check", "topo"])
def test_sixteen_gpus_fit_on_a_screen(build, verb):
    machine = build(server(16))
    machine.p2pctl("apply")
    lines = machine.p2pctl(verb).out.splitlines()
    assert len(lines) <= 30 and max(map(len, lines)) <= 80
    assert "gpu12-15: one switch, direct" in "\n".join(lines)


def test_a_branch_that_differs_is_not_folded(build):
    machine = build(server(16).replace("down 01.0", "down 01.0 acs=0000", 1))
    said = text(machine, "topo")
    assert "gpu0,gpu2-3 Radeon" in said and "0000:02:01.0 downstream port ACS 0000" in said
    whole = text(machine, "topo", "--verbose")
    assert whole.count("Radeon") == 16 and "PIX-" in whole and "PIX-" not in said


def members(label):
    runs = re.findall(r"gpu(\d+)(?:-(\d+))?", label)
    return [gpu for first, last in runs for gpu in range(int(first), int(last or first) + 1)]


def pairs_in(label):
    """Reads the sets back."""
    pairs = []
    for group in re.split(r"; |(?<=\d) (?=gpu)", label):
        sets = [members(part) for part in re.split(r", | and ", group)]
        if group.startswith("between"):
            pairs += [pair for a, b in itertools.combinations(sets, 2)
                      for pair in itertools.product(a, b)]
        else:
            pairs += itertools.combinations(*sets, 2)
    return [tuple(sorted(pair)) for pair in pairs]


@pytest.mark.parametrize("seed", range(20))
def test_the_sets_hold_each_pair_once_with_its_verdict(build, seed):
    dice = random.Random(seed)
    cards = [dice.choice([NVIDIA] * 5 + [NVIDIA + " iommu=DMA"]) for _ in range(7)]
    first, second = sorted(dice.sample(range(1, 7), 2))
    machine = build(host(switch(*cards[:first]), switch(*cards[first:second]), *cards[second:]))
    report = machine.check()
    numbers = {peer["address"]: number for number, peer in enumerate(report["peers"])}
    lines = re.findall(r"(good|unsafe|degraded|refused) ((?:between )?gpu[^:]*): (?:PCIe|one)",
                       text(machine, "check"))
    assert sorted((pair, verdict) for verdict, label in lines for pair in pairs_in(label)) == [
        ((numbers[pair["a"]], numbers[pair["b"]]), pair["verdict"]) for pair in report["pairs"]]
