"""Fake machines that boot through the fakes in tools/, and what their owners do to them."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

from harness import BUILD, ENVIRONMENT

TOOLS = Path(__file__).parent / "tools"
RECORD = "var/lib/p2pd/fix.json"
DROP_IN, MENU = "etc/default/grub.d/zz-p2pd.cfg", "boot/grub/grub.cfg"
KERNEL_CMDLINE, ENTRIES = "etc/kernel/cmdline", "boot/efi/loader/entries"
FIRST_KERNEL, FIRST_PARAMETERS = "6.1.9", ["root=/dev/a", "iommu=nopt", "quiet", "splash"]

# What a tool can meet half way. Its hook gets p2pctl's process ID.
FAILS, FIX_KILLED, POWER_CUT = "exit 1", 'kill -KILL "$1"', 'kill -KILL "$1" $PPID'


def plx_switch(slot, *cards):
    ports = "".join(f"  down {n:02x}.0 id=10b5:8747\n   {card}\n" for n, card in enumerate(cards))
    return f"root {slot}\n up 00.0 id=10b5:8747\n{ports}"


class Owner:
    """A machine with one kernel, as it booted."""

    def __init__(self, machine):
        self.machine, self.root = machine, machine.root
        self.kernels = []
        self.install()
        self.set_parameters(FIRST_PARAMETERS)
        self.add_kernel(FIRST_KERNEL)
        self.reboot()

    def read(self, path):
        return (self.root / path).read_text()

    def tool(self, name, *arguments):
        subprocess.run([TOOLS / name, *arguments], cwd=self.root, check=True, env=ENVIRONMENT)

    def fix(self, *arguments, hook=None, **mishap):
        """Runs p2pctl fix with the fake tools, and with a variable of mishap.c if one is given."""
        environment = ENVIRONMENT | {name: str(value) for name, value in mishap.items()}
        if mishap:
            environment["LD_PRELOAD"] = str(BUILD / "tests/libmishap.so")
        if hook:
            self.machine.write("hook", hook)
        run = subprocess.run([BUILD / "tests/p2pctl-with-tools", "--root", self.root, "fix",
                              "--yes", *arguments], env=environment, capture_output=True, text=True)
        (self.root / "hook").unlink(missing_ok=True)
        assert run.returncode in (0, 1, -signal.SIGKILL), run.stderr
        return run

    def succeeds(self, *arguments):
        run = self.fix(*arguments)
        assert run.returncode == 0, run.stderr
        return run.stdout

    def is_refused(self, reason, *arguments, **options):
        before = self.machine.files()
        run = self.fix(*arguments, **options)
        assert run.returncode == 1 and reason in run.stderr, run.stderr
        assert self.machine.files() == before and self.drafts() == []

    def drafts(self):
        return [*self.root.glob("run/p2pd-fix"),
                *(path for top in ("boot", "etc", "var") for name in (".p2pd-new-*", "*.p2pd-old")
                  for path in (self.root / top).rglob(name))]

    def add_kernel(self, version):
        self.kernels.append(version)
        for name in "vmlinuz", "initrd.img":
            self.machine.write(f"boot/{name}-{version}", f"{name} {version}")
        self.run_tool()

    def remove_kernel(self, version):
        self.kernels.remove(version)
        for name in "vmlinuz", "initrd.img":
            (self.root / f"boot/{name}-{version}").unlink()

    def reboot(self):
        self.machine.write("proc/cmdline", " ".join([self.LOADERS_OWN, *self.next_boot()[1]]))


class GrubOwner(Owner):
    LOADERS_OWN = "BOOT_IMAGE=/vmlinuz ro"

    def install(self):
        for folder in "boot/grub", "etc/grub.d":
            (self.root / folder).mkdir(parents=True)

    def set_parameters(self, parameters):
        line = " ".join(parameters)
        self.machine.write("etc/default/grub", f'GRUB_CMDLINE_LINUX_DEFAULT="{line}"\n')

    def replace_parameter(self, old, new):
        self.machine.write("etc/default/grub", self.read("etc/default/grub").replace(old, new))

    def run_tool(self):
        self.tool("update-grub")

    def remove_kernel(self, version):
        super().remove_kernel(version)
        self.run_tool()

    def next_boot(self):
        """The default entry's kernel, as the text of its file, and its parameters."""
        _, kernel, _, *parameters = re.search(r"\tlinux\t.*", self.read(MENU))[0].split()
        return self.read("boot" + kernel), parameters

    def fallback(self):
        return self.read(MENU).partition("--id p2pd-before")[2]


class SystemdBootOwner(Owner):
    LOADERS_OWN = "initrd=\\initrd"

    def install(self):
        (self.root / "boot/efi/abc").mkdir(parents=True)
        self.machine.efi_variables(LoaderInfo="systemd-boot 252",
                                   LoaderEntrySelected=f"abc-{FIRST_KERNEL}.conf")

    def set_parameters(self, parameters):
        self.machine.write(KERNEL_CMDLINE, " ".join(parameters) + "\n")

    def replace_parameter(self, old, new):
        self.machine.write(KERNEL_CMDLINE, self.read(KERNEL_CMDLINE).replace(old, new))

    def run_tool(self):
        """For the newest kernel only, as a kernel's package does."""
        version = self.kernels[-1]
        self.tool("kernel-install", "add", version, f"/boot/vmlinuz-{version}",
                  f"/boot/initrd.img-{version}")

    def remove_kernel(self, version):
        super().remove_kernel(version)
        shutil.rmtree(self.root / "boot/efi/abc" / version)
        (self.root / ENTRIES / f"abc-{version}.conf").unlink()

    def entry(self, version):
        lines = self.read(f"{ENTRIES}/abc-{version}.conf").splitlines()
        return dict(line.split(maxsplit=1) for line in lines)

    def next_boot(self):
        entry = self.entry(self.kernels[-1])
        return self.read("boot/efi" + entry["linux"]), entry["options"].split()

    def fallback(self):
        path = self.root / ENTRIES / "p2pd-before.conf"
        return path.read_text() if path.exists() else ""


OWNERS = [GrubOwner, SystemdBootOwner]
