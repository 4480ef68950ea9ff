import contextlib
import itertools
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import Bus, Daemon, Machine


@pytest.fixture
def scratch():
    """Like tmp_path, but short enough to hold a socket."""
    path = Path(tempfile.mkdtemp(prefix="p2pd-"))
    yield path
    shutil.rmtree(path)


@pytest.fixture
def build(scratch):
    """Makes a machine from a description."""
    numbers = itertools.count()
    return lambda *description: Machine(scratch / str(next(numbers)), *description)


@pytest.fixture
def machine(build):
    """The reference workstation as it boots, with ACS on."""
    return build()


@pytest.fixture
def cleanup(scratch):
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start_bus(cleanup):
    def start_bus(machine, **options):
        bus = Bus(machine, **options)
        cleanup.callback(lambda: bus.process.poll() is None and bus.stop())
        return bus

    return start_bus


@pytest.fixture
def start(cleanup):
    """Starts the daemon on a machine. It polls fast, unless the machine has settings."""

    def start(machine, **options):
        if not (machine.root / "etc/p2pd/p2pd.conf").exists():
            machine.settings("PollInterval=20ms")
        daemon = Daemon(machine, **options)
        cleanup.callback(daemon.stop)
        return daemon

    return start
