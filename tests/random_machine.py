"""Random machines, in the language of tests/sim/sim.h. A seed always gives the same machine.

Each kind of fault is rare, so that some machines are healthy and others have several.
"""

import random

CARDS = {
    "amd": ["amd", "amd id=1002:744c"],
    "nvidia": ["nvidia", "nvidia id=10de:2684 bar=32G bar-max=32G"],
    "intel": ["intel"],
}
INTEL_CPU = "/proc/cpuinfo vendor_id\t: GenuineIntel\\ncpu family\t: 6"
# A host bridge and its root port. The kernel allows P2P through all but the last.
PLATFORMS = [("1022:1480", "1022:1483"), ("8086:2020", "8086:2030"), ("8086:3e30", "8086:1901")]
KERNEL_PARAMETERS = {"identity": "iommu=pt", "DMA": "", "DMA-FQ": "", "none": "iommu=off"}


class _Builder:
    def __init__(self, seed, gpus):
        self.random = random.Random(seed)
        self.gpus_left = gpus or self.random.choice([2, 2, 3, 4])
        self.maker = self.random.choices(list(CARDS), [5, 5, 1])[0]
        self.card = self.random.choice(CARDS[self.maker])
        self.acs_is_on = self.chance(0.4)
        self.lines = []

    def chance(self, share):
        return self.random.random() < share

    def add(self, depth, kind, slot, *options):
        self.lines.append(" " * depth + " ".join([kind, f"{slot:02x}.0", *filter(None, options)]))

    def acs(self):
        return "acs=001d" if self.acs_is_on != self.chance(0.1) else "acs=0000"

    def add_gpu(self, depth):
        self.gpus_left -= 1
        card = self.random.choice(sum(CARDS.values(), [])) if self.chance(0.08) else self.card
        kind, *options = card.split()
        faults = ["bar=256M", "now=4x4", "link=3x16", "driver=vfio-pci", "driver=none",
                  "tags=off"]
        self.add(depth, kind, 0, *options, *(fault for fault in faults if self.chance(0.04)))

    def add_switch(self, depth):
        model = "id=10b5:8747" if self.chance(0.25) else ""
        self.add(depth, "up", 0, model)
        for slot in range(self.random.randint(2, 4)):
            self.add(depth + 1, "down", slot, model, self.acs())
            if depth == 1 and self.gpus_left and self.chance(0.15):
                self.add_switch(depth + 2)
            elif self.gpus_left and self.chance(0.85):
                self.add_gpu(depth + 2)
            elif self.chance(0.4):
                self.add(depth + 2, self.random.choice(["nic", "nvme"]), 0)

    def build(self):
        iommu = self.random.choices(list(KERNEL_PARAMETERS), [5, 2, 1, 2])[0]
        host, root = self.random.choices(PLATFORMS, [6, 3, 1])[0]
        self.lines += [f"default iommu={iommu} numa=0",
                       f"/proc/cmdline root=/dev/sda2 ro {KERNEL_PARAMETERS[iommu]}"]
        if host.startswith("8086"):
            self.lines.append(INTEL_CPU)
        if self.maker == "nvidia":
            self.lines.append("/sys/module/nvidia/version 570.86.15")
        if self.maker == "amd" and self.chance(0.1):
            self.lines.append("/sys/module/amdgpu/parameters/pcie_p2p N")

        self.add(0, "host", 0, f"id={host}")
        slot = 0
        while self.gpus_left:
            slot += 1
            if slot == 2 and self.chance(0.2):
                self.lines += ["bus 0000:80", "default numa=1"]
                self.add(0, "host", 0, f"id={host}")
            self.add(0, "root", slot, f"id={root}", self.acs())
            if self.chance(0.65):
                self.add_switch(1)
            else:
                self.add_gpu(1)
        return "\n".join(self.lines) + "\n"


def describe(seed, gpus=None):
    """Describes a machine with that many GPUs, or else with two to four."""
    return _Builder(seed, gpus).build()
