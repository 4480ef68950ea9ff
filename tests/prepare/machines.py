"""Fake machines before any cure, and p2pd-prepare run on them."""

import subprocess

from harness import BUILD, ENVIRONMENT, TRANSLATED, Result

STOCK = TRANSLATED.replace("amd 00.0", "amd 00.0 bar=256M")
# As it is early in a boot.
UNBOUND = STOCK.replace("bar=256M", "bar=256M driver=none")
GRUB = """
/proc/cmdline BOOT_IMAGE=/vmlinuz root=/dev/a ro
/etc/default/grub GRUB_CMDLINE_LINUX_DEFAULT="quiet"
"""
BOTH = "prepare: { passthrough: true, bars: true }\n"


def switch(*cards, slot="01.0"):
    return f"root {slot}\n up 00.0\n" + "".join(
        f"  down {n:02x}.0\n   {card}\n" for n, card in enumerate(cards))


def one_line(text):
    return " ".join(text.split())


def prepare(machine, stage):
    return Result(subprocess.run([BUILD / "p2pd-prepare", "--root", machine.root, stage],
                                 env=ENVIRONMENT, capture_output=True, timeout=120))
