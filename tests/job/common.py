"""Machines, and ways to run `env` and to read logs, for the tests of jobs."""

import subprocess
from pathlib import Path

from harness import BUILD, ENVIRONMENT, Result

INTEL = "/proc/cpuinfo vendor_id\t: GenuineIntel\\ncpu family\t: 6"
NVIDIA, AMD = "nvidia 00.0", "amd 00.0"


def case(name):
    return (Path(__file__).parent / "machines" / f"{name}.machine").read_text()


def switch(*cards, uplink=""):
    """A switch whose ports are clear."""
    ports = [f" down {slot:02x}.0 acs=0000\n  {card}" for slot, card in enumerate(cards)]
    return "\n".join([f"up 00.0 {uplink}", *ports])


def host(*slots, intel=False, bus=None, numa=0):
    """A host bridge, with a root port for each card or switch."""
    bridge, port = ("id=8086:2020", "id=8086:2030") if intel else ("", "")
    lines = [INTEL] * intel + [f"bus 0000:{bus}"] * bool(bus)
    lines += [f"default numa={numa}", f"host 00.0 {bridge}"]
    for number, slot in enumerate(slots, 1):
        lines += [f"root {number:02x}.0 acs=0000 {port}", *(" " + row for row in slot.split("\n"))]
    return "\n".join(lines) + "\n"


def kfd(machine, *addresses):
    """Gives KFD a node for the processor and then for each address, and links them all."""
    nodes = "sys/class/kfd/kfd/topology/nodes"
    machine.write(f"{nodes}/0/properties", "simd_count 0\nlocation_id 0\ndomain 0\n")
    for node, address in enumerate(addresses, 1):
        domain, bus, rest = address.split(":")
        location = int(bus, 16) << 8 | int(rest[:2], 16) << 3 | int(rest[3:])
        machine.write(f"{nodes}/{node}/properties",
                      f"simd_count 128\nlocation_id {location}\ndomain {int(domain, 16)}\n")
        machine.write(f"{nodes}/{node}/gpu_id", f"{node}\n")
        for other in range(1, len(addresses) + 1):
            machine.write(f"{nodes}/{node}/p2p_links/{other}/properties",
                          f"type 2\nnode_to {other}\n")


def addresses(machine):
    return [peer["address"] for peer in machine.check()["peers"]]


def env(machine, *arguments, before=(), **variables):
    command = [*before, BUILD / "p2pctl", "--root", machine.root, "env", *map(str, arguments)]
    return Result(subprocess.run(command, env=ENVIRONMENT | variables, capture_output=True))


def launch(machine, *arguments, **options):
    result = env(machine, "--json", *arguments, **options)
    assert result.status == 0, result.err
    return result.json | {"said": " ".join(result.json["notes"])}


def chosen(machine, *arguments):
    """The numbers in the labels of the GPUs that it takes."""
    everything = addresses(machine)
    return [everything.index(gpu) for gpu in launch(machine, *arguments)["gpus"]]


def settings(machine, *arguments, **options):
    """The variables, but for those that name the GPUs."""
    environment = launch(machine, *arguments, **options)["environment"]
    return {name: value for name, value in environment.items() if "DEVICE" not in name}


def bus_id(address):
    return format(int(address.replace(":", "").replace(".", ""), 16), "x")


def info(text, rank=0, node="n1"):
    return f"{node}:{70 + rank}:{90 + rank} [{rank}] NCCL INFO {text}"


def warn(text, rank=0, node="n1"):
    return f"{node}:{70 + rank}:{90 + rank} [{rank}] transport/p2p.cc:238 NCCL WARN {text}"


def ring(gpus, via="P2P/IPC", version="2.27.7", node="n1"):
    """What NCCL logs as it joins the GPUs."""
    count = len(gpus)
    lines = [info(f"NCCL version {version}+cuda12.8", node=node)]
    for rank, gpu in enumerate(gpus):
        to = (rank + 1) % count
        lines += [info(text, rank, node) for text in [
            f"Channel 00/0 : {rank}[{rank}] -> {to}[{to}] via {via}",
            f"comm 0x5a rank {rank} nranks {count} cudaDev {rank} nvmlDev {rank} "
            f"busId {bus_id(gpu)} commId 0x7 - Init COMPLETE"]]
    return lines


def table(busbw, wrong="0"):
    """The end of all_reduce_perf's output."""
    return ["#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw",
            "     8      2  float   sum    -1  17.49  0.00   0.00    0    16.41  0.00   0.00   0",
            f"134217728 33554432 float sum -1 18679 1.11 {busbw:.2f} 0 5886.67 1.11 1.11 {wrong}"]


def copy_test(gpus, on, off, access="CAN"):
    """p2pBandwidthLatencyTest's output for two GPUs, with its slower direction's rates."""
    lines = [f"Device: {number}, A card, pciBusID: {int(gpu[5:7], 16):x}, pciDeviceID: 0, "
             "pciDomainID:0" for number, gpu in enumerate(gpus)]
    lines += [f"Device=0 {access} Access Peer Device=1", f"Device=1 {access} Access Peer Device=0"]
    for title, rate in [("Unidirectional P2P=Disabled Bandwidth", off),
                        ("Unidirectional P2P=Enabled Bandwidth (P2P Writes)", on),
                        ("Bidirectional P2P=Enabled Bandwidth", 0.5)]:
        lines += [f"{title} Matrix (GB/s)", "   D\\D     0      1", f"     0 909.49 {rate:6.2f}",
                  f"     1 {rate + 1:6.2f} 921.83"]
    return lines
