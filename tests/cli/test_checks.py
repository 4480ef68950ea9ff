"""Pairs, the checks that no field case shows, and the verbs that explain them."""

import json
import re
import shutil
import subprocess

import pytest

from harness import BUILD, GPUS, PORTS, ROOT_PORT, TOP, WORKSTATION, advised_line, alarms, findings

KFD = "sys/class/kfd/kfd/topology/nodes"


@pytest.fixture
def sound(machine):
    machine.p2pctl("apply")
    return machine


def servers(switches):
    return "".join(
        f"bus {n:04x}:00\nroot 01.0\n up 00.0\n"
        + "".join(
            f"  down {slot:02}.0 acs=0000\n   nvidia 00.0 numa={n // 2}\n" for slot in range(4)
        )
        for n in range(switches)
    )


def test_a_machine_with_no_switch_or_gpu_is_ok(build):
    report = build("host 00.0\nroot 01.0\n nvme 00.0").check()
    assert (report["state"], report["findings"]) == ("ok", [])


def test_relations_over_domains_and_numa_nodes(build):
    pairs = build(servers(4)).check()["pairs"]
    assert len(pairs) == 120
    for pair in pairs:
        a, b = int(pair["a"][:4], 16), int(pair["b"][:4], 16)
        assert (pair["relation"], pair["route"]) == (
            ("PIX", "direct") if a == b else ("NODE" if a // 2 == b // 2 else "SYS", "host")
        )


def test_only_ports_below_the_turn_block_and_only_its_links_count(build):
    report = build(
        """
        root 01.0
          up 00.0 now=3x4
            down 00.0
              up 00.0
                down 00.0 acs=0000
                  card-up 00.0 id=8086:e2ff
                    card-down 01.0 id=8086:e2f0 link=1x1
                      intel 00.0 link=1x1
                down 04.0 acs=0000
                  nvidia 00.0
            down 04.0 acs=0000
              nvidia 00.0"""
    ).check()
    assert [
        (pair["relation"], pair["route"], pair["blockers"], pair["ceiling_mb_per_s"])
        for pair in report["pairs"]
    ] == [("PIX", "direct", [], 31508), *[("PXB", "redirected", ["0000:02:00.0"], 3938)] * 2]


def test_a_narrow_link_off_every_route_is_info(build):
    machine = build(WORKSTATION.replace("  up 00.0", "  up 00.0 now=4x8", 1))
    machine.p2pctl("apply")
    assert [finding["severity"] for finding in findings(machine.check(), "link")] == ["info"]


def test_only_discrete_gpus_are_peers(build):
    report = build(
        """
        other 02.0 id=8086:a780 class=030000 type=9
        other 0b.0 id=8086:ad1d class=120000 type=9
        root 10.0
          other 00.0 id=1a03:2000 class=030000
        root 11.0
          amd 00.0 id=1002:1fff
          other 00.2 id=1022:1649 class=108000
        root 12.0
          nvidia 00.0
          nvidia 00.4 +physfn=
        root 13.0
          other 00.0 id=1da3:1020 class=120000 bar-index=0 bar=32G"""
    ).check()
    assert [peer["id"] for peer in report["peers"]] == ["10de:2bb4", "1da3:1020"]


def test_nics_and_drives_are_peers_by_policy(build):
    machine = build("root 01.0\n nvidia 00.0\nroot 02.0\n nic 00.0\nroot 03.0\n nvme 00.0")
    machine.policy("peers: [{match: {class: [nic, nvme]}}]")
    report = machine.check()
    assert [peer["label"] for peer in report["peers"]] == ["gpu0", "nic0", "nvme0"]
    assert [pair["ceiling_mb_per_s"] for pair in report["pairs"]] == [31508, 7877, 7877]


def test_one_gpu_is_judged_only_by_explicit_demands(build):
    machine = build("default iommu=DMA\nroot 01.0\n amd 00.0 bar=256M now=4x8")
    assert alarms(machine.check()) == {}
    machine.policy("iommu: passthrough\npeers: [{match: {class: gpu}, bar: 1G, link: {width: 16}}]")
    assert alarms(machine.check()) == dict.fromkeys(
        ["rebar.small", "iommu.mismatch", "link.below-policy"], "fail"
    )


@pytest.mark.parametrize(
    "options, host, layer",
    [
        ("bar-max=256M", "", "card's firmware"),
        ("", "/proc/iomem c0000000-febfffff : PCI Bus 0000:00", "BIOS is at fault"),
        ("driver=none", "", "No driver"),
        ("", "/proc/cmdline pci=realloc", "bridge windows"),
    ],
)
def test_rebar_names_the_layer(build, options, host, layer):
    machine = build(WORKSTATION.replace("amd 00.0", f"amd 00.0 bar=256M {options}") + host)
    assert layer in findings(machine.check(), "rebar.small")[0]["remedy"]


@pytest.mark.parametrize(
    "path, content, expected",
    [
        ("sys/module/amdgpu/parameters/pcie_p2p", "N", {"driver.amdgpu-p2p-off": "fail"}),
        ("sys/module/amdgpu/parameters/pcie_p2p", None, {"driver.amdgpu-p2p-built-out": "fail"}),
        ("{port}/aer_dev_fatal", "DLP 1\nTOTAL_ERR_FATAL 1", {"aer.fatal": "fail"}),
        ("{gpu}/aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 2", {"aer.nonfatal": "warn"}),
        ("{gpu}/aer_dev_correctable", "TOTAL_ERR_COR 9", {}),
        ("{idle}/aer_dev_fatal", "TOTAL_ERR_FATAL 1", {}),
        ("{gpu}/iommu_group", None, {"iommu.unreadable": "unknown"}),
        ("proc/cmdline", "iommu=pt iommu.passthrough=0", {"cmdline.overridden": "warn"}),
        ("proc/cmdline", "quiet pci=nosuchoption", {"cmdline.no-effect": "warn"}),
        (
            "proc/cmdline",
            "pci=noaer,realloc=off,hpmemsize=2M pci=disable_acs_redir=pci:1000:c010",
            {},
        ),
    ],
)
def test_one_change_gives_one_finding(sound, path, content, expected):
    path = path.format(
        port=sound.device(PORTS[0]), gpu=sound.device(GPUS[0]), idle=sound.device(PORTS[6])
    )
    if content:
        sound.write(path, content + "\n")
    else:
        (sound.root / path).unlink()
    assert alarms(sound.check()) == expected


def test_zeroed_bar_registers_warn(sound):
    sound.poke(GPUS[0], 0x10, 0xC, size=8)
    assert alarms(sound.check()) == {"rebar.zeroed": "warn"}


def test_firmware_and_driver_hints_are_info(build):
    machine = build(
        "/proc/driver/nvidia/params EnableResizableBar: 0\n"
        "root 01.0\n nvidia 00.0 bar=256M tags=off aer-status=40\nroot 02.0\n nvidia 00.0"
    )
    (machine.root / "sys/firmware/efi").rmdir()
    report = machine.check()
    assert report["state"] == "ok"
    assert {"firmware.csm", "firmware.ten-bit-tags", "driver.nvidia-rebar-off", "aer.latched"} <= {
        finding["code"] for finding in report["findings"]
    }


def test_kfd_must_link_the_pair(sound):
    for node, bus in ((0, 0), (1, 0x07), (2, 0x0C)):
        sound.write(f"{KFD}/{node}/properties", f"location_id {bus << 8}\ndomain 0\n")
        sound.write(f"{KFD}/{node}/p2p_links/0/properties", "type 2\nnode_to 0\n")
    assert alarms(sound.check()) == {"driver.amdgpu-no-link": "warn"}
    for node in (1, 2):
        sound.write(f"{KFD}/{node}/p2p_links/1/properties", f"type 2\nnode_to {3 - node}\n")
    assert alarms(sound.check()) == {}


@pytest.mark.parametrize(
    "kernel, word, code",
    [
        ("6.12.9", "disable_acs_redir=pci:1000:c010", "cmdline.kernel-bug"),
        ("6.1.0", "config_acs=1xxxxxx@pci:1000:c010", "cmdline.no-effect"),
    ],
)
def test_acs_options_depend_on_the_kernel(sound, kernel, word, code):
    sound.write("proc/sys/kernel/osrelease", kernel)
    sound.write("proc/cmdline", "pci=" + word)
    assert [item["severity"] for item in findings(sound.check(), code)] == ["warn"]


def test_the_suggested_line_is_sound(build):
    machine = build("default iommu=DMA\n" + WORKSTATION.replace("amd 00.0", "amd 00.0 bar=256M"))
    machine.write(
        "proc/cmdline", "BOOT_IMAGE=/k root=/dev/a ro amd_iommu=on pci=noacs,noaer iommu=nopt"
    )
    machine.policy(
        "acs: [{match: {address: [02:08.0, 0e:10.0, 0e:14.0]}, want: keep}]\ncmdline: a=1"
    )
    machine.write("sys/kernel/security/lockdown", "none [integrity]\n")
    result = machine.p2pctl("cmdline", "--json").json
    paths = ["00.0", "04.0", "00.0/00.0/10.0", "04.0/00.0/10.0"]
    acs = "pci=disable_acs_redir=" + ";".join("0000:00:03.0/00.0/" + path for path in paths)
    assert advised_line(result) == "BOOT_IMAGE=/k root=/dev/a ro amd_iommu=on pci=noacs,noaer " \
        f"pci=realloc iommu=pt {acs} a=1 amdgpu.runpm=0 amdgpu.cwsr_enable=0"
    assert "merges the IOMMU groups" in " ".join(machine.p2pctl("cmdline").out.split())
    assert not {"plain", "grub"} & set(result)

    machine.write("proc/cmdline", advised_line(result))
    again = machine.p2pctl("cmdline", "--json").json
    assert (again["add"], again["remove"]) == ([], [])


def test_a_bit_map_becomes_config_acs(machine):
    machine.policy(
        "acs: [{match: {switch: pex880xx}, want: {request-redirect: off, direct-translated: on}}]"
    )
    assert (
        machine.p2pctl("cmdline", "--json").json["acs_parameter"]
        == "pci=config_acs=1xxx0xx@pci:1000:c010"
    )


def test_the_suggested_line_does_not_open_a_guests_switch(machine):
    machine.write(machine.device(GPUS[0]) / "driver_override", "vfio-pci")
    assert machine.p2pctl("cmdline", "--json").json["acs_parameter"] is None


def test_topo_marks_the_faulty_hop(sound):
    sound.set_acs(PORTS[3], 0x1D)
    text = sound.p2pctl("topo").out
    assert re.findall(r"(0000:\S+).*ACS 001d <- fail", text) == [PORTS[3]]
    assert text.count("<-") == 1 and text.count("PXB?") == 2 and PORTS[6] not in text


def test_topo_fits_sixteen_gpus_in_80_columns(build):
    text = build(servers(4)).p2pctl("topo", "--verbose").out
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("PIX+") == 48 and "gpu15" in text


def test_graphviz_takes_the_dot_output(machine):
    svg = subprocess.run(
        ["dot", "-Tsvg"],
        input=machine.p2pctl("topo", "--dot").out,
        text=True,
        capture_output=True,
        check=True,
    ).stdout
    assert "PXB redirected" in svg and all(gpu in svg for gpu in GPUS)


def test_explain_puts_the_most_valuable_step_first(build):
    machine = build(
        WORKSTATION.replace("amd 00.0", "amd 00.0 bar=256M") + "/proc/cmdline pci=noacs"
    )
    result = machine.p2pctl("explain", "07:00.0", "gpu1")
    steps = re.split(r"^step \d", result.out, flags=re.M)[1:]
    assert result.status == 1 and len(steps) == 4 and "turn the CPU" in result.out
    assert "pci=realloc" in steps[0] and "BIOS" in steps[1] and "fix --prepare" in steps[2]
    assert "p2pctl fix\n" in steps[3]


def test_explain_on_a_sound_host_gives_the_test_to_run(sound):
    result = sound.p2pctl("explain", "gpu1", "gpu0")
    assert result.status == 0
    for words in (
        "nothing is in the way",
        "rccl-tests",
        "31.5 GB/s",
        "turn 0000:01:00.0",
    ):
        assert words in result.out
    hops = [
        hop["address"] for hop in sound.p2pctl("explain", "gpu1", "gpu0", "--json").json["hops"]
    ]
    assert (hops[0], hops[6], hops[-1], len(hops)) == (GPUS[1], "0000:01:00.0", GPUS[0], 13)


def test_explain_leaves_out_other_pairs_troubles(build):
    machine = build(servers(1))
    machine.set_acs("0000:02:03.0", 0x1D)
    result = machine.p2pctl("explain", "gpu0", "gpu1")
    assert result.status == 0 and "nccl-tests" in result.out
    assert machine.p2pctl("explain", "gpu0", "gpu3").status == 1


def test_every_pair_beyond_the_dma_mask_is_named_and_translation_cures_all(build):
    cards = "".join(
        f"root 0{n}.0\n amd 00.0 id=1002:66a1 bar-at={at}\n"
        for n, at in enumerate(["10000000000", "380000000000", "390000000000"], 1)
    )
    assert build(cards).p2pctl("explain", "gpu1", "gpu2").status == 1
    assert alarms(build("default iommu=DMA\n" + cards).check()) == {}


@pytest.mark.parametrize(
    "cpu, bridge",
    [("vendor_id : GenuineIntel", "8086:2f00"), ("CPU implementer : 0x41", "1def:e100")],
)
def test_host_bridges_that_the_kernel_refuses_across_sockets(build, cpu, bridge):
    machine = build(
        f"/proc/cpuinfo {cpu}\n/proc/cmdline ro\n"
        + "".join(
            f"bus 0000:{bus}\nhost 00.0 id={bridge}\nroot 01.0\n amd 00.0\n" for bus in ("00", "80")
        )
    )
    assert alarms(machine.check()) == {"route.refused": "fail"}


@pytest.mark.parametrize(
    "flag, code, severity", [("fpu", "route.refused", "fail"), ("hypervisor", "route.host", "info")]
)
def test_a_virtual_machine_is_not_judged_by_its_host_bridge(build, flag, code, severity):
    report = build(
        f"/proc/cpuinfo flags : {flag}\nhost 00.0 id=8086:a700\n"
        "root 01.0\n amd 00.0\nroot 02.0\n amd 00.0\n"
    ).check()
    worst = findings(report, "route.")[0]
    assert (worst["code"], worst["severity"]) == (code, severity)


@pytest.mark.parametrize(
    "cpu, iommu, running, wanted",
    [
        ("vendor_id : AuthenticAMD", "none", "amd_iommu=off iommu=pt", "iommu=pt"),
        ("CPU implementer : 0x41", "DMA", "iommu=pt", "iommu=pt iommu.passthrough=1"),
    ],
)
def test_the_suggested_line_cures_the_iommu_finding(build, cpu, iommu, running, wanted):
    machine = build(
        f"/proc/cpuinfo {cpu}\n/proc/cmdline {running}\ndefault iommu={iommu}\n"
        "root 01.0\n nvidia 00.0\nroot 02.0\n nvidia 00.0"
    )
    machine.policy("iommu: passthrough")
    assert advised_line(machine.p2pctl("cmdline", "--json").json) == wanted


def test_explain_skips_the_uplink_and_numbers_gpus_as_the_runtime_does(build):
    machine = build(
        "root 01.0\n nvidia 00.0 driver=vfio-pci\nroot 02.0\n amd 00.0\n"
        "root 03.0\n up 00.0 now=4x4\n"
        + "".join(f"  down 0{n}.0 acs=0000\n   nvidia 00.0\n" for n in (0, 1))
    )
    result = machine.p2pctl("explain", "gpu2", "gpu3", "--json").json
    assert result["state"] == "ok" and "CUDA_VISIBLE_DEVICES=0,1 " in result["test_command"]
    assert machine.p2pctl("explain", "gpu1", "gpu3", "--json").json["state"] == "warn"


def test_a_tree_of_flat_folders_is_read_as_well_as_the_kernels(build):
    machine = build(WORKSTATION.replace("up 00.0", "up 00.0 now=4x8"))
    nested = machine.check()
    for link in sorted(machine.device("").iterdir(), reverse=True):
        folder = link.resolve()
        group = (folder / "iommu_group").resolve()
        (folder / "iommu_group").unlink()
        (folder / "iommu_group").symlink_to(group)
        link.unlink()
        folder.rename(link)
    assert findings(nested, "link.narrow")
    assert machine.check() | {"time": None} == nested | {"time": None}


@pytest.mark.parametrize(
    "match, applies",
    [
        ("driver: amdgpu", True),
        ("driver: nvidia", False),
        ("kernel: {from: '6.2', before: '6.13'}", True),
        ("kernel: {before: '6.12'}", False),
        ("kernel: {from: '6.13'}", False),
    ],
)
def test_an_advisory_is_narrowed_by_driver_and_kernel(sound, scratch, match, applies):
    program = shutil.copy(BUILD / "p2pctl", scratch)
    conf = shutil.copytree(TOP / "conf", scratch / "conf")
    (conf / "advisories.yaml").write_text(
        f"- {{code: advisory.mine, match: {{id: '1002:*', {match}}}, text: A, remedy: B}}"
    )
    sound.write("proc/sys/kernel/osrelease", "6.12.9-amd64\n")
    result = subprocess.run([program, "--root", sound.root, "check", "--json"], capture_output=True)
    assert bool(findings(json.loads(result.stdout), "advisory.mine")) == applies


def test_errors_count_above_a_bridge_of_an_odd_class(sound):
    sound.write(sound.device("0000:01:00.0") / "class", "0x060900\n")
    sound.write(sound.device(ROOT_PORT) / "aer_dev_fatal", "TOTAL_ERR_FATAL 3\n")
    assert alarms(sound.check())["aer.fatal"] == "fail"
