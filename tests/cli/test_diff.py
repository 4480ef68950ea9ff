"""p2pctl diff, between files and between boots."""

import json
import re
import shutil

import pytest

from harness import GPUS, TOP, TRANSLATED, WORKSTATION, Machine, alarms, findings, p2pctl

BOOTS = "var/lib/p2pd/boots"


def node(*gpus, bus="0000:00", before=""):
    ports = "".join(f"  down {n:02x}.0\n   {gpu}\n" for n, gpu in enumerate(gpus))
    return f"bus {bus}\nhost 00.0\n{before}root 03.0\n up 00.0\n{ports}"


GPU, AMD, NIC = "nvidia 00.0", "amd 00.0", "nic 00.0 +infiniband/mlx5_0/node_type=1"
NODE = node(GPU, GPU, GPU)


@pytest.fixture
def capture(scratch):
    def capture(name, description=NODE, change=None):
        document = Machine(scratch / name, description).p2pctl("capture").json
        if change:
            change(document)
        path = scratch / f"{name}.json"
        path.write_text(json.dumps(document))
        return path
    return capture


def last_gpu(document):
    return [device for device in document["devices"] if device["class_code"] >> 16 == 3][-1]


def registers(**values):
    return lambda document: last_gpu(document)["registers"].update(values)


def host(**values):
    return lambda document: document["host"].update(values)


def differences(*files):
    result = p2pctl("diff", "--json", *files)
    found = result.json["differences"]
    assert result.status == (1 if found else 0), result.err
    return {(row["what"], row["expected"], row["value"]) for row in found}


@pytest.mark.parametrize("description, change", [
    (node(GPU, GPU, GPU, before="root 01.0\n nvme 00.0\n"), None),
    (node(GPU, GPU, GPU, bus="0000:40"), None),
    (NODE, registers(speed=1)),
    (NODE, lambda document: last_gpu(document).update(aer_correctable=5)),
    (NODE, lambda document: document["host"].pop("kernel")),
    (NODE, lambda document: document["host"].update(cmdline=document["host"]["cmdline"] + " a=b")),
])
def test_what_does_not_matter_is_no_difference(capture, description, change):
    assert differences(capture("a"), capture("b", description, change)) == set()


@pytest.mark.parametrize("before, after, wanted", [
    (None, registers(width=8), ("link.width", "16", "8")),
    (registers(max_speed=4), registers(max_speed=3), ("link.max-generation", "4", "3")),
    (host(bios="1.2"), host(bios="1.4"), ("firmware.version", "1.2", "1.4")),
    (host(kernel="6.1"), host(kernel="6.12"), ("kernel.version", "6.1", "6.12")),
    (host(nvidia_version="570"), host(nvidia_version="580"), ("nvidia.version", "570", "580")),
    (host(cmdline="ro iommu=pt"), host(cmdline="ro"), ("kernel.cmdline", "[iommu=pt]", "[]")),
    (None, lambda document: last_gpu(document).update(iommu="translated"),
     ("iommu", "passthrough", "translated")),
    (None, registers(gone=True), ("peer", "present", "unresponsive")),
])
def test_what_matters_is_one(capture, before, after, wanted):
    assert wanted in differences(capture("a", change=before), capture("b", change=after))


def test_a_busy_gpus_speed_counts(capture):
    def busy_at(speed):
        return lambda document: (last_gpu(document).update(busy=True),
                                 registers(speed=speed)(document))
    assert ("link.generation", "4", "1") in differences(capture("a", change=busy_at(4)),
                                                        capture("b", change=busy_at(1)))


def test_one_file_is_compared_with_this_machine(machine, scratch):
    (scratch / "old.json").write_text(machine.p2pctl("capture").out)
    assert machine.p2pctl("diff", scratch / "old.json").status == 0
    machine.p2pctl("apply")
    result = machine.p2pctl("diff", scratch / "old.json")
    assert result.status == 1 and "ACS control of 4 devices went from 001d to 0000" in result.out
    assert "the verdict on gpu0+gpu1 degraded to good" in result.out and "worse" not in result.out


def test_lspci_output_is_no_different_from_its_machines_capture(machine, scratch):
    (scratch / "lspci.txt").write_bytes(machine.lspci("-nnDvvvxxxx"))
    (scratch / "capture.json").write_text(machine.p2pctl("capture").out)
    assert differences(scratch / "capture.json", scratch / "lspci.txt") == set()


def test_a_capture_of_the_first_release_is_compared(scratch):
    old = TOP / "tests/release/1.0.0/capture.json"
    document = json.loads(old.read_text())
    host(kernel="7.0")(document)
    (scratch / "new.json").write_text(json.dumps(document))
    assert {what for what, *_ in differences(old, scratch / "new.json")} == {"kernel.version"}


def test_a_fleet_is_compared_within_each_kind(capture, scratch):
    other = node(*["nvidia 00.0 id=10de:2330"] * 2)
    files = [capture("lost", node(GPU, GPU)), *(capture(f"good{n}") for n in range(4)),
             *(capture(f"narrow{n}", change=registers(width=8)) for n in range(2)),
             capture("other0", other), capture("other1", other)]
    rows = p2pctl("diff", "--json", *files).json["differences"]
    assert [(row["file"], row["device"], row["value"], row["expected"]) for row in rows
            if row["what"] != "verdict"] == [
        (str(files[0]), "0000:05:00.0", "missing", "present"),
        (str(files[5]), "0000:05:00.0", "8", "16"), (str(files[6]), "0000:05:00.0", "8", "16")]

    text = " ".join(p2pctl("diff", *files).out.replace(f"{scratch}/", "").split())
    assert "4 alike lost.json: gpu2 at 0000:05:00.0 is missing, the rest present" in text
    assert "narrow0.json, narrow1.json: gpu2's link is x8, the rest x16" in text
    assert text.endswith("with GPUs 10de:2330 2 alike")


def rack_node(cmdline="iommu=pt", every="", acs="0000", bios="1.2", **gpus):
    """Four AMD GPUs on a switch. gpu2="..." gives that one options, and gpu2=None takes it out."""
    lines = [f"/proc/cmdline ro {cmdline}", f"/sys/class/dmi/id/bios_version {bios}",
             "host 00.0", "root 03.0", " up 00.0"]
    for number in range(4):
        lines.append(f"  down {number:02x}.0 acs={acs}")
        if (options := gpus.get(f"gpu{number}", "")) is not None:
            lines.append(f"   {AMD} {every} {options}")
    return "\n".join(lines)


@pytest.fixture
def fleet(capture, scratch):
    """The text about these machines, among a majority of good ones, with no line folded."""
    def fleet(**machines):
        good = capture("good", rack_node())
        files = [capture(name, description) for name, description in machines.items()]
        result = p2pctl("diff", *[good] * (len(files) + 2), *files)
        assert result.status == 1
        text = result.out.replace(f"{scratch}/", "").replace(".json", "").replace(",\n", ", ")
        return re.sub(r"\n {6,}| {6,}", " ", text).splitlines()[1:]
    return fleet


NO_PT = {"cmdline": "", "every": "iommu=DMA"}


@pytest.mark.parametrize("fault, lines", [
    (NO_PT, ["  kernel parameter iommu=pt is missing, the rest present",
             "    the IOMMU of every peer is translated, the rest passthrough",
             "    the verdict on 6 pairs is degraded, the rest good"]),
    ({"every": "bar=256M"}, ["  the BAR of every peer is 256M, the rest 32G",
                             "    the verdict on 6 pairs is refused, the rest good"]),
    ({"gpu1": "bar=256M", "gpu2": "bar=256M"},
     ["  the BAR of gpu1, gpu2 is 256M, the rest 32G",
      "    the verdict on 5 pairs is refused, the rest good"]),
    ({"acs": "001d"}, ["  the ACS control of 4 devices is 001d, the rest 0000",
                       "    the verdict on 6 pairs is degraded, the rest good"]),
    ({"gpu1": None}, ["  gpu1 at 0000:04:00.0 is missing, the rest present"]),
    ({"gpu1": None, "gpu2": None},
     ["  gpu1 at 0000:04:00.0, gpu2 at 0000:05:00.0 are missing, the rest present"]),
])
def test_a_fault_that_machines_share_is_told_once(fleet, fault, lines):
    assert fleet(a=rack_node(**fault), b=rack_node(**fault)) == ["a, b:", *lines]


def test_a_cause_is_told_once_whatever_else_its_machines_have(fleet):
    assert fleet(a=rack_node(**NO_PT), b=rack_node(**NO_PT, gpu3=None),
                 c=rack_node("pcie_aspm=off", "iommu=DMA", bios="1.4")) == [
        "a, b, c:",
        "  kernel parameter iommu=pt is missing, the rest present",
        "    the IOMMU of every peer is translated, the rest passthrough",
        "    the verdict on 6 pairs is degraded, the rest good (on a, c)",
        "    the verdict on gpu0+gpu1, gpu0+gpu2, gpu1+gpu2 is degraded, the rest good (on b)",
        "b:",
        "  gpu3 at 0000:06:00.0 is missing, the rest present",
        "c:",
        "  BIOS is 1.4, the rest 1.2",
        "  kernel parameter pcie_aspm=off is present, the rest missing",
    ]


def test_a_gain_is_not_blamed_for_a_worse_verdict(fleet):
    assert fleet(a=rack_node(acs="001d", gpu0="bar=64G bar-max=64G"))[1:3] == [
        "  gpu0's BAR is 64G, the rest 32G",
        "  the ACS control of 4 devices is 001d, the rest 0000"]


def test_the_order_of_kernel_parameters_is_a_difference(capture):
    result = p2pctl("diff", capture("a", change=host(cmdline="iommu=pt iommu=nopt")),
                    capture("b", change=host(cmdline="iommu=nopt iommu=pt")))
    assert "[iommu=pt iommu=nopt] to [iommu=nopt iommu=pt]" in result.out


def test_json_still_lists_every_difference_of_a_cause(capture):
    rows = p2pctl("diff", "--json", capture("a", rack_node()),
                  capture("b", rack_node(**NO_PT))).json["differences"]
    assert [row["what"] for row in rows] == ["kernel.cmdline"] + ["iommu"] * 4 + ["verdict"] * 6


def test_a_node_that_has_lost_its_only_gpu_of_a_model_is_still_of_its_kind(capture):
    both = node("nvidia 00.0 id=10de:2330", GPU)
    assert ("peer", "present", "missing") in differences(
        capture("a", both), capture("b", both), capture("lost", node("nvidia 00.0 id=10de:2330")))


def test_losing_different_root_buses_is_no_renumbering(capture):
    def on(*buses):
        return "".join(node(GPU, bus=f"0000:{bus}") for bus in buses)
    assert ("peer", "present", "missing") in differences(capture("a", on(20, 40)),
                                                         capture("b", on(40, 80)))


def test_a_nics_root_bus_may_be_renumbered(capture):
    assert differences(*(capture(bus, NODE + node(NIC, bus=f"0000:{bus}"))
                         for bus in ("40", "50"))) == set()


def test_a_capture_made_without_root_is_named(capture):
    result = p2pctl("diff", capture("a"), capture("b", "default config=64\n" + NODE))
    assert "b.json lacks registers" in result.err and "a.json" not in result.err


def test_a_bad_file_is_named_and_the_rest_are_compared(capture, scratch):
    (scratch / "bad").write_text("nothing")
    odd = capture("odd\x1b[2J", change=registers(width=8))
    result = p2pctl("diff", capture("a"), scratch / "bad", capture("b"), odd)
    assert result.status == 2 and f"{scratch}/bad" in result.err
    assert "2 alike" in result.out and "x8" in result.out and "\x1b" not in result.out


def test_a_file_with_no_device_is_like_no_other(capture, scratch):
    (scratch / "table").write_text("\tGPU0\tGPU1\nGPU0\t X \tPIX\nGPU1\tPIX\t X \n")
    result = p2pctl("diff", capture("a"), scratch / "table")
    assert (result.status, result.out) == (2, "") and "left out" in result.err
    assert "2 alike" in p2pctl("diff", capture("b"), capture("c"), scratch / "table").out


def test_the_link_of_a_guests_gpu_with_no_port_counts(capture):
    guest = "host 00.0\nnvidia 06.0 link=5x16 now="
    wide = capture("wide", guest + "5x16")
    assert differences(wide, capture("narrow", guest + "5x4")) == {("link.width", "16", "4")}
    assert differences(wide, capture("idle", guest + "1x16")) == set()


def test_a_gpu_that_an_incomplete_file_lacks_is_not_missing(capture):
    cut = capture("b", node(GPU, GPU), lambda document: document.update(complete=False))
    result = p2pctl("diff", "--json", capture("a"), cut)
    assert (result.status, result.json["differences"]) == (2, [])


def test_a_gpu_whose_place_is_not_known_is_no_new_one(capture, scratch):
    (scratch / "line").write_text("03:00.0 VGA compatible controller [0300]: GPU [10de:2bb4]\n")
    result = p2pctl("diff", "--json", capture("a"), scratch / "line")
    assert (result.status, result.json["differences"]) == (2, [])


@pytest.fixture
def boot(scratch):
    """Boots the next machine, with the last one's /var."""
    machines = []

    def boot(description=WORKSTATION, bios="1.2", keep=True):
        machine = Machine(scratch / f"boot{len(machines)}", description)
        if machines and (machines[-1].root / "var/lib/p2pd").exists():
            shutil.copytree(machines[-1].root / "var/lib/p2pd", machine.root / "var/lib/p2pd")
        machine.write("proc/sys/kernel/random/boot_id", str(len(machines)))
        machine.write("sys/class/dmi/id/bios_version", bios)
        machine.p2pctl("apply")
        if keep:
            assert machine.p2pctl("capture", "--keep").status == 0
        machines.append(machine)
        return machine
    return boot


def test_the_first_boot_has_nothing_to_compare_with(boot):
    result = boot().p2pctl("diff")
    assert result.status == 2 and "no earlier boot" in result.err


def test_a_change_that_does_no_harm_is_no_finding(boot):
    boot()
    machine = boot(bios="1.4")
    assert not findings(machine.check(), "drift")
    assert "BIOS 1.2 to 1.4" in machine.p2pctl("diff").out
    assert boot(bios="1.4").p2pctl("diff").status == 0


def test_a_worse_boot_is_one_alert_and_a_finding_until_it_is_repaired(boot, start):
    boot()
    machine = boot(TRANSLATED, bios="1.4", keep=False)
    daemon = start(machine)
    for _ in range(2):
        assert machine.p2pctl("capture", "--keep").status == 0
    [finding] = findings(daemon.report(), "drift")
    assert (finding["code"], finding["severity"]) == ("drift.since-boot", "warn")
    assert (": BIOS 1.2 to 1.4; the IOMMU of every peer went from passthrough to translated"
            in finding["summary"])
    assert daemon.events("boot-worse") == ["boot-worse: " + finding["summary"]]
    assert machine.p2pctl("diff").out.startswith(finding["summary"].partition(":")[0])

    for gpu in GPUS:
        (machine.device(gpu) / "iommu_group/type").write_text("identity")
    assert alarms(machine.check()) == {}


def test_the_last_healthy_boot_outlasts_bad_ones(boot):
    boot()
    for _ in range(3):
        machine = boot(TRANSLATED)
        assert alarms(machine.check())["drift.since-boot"] == "warn"
    assert machine.p2pctl("diff").out.startswith("Since the last healthy boot of")
    assert not findings(boot().check(), "drift")


def test_a_lost_gpu_warns_for_one_boot(boot):
    boot(node(*["amd 00.0"] * 2))
    [finding] = findings(boot(node("amd 00.0")).check(), "drift")
    assert finding["severity"] == "warn" and "gpu1 at 0000:04:00.0 is now missing" in \
        finding["summary"]
    assert "drift.since-boot" not in alarms(boot(node("amd 00.0")).check())


@pytest.mark.parametrize("after, said", [
    (node(AMD, AMD), "the NIC at 0000:05:00.0 is now missing"),
    (node(AMD, AMD + " driver=none", NIC), "gpu1's driver amdgpu to none"),
])
def test_a_loss_that_no_check_sees_warns(boot, after, said):
    boot(node(AMD, AMD, NIC))
    [finding] = findings(boot(after).check(), "drift")
    assert finding["severity"] == "warn" and said in finding["summary"]
    assert "0 more" not in finding["summary"]


@pytest.mark.parametrize("before, is_worse", [("4x16", False), ("1x16", True)])
def test_an_idle_gpus_lost_lanes_count_only_if_it_had_them_when_idle(boot, before, is_worse):
    boot(node(AMD, f"{AMD} now={before}"))
    assert bool(findings(boot(node(AMD, f"{AMD} now=1x8")).check(), "drift")) == is_worse


def test_a_paused_boot_is_not_kept(boot):
    machine = boot(keep=False)
    machine.p2pctl("restore")
    assert "paused" in machine.p2pctl("capture", "--keep").err
    assert not (machine.root / BOOTS).exists()


def test_a_damaged_capture_is_replaced(boot):
    boot().write(f"{BOOTS}/latest.json", '{"format": "p2pd-cap')
    machine = boot(keep=False)
    result = machine.p2pctl("capture", "--keep")
    assert result.status == 0 and "damaged" in result.err and alarms(machine.check()) == {}
    assert boot().p2pctl("diff").status == 0


def test_what_a_killed_run_left_is_removed(boot):
    boot().write(f"{BOOTS}/.p2pd-new-123", '{"format": "p2pd-cap')
    assert sorted(path.name for path in (boot().root / BOOTS).iterdir()) == [
        "healthy.json", "latest.json", "previous.json"]


def test_a_var_that_cannot_be_written_costs_nothing_else(boot):
    machine = boot(keep=False)
    machine.write("var/lib", "in the folder's place")
    result = machine.p2pctl("capture", "--keep")
    assert result.status == 1 and BOOTS in result.err and alarms(machine.check()) == {}
