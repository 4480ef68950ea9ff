import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ENVIRONMENT, Machine, Result

FAKES = BUILD / "tests/gpu"


def on_a_switch(*cards, above=""):
    ports = "".join(f"  down {n:02x}.0 acs=0000\n   {card}\n" for n, card in enumerate(cards))
    return f"{above}\nhost 00.0\nroot 01.0\n up 00.0\n{ports}"


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    return False


def words(result):
    return " ".join(result.out.split())


class Rig(Machine):
    """A fake machine whose GPUs a fake runtime has too. tests/gpu/fake.h lists the settings."""

    def environment(self, **settings):
        gpus = " ".join(peer["address"] for peer in self.check()["peers"])
        return ENVIRONMENT | {
            "LD_LIBRARY_PATH": str(FAKES), "LD_PRELOAD": str(FAKES / "libfake-gpu.so"),
            "FAKE_GPUS": gpus,
            # Two chunks of the helper's staging buffer, the second of them short.
            "FAKE_BYTES": str(4100 * 1024),
            # These would hide every GPU, if the helper let them.
            "CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": "",
        } | {f"FAKE_{name.upper()}": str(value) for name, value in settings.items()}

    def command(self, *arguments):
        return [BUILD / "p2pctl", "--root", self.root, "test", *arguments]

    def test(self, *arguments, before=(), env={}, **settings):
        return Result(subprocess.run([*before, *self.command(*arguments)],
                                     env=self.environment(**settings) | env,
                                     stdin=subprocess.DEVNULL, capture_output=True, timeout=300))

    def rows(self, *arguments, **settings):
        return self.test("--json", *arguments, **settings).json["tests"]


@pytest.fixture
def as_nobody(scratch):
    """What to put before a command so that it can read the fake machine, but not write to it."""
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    prefix = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    scratch.chmod(0o755)
    if subprocess.run([*prefix, "ls", FAKES, scratch], capture_output=True).returncode:
        pytest.skip("another user cannot read the build or the temporary folder")
    return prefix


@pytest.fixture
def make_rig(scratch):
    return lambda *cards, **options: Rig(scratch / "rig", on_a_switch(*cards, **options))


@pytest.fixture(params=["nvidia", "amd"])
def rig(request, make_rig):
    return make_rig(*[f"{request.param} 00.0"] * 2)


@pytest.fixture
def amd(make_rig):
    return make_rig(*["amd 00.0"] * 2)


@pytest.fixture
def nvidia(make_rig):
    return make_rig(*["nvidia 00.0"] * 2)
