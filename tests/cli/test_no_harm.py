"""Writes that p2pd must not make, and isolation that it must give back."""

import shutil

import pytest

from harness import PORTS, TOP, alarms, findings

VM_HOST = (TOP / "conf/profiles/vm-host.yaml").read_text()
MDEV = "+mdev_supported_types/nvidia-1/"

CASCADE = """
root 01.0
  up 00.0
    down 00.0
      up 00.0 id=10b5:8747
        down 08.0 id=10b5:8747
          nvidia 00.0
        down 10.0 id=10b5:8747
          nvidia 00.0
    down 04.0
      nvidia 00.0
"""


def two_gpus(first="", cmdline="", acs="001d"):
    return (f"/proc/cmdline ro {cmdline}\nroot 01.0\n up 00.0\n  down 00.0 acs={acs}\n"
            f"   nvidia 00.0 id=10de:2bb1 {first}\n  down 04.0 acs={acs}\n   nvidia 00.0\n")


def apply(machine):
    """What each port that it changed now holds."""
    report = machine.p2pctl("apply", "--json").json
    return {change["address"][5:]: change["new"] for change in report["changes"]}


def test_a_port_forwards_upstream_exactly_while_one_below_it_redirects(build):
    machine = build(CASCADE)
    assert apply(machine) == {"02:00.0": 0x10, "02:04.0": 0}
    report = machine.check()
    assert [finding["code"] for finding in findings(report, "acs.")] == ["acs.forwarding"]
    assert apply(machine) == {}

    machine.policy("acs: [{name: plx, match: {id: 10b5:8747, port: downstream}, want: clear}]")
    assert apply(machine) == {"02:00.0": 0, "04:08.0": 0, "04:10.0": 0}

    machine.policy("")
    assert apply(machine) == {"02:00.0": 0x10, "04:08.0": 0x1D, "04:10.0": 0x1D}
    assert machine.p2pctl("restore").status == 0 and machine.acs("0000:02:00.0") == 0x1D


@pytest.mark.parametrize(
    "flags, changes, disagrees",
    [
        ("xx111x1", {"02:04.0": 0}, True),
        ("xxxxxx1", {"02:00.0": 0x01, "02:04.0": 0}, True),
        ("xxx00xx", {"02:00.0": 0, "02:04.0": 0}, False),
    ],
)
def test_bits_that_config_acs_names_stay(build, flags, changes, disagrees):
    entry = f"{flags}@0000:02:00.0"
    machine = build(two_gpus(cmdline=f"pci=config_acs={entry}"))
    assert apply(machine) == changes
    report = machine.check()
    assert ("acs.config-acs" in alarms(report)) == disagrees and report["state"] != "fail"
    assert "systemctl" not in str(report["steps"])
    advice = machine.p2pctl("cmdline", "--json").json
    assert advice["remove"] == [] and "config_acs" not in (advice["acs_parameter"] or "")


@pytest.mark.parametrize(
    "first, cmdline, held",
    [
        ("driver=pciback", "", True),
        ("+driver_override=pciback", "", True),
        (MDEV + "devices/0b5e7a10/uevent=", "", True),
        (MDEV + "name=idle", "", False),
        ("driver=none", "vfio-pci.ids=10de:2bb1", True),
        ("driver=none", "vfio_pci.ids=8086:1521,10DE:2BB1", True),
        ("driver=none", "pci-stub.ids=10de:2bb1:ffffffff:ffffffff", True),
        ("driver=none", "vfio-pci.ids=10de:ffffffff:ffffffff:ffffffff:030000:ff0000", True),
        ("driver=none", "vfio-pci.ids=10de:ffffffff:ffffffff:ffffffff:040300:ffff00", False),
        ("driver=none", "vfio-pci.ids=10de:2bb2,10de", False),
        ("driver=none", "xen-pciback.hide=(00:1f.0)(03:00.0)", True),
        ("driver=none", "xen-pciback.hide=(0000:03:00.*)", True),
        ("driver=none", "xen-pciback.hide=(03:00.1)", False),
        ("driver=nvidia", "vfio-pci.ids=10de:2bb1", False),
    ],
)
def test_every_kind_of_guest_holds_its_switch(build, first, cmdline, held):
    machine = build(two_gpus(first, cmdline))
    capture = machine.write("capture.json", machine.p2pctl("capture").out)
    assert ("acs.vfio" in alarms(machine.check("--from", capture))) == held
    assert (apply(machine) == {}) == held
    assert ("acs.vfio" in alarms(machine.check())) == held


@pytest.mark.parametrize("acs, noted", [("0000", True), ("001d", False)])
def test_sriov_below_an_open_port_is_noted(build, acs, noted):
    report = build(two_gpus("+sriov_totalvfs=8", acs=acs)).check()
    assert [(found["device"], found["severity"]) for found in findings(report, "acs.sriov")] == [
        ("0000:03:00.0", "info")] * noted


@pytest.fixture
def opened(machine):
    machine.p2pctl("apply")
    assert machine.all_acs() == {0}
    return machine


def assert_restores(machine):
    assert machine.p2pctl("restore", "--dry-run", "--json").json["changes"]
    assert machine.p2pctl("restore").status == 0 and machine.all_acs() == {0x1D}
    assert "acs.originals-lost" not in alarms(machine.check())


def test_restore_with_the_state_damaged_and_the_policy_changed(opened):
    opened.write("run/p2pd/state.json", "")
    opened.policy(VM_HOST)
    assert_restores(opened)


def test_restore_fails_for_open_ports_that_no_rule_matches_any_more(opened):
    opened.write("run/p2pd/state.json", "")
    opened.policy("", "10-pex880xx.yaml")
    for _ in range(2):
        result = opened.p2pctl("restore")
        assert result.status == 1 and "acs.not-restored" in result.out
    assert opened.all_acs() == {0}


def test_restore_remembers_the_damage_until_every_port_has_answered(opened):
    opened.write("run/p2pd/state.json", "")
    config = opened.device(PORTS[2]) / "config"
    registers = config.read_bytes()
    config.write_bytes(b"\xff" * len(registers))
    assert opened.p2pctl("restore").status != 0
    config.write_bytes(registers)
    assert_restores(opened)


def test_restore_with_the_state_deleted(opened):
    (opened.root / "run/p2pd/state.json").unlink()
    assert_restores(opened)


def test_restore_with_the_folder_removed_between_two_runs(opened):
    shutil.rmtree(opened.root / "run/p2pd")
    opened.p2pctl("apply")
    assert_restores(opened)


def test_restore_does_not_trust_an_original_that_was_our_own_work(opened):
    shutil.rmtree(opened.root / "run/p2pd")
    opened.p2pctl("apply")
    opened.set_acs(PORTS[0], 0x1D)
    opened.p2pctl("apply")
    assert_restores(opened)


def test_restore_notices_a_deleted_state_whatever_the_policy(opened):
    (opened.root / "run/p2pd/state.json").unlink()
    opened.policy("", "10-pex880xx.yaml")
    assert opened.p2pctl("restore").status == 1


@pytest.mark.parametrize(
    "cmdline, acs, default",
    [
        ("pci=config_acs=xxxxxx1@0000:02:00.0", 0x1D, ""),
        ("pci=config_acs=xxx00xx@pci:1000:c010", 0x11, ""),
        ("amd_iommu=off", 0x1D, "default iommu=none\n"),
    ],
)
@pytest.mark.parametrize("lose", [shutil.rmtree, lambda run: (run / "state.json").write_text("")])
def test_restore_without_a_record_sets_what_the_kernel_did(build, cmdline, acs, default, lose):
    machine = build(default + two_gpus(cmdline=cmdline, acs=f"{acs:04x}"))
    assert "02:00.0" in apply(machine)
    lose(machine.root / "run/p2pd")
    assert machine.p2pctl("restore").status == 0 and machine.acs("0000:02:00.0") == acs


def test_a_paused_daemon_leaves_alone_what_others_open(build, start):
    machine = build(two_gpus(acs="001d +power/control=on"))
    machine.p2pctl("apply")
    machine.p2pctl("restore")
    machine.set_acs("0000:02:00.0", 0)
    assert start(machine).report()["mode"] == "paused" and machine.acs("0000:02:00.0") == 0


def test_restore_passes_over_a_dead_port_that_was_never_opened(machine):
    machine.policy(VM_HOST)
    (machine.device(PORTS[2]) / "config").write_bytes(b"\xff" * 4096)
    assert machine.p2pctl("restore").status == 0


@pytest.mark.parametrize(
    "description",
    [
        two_gpus(acs="0000"),
        "default iommu=none\n" + two_gpus(acs="0000 +power/control=on"),
        two_gpus(acs="0011 +power/control=on", cmdline="pci=disable_acs_redir=pci:1000:c010"),
    ],
)
def test_restore_leaves_ports_that_were_open_without_p2pd(build, description):
    machine = build(description)
    before = machine.acs("0000:02:00.0")
    machine.p2pctl("apply")
    assert machine.p2pctl("restore").status == 0 and machine.acs("0000:02:00.0") == before


@pytest.mark.parametrize("pattern", ["“gpu-*”", "‘gpu-*’", "„gpu-*“", "«gpu-*»"])
def test_curled_quotes_protect_the_machine_all_the_same(machine, pattern):
    machine.write("etc/hostname", "gpu-7\n")
    machine.policy(f"machine: {{ hostname: {pattern} }}\n" + VM_HOST)
    result = machine.p2pctl("validate")
    assert result.status == 0 and "50-test.yaml:1:22" in result.err and "curled" in result.err
    assert apply(machine) == {} and alarms(machine.check())["policy.suspect"] == "warn"


@pytest.mark.parametrize(
    "name, warns",
    [("vm.YAML", True), ("vm.yaml.txt", True), ("vm.conf", True), ("vm", True),
     ("vm.yaml.bak", False), ("vm.yaml~", False), ("vm.yaml.dpkg-old", False), ("README", False),
     ("notes.txt", False), ("disabled/vm.yaml", False)],
)
def test_a_policy_under_a_near_miss_name_is_named(machine, name, warns):
    machine.policy(VM_HOST, name)
    warnings = machine.p2pctl("validate", "--json").json["warnings"]
    assert [name + " is not read" in warning for warning in warnings] == [True] * warns
    assert ("policy.suspect" in machine.p2pctl("apply", "--dry-run").out) == warns


@pytest.mark.parametrize("text", ["[Daemon] Mode=audit", "[Daemon]Mode=audit", "[Daemon]] audit",
                                  "[Daemon]\\nMode=audit", "[Daemon]\fMode=audit",
                                  "[Daemon Mode=audit"])
def test_a_setting_that_is_not_understood_never_means_enforce(machine, start, text):
    machine.write("etc/p2pd/p2pd.conf", text + "\n")
    result = machine.p2pctl("validate")
    assert result.status == 1 and "p2pd.conf:1:" in result.err
    assert machine.p2pctl("apply").status == 1
    assert alarms(start(machine).report())["policy.broken"] == "fail"
    assert machine.all_acs() == {0x1D}


NARROWED = "acs: [{name: pex880xx, match: {switch: pex880xx, leads-to: gpu}, want: no-redirect}]"
KEPT = "acs: [{name: mine, match: {switch: pex880xx}, want: keep}]"
WITH_PLX = """
root 01.0
  up 00.0
    down 00.0
      amd 00.0
    down 01.0
      amd 00.0
    down 02.0
      nvme 00.0
root 02.0
  up 00.0 id=10b5:8747
    down 00.0 id=10b5:8747
      nvidia 00.0
    down 01.0 id=10b5:8747
      nvidia 00.0
"""


@pytest.mark.parametrize("rule, profile, wanted", [
    (NARROWED, "r9700-pex88096", {"02:00.0": 0x11, "02:01.0": 0x11}),
    (KEPT, "any-switch", {"07:00.0": 0x11, "07:01.0": 0x11}),
])
def test_an_offered_profile_leaves_the_owners_rule_in_force(build, rule, profile, wanted):
    machine = build(WITH_PLX)
    machine.policy(rule)
    [command] = {line for finding in machine.check()["findings"]
                 for line in finding["remedy"].splitlines() if profile + ".yaml" in line}
    _, _, source, target = command.split()
    shutil.copyfile(source, machine.root / target[1:])
    assert apply(machine) == wanted
    assert machine.p2pctl("validate", "--json").json["warnings"] == []


@pytest.mark.parametrize("rule, name, profile, warns", [
    (KEPT, "any-switch.yaml", "profiles/any-switch.yaml", True),
    (NARROWED, "any-switch.yaml", "profiles/any-switch.yaml", False),
    (KEPT, "60-any-switch.yaml", "profiles/any-switch.yaml", True),
    (KEPT, "vm-host.yaml", "profiles/vm-host.yaml", False),
    (KEPT, "60-also-mine.yaml", "profiles/any-switch.yaml", False),
    # As this profile was in 1.1.0, with the default rule in it.
    (NARROWED, "r9700-pex88096.yaml", "policy.d/10-pex880xx.yaml", True),
    ("", "r9700-pex88096.yaml", "policy.d/10-pex880xx.yaml", False),
])
def test_a_profile_that_overrides_the_owners_rule_is_named(machine, rule, name, profile, warns):
    machine.policy(rule)
    machine.policy((TOP / "conf" / profile).read_text(), name)
    warnings = machine.p2pctl("validate", "--json").json["warnings"]
    assert [f"{name} overrides rule" in warning for warning in warnings] == [True] * warns


def test_the_step_names_the_rule_that_leaves_the_ports_out(build):
    machine = build(WITH_PLX)
    machine.policy("acs: [{name: pex880xx, match: {address: 02:00.0}, want: clear}]")
    offers = [step["do"] for step in machine.check()["steps"] if step["automatic"]]
    assert [offer.startswith("Rule 'pex880xx' in") for offer in offers] == [True]


def test_settings_in_a_drop_in_folder_are_refused(machine):
    machine.write("etc/p2pd/p2pd.conf.d/mine.conf", "[Daemon]\nMode=audit\n")
    result = machine.p2pctl("apply")
    assert result.status == 1 and "mine.conf is not read" in result.err
    assert machine.all_acs() == {0x1D}
