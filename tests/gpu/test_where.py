"""Where the libraries are found, and running inside another command or an image."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from gpu.conftest import FAKES, children_of, is_alive, words
from harness import BUILD, ENVIRONMENT, until

ROCR, RCCL, NCCL = "libhsa-runtime64.so.1", "librccl.so.1", "libnccl.so.2"
WHEELS = "lib/python3.12/site-packages"
NOBODY = 65534


@pytest.fixture
def install(scratch):
    """Copies fakes to a folder that the loader does not search. RCCL brings its HIP."""
    if list(Path("/opt").glob("rocm*")):
        pytest.skip("this machine has a ROCm of its own")
    scratch.chmod(0o755)

    def install(folder, *names, suffix=True):
        (scratch / folder).mkdir(parents=True, exist_ok=True)
        for name in *names, *["libamdhip64.so.6"] * (RCCL in names):
            bare = name if suffix or "hip" in name else name.removesuffix(".1")
            shutil.copy(FAKES / name, scratch / folder / bare)
        return scratch / folder
    return install


def off_the_path(install, **variables):
    """The loader finds only NVIDIA's driver, and empty files that hide the machine's own."""
    folder = install("loader", "libcuda.so.1", "libnvidia-ml.so.1")
    for name in RCCL, NCCL:
        (folder / name).touch()
    return {"LD_LIBRARY_PATH": folder} | variables


@pytest.mark.parametrize("variable, folder, suffix", [
    ("ROCM_PATH", "lib", True), ("CONDA_PREFIX", "lib", True),
    ("VIRTUAL_ENV", f"{WHEELS}/torch/lib", False)])
def test_rocm_is_found_where_it_is_installed(amd, install, scratch, variable, folder, suffix):
    found = install(f"my [rocm]/{folder}", ROCR, RCCL, suffix=suffix)
    env = off_the_path(install, **{variable: scratch / "my [rocm]"})
    report = amd.test("--json", env=env).json
    assert report["state"] == "ok"
    assert Path(report["runtimes"][0]).parent == Path(report["collective"]["path"]).parent == found
    assert f"{found}/librccl.so" in amd.test(env=env).out


def test_nccl_is_found_in_its_wheel(nvidia, install, scratch):
    found = install(f"venv/{WHEELS}/nvidia/nccl/lib", NCCL)
    report = nvidia.test("--json", env=off_the_path(install, VIRTUAL_ENV=scratch / "venv")).json
    assert report["collective"]["path"] == str(found / NCCL)


def test_the_loaders_copy_comes_first(amd, install, scratch):
    install("rocm/lib", ROCR, RCCL)
    report = amd.test("--json", env={"ROCM_PATH": scratch / "rocm"}).json
    assert report["runtimes"] == [str(FAKES / ROCR)]


def test_no_library_is_one_note_and_no_failure(rig, install):
    env = off_the_path(install)
    install("loader", ROCR)
    run = rig.test("--json", env=env)
    assert (run.status, run.json["state"], run.json["collective"]) == (0, "ok", None)
    [note] = run.json["notes"]
    assert "--library" in note and "--image" in note
    assert rig.test("--method", "collective", env=env).status == 3


def test_without_a_library_the_setting_for_sharing_is_still_kept(amd, install):
    env = off_the_path(install)
    install("loader", ROCR)
    assert "Two processes need HSA_ENABLE_IPC_MODE_LEGACY=0" in words(
        amd.test(env=env, lie="legacy-ipc"))
    assert amd.check()["steps"][0]["codes"] == ["library.needs-settings"]


def test_a_missing_rocm_names_the_remedy(amd, install):
    env = off_the_path(install)
    (env["LD_LIBRARY_PATH"] / ROCR).touch()
    run = amd.test(env=env)
    assert run.status == 3 and "ROCM_PATH" in run.out


def give_away(path):
    os.chown(path, NOBODY, NOBODY, follow_symlinks=False)


def link_from_another_users_folder(folder):
    folder.rename(folder.parent.with_name("real"))
    folder.symlink_to(folder.parent.with_name("real"))
    give_away(folder.parent)


@pytest.mark.parametrize("expose", [
    lambda folder: give_away(folder / RCCL), give_away, lambda folder: give_away(folder.parent),
    lambda folder: folder.chmod(0o777), lambda folder: folder.chmod(0o1777),
    lambda folder: (folder / RCCL).chmod(0o757), link_from_another_users_folder,
    lambda folder: give_away(folder / "libamdhip64.so.6"),
], ids=["file", "folder", "parent", "open", "sticky", "writable", "link", "dependency"])
def test_root_loads_another_users_library_only_by_name(amd, install, scratch, as_nobody, expose):
    folder = install("venv/lib", RCCL)
    env = off_the_path(install, VIRTUAL_ENV=scratch / "venv")
    only = ["--json", "--method", "collective"]
    assert amd.test(*only, env=env).json["collective"]
    expose(folder)

    report = amd.test(*only, env=env).json
    assert report["collective"] is None and "another user could change" in report["notes"][0]
    assert amd.test(*only, "--", "env", env=env).json["collective"] is None
    assert amd.test(*only, "--library", folder / RCCL, env=env).json["collective"]
    assert amd.test(*only, before=as_nobody, env=env).json["collective"]


def test_the_runtime_is_found_beside_a_named_library(amd, install):
    folder = install("torch", ROCR, RCCL, suffix=False)
    report = amd.test("--json", "--library", folder / "librccl.so", env=off_the_path(install)).json
    assert report["state"] == "ok" and report["runtimes"] == [f"{folder}/libhsa-runtime64.so"]


@pytest.mark.parametrize("arguments, error", [
    (["--library", "/nonexistent/libnccl.so"], "No such file"),
    (["--library", __file__], "invalid ELF header"),
    (["--library", FAKES / "libcuda.so.1"], "no ncclGetVersion"),
    (["--library", FAKES / RCCL], "need NCCL"),
    (["--image", "x", "--", "env"], "not both"), (["--image", "--privileged"], "not the name"),
    (["--", "/nonexistent"], "cannot be started"),
    (["--", "sh", "-c", "echo 'no \x1b[31msuch image' >&2; exit 125"], "such image"),
    (["--", "sh", "-c", 'exec "$@" </dev/null', "sh"], "standard input"),
])
def test_bad_input_moves_nothing(nvidia, scratch, arguments, error):
    run = nvidia.test(*arguments, write=f"{scratch}/moved=1")
    assert (run.status, run.out) == (2, "") and error in run.err and "\x1b" not in run.err
    assert not (scratch / "moved").exists() and not (nvidia.root / "var/lib/p2pd").exists()


def test_only_the_helper_runs_inside_the_command(rig):
    inside = [f"{name}={value}" for name, value in rig.environment().items()]
    run = subprocess.run(rig.command("gpu0", "--json", "gpu1", "--", "env", "-i", *inside),
                         env=ENVIRONMENT, capture_output=True, check=True)
    report = json.loads(run.stdout)
    assert (report["state"], report["collective"]["transport"]) == ("ok", "p2p")
    assert rig.check()["summary"].startswith("P2P works")


@pytest.mark.parametrize("method", ["all", "collective"])
def test_a_job_on_the_host_is_seen_from_outside_the_command(nvidia, method):
    blind = ["--method", method, "--", "env", "-u", "FAKE_LIE"]
    run = nvidia.test(*blind, lie="busy")
    assert run.status == 3 and "in use" in words(run)
    assert nvidia.test("--force", *blind, lie="busy").status == 0


@pytest.mark.parametrize("lie, code", [("small-shm", "library.failed"),
                                       ("cumem-error", "library.needs-settings")])
def test_a_pass_on_the_host_says_nothing_of_a_container(nvidia, lie, code):
    nvidia.test("--", "env", f"FAKE_LIE={lie}")
    nvidia.test()
    assert nvidia.check()["steps"][0]["codes"] == [code]
    nvidia.test("--", "env")
    assert nvidia.check()["steps"] == []


def test_a_command_may_talk_too(nvidia):
    noisy = 'printf "Welcome\\n0 of 1\\nno newline"; echo pulling >&2; "$@"; echo Bye'
    assert nvidia.test("--json", "--", "sh", "-c", noisy, "sh").json["state"] == "ok"


def descendants(pid):
    found = []
    with contextlib.suppress(OSError):
        for child in children_of(pid):
            found += [child, *descendants(child)]
    return found


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("wrapper", [
    [], ["setsid", "--fork", "--wait"],
    # It never passes the end of its input on.
    ["setsid", "--fork", "--wait", "bash", "-c",
     'coproc "$@"; exec 3>&${COPROC[1]} 4<&${COPROC[0]}; cat <&4 & cat >&3; wait', "bash"],
], ids=["plain", "detached", "deaf"])
def test_every_rank_ends_with_p2pctl(nvidia, scratch, wrapper, how):
    command = nvidia.command("--method", "collective", "--timeout", "10s", "--", *wrapper)
    environment = nvidia.environment(lie="p2p-hang", write=f"{scratch}/hangs=1")
    with subprocess.Popen(["env", "--default-signal=INT", *command], env=environment,
                          stdout=subprocess.DEVNULL) as process:
        until((scratch / "hangs").exists)
        helpers = [pid for pid in descendants(process.pid)
                   if Path(f"/proc/{pid}/comm").read_text() == "p2p-probe\n"]
        process.send_signal(how)
    assert len(helpers) == 3
    until(lambda: not any(map(is_alive, helpers)), seconds=90)


def test_the_helper_needs_only_libc():
    text = subprocess.run(["readelf", "-d", BUILD / "p2p-probe"], capture_output=True, text=True)
    needed = set(re.findall(r"NEEDED.*\[([^.]*)", text.stdout))
    if b"__asan_init" in (BUILD / "p2p-probe").read_bytes():
        needed = {name for name in needed if not re.match("libm$|libgcc_s|libresolv|ld-", name)}
    assert needed == {"libc"}


@pytest.fixture
def engines(scratch):
    """Makes fake engines. Each has one image, and notes how it was run."""
    def make(**images):
        for name, image in images.items():
            (scratch / "bin").mkdir(exist_ok=True)
            (scratch / "bin" / name).write_text(f"""#!/bin/sh
[ "$1" = image ] && {{ [ "$3" = {image} ]; exit; }}
echo {name} "$@" >{scratch}/ran
while [ "$1" != {image} ]; do shift; done
shift; exec "$@"
""")
            (scratch / "bin" / name).chmod(0o755)
        return {"PATH": scratch / "bin"}
    return make


@pytest.mark.parametrize("image, device, expected", [
    ("one", "dev/nvidiactl", ["podman", "--device=nvidia.com/gpu=all"]),
    ("two", "dev/nvidiactl", ["docker", "--gpus=all"]),
    ("two", "dev/kfd", ["docker", "--device /dev/kfd", "--device /dev/dri"])])
def test_an_image_runs_under_the_engine_that_has_it(nvidia, scratch, engines, image, device,
                                                    expected):
    nvidia.write(device, "")
    run = nvidia.test("--image", image, env=engines(podman="one", docker="two"))
    ran = (scratch / "ran").read_text().split()
    assert run.status == 0 and " ".join(ran[:-4]) in run.out
    devices = re.findall(r"--device[= ]\S+|--gpus\S*", " ".join(ran))
    assert [ran[0], *devices] == expected
    assert {"--network=none", "--pull=never", "--rm"} <= set(ran)


@pytest.mark.parametrize("images, error", [({}, "neither podman"), ({"docker": "two"}, "pull it")])
def test_an_image_that_is_not_there_is_not_pulled(nvidia, scratch, engines, images, error):
    run = nvidia.test("--image", "one", env=engines(**images))
    assert run.status == 2 and error in run.err and not (scratch / "ran").exists()
