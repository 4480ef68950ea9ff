"""A guest's switch is shut whoever opened it, and kept shut."""

import pytest

from harness import alarms, findings, until

ROOT_PORT, PORTS = "0000:00:01.0", ["0000:02:00.0", "0000:02:01.0"]
GPU, NEIGHBOUR = "0000:03:00.0", "0000:04:00.0"
PEX, PLX = "id=1000:c010", "id=10b5:8747"  # the default policy has a rule for the first only
KEEP = "acs: [{name: pex880xx, match: {switch: pex880xx}, want: keep}]"
SHUT, OPEN = {0x1D}, {0}
LOCKDOWN = "/sys/kernel/security/lockdown none [integrity]\n"


def switch(ports="", gpu="", root=""):
    return (f"host 00.0\nroot 01.0 {root}\n up 00.0\n  down 00.0 {ports}\n   amd 00.0 {gpu}\n"
            f"  down 01.0 {ports}\n   amd 00.0\n")


def state_of(machine):
    return {machine.acs(port) for port in PORTS}


def reserve(machine, driver="vfio-pci"):
    (machine.device(GPU) / "driver_override").write_text(driver + "\n")


@pytest.fixture(params=["rule", "no rule", "keep", "audit", "broken policy"])
def build_switch(request, build):
    def build_switch(ports="", **options):
        machine = build(switch(f"{PLX if request.param == 'no rule' else PEX} {ports}", **options))
        machine.policy({"keep": KEEP, "broken policy": "vfio: maybe"}.get(request.param, ""))
        if request.param == "audit":
            machine.settings("Mode=audit", "PollInterval=20ms")
        return machine

    return build_switch


def test_the_daemon_keeps_a_guests_switch_and_root_port_shut(build_switch, start):
    machine = build_switch(gpu="driver=vfio-pci")
    daemon = start(machine)
    for silently in False, True:
        for port in ROOT_PORT, *PORTS:
            machine.set_acs(port, 0, silently)
        until(lambda: state_of(machine) == SHUT and machine.acs(ROOT_PORT) == 0x1D)
    until(lambda: "acs.not-isolated" not in alarms(daemon.report()))


def test_a_reservation_shuts_a_switch_that_a_script_opened_before_the_start(build_switch, start):
    machine = build_switch("acs=0000")
    start(machine)
    reserve(machine)
    until(lambda: state_of(machine) == SHUT)


@pytest.mark.parametrize("with_daemon", [False, True])
def test_restore_shuts_a_switch_that_a_script_opened(build_switch, start, with_daemon):
    machine = build_switch("acs=0000", root="acs=0000")
    if with_daemon:
        start(machine)
    assert machine.p2pctl("restore", GPU).status == 0
    assert state_of(machine) == SHUT and machine.acs(ROOT_PORT) == 0x1D
    machine.set_acs(PORTS[1], 0)
    if not with_daemon:
        assert alarms(machine.check())["acs.not-isolated"] == "fail"
        assert machine.p2pctl("restore").status == 0
    until(lambda: state_of(machine) == SHUT)


def test_what_a_script_had_set_comes_back_after_the_guest(build):
    machine = build(switch(f"{PLX} acs=0001"))
    machine.p2pctl("restore", GPU)
    assert state_of(machine) == SHUT and machine.power(PORTS[0]) == "auto"
    assert machine.p2pctl("apply", GPU).status == 0 and state_of(machine) == {1}


def test_the_original_is_what_a_guests_port_had_when_first_seen(build):
    machine = build(switch(gpu="+driver_override=vfio-pci"))
    machine.p2pctl("apply")
    machine.set_acs(PORTS[0], 0)
    machine.p2pctl("apply")
    reserve(machine, "(null)")
    machine.p2pctl("apply")
    assert state_of(machine) == OPEN
    assert machine.p2pctl("restore").status == 0 and state_of(machine) == SHUT


@pytest.mark.parametrize("kind", [PEX, PLX])
def test_a_switch_that_cannot_be_shut_fails(build, start, kind):
    machine = build(LOCKDOWN + switch(f"{kind} acs=0000", gpu="driver=vfio-pci"))
    report = start(machine).report()
    assert report["state"] == "fail"
    assert [finding["device"] for finding in findings(report, "acs.not-isolated")] == PORTS
    for command in ["restore", GPU], ["isolate"]:
        result = machine.p2pctl(*command)
        assert result.status == 1 and "lockdown" in result.out
    assert state_of(machine) == OPEN


def merge_groups(machine, first, *others):
    group = (machine.device(first) / "iommu_group").resolve()
    for address in others:
        (machine.device(address) / "iommu_group").unlink()
        (machine.device(address) / "iommu_group").symlink_to(group)


DISABLED = "/proc/cmdline pci=disable_acs_redir=pci:10b5:8747\n"
CONFIGURED = "/proc/cmdline pci=config_acs=xxx00xx@pci:10b5:8747\n"


@pytest.mark.parametrize("preamble, one_group", [
    (DISABLED, [GPU, NEIGHBOUR]),
    (CONFIGURED, [GPU, NEIGHBOUR]),
    ("", [ROOT_PORT, "0000:01:00.0", *PORTS, GPU, NEIGHBOUR]),
    ("default iommu=none\n", None),
])
def test_ports_that_no_iommu_group_relies_on_are_left(build, preamble, one_group):
    machine = build(preamble + switch(f"{PLX} acs=0011", gpu="driver=vfio-pci"))
    if one_group:
        merge_groups(machine, *one_group)
    before = machine.hardware()
    assert machine.p2pctl("restore", GPU).status == 0 and machine.hardware() == before
    capture = machine.write("capture.json", machine.p2pctl("capture").out)
    assert "acs.not-isolated" not in alarms(machine.check("--from", capture))


@pytest.mark.parametrize("preamble, status, control", [
    (DISABLED, 0, 0x1D), (DISABLED + LOCKDOWN, 1, 0x11), (CONFIGURED, 1, 0x11)])
def test_a_parameter_that_leaves_the_groups_apart_is_no_excuse(build, preamble, status, control):
    """Linux puts each GPU in the group of its own open port."""
    machine = build(preamble + switch(f"{PLX} acs=0011"))
    merge_groups(machine, PORTS[0], GPU)
    merge_groups(machine, PORTS[1], NEIGHBOUR)
    result = machine.p2pctl("restore", GPU)
    assert (result.status, state_of(machine)) == (status, {control})
    assert ("A kernel parameter opens the port" in " ".join(result.out.split())) == bool(status)
    machine.p2pctl("apply", GPU)
    assert state_of(machine) == {0x11}


@pytest.mark.parametrize("with_daemon", [False, True])
@pytest.mark.parametrize("ports", [PEX, PLX])
def test_a_port_that_would_wake_open_stays_awake_for_the_guest(build, start, ports, with_daemon):
    machine = build(f"/proc/cmdline pci=disable_acs_redir=pci:{ports[3:]}\n"
                    + switch(f"{ports} acs=0011"))
    if with_daemon:
        start(machine)
    for devices in [GPU], []:
        assert machine.p2pctl("restore", *devices).status == 0 and state_of(machine) == SHUT
        assert [machine.power(port) for port in (ROOT_PORT, *PORTS)] == ["auto", "on", "on"]
    assert machine.p2pctl("apply", GPU).status == 0
    assert {machine.power(port) for port in PORTS} == {"auto"} and state_of(machine) == {0x11}


def test_a_shut_port_that_would_wake_open_is_not_isolated(build):
    machine = build(DISABLED + switch(f"{PLX} acs=001d", gpu="driver=vfio-pci"))
    assert "opens it on waking" in findings(machine.check(), "acs.not-isolated")[0]["summary"]
    assert machine.p2pctl("isolate").status == 0
    assert "acs.not-isolated" not in alarms(machine.check())


@pytest.mark.parametrize("policy", ["", "vfio: protcet"])
def test_isolate_fails_while_the_daemon_has_an_old_vfio_ignore(build, start, policy):
    machine = build(switch(gpu="driver=vfio-pci"))
    machine.policy("vfio: ignore")
    start(machine)
    assert machine.p2pctl("isolate").status == 0
    machine.policy(policy)
    result = machine.p2pctl("isolate")
    assert result.status == 1 and "p2pctl reload" in result.err
    assert "ACS held" not in machine.check()["summary"]


def test_xens_own_iommu_counts(build):
    machine = build("default iommu=none\n/sys/hypervisor/type xen\n" + switch(f"{PLX} acs=0000"))
    assert machine.p2pctl("restore", GPU).status == 0 and state_of(machine) == SHUT


def test_an_open_hold_does_not_claim_isolation(build):
    machine = build("default iommu=none\n" + switch("acs=0000", gpu="driver=vfio-pci"))
    [finding, _] = findings(machine.check(), "acs.vfio")
    assert "A guest can reach the other devices" in finding["remedy"]


@pytest.mark.parametrize("entry, state", [("check: acs", "fail"), ("code: acs.not-isolated", "ok")])
def test_a_lack_of_isolation_is_ignored_only_by_its_own_code(build, entry, state):
    machine = build(switch(f"{PLX} acs=0000", gpu="driver=vfio-pci"))
    machine.policy(f"ignore: [{{{entry}}}]")
    assert machine.check()["state"] == state


@pytest.mark.parametrize("with_daemon", [False, True])
@pytest.mark.parametrize("setting", ["Mode=audit", "Mode=broken"])
def test_an_apply_that_is_refused_still_ends_a_guests_pause(build, start, setting, with_daemon):
    machine = build(switch())
    machine.settings(setting)
    if with_daemon:
        start(machine)
    assert machine.p2pctl("restore", GPU).status == 0
    assert machine.p2pctl("apply", GPU).status == 1
    assert machine.check()["paused"] == [] and state_of(machine) == SHUT


def test_isolate_shuts_guests_switches_and_opens_and_pauses_nothing(build):
    machine = build(switch())
    before = machine.hardware()
    assert machine.p2pctl("isolate").status == 0 and machine.hardware() == before
    machine.p2pctl("apply")
    reserve(machine)
    report = machine.p2pctl("isolate", "--json").json
    assert [change["action"] for change in report["changes"]] == ["isolate"] * 2
    assert state_of(machine) == SHUT and report["paused"] == []


def test_vfio_ignore_turns_all_of_it_off_but_for_a_pause(build):
    machine = build(switch(f"{PLX} acs=0000", gpu="driver=vfio-pci"))
    machine.policy("vfio: ignore")
    assert machine.p2pctl("isolate").status == 0 and state_of(machine) == OPEN
    assert machine.p2pctl("restore", GPU).status == 0 and state_of(machine) == SHUT


RESERVE = "options vfio-pci ids=10de:2bb1\n"


@pytest.mark.parametrize("files, held", [
    ({"etc/modprobe.d/vfio.conf": RESERVE}, True),
    ({"usr/lib/modprobe.d/vfio.conf": RESERVE}, True),
    ({"run/modprobe.d/a.conf": "# it's \"mine\n\toptions\tvfio_pci  disable_vga=1 "
      'ids="8086:1521,10DE:2BB1"\r\n'}, True),
    ({"etc/modprobe.d/a.conf": "options pci-stub \\\n ids=1:2,\\\n10de:2bb1"}, True),
    ({"etc/modprobe.d/a.conf": "options xen-pciback hide=(03:00.0)\n"}, True),
    ({"etc/modprobe.d/a.conf": 'options snd id="open\n', "etc/modprobe.d/b.conf": RESERVE}, True),
    ({"etc/modprobe.d/vfio.conf": "#" + RESERVE}, False),
    ({"etc/modprobe.d/vfio.conf.bak": RESERVE}, False),
    ({"etc/modprobe.d/vfio.conf": "", "usr/lib/modprobe.d/vfio.conf": RESERVE}, False),
    ({"etc/modprobe.d/vfio.conf": "options nvidia ids=10de:2bb1\noptions\noptions a\n"}, False),
])
def test_reservations_in_modprobe_d_count(build, files, held):
    machine = build(switch(gpu="id=10de:2bb1 driver=none"))
    for path, text in files.items():
        machine.write(path, text)
    machine.p2pctl("apply")
    assert state_of(machine) == (SHUT if held else OPEN)
    capture = machine.write("capture.json", machine.p2pctl("capture").out)
    assert ("acs.vfio" in alarms(machine.check("--from", capture))) == held
