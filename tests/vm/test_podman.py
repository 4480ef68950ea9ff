"""p2pctl test --image, under Debian's podman. The image has libc, the fakes and nothing else."""

import json
import re
import shutil
import subprocess

import pytest

from harness import BUILD
from vm.guest import GPUS, until
from vm.server import Server

pytestmark = pytest.mark.vm

ROCM = "opt/rocm-7.2.0/lib"
FAKES = ["libfake-gpu.so", "libhsa-runtime64.so.1", "librccl.so.1", "libamdhip64.so.6"]
# The guest's kernel has no overlayfs.
STORAGE = '[storage]\ndriver = "vfs"\nrunroot = "/run/podman"\ngraphroot = "/var/lib/podman"\n'
TEST = "p2pctl test --size 1M --timeout 5min"


@pytest.fixture(scope="module")
def shared_guest(built, tmp_path_factory):
    payload = tmp_path_factory.mktemp("payload")
    shutil.copy(*built.glob("p2pd_*.deb"), payload / "p2pd.deb")
    (payload / "etc/containers").mkdir(parents=True)
    (payload / "etc/containers/storage.conf").write_text(STORAGE)

    image = payload / "image"
    (image / ROCM).mkdir(parents=True)
    for name in FAKES:
        shutil.copy(BUILD / "tests/gpu" / name, image / ROCM)
    needed = subprocess.run(["ldd", image / ROCM / FAKES[0]], capture_output=True, text=True).stdout
    subprocess.run(["cp", "-L", "--parents", *re.findall(r"/\S+", needed), image], check=True)

    with Server(payload) as guest:
        # As in many images, the libraries are not root's.
        guest.sh("dpkg -i /p2pd.deb; chown -R 1000 /image/opt; tar -C /image -cf /image.tar .")
        yield guest


def make_image(guest, lie):
    settings = ["FAKE_GPUS=" + " ".join(GPUS), f"FAKE_LIE={lie}", "FAKE_WRITE=/dev/shm/hangs=1",
                f"LD_PRELOAD=/{ROCM}/libfake-gpu.so", "HSA_ENABLE_IPC_MODE_LEGACY=1"]
    changes = " ".join(f'--change "ENV {setting}"' for setting in settings)
    guest.sh(f"podman import -q {changes} --change 'ENTRYPOINT [\"/serve\"]' /image.tar {lie}")
    return lie


def test_the_images_own_libraries_and_settings_are_tested(shared_guest):
    image = make_image(shared_guest, "legacy-ipc")
    report = json.loads(shared_guest.sh(f"{TEST} --json --image {image} 2>/dev/null"))
    collective = report["collective"]
    assert [row["result"] for row in report["tests"]] == ["ok", "ok"] and report["state"] == "warn"
    assert report["runtimes"] == [f"/{ROCM}/libhsa-runtime64.so.1"]
    assert (collective["path"], collective["transport"]) == (f"/{ROCM}/librccl.so.1", "p2p")
    assert collective["inherited"] == {"HSA_ENABLE_IPC_MODE_LEGACY": "1"}
    assert collective["environment"] == {"HSA_ENABLE_IPC_MODE_LEGACY": "0"}
    assert "Start jobs with HSA_ENABLE_IPC_MODE_LEGACY=0" in shared_guest.attempt("p2pctl check")[1]
    assert shared_guest.sh("podman ps -aq") == ""


def test_the_container_ends_with_p2pctl(shared_guest):
    image = make_image(shared_guest, "p2p-hang")
    shared_guest.sh(f"{TEST} --method collective --image {image} &>/dev/null & echo $! >/run/pid")
    until(lambda: shared_guest.attempt(
        "test -e /proc/$(pgrep -nx p2p-probe)/root/dev/shm/hangs")[0] == 0)
    shared_guest.sh("kill -9 $(cat /run/pid)")
    until(lambda: shared_guest.attempt("pgrep -x p2p-probe")[0] == 1)
    until(lambda: shared_guest.sh("podman ps -aq") == "")
