"""Verdicts that rest on NVML's answer, KFD's topology and the kernel's log."""

import json
import re
from pathlib import Path

import pytest

from harness import TOP, alarms, ask, findings, p2pctl

A, B, C = "0000:03:00.0", "0000:04:00.0", "0000:05:00.0"
RTX_4090 = "nvidia 00.0 id=10de:2684 bar=32G bar-max=32G"
KFD = "sys/class/kfd/kfd/topology/nodes"
GT_710 = "nvidia 00.0 id=10de:128b bar=128M bar-max=none"
NO_P2P = "advisory.geforce-no-p2p"


@pytest.fixture
def load(build):
    def load(name, *edits):
        (path,) = Path(__file__).parent.parent.glob(f"*/machines/{name}.machine")
        text = path.read_text()
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        return build(text)

    return load


def verdicts(report):
    return [pair["verdict"] for pair in report["pairs"]]


def outcome(report):
    return set(verdicts(report)), set(alarms(report))


def words(result):
    return " ".join(result.out.split())


def check(machine, **settings):
    """The report with NVML's answer, which a capture must give too."""
    report = ask(machine, "check", "--json", **settings).json
    capture = ask(machine, "capture", **settings).out.encode()
    copy = p2pctl("check", "--json", "--from", "-", stdin=capture).json
    assert (verdicts(copy), alarms(copy)) == (verdicts(report), alarms(report))
    return report


# NVIDIA


def test_a_patched_driver_that_has_what_it_needs_is_good(make_rig):
    assert outcome(check(make_rig(RTX_4090, RTX_4090))) == ({"good"}, set())


def test_a_display_on_a_patched_card_is_unsafe(load):
    report = check(load("patched-geforce-drives-a-display"))
    assert outcome(report) == ({"unsafe"}, {"driver.nvidia-display"})
    assert report["pairs"][0]["reason"].startswith("gpu0 drives a display")
    unplugged = load("patched-geforce-drives-a-display", "=connected", "=disconnected")
    assert outcome(check(unplugged)) == ({"good"}, set())


def test_a_display_that_only_nvml_sees_spoils_only_its_own_pairs(make_rig):
    assert verdicts(check(make_rig(*[RTX_4090] * 3), display=C)) == ["good", "unsafe", "unsafe"]


@pytest.mark.parametrize("card, settings", [
    ("nvidia 00.0 bar=256M", {}),
    ("nvidia 00.0 id=10de:2204 bar=256M bar-max=32G", {"lie": "nvlink"})])
def test_other_drivers_need_neither_a_large_bar_nor_a_free_one(make_rig, card, settings):
    assert outcome(check(make_rig(card, card), display=A, **settings)) == ({"good"}, set())


@pytest.mark.parametrize("options, settings, code", [
    ("bar=256M", {}, "rebar.small"),
    ("bar=256M bar-max=none", {}, "rebar.small"),
    ("bar=16G", {}, "rebar.small"),
    ("", {"vram": 48}, "rebar.small"),
    ("iommu=DMA", {}, "iommu.translated"),
])
def test_what_else_a_patched_driver_needs(make_rig, options, settings, code):
    report = check(make_rig(RTX_4090, f"{RTX_4090} {options}"), **settings)
    assert outcome(report) == ({"unsafe"}, {code})


def test_with_no_answer_both_outcomes_are_given(load):
    machine = load("patched-geforce-drives-a-display")
    assert outcome(machine.check()) == ({"refused"}, {NO_P2P})
    text = words(machine.p2pctl("check"))
    for part in "stock driver", "patched driver needs BAR 1", "no display", "IOMMU that does not":
        assert part in text


def test_a_stock_drivers_refusal_is_stated_as_a_fact(load):
    machine = load("stock-geforce")
    (refusal,) = findings(check(machine, lie="refuse"), NO_P2P)
    assert refusal["summary"].startswith("NVIDIA's driver refuses")
    assert refusal["remedy"].startswith("No setting cures this")
    assert "patched" not in refusal["summary"] + refusal["remedy"]


def test_a_stock_drivers_refusal_leads_and_nothing_is_asked_for_it(load):
    machine = load("stock-geforce")
    report = check(machine, lie="refuse")
    assert NO_P2P in report["summary"] and report["steps"][0]["codes"] == [NO_P2P]
    for verb in ["check"], ["fix", "--dry-run"]:
        text = words(ask(machine, *verb, lie="refuse"))
        assert "iommu=pt" not in text and "p2pctl test" not in text


@pytest.mark.parametrize("lie, changes", [("refuse", ["refused"]), ("mute", [])])
def test_losing_the_patch_is_a_regression_but_getting_no_answer_is_not(make_rig, lie, changes):
    machine = make_rig(RTX_4090, RTX_4090)
    ask(machine, "capture", "--keep")
    machine.write("proc/sys/kernel/random/boot_id", "1" * 32)
    differences = ask(machine, "diff", "--json", lie=lie).json["differences"]
    assert [difference["value"] for difference in differences] == changes


def test_ignoring_a_confirmed_refusal_does_not_make_it_unknown(make_rig):
    machine = make_rig(RTX_4090, RTX_4090)
    machine.policy(f"ignore: [{{ code: {NO_P2P} }}]")
    assert outcome(machine.check()) == ({"unknown"}, set())
    assert outcome(ask(machine, "check", "--json", lie="refuse").json) == ({"refused"}, set())


@pytest.mark.parametrize("lie", ["", "refuse"])
def test_driver_545_stays_unsafe_whatever_it_says(load, lie):
    assert outcome(check(load("rtx3090-driver-545"), lie=lie)) == (
        {"unsafe"}, {"advisory.geforce40-driver-545"})


@pytest.mark.parametrize("key", [
    'RegistryDwords: "', 'RegistryDwordsPerDevice: "pci=0000:03:00.0;'])
def test_a_forced_yes_proves_nothing(make_rig, key):
    machine = make_rig(RTX_4090, RTX_4090, above=f'/proc/driver/nvidia/params {key}ForceP2P=0x11"')
    assert verdicts(check(machine)) == ["unknown"]


def test_p2p_turned_off_for_one_gpu(make_rig):
    key = f'RegistryDwordsPerDevice: "pci={C};ForceP2P=0"'
    machine = make_rig(*["nvidia 00.0"] * 3, above=f"/proc/driver/nvidia/params {key}")
    assert set(alarms(machine.check())) == {"driver.nvidia-p2p-off"}
    report = check(machine, lie="refuse", only=C)
    assert verdicts(report) == ["good", "refused", "refused"]
    assert [finding["device"] for finding in findings(report, "driver.nvidia")] == [C]


@pytest.mark.parametrize("lie, reason", [
    ("refuse", "the chipset is not supported"), ("read-only", "a registry key"), ("mig", "MIG")])
def test_a_refusal_that_no_list_predicts(nvidia, lie, reason):
    report = check(nvidia, lie=lie)
    assert outcome(report) == ({"refused"}, {"driver.nvidia-refused"})
    assert reason in report["pairs"][0]["reason"]


@pytest.mark.parametrize("name, code", [
    ("different-chips", "driver.nvidia-chips"), ("xeon-e5-sockets", "route.refused")])
def test_the_answer_outranks_a_rule_and_the_rule_explains_a_refusal(load, name, code):
    assert outcome(check(load(name), lie="refuse")) == ({"refused"}, {code})
    granted = check(load(name))
    assert "refused" not in verdicts(granted) and not alarms(granted)


@pytest.mark.parametrize("lie, verdict, codes", [
    ("", "good", set()), ("refuse", "refused", {NO_P2P})])
def test_the_answer_settles_geforce_20(make_rig, lie, verdict, codes):
    machine = make_rig(*["nvidia 00.0 id=10de:1f08 bar=256M bar-max=none"] * 2)
    assert verdicts(machine.check()) == ["unknown"]
    assert outcome(check(machine, lie=lie)) == ({verdict}, codes)


def test_a_refusal_on_an_nvswitch_board_lasts_only_until_the_fabric_manager_starts(load):
    machine = load("nvswitch")
    machine.write("proc/2/comm", "kthreadd\n")
    assert outcome(check(machine, lie="refuse")) == ({"refused"}, {"fabric.manager"})
    machine.write("proc/900/comm", "nv-fabricmanage\n")
    assert outcome(machine.check()) == ({"good"}, set())
    assert outcome(check(machine, lie="refuse")) == ({"refused"}, {"driver.nvidia-refused"})


def test_an_nvswitch_board_whose_links_are_down_is_not_good(load):
    machine = load("nvswitch")
    assert outcome(check(machine, lie="dead-links")) == ({"degraded"}, {"fabric.inactive"})
    machine.write("proc/2/comm", "kthreadd\n")
    assert outcome(check(machine, lie="dead-links")) == ({"refused"}, {"fabric.manager"})


def test_nps_is_worth_measuring_where_geforce_traffic_crosses_one_large_numa_node(load):
    machine = load("rome-with-one-numa-node")
    text = words(machine.p2pctl("check", "--verbose"))
    assert "traffic goes through host memory" in text and "both ways" in text and "NPS4" in text
    assert "NCCL_P2P_LEVEL" not in text
    assert not findings(check(machine), "advisory.epyc-nps")  # a patched driver
    for other in (load("stock-geforce"),
                  load("rome-with-one-numa-node", "root 01.1", "root 01.1 id=8086:347a")):
        assert not findings(other.check(), "advisory.epyc-nps")


# No promise of a safe way round


@pytest.mark.parametrize("name", [
    "mi50-on-intel-desktop", "geforce", "xeon-e5-sockets", "different-chips"])
def test_a_refused_pair_is_not_called_safe(load, name):
    machine = load(name)
    assert "refused" in verdicts(machine.check())
    assert "own peer copies may still get bad data" in words(machine.p2pctl("check", "--verbose"))


def test_no_text_promises_a_copy_through_host_memory():
    promise = re.compile(
        r"which is safe|(is|are) copied through host|(programs|ROCm) cop\w+ through")
    for pattern in "lib/*/*", "cli/**/*.c", "conf/*.yaml", "docs/*.md", "man/*.scd":
        for path in TOP.glob(pattern):
            assert not promise.search(" ".join(path.read_text().split())), path


# A GPU with no driver, or no KFD node


@pytest.mark.parametrize("cards, codes", [
    (["nvidia 00.0 driver=none"] * 2, {"driver.none"}),
    (["nvidia 00.0", "nvidia 00.0 driver=none"], {"driver.none"}),
    (["amd 00.0", "amd 00.0 id=1002:744c driver=none"], {"driver.none"}),
    (["nvidia 00.0 driver=none"], set()),
    # Display cards.
    (["nvidia 00.0", f"{GT_710} driver=none"], set()),
    (["nvidia 00.0"] * 2 + [f"{GT_710} driver=nouveau"], set()),
    (["amd 00.0"] * 2 + ["amd 00.0 id=1002:743f bar=4G bar-max=4G driver=none"], set()),
])
def test_a_gpu_with_no_driver(make_rig, cards, codes):
    machine = make_rig(*cards, above="/proc/uptime 86400.00 1.00")
    assert set(alarms(check(machine, lie="mute"))) == codes
    assert machine.p2pctl("check", "--strict").status == bool(codes)


def test_a_card_that_the_policy_counts_is_no_display_card(make_rig):
    machine = make_rig("nvidia 00.0", f"{GT_710} driver=none")
    machine.policy("peers:\n  - { name: gpus, match: { class: gpu }, count: 2 }\n")
    assert alarms(machine.check()) == {"driver.none": "warn"}


def link(machine, nodes, flags=1):
    """Gives KFD a CPU node, and a node for each address, linked to all the others."""
    machine.write(f"{KFD}/0/properties", "location_id 0\ndomain 0\n")
    for node, address in enumerate(nodes, 1):
        machine.write(f"{KFD}/{node}/properties", f"location_id {int(address[5:7], 16) << 8}\n")
        machine.write(f"{KFD}/{node}/io_links/0/properties", f"type 2\nnode_to 0\nflags {flags}\n")
        for peer in set(range(1, len(nodes) + 1)) - {node}:
            machine.write(f"{KFD}/{node}/p2p_links/{peer}/properties", f"type 2\nnode_to {peer}\n")
    return machine


@pytest.fixture
def amd(make_rig):
    return make_rig(*["amd 00.0"] * 2)


def test_a_gpu_with_no_kfd_node(amd):
    report = check(link(amd, [A]))
    assert outcome(report) == ({"refused"}, {"driver.no-compute"})
    assert [finding["device"] for finding in findings(report, "driver.no-compute")] == [B]


def test_a_kfd_node_that_cannot_be_read_is_not_missing(amd):
    link(amd, [A]).write(f"{KFD}/2/properties", "")
    assert not alarms(check(amd))


@pytest.mark.parametrize("sign", ["/proc/uptime 20.00 1.00", "/sys/module/amdgpu/initstate coming"])
@pytest.mark.parametrize("second", ["amd 00.0", "amd 00.0 driver=none"])
def test_no_alarm_while_a_driver_may_yet_load(make_rig, sign, second):
    machine = link(make_rig("amd 00.0", second, above=sign), [A])
    assert outcome(check(machine)) == ({"unknown"}, set())


def test_the_daemon_gives_a_new_gpu_time_to_get_its_driver(make_rig, start):
    assert not alarms(start(make_rig(*["amd 00.0 driver=none"] * 2)).report())


# KFD's links


def test_kfd_says_which_card_has_no_atomics(load):
    machine = load("kfd-says-no-atomics")
    (finding,) = findings(check(machine), "driver.amdgpu-atomics")
    assert (finding["device"], finding["severity"]) == ("0000:0d:00.0", "warn")
    assert "wired to the CPU" in finding["remedy"] and "another RCCL" in finding["remedy"]
    assert "atomics" in words(machine.p2pctl("check")).split(";")[0]


@pytest.mark.parametrize("flags, lacks", [
    (1, False), (3, False), (5, True), (9, True), (17, False)])
def test_only_two_of_the_flags_are_about_atomics(amd, flags, lacks):
    assert ("driver.amdgpu-atomics" in alarms(link(amd, [A, B], flags).check())) == lacks


@pytest.mark.parametrize("cpu, inside, verdict", [
    ("GenuineIntel", "acs=0000", "refused"),
    ("GenuineIntel", "acs=001d", "degraded"),  # so this kernel accepts the host bridge
    ("AuthenticAMD", "acs=0000", "degraded"),
])
def test_kfds_link_stays_when_acs_closes_but_mappings_fail(build, cpu, inside, verdict):
    card = f"   card-up 00.0\n    card-down 00.0 {inside}\n     amd 00.0\n"
    machine = build(f"/proc/cpuinfo vendor_id : {cpu}\\ncpu family : 25\nhost 00.0 id=8086:4660\n"
                    f"root 01.0\n up 00.0\n  down 00.0\n{card}  down 01.0\n{card}")
    link(machine, ["0000:05:00.0", "0000:08:00.0"])
    assert verdicts(machine.check()) == [verdict]


# The kernel's log

REFUSAL = (f"amdgpu {A}: amdgpu: PCIe P2P access from peer device {B} "
           "is not supported by the chipset")
FAULTS = [
    f"amdgpu {A}: amdgpu: [gfxhub0] no-retry page fault (src_id:0 ring:24 vmid:8 pasid:32770)",
    f"amdgpu {A}: [gfxhub] page fault (src_id:0 ring:157 vmid:8 pasid:32771)",
    f"amdgpu {A}: amdgpu: GPU fault detected: 146 0x0480480c",
    f"xe {A}: [drm] Tile0: GT0: Fault response: Unsuccessful -EINVAL",
    f"xe {A}: [drm] Tile0: GT0: Engine memory CAT error [18]: class=bcs, logical_mask: 0x1",
]
RESETS = [
    f"amdgpu {A}: amdgpu: ring sdma0 timeout, signaled seq=10, emitted seq=12",
    f"amdgpu {A}: amdgpu: GPU reset begin!",
    f"amdgpu {A}: GPU reset begin!. Source:  1",
    f"xe {A}: [drm] GT0: Engine reset: engine_class=bcs, logical_mask: 0x1, guc_id=6",
    f"xe {A}: [drm] GT0: Timedout job: seqno=305, lrc_seqno=305, guc_id=22 in python [9]",
    f"xe {A}: [drm] GT0: reset started",
    f"xe {A}: [drm] *ERROR* CRITICAL: Xe has declared device {A} as wedged.",
]
HARMLESS = [
    f"amdgpu {A}: amdgpu: ring gfx timeout, but soft recovered",
    f"amdgpu {A}: amdgpu: SMU is resumed successfully!",
    REFUSAL.replace(B, C),
    f"ice {A}: reset started",
    "amdgpu 0000:00:00.0: amdgpu: GPU reset begin!",
]


def with_log(machine, *lines):
    capture = machine.write("capture", machine.p2pctl("capture").out)
    log = machine.write("dmesg", "".join(f"[   90.118000] {line}\n" for line in lines))
    return p2pctl("check", "--json", "--from", capture, "--from", log).json


@pytest.mark.parametrize("line, severity, verdict", [
    *[(line, "info", "good") for line in FAULTS], *[(line, "warn", "unknown") for line in RESETS]])
def test_a_logged_fault_or_reset(amd, line, severity, verdict):
    report = with_log(amd, line)
    assert [(f["device"], f["severity"]) for f in findings(report, "gpu.fault")] == [(A, severity)]
    assert verdicts(report) == [verdict]

    alone = p2pctl("check", "--json", "--from", "-", stdin=line.encode()).json
    assert [(f["device"], f["severity"]) for f in findings(alone, "gpu.fault")] == [(A, severity)]


def test_other_lines_raise_nothing(amd):
    report = with_log(amd, *HARMLESS)
    assert outcome(report) == ({"good"}, set()) and not findings(report, "gpu.fault")


def test_a_logged_refusal_is_about_its_own_pair(make_rig):
    report = with_log(make_rig(*["amd 00.0"] * 3), REFUSAL, REFUSAL)
    assert verdicts(report) == ["refused", "good", "good"]
    assert alarms(report) == {"driver.amdgpu-no-link": "warn"}


def test_a_logged_refusal_alone():
    report = p2pctl("check", "--json", "--from", "-", stdin=REFUSAL.encode()).json
    (finding,) = findings(report, "driver.amdgpu-no-link")
    assert (finding["device"], finding["severity"]) == (A, "warn") and B in finding["summary"]


def test_kfds_link_outranks_an_earlier_refusal(amd):
    assert outcome(with_log(link(amd, [A, B]), REFUSAL)) == ({"good"}, set())


def test_a_capture_carries_what_was_logged(amd):
    capture = amd.p2pctl("capture").json
    capture["log"] = [{"at": A, "refused_peers": [B], "page_fault": True, "reset": True}]
    report = p2pctl("check", "--json", "--from", "-", stdin=json.dumps(capture).encode()).json
    assert outcome(report) == ({"refused"}, {"driver.amdgpu-no-link", "gpu.fault"})
    assert "page fault" in findings(report, "gpu.fault")[0]["summary"]


# Advisories


@pytest.mark.parametrize("ports", ["root 01.0\n up 00.0\n  down 00.0\n   {0}\n  down 01.0\n   {0}",
                                   "root 01.0\n {0}\nroot 02.0\n {0}"], ids=["switch", "cpu"])
def test_what_owners_of_rdna_4_are_told(build, ports):
    report = build("host 00.0\n" + ports.format("amd 00.0")).check()
    text = " ".join(row["summary"] + row["remedy"] for row in findings(report, "advisory"))
    assert "NCCL_PROTO=Simple" in text
    assert re.search(r"HSA_ENABLE_IPC_MODE_LEGACY(=0|=1;.* set that to 0)", text)
    assert "although RCCL works" not in text and "unset HSA" not in text
