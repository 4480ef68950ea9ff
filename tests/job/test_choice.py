"""Which GPUs `env` takes, and how it names them."""

import collections
import itertools
import random

import pytest

from harness import ask, p2pctl, server
from job.common import AMD, NVIDIA, addresses, case, chosen, env, host, kfd, launch, switch

UUID = "GPU-52a3a85d-3c55-ca3a-a955-82c69ed360f"
NIC = "nic 00.0 +infiniband/mlx5_0/node_type=1"


def test_eight_gpus_on_two_switches(build):
    machine = build(case("eight-gpus-on-two-switches"))
    assert machine.check()["steps"][0]["command"] == "sudo p2pctl fix"
    machine.p2pctl("fix", "--yes")
    machine.p2pctl("apply")
    assert env(machine, "--count", 4).out == ("export CUDA_DEVICE_ORDER=PCI_BUS_ID\n"
                                              "export CUDA_VISIBLE_DEVICES=0,1,2,3\n")
    assert chosen(machine) == list(range(8))
    assert chosen(machine, "gpu5", "0000:03:00.0") == [0, 5]
    assert chosen(machine, "gpu1-3,gpu6") == [1, 2, 3, 6]
    assert chosen(machine, "--count", 2, "gpu0", "gpu5", "gpu6") == [5, 6]


@pytest.mark.parametrize("description, count, best", [
    # The worst pair: by verdict, by ceiling, and a switch before the CPU.
    (host(switch(NVIDIA + " iommu=DMA", NVIDIA), NVIDIA), 2, [1, 2]),
    (host(switch(NVIDIA + " link=3x16", NVIDIA, NVIDIA)), 2, [1, 2]),
    (host(NVIDIA, switch(NVIDIA, NVIDIA)), 2, [1, 2]),
    (host(switch(*[NVIDIA + " link=3x8"] * 2), NVIDIA, NVIDIA), 2, [2, 3]),
    # All at once: two that share an uplink get less than two that do not.
    (host(switch(NVIDIA, NVIDIA), NVIDIA, NVIDIA, NVIDIA), 4, [0, 2, 3, 4]),
    # One NUMA node, and then a near NIC.
    (host(NVIDIA) + host(NVIDIA, NVIDIA, bus="80", numa=1), 2, [1, 2]),
    (host(NVIDIA) + host(NVIDIA, bus="40", numa=1) + host(NVIDIA, NVIDIA, bus="80", numa=2), 3,
     [0, 2, 3]),
    (host(switch(NVIDIA, NVIDIA), switch(NVIDIA, NVIDIA, NIC)), 2, [2, 3]),
    (host(*[switch(*[NVIDIA] * 4)] * 2) + host(*[switch(*[NVIDIA] * 4)] * 2, bus="80", numa=1), 8,
     list(range(8))),
])
def test_the_best(build, description, count, best):
    assert chosen(build(description), "--count", count) == best


@pytest.mark.parametrize("seed", range(12))
def test_the_search_finds_what_trying_every_set_does(build, seed):
    dice = random.Random(seed)
    widths = [dice.choice([8, 16, 16]) for _ in range(4)]
    homes = sorted(dice.randrange(4) for _ in range(10))
    machine = build(host(*[switch(*[NVIDIA] * homes.count(number), uplink=f"link=4x{width}")
                           for number, width in enumerate(widths)]))
    count = dice.randint(3, 8)

    def cost(gpus):
        inside = collections.Counter(homes[gpu] for gpu in gpus)
        worst_pair = 16 * 70 if len(inside) == 1 else 50 * min(widths[home] for home in inside)
        uplinks = [k * (count - k) / widths[home] for home, k in inside.items()]
        return -worst_pair, max((count - 1) / 16, *uplinks)

    assert cost(chosen(machine, "--count", count)) == min(
        map(cost, itertools.combinations(range(10), count)))


def test_eighty_gpus(build):
    machine = build(server(80))
    machine.p2pctl("apply")
    assert chosen(machine, "--count", 4) == [0, 1, 2, 3]
    half = chosen(machine, "--count", 40)
    assert len(set(half)) == 40


def test_idle_cards_come_first(build):
    machine = build(host(switch(AMD, AMD), switch(AMD, AMD)))
    kfd(machine, *addresses(machine))
    machine.write("sys/class/kfd/kfd/proc/812/vram_1", "4096\n")
    assert chosen(machine, "--count", 2) == [2, 3]
    assert "another job is using gpu0" in launch(machine)["said"]

    machine = build(host(switch(NVIDIA, NVIDIA), switch(NVIDIA, NVIDIA)))
    gpus = addresses(machine)
    result = ask(machine, "env", "--json", "--count", "2", lie="busy", only=gpus[1])
    assert result.json["gpus"] == gpus[2:]
    assert not (machine.root / "run/p2pd").exists()


@pytest.mark.parametrize("odd, why", [
    (NVIDIA + " driver=vfio-pci", "VFIO"),
    (NVIDIA + " driver=nouveau", "no compute driver"),
    (NVIDIA + " driver=none", "no compute driver"),
    (NVIDIA + " id=10de:1d01 bar=256M bar-max=256M", "display card"),
    (NVIDIA + " id=10de:2bb1 +drm/card0/card0-DP-1/status=connected", "display card"),
    (AMD + " bar=128G bar-max=128G", "refuses P2P"),
    ("intel 00.0", "only the runtimes"),
])
def test_the_odd_card_is_left_out(build, odd, why):
    machine = build(host(switch(odd, NVIDIA), NVIDIA))
    assert chosen(machine) == chosen(machine, "--count", 2) == [1, 2]
    assert why in launch(machine)["said"]
    result = env(machine, "--count", 3)
    assert (result.status, result.out) == (1, "") and "only 2" in result.err


def test_large_cards_are_no_display_cards(build):
    geforce = NVIDIA + " id=10de:2204 bar=32G bar-max=32G"
    assert chosen(build(host(geforce, geforce, NVIDIA)), "--count", 2) == [0, 1]


def test_the_large_card_is_not_the_display_card(build):
    small = NVIDIA + " id=10de:1d01 bar=256M bar-max=256M"
    large = NVIDIA + " +drm/card0/card0-DP-1/status=connected"
    assert chosen(build(host(large, small, small))) == [0]


@pytest.mark.parametrize("description, variables, gpus", [
    (host(*[switch(NVIDIA, NVIDIA)] * 2), {"CUDA_VISIBLE_DEVICES": "3,1"}, [1, 3]),
    (host(*[switch(NVIDIA, NVIDIA)] * 2), {"CUDA_VISIBLE_DEVICES": ""}, [0, 1, 2, 3]),
    (case("hip-order-is-not-pci-order"), {"ROCR_VISIBLE_DEVICES": "2,3"}, [0, 1]),
    (case("hip-order-is-not-pci-order"),
     {"ROCR_VISIBLE_DEVICES": "1,2,3", "HIP_VISIBLE_DEVICES": "0,2"}, [1, 3]),
])
def test_it_keeps_within_the_owners_gpus(build, description, variables, gpus):
    machine = build(description)
    assert launch(machine, **variables)["gpus"] == [addresses(machine)[gpu] for gpu in gpus]


def test_cards_that_the_driver_keeps_apart(build):
    machine = build(host(switch(NVIDIA + " id=10de:2bb1", NVIDIA, NVIDIA)))
    gpus = addresses(machine)
    assert ask(machine, "env", "--json", lie="refuse", only=gpus[0]).json["gpus"] == gpus[1:]


def test_like_cards_work_together_without_p2p(build):
    report = launch(build(host(*[NVIDIA + " id=10de:2684 bar=32G bar-max=32G"] * 2)))
    assert len(report["gpus"]) == 2 and len(report["without_p2p"]) == 1
    assert "refused for gpu0+gpu1" in report["said"] and "SYS_NICE" in report["docker"]


@pytest.mark.parametrize("arguments, status, message", [
    (["gpu0", "gpu1"], 1, "VFIO"), (["gpu1", "gpu2"], 1, "two makers"), (["gpu7"], 2, "not a GPU"),
    (["--count", "0"], 2, "--count"), (["--count", "two"], 2, "--count"),
    (["--format", "podman"], 2, "docker"), (["--count", "9", "--json"], 1, "9 GPUs"),
])
def test_what_cannot_be_had(build, arguments, status, message):
    result = env(build(host(NVIDIA + " driver=vfio-pci", NVIDIA, AMD)), *arguments)
    assert (result.status, result.out) == (status, "") and message in result.err


def test_rocm_numbers_by_kfd(build, start):
    machine = build(case("hip-order-is-not-pci-order"))
    capture = machine.p2pctl("capture").out.encode()
    assert launch(machine, "gpu0", "gpu1")["environment"]["ROCR_VISIBLE_DEVICES"] == "2,3"
    assert "DEVICES=2,3\n" in p2pctl("env", "gpu0", "gpu1", "--from", "-", stdin=capture).out
    start(machine)
    assert "ROCR_VISIBLE_DEVICES=2,3 " in machine.p2pctl("explain", "gpu0", "gpu1").out


def test_before_the_driver_has_loaded(build):
    machine = build(host(*[AMD + " driver=none"] * 3))
    assert "a guess" in launch(machine, "gpu0", "gpu1")["said"]
    assert "a guess" not in launch(machine)["said"]


def test_lspci_does_not_show_rocms_numbers(build):
    text = build(case("hip-order-is-not-pci-order")).lspci("-nnDvvvxxxx")
    result = p2pctl("env", "--count", 2, "--from", "-", stdin=text)
    assert (result.status, result.out) == (3, "") and "gpu0-1" in result.err
    assert "DEVICES=0,1,2,3\n" in p2pctl("env", "--from", "-", stdin=text).out
    command = p2pctl("explain", "gpu0", "gpu1", "--json", "--from", "-", stdin=text).json
    assert "p2pctl env 0000:03:00.0 0000:04:00.0" in command["test_command"]


def test_kfds_tenth_node_partitions_and_an_integrated_gpu(build):
    machine = build(host(AMD, AMD, "other 00.0 id=1002:164e class=030000 driver=amdgpu"))
    kfd(machine, "0000:03:00.0", *(f"0000:02:00.{n}" for n in range(8)), "0000:01:00.0")
    assert launch(machine, "gpu0")["environment"] == {"ROCR_VISIBLE_DEVICES": "9"}
    assert launch(machine, "gpu1")["environment"] == {"ROCR_VISIBLE_DEVICES": "1,2,3,4,5,6,7,8"}


def test_cuda_counts_only_what_its_driver_has(build):
    machine = build(host(NVIDIA + " driver=nouveau", NVIDIA + " +driver_override=vfio-pci",
                         switch(NVIDIA, NVIDIA)))
    assert launch(machine)["environment"]["CUDA_VISIBLE_DEVICES"] == "1,2"
    assert "CUDA_VISIBLE_DEVICES=1,2 " in machine.p2pctl("explain", "gpu2", "gpu3").out


def test_uuids(build):
    machine = build(host(switch(NVIDIA, NVIDIA)))
    files = [machine.write(f"proc/driver/nvidia/gpus/{gpu}/information", f"GPU UUID: {UUID}{n}\n")
             for n, gpu in enumerate(addresses(machine))]
    report = launch(machine)
    assert report["environment"] == {"CUDA_VISIBLE_DEVICES": f"{UUID}0,{UUID}1"}
    assert "CUDA_VISIBLE_DEVICES=0,1" in report["docker"] and "DEVICES=0,1" in report["said"]
    assert len(launch(machine, CUDA_VISIBLE_DEVICES=f"{UUID}1")["gpus"]) == 1
    assert UUID not in machine.p2pctl("capture").out
    config = machine.device(addresses(machine)[0]) / "config"
    registers = config.read_bytes()
    config.write_bytes(b"\xff" * 4096)
    assert f"CUDA_VISIBLE_DEVICES={UUID}1" in launch(machine)["docker"]
    config.write_bytes(registers)
    for text in "GPU-????????-????-????-????-????????????", "GPU-$(reboot)":
        files[1].write_text(f"GPU UUID: \t {text}\n")
        assert launch(machine)["environment"]["CUDA_VISIBLE_DEVICES"] == "0,1"
