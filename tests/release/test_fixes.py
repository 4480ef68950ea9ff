"""Today's p2pctl understands each release's fixes, and takes them back."""

import json

import pytest

from harness import findings
from release import stored


def each(*patterns):
    folders = [folder for pattern in patterns for folder in stored.every("fixes/" + pattern)]
    return pytest.mark.parametrize("folder", folders, ids=stored.name_of)


@pytest.fixture
def case(folder):
    return stored.read_json(folder / "machine.json")


@pytest.fixture
def fixed(folder, case, build):
    """The machine as the release's last fix left it, before the reboot."""
    machine = build(case["machine"])
    machine.efi_variables(**case["efi_variables"])
    for path, text in case["proc"].items():
        machine.write(path, text)
    stored.install_boot_files(machine, case["after"])
    machine.write(stored.FIX_RECORD, (folder / "fix.json").read_bytes())
    return machine


@each("*")
def test_undo_leaves_etc_and_boot_as_they_were(fixed, case):
    assert stored.boot_files(fixed) == case["after"] != case["before"]
    result = fixed.p2pctl("fix", "--undo", "--yes")
    assert result.status == 0, result.err
    assert stored.boot_files(fixed) == case["before"]
    assert not (fixed.root / stored.FIX_RECORD).exists()


@each("grub-twice", "systemd-boot*")
def test_the_kernel_parameters_are_accounted_for(fixed, case):
    assert case["codes"]
    assert {finding["code"] for finding in findings(fixed.check(), "cmdline.")} \
        >= set(case["codes"])


@each("plx")
def test_the_drop_in_still_opens_the_switch(fixed):
    assert fixed.p2pctl("apply").status == 0
    assert [pair["route"] for pair in fixed.check()["pairs"]] == ["direct"]


@each("*")
def test_every_member_of_the_record_is_still_read(folder, fixed):
    """Not every member shows in an undo. But one that is read is refused if it has a bad value."""
    record = stored.read_json(folder / "fix.json")
    # A file's content is taken whatever its type.
    contents = "before", "after", "stand_in"
    holders = {key: holder for holder in [record, *record["files"], *record["words"]]
               for key, value in holder.items()
               if key not in contents and not isinstance(value, list)}

    def status_with(holder, key, value):
        good, holder[key] = holder[key], value
        fixed.write(stored.FIX_RECORD, json.dumps(record))
        holder[key] = good
        return fixed.p2pctl("fix", "--undo", "--dry-run").status

    assert status_with(record, "version", record["version"]) == 0
    assert [key for key, holder in holders.items() if status_with(holder, key, {}) == 0] == []
