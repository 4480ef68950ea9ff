"""`fix --prepare` and its undo, with fakes of the tools that make an initramfs."""

import itertools
import os

import pytest

from fix.owner import FAILS, FIRST_KERNEL, GrubOwner, SystemdBootOwner
from prepare.machines import STOCK

DROP_IN = "etc/p2pd/policy.d/20-fix-prepare.yaml"
WANTS = "etc/systemd/system/sysinit.target.wants"
IMAGE = f"boot/initrd.img-{FIRST_KERNEL}"
DRIVER = "lib/modules/x/kernel/drivers/gpu/drm/amd/amdgpu/amdgpu.ko.xz\n"
TOOLS = {"initramfs-tools": ("scripts/init-top/udev\n", "etc/initramfs-tools/hooks/p2pd"),
         "dracut": ("usr/lib/dracut/modules.txt\n",
                    "usr/lib/dracut/modules.d/90p2pd/module-setup.sh")}


def add_image(owner, release):
    """As a kernel's package would, with whatever hook is in place."""
    hooked = any((owner.root / hook).exists() for _, hook in TOOLS.values())
    (owner.root / "lib/modules" / release).mkdir(parents=True)
    owner.machine.write(f"boot/initrd.img-{release}", f"lib/modules/{release}\n"
                        + owner.read("contents") + "usr/sbin/p2pd-prepare\n" * hooked)


def make_owner(build, contents, kind=GrubOwner):
    owner = kind(build(STOCK + f"/proc/sys/kernel/osrelease {FIRST_KERNEL}"))
    owner.machine.write("contents", contents)
    add_image(owner, FIRST_KERNEL)
    return owner


@pytest.fixture
def owner(build):
    return make_owner(build, TOOLS["initramfs-tools"][0] + DRIVER)


def test_it_writes_the_policy_and_enables_both_units(build):
    owner = make_owner(build, TOOLS["initramfs-tools"][0] + "lib/modules/x/nvidia.ko\n")
    before = owner.machine.files()
    owner.succeeds("--prepare")
    added = {str(path.relative_to(owner.root))
             for path, _ in owner.machine.files().items() - before.items()}
    assert added == {DROP_IN, f"{WANTS}/p2pd.service", f"{WANTS}/p2pd-prepare.service",
                     "var/lib/p2pd/fix.json"}
    assert owner.read(DROP_IN).endswith("prepare: { passthrough: true, bars: true }\n")
    owner.machine.p2pctl("apply")  # the fake systemctl starts no daemon
    assert "set up already" in owner.succeeds("--prepare")

    owner.succeeds("--undo")
    assert owner.machine.files() == before


@pytest.mark.parametrize("tool", TOOLS)
def test_an_image_with_the_driver_gets_the_hook_and_the_old_one_is_kept(build, tool):
    signature, hook = TOOLS[tool]
    owner = make_owner(build, signature + DRIVER)
    (owner.root / IMAGE).chmod(0o600)
    before, old = owner.machine.files(), owner.read(IMAGE)
    assert "add .p2pd-before to its name" in " ".join(owner.succeeds("--prepare").split())
    assert os.access(owner.root / hook, os.X_OK)
    assert "p2pd-prepare" in owner.read(IMAGE) and owner.read(IMAGE + ".p2pd-before") == old
    assert (owner.root / IMAGE).stat().st_mode & 0o777 == 0o600

    # A repeat gives the image today's policy, and keeps the first one.
    owner.machine.write("contents", owner.read("contents") + "newer\n")
    owner.succeeds("--prepare")
    assert "newer" in owner.read(IMAGE) and owner.read(IMAGE + ".p2pd-before") == old

    owner.machine.write("contents", signature + DRIVER)
    assert f"rm {owner.root / IMAGE}.p2pd-before" in owner.succeeds("--undo")
    (owner.root / f"{IMAGE}.p2pd-before").unlink()
    assert owner.machine.files() == before and not (owner.root / hook).parent.exists()


def test_the_driver_of_the_switchs_own_function_needs_the_hook_too(build):
    owner = GrubOwner(build(STOCK.replace("id=1000:c010 class", "id=1000:00b2 class")
                            + f"/proc/sys/kernel/osrelease {FIRST_KERNEL}"))
    owner.machine.write("contents", TOOLS["initramfs-tools"][0] + "scsi/mpt3sas.ko\n")
    add_image(owner, FIRST_KERNEL)
    owner.succeeds("--prepare")
    assert "p2pd-prepare" in owner.read(IMAGE)


def test_older_kernels_stay_and_undo_reaches_later_ones(owner):
    for release in "5.10.0", "6.12.1":
        add_image(owner, release)
    owner.succeeds("--prepare")
    assert "p2pd-prepare" not in owner.read("boot/initrd.img-5.10.0")
    assert "p2pd-prepare" in owner.read("boot/initrd.img-6.12.1")

    add_image(owner, "7.0.0")
    owner.machine.write("boot/initrd.img-5.10.0", "damaged")
    owner.machine.write("contents", owner.read("contents") + "the-owners-later-edit\n")
    owner.succeeds("--undo")
    images = {path.name: path.read_text() for path in owner.root.glob("boot/initrd*[0-9]")}
    assert len(images) == 4 and not any("p2pd" in text for text in images.values())
    assert "the-owners-later-edit" in owner.read(IMAGE)


def test_a_loader_with_copies_leaves_the_image_to_the_owner(build):
    owner = make_owner(build, TOOLS["initramfs-tools"][0] + DRIVER, SystemdBootOwner)
    old = owner.read(IMAGE)
    assert "sudo update-initramfs -u -k all" in owner.succeeds("--prepare")
    assert owner.read(IMAGE) == old

    owner.machine.write(IMAGE, old + "usr/sbin/p2pd-prepare\n")
    assert "sudo update-initramfs -u -k all" in owner.succeeds("--undo")


@pytest.mark.parametrize("hook, reason", [
    (FAILS, "mkinitramfs failed"),
    (": >contents", "not whole"),
    ("chmod -x etc/initramfs-tools/hooks/p2pd", "lacks p2pd-prepare"),
])
def test_a_bad_image_never_replaces_the_one_that_boots(owner, hook, reason):
    old = owner.read(IMAGE)
    run = owner.fix("--prepare", hook=hook)
    assert run.returncode == 1 and reason in run.stderr
    assert owner.read(IMAGE) == old and owner.drafts() == []
    owner.succeeds("--undo")
    assert not (owner.root / DROP_IN).exists()


def test_an_image_that_cannot_be_listed_changes_nothing(owner):
    owner.machine.write(IMAGE, "damaged")
    owner.is_refused("lsinitramfs", "--prepare")


def test_audit_mode_is_refused(owner):
    owner.machine.settings("Mode=audit")
    owner.is_refused("Mode=audit", "--prepare")


def test_an_edited_hook_is_not_deleted(owner):
    owner.succeeds("--prepare")
    hook = TOOLS["initramfs-tools"][1]
    owner.machine.write(hook, owner.read(hook) + "copy_exec /usr/bin/mine\n")
    run = owner.fix("--undo")
    assert run.returncode == 1 and "has been edited" in run.stderr and "mine" in owner.read(hook)

    (owner.root / hook).unlink()
    owner.succeeds("--undo")
    assert "p2pd" not in owner.read(IMAGE)


@pytest.mark.parametrize("verb", ["--prepare", "--undo"])
@pytest.mark.parametrize("mishap", ["KILL_AT", "FULL_AT"])
def test_the_image_boots_wherever_it_is_cut_short(owner, verb, mishap):
    before = owner.machine.files()
    for number in itertools.count(1):
        if verb == "--undo":
            owner.succeeds("--prepare")
        run = owner.fix(verb, **{mishap: number})
        assert DRIVER in owner.read(IMAGE)
        owner.succeeds("--undo")
        (owner.root / f"{IMAGE}.p2pd-before").unlink(missing_ok=True)
        assert owner.machine.files() == before and owner.drafts() == []
        if "mishap" not in run.stderr:
            break
    assert number > 8
