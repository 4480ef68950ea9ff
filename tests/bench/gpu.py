"""p2pctl test beside CUDA's bandwidthTest sample, between the first NVIDIA GPU and the host.

It only reads this machine, and moves data. bandwidthTest comes from PATH or $BANDWIDTH_TEST.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict

from harness import BUILD

RUNS = 7
SIZE = 128 * 2**20


def output(*command: object) -> str:
    environment = os.environ | {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    environment.pop("CUDA_VISIBLE_DEVICES", None)
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True,
                          env=environment).stdout


def ours(gpu: str) -> dict[tuple[str, str], float]:
    figures = {}
    report = json.loads(output(BUILD / "p2pctl", "test", gpu, "--json", "--size", SIZE))
    for row in report["tests"]:
        if not row["mb_per_s"]:
            sys.exit(f"{row['result']}: {row['detail']}")
        direction = "H2D" if row["from"] == "host" else "D2H"
        for way in row["ways"]:
            if way["mb_per_s"]:
                method = "copy" if way["way"] == "copy" else "kernel"
                figures[f"p2pctl, {method}, GB/s", direction] = way["mb_per_s"] / 1000
        figures["p2pctl, latency, µs", direction] = row["latency_us"] or 0
    return figures


def theirs(program: str) -> dict[tuple[str, str], float]:
    text = output(program, "--csv", "--memory=pinned", "--htod", "--dtoh", "--mode=range",
                  f"--start={SIZE}", f"--end={SIZE}", f"--increment={SIZE}")
    rates = re.findall(r"bandwidthTest-(H2D|D2H)-Pinned, Bandwidth = ([\d.]+) GB/s", text)
    if len(rates) != 2:
        sys.exit(f"bandwidthTest printed:\n{text}")
    return {("bandwidthTest, GB/s", direction): float(rate) for direction, rate in rates}


def main() -> None:
    program = os.environ.get("BANDWIDTH_TEST") or shutil.which("bandwidthTest")
    if not program:
        sys.exit("Build bandwidthTest from CUDA's samples, and name it in BANDWIDTH_TEST.")
    peers = json.loads(output(BUILD / "p2pctl", "check", "--json"))["peers"]
    gpus = [peer["address"] for peer in peers if peer["driver"] == "nvidia"]
    if not gpus:
        sys.exit("This machine has no NVIDIA GPU.")

    runs = defaultdict(list)
    for _ in range(RUNS):
        for key, value in (theirs(program) | ours(gpus[0])).items():
            runs[key].append(value)
    print("| What | Host to GPU | GPU to host |\n|---|---|---|")
    for what in dict.fromkeys(what for what, _ in runs):
        cells = (f"{statistics.median(runs[what, way]):.1f}" for way in ("H2D", "D2H"))
        print(f"| {what} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
