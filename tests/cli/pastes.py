"""What the tests of pasted text share."""

from harness import findings

TWO_ON_A_SWITCH = "root 01.0\n up 00.0\n  down 08.0\n   nvidia 00.0\n  down 10.0\n   nvidia 00.0"


def timeless(result):
    return {**result.json, "time": None}


def summaries(result, code):
    return [finding["summary"] for finding in findings(result.json, code)]


def prefixed(host, text):
    return b"".join(host + b": " + line + b"\n" for line in text.splitlines())


def assert_refused(result, message):
    assert (result.status, result.out) == (2, "")
    assert message in result.err and result.err.count("\n") == 1


def nvidia_matrix(*rows):
    """The rows' cells are parted by blanks. The header is underlined, and a NIC follows."""
    names = [f"GPU{number}" for number in range(len(rows))]
    lines = ["\t\x1b[4m" + "\t".join(names) + "\tNIC0\tCPU Affinity\x1b[0m"]
    lines += ["\t".join([name, *row.split(), "SYS", "0-7"]) for name, row in zip(names, rows)]
    return "\n".join(lines).replace("\tX", "\t X ") + "\nNIC0\tSYS\tSYS\n\nLegend:\n  X = Self\n"


def nvlinks(*counts):
    """For each GPU, how many of its four links are up."""
    return "".join(
        f"GPU {number}: Model (UUID: GPU-{number})\n"
        + "".join(f"\tLink {n}: {'25 GB/s' if n < up else '<inactive>'}\n" for n in range(4))
        for number, up in enumerate(counts)
    )


def nvidia_details(*buses, device="2204"):
    return "".join(
        f"""GPU 00000000:{bus}:00.0
    PCI
        Device Id       : 0x{device}10DE
        GPU Link Info
            PCIe Generation
                Max     : 4
                Current : 3
                Host Max : 5
            Link Width
                Max     : 16x
                Current : 8x
    FB Memory Usage
        Total           : 24576 MiB
    BAR1 Memory Usage
        Total           : 256 MiB
"""
        for bus in buses
    )


def assert_asks_for_lspci(result):
    assert "sudo lspci -nnDvvvxxxx" in findings(result.json, "inventory.incomplete")[0]["remedy"]


def two_of(maker, device):
    """Two such GPUs, at 03:00.0 and 04:00.0, on a switch that does not redirect."""
    card = f"{maker} 00.0 id={device} bar=32G bar-max=32G"
    ports = "".join(f"  down 0{slot}.0 acs=0000\n   {card}\n" for slot in (0, 1))
    return "host 00.0\nroot 01.0\n up 00.0 acs=0000\n" + ports


ON_THE_SWITCH = ["0000:03:00.0", "0000:04:00.0"]
