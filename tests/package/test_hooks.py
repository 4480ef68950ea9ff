"""The guest hooks, called as libvirt and Proxmox VE call them. Neither of those runs here."""

import fcntl
import os
import shlex
import subprocess

import pytest

from harness import BUILD, ENVIRONMENT, TOP, p2pctl, until

A, B, C = "0000:05:00.0", "0000:06:00.0", "0000:41:00.0"
UUID = "4b20d080-1b54-4048-85b3-a6a62d165c01"
GUEST_SIDE = "<address type='pci' domain='0x0000' bus='0x7f' slot='0x00' function='0x0'/>"
LIBVIRT_HOOK = BUILD / "hooks/libvirt-qemu.joined"
# As it was released, for administrators to copy to /etc/libvirt/hooks/qemu.d/p2pd.
OLD_LIBVIRT_HOOK = TOP / "tests/package/libvirt-qemu-1.1.0"
PROXMOX_HOOK = BUILD / "hooks/proxmox-hookscript.joined"


class Host:
    """Runs a hook below a root, where the first p2pctl on PATH is one of ours."""

    def __init__(self, root):
        self.root = root
        self.log = self.write("calls", "")
        self.p2pctl_exits(0)

    def write(self, path, text):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def set_p2pctl(self, script):
        self.write("bin/p2pctl", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def p2pctl_exits(self, status):
        self.set_p2pctl(f'echo "$*" >>{shlex.quote(str(self.log))}; echo a report; exit {status}')

    def use_real_p2pctl(self):
        command = shlex.join([str(BUILD / "p2pctl"), "--root", str(self.root)])
        self.set_p2pctl(f'exec {command} "$@"')

    def all_calls(self):
        """What p2pctl was asked since the last look."""
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        return lines

    def calls(self):
        """Those that can change something."""
        return [call for call in self.all_calls() if call != "validate --json"]

    def records(self):
        return [path.name for path in self.root.glob("run/p2pd-hooks/*")]

    def run(self, hook, *arguments, stdin=""):
        # This PATH has not even awk, so the hooks must add the usual folders.
        environment = ENVIRONMENT | {"PATH": self.root / "bin", "P2PD_HOOK_ROOT": self.root}
        return subprocess.run([hook, *arguments], input=stdin, env=environment,
                              capture_output=True, text=True, timeout=120)


def source(address):
    domain, bus, slot, function = address.replace(".", ":").split(":")
    return f"<address domain='0x{domain}' bus='0x{bus}' slot='0x{slot}' function='0x{function}'/>"


def hostdev(address):
    return f"""<hostdev mode='subsystem' type='pci' managed='yes'>
      <driver name='vfio'/>
      <source>
        {source(address)}
      </source>
      {GUEST_SIDE}
    </hostdev>"""


def mdev(uuid=UUID):
    return f"""<hostdev mode='subsystem' type='mdev' managed='no' model='vfio-pci'>
      <source><address uuid='{uuid}'/></source>{GUEST_SIDE}</hostdev>"""


def domain(*devices, before="", after=""):
    return f"""<domain type='kvm' id='1'>
      <name>guest</name>{before}
      <devices>
        <controller type='pci' index='1' model='pcie-root-port'>{GUEST_SIDE}</controller>
        {"".join(devices)}
      </devices>{after}
    </domain>\n"""


def qemu_argument(value):
    return f"<qemu:commandline><qemu:arg value='{value}'/></qemu:commandline>"


class Libvirt(Host):
    """A host on which p2pd has run."""

    def __init__(self, root):
        super().__init__(root)
        self.hooks = [LIBVIRT_HOOK]
        self.mark = self.write("run/p2pd/saved", "")

    def call(self, operation, xml, guest="a guest"):
        """Runs every hook, and returns the worst result."""
        when = "end" if operation in ("stopped", "release") else "begin"
        results = [self.run(hook, guest, operation, when, "-", stdin=xml) for hook in self.hooks]
        assert {result.stdout for result in results} == {""}
        return max(results, key=lambda result: result.returncode)

    def start(self, guest, *addresses):
        xml = domain(*map(hostdev, addresses))
        result = self.call("prepare", xml, guest)
        if result.returncode != 0:
            self.call("release", xml, guest)
        return result

    def stop(self, guest, *addresses):
        return self.call("release", domain(*map(hostdev, addresses)), guest)

    def add_mdev(self, parent):
        folder = self.root / "sys/devices" / parent / UUID
        folder.mkdir(parents=True)
        link = self.root / "sys/bus/mdev/devices" / UUID
        link.parent.mkdir(parents=True)
        link.symlink_to(folder)
        return link


class Proxmox(Host):
    def __init__(self, root):
        super().__init__(root)
        self.write("etc/pve/mapping/pci.cfg", MAPPINGS)
        (root / "etc/pve/local").symlink_to("nodes/pve1")

    def call(self, phase, config, guest="100", node="pve1"):
        self.write(f"etc/pve/nodes/{node}/qemu-server/{guest}.conf", "cores: 4\n" + config)
        return self.run(PROXMOX_HOOK, guest, phase)

    def config(self, addresses):
        return "".join(f"hostpci{n}: {address},pcie=1\n" for n, address in enumerate(addresses))

    def start(self, guest, *addresses):
        return self.call("pre-start", self.config(addresses), guest)

    def stop(self, guest, *addresses):
        return self.call("post-stop", self.config(addresses), guest)


MAPPINGS = f"""\
gpu-pool
\tdescription map node=pve1,path=0000:7f:00.0
\tmap id=1002:7551,iommugroup=20,node=pve1,path={A}
\tmap id=1002:7551,iommugroup=20,node=pve10,path=0000:7f:00.0
\tmap id=1002:7551,iommugroup=21,node=pve1,path=0000:06:00,subsystem-id=1002:0001

gpu
\tmap path={C};0000:41:00.1,node=pve1,id=10de:2bb4
\tmdev 1

elsewhere
\tmap id=10de:2bb4,node=pve2,path={C}

pathless
\tmap id=10de:2bb4,node=pve1
"""


@pytest.fixture
def libvirt(scratch):
    return Libvirt(scratch)


@pytest.fixture
def proxmox(scratch):
    return Proxmox(scratch)


@pytest.fixture(params=[Libvirt, Proxmox])
def host(request, scratch):
    return request.param(scratch)


def assert_refused(result, reason):
    assert result.returncode == 1
    assert reason in result.stderr and "not started" in result.stderr


def test_a_guest_pauses_its_devices_while_it_runs(host):
    assert host.start("100", B, A).returncode == 0
    assert host.calls() == [f"restore {A} {B}"]
    assert host.stop("100", B, A).returncode == 0
    assert host.calls() == [f"apply {A} {B}"]


def test_a_guest_without_devices_calls_nothing(host):
    for result in host.start("100"), host.stop("100"):
        assert (result.returncode, result.stderr) == (0, "")
    assert host.all_calls() == []


@pytest.mark.parametrize("status", [1, 3, 127])
def test_a_failed_restore_refuses_the_start_and_leaves_no_pause(host, status):
    host.p2pctl_exits(status)
    assert_refused(host.start("100", A), f"'p2pctl restore {A}' failed")
    assert host.calls() == [f"restore {A}", f"apply {A}"]


def test_a_missing_device_refuses_the_start(host):
    host.p2pctl_exits(2)
    assert_refused(host.start("100", A), A)
    assert host.calls() == [f"restore {A}"]


def test_a_failed_apply_does_not_fail_the_stop(host):
    host.start("100", A)
    host.p2pctl_exits(1)
    result = host.stop("100", A)
    assert result.returncode == 0 and f"'p2pctl apply {A}' failed" in result.stderr


def test_the_stop_ends_the_pause_that_the_start_began(host):
    host.start("100", A)
    host.stop("100", B)
    host.stop("100", A)
    assert host.calls() == [f"restore {A}", f"apply {A}"]


def test_a_start_whose_stop_never_came_is_ended_by_the_next(host):
    host.start("100", A)
    host.start("100", B)
    host.stop("100", B)
    assert host.calls()[-1] == f"apply {A} {B}"


def test_a_device_of_two_guests_is_paused_until_both_stop(host):
    """They share a mediated device's parent or a pool, or one finds the device taken."""
    host.start("100", A)
    host.start("101", A, B)
    host.start("102", A)
    host.calls()
    host.stop("102", A)
    assert host.calls() == []
    host.stop("101", A, B)
    assert host.calls() == [f"apply {B}"]
    host.stop("100", A)
    assert host.calls() == [f"apply {A}"]


def test_no_start_without_a_record(host):
    host.write("run/p2pd-hooks", "a file in the folder's place")
    assert_refused(host.start("100", A), "p2pd-hooks")


INTERFACE = f"""<interface type='hostdev' managed='yes'><mac address='52:54:00:6d:90:02'/>
  <source>{source(B).replace("<address", "<address type='pci'")}</source>{GUEST_SIDE}</interface>"""
NOT_PCI = f"""<hostdev mode='subsystem' type='usb'><source><address bus='1' device='4'/></source>
  </hostdev><hostdev mode='subsystem' type='scsi'><source><adapter name='scsi_host0'/>
  <address bus='0' target='0' unit='0'/></source></hostdev>
  <interface type='network'><source network='default'/>{GUEST_SIDE}</interface>"""
METADATA = f"""<metadata><a:b xmlns:a="urn:a"><devices>{hostdev(C)}</devices>
  <!-- <open> --><![CDATA[</domain> <x>]]><?p <y> ?></a:b></metadata>"""
XML = {
    "interface": (domain(INTERFACE), [B]),
    "nvme disk": (domain(f"<disk type='nvme'><source type='pci'>{source(C)}</source></disk>"), [C]),
    "several": (domain(hostdev(C), NOT_PCI, INTERFACE, hostdev(C)), [B, C]),
    "long domain": (domain(hostdev("10000:e1:1f.7")), ["10000:e1:1f.7"]),
    "one line": (domain(hostdev(A)).replace("\n", "").replace("'", '"'), [A]),
    "guest side first": (domain(hostdev(A).replace("<driver name='vfio'/>", GUEST_SIDE)), [A]),
    "metadata": (domain(hostdev(A), before=METADATA), [A]),
    "an option": (domain(hostdev(A), after=qemu_argument("vfio-pci.x-no-mmap=on")), [A]),
    "not PCI": (domain(NOT_PCI), []),
}


@pytest.mark.parametrize("xml, expected", XML.values(), ids=XML)
def test_libvirt_takes_the_hosts_addresses(libvirt, xml, expected):
    assert libvirt.call("prepare", xml).returncode == 0
    assert libvirt.calls() == ([" ".join(["restore", *expected])] if expected else [])


def test_libvirt_takes_a_mediated_devices_parent_and_remembers_it(libvirt):
    link = libvirt.add_mdev(f"pci0000:00/0000:00:03.0/{A}")
    assert libvirt.call("prepare", domain(mdev())).returncode == 0
    link.unlink()
    libvirt.call("release", domain(mdev()))
    assert libvirt.calls() == [f"restore {A}", f"apply {A}"]


def test_libvirt_passes_over_a_mediated_device_that_is_not_on_pci(libvirt):
    libvirt.add_mdev("virtual/mtty/mtty")
    assert libvirt.call("prepare", domain(mdev())).returncode == 0
    assert libvirt.all_calls() == []


BAD_XML = {
    "empty": ("", "cannot read its XML"),
    "cut short": (domain(hostdev(A)).split("</devices>")[0], "cannot read its XML"),
    "no source": (domain(hostdev(A).replace(source(A), "")), "<source>"),
    "no bus": (domain(hostdev(A).replace("bus='0x05'", "")), "<source>"),
    "no such mdev": (domain(mdev()), UUID),
    "no uuid": (domain(mdev("")), "no mediated device"),
    "raw": (domain(after=qemu_argument("vfio-pci,host=05:00.0")), "<qemu:commandline>"),
}


@pytest.mark.parametrize("xml, reason", BAD_XML.values(), ids=BAD_XML)
def test_libvirt_refuses_what_it_cannot_work_out(libvirt, xml, reason):
    assert_refused(libvirt.call("prepare", xml), reason)
    assert libvirt.call("release", xml).returncode == 0
    assert libvirt.calls() == []


def test_libvirt_catches_a_function_from_a_pool_at_start(libvirt):
    pooled = domain("<interface type='network'><source network='pool'/></interface>")
    libvirt.call("prepare", pooled)
    libvirt.call("start", domain(INTERFACE))
    libvirt.call("release", pooled)
    assert libvirt.calls() == [f"restore {B}", f"apply {B}"]


@pytest.mark.parametrize("operation", ["reconnect", "attach"])
def test_libvirt_isolates_what_it_can_of_a_running_guest_and_never_fails(libvirt, operation):
    libvirt.p2pctl_exits(1)
    assert libvirt.call(operation, domain(mdev(), hostdev(A))).returncode == 0
    assert libvirt.call(operation, "").returncode == 0
    assert libvirt.calls() == [f"restore {A}"]


@pytest.mark.parametrize("operation", ["migrate", "restore", "started", "stopped", "new"])
def test_libvirt_ignores_other_operations(libvirt, operation):
    libvirt.start("a guest", A)
    result = libvirt.call(operation, domain(hostdev(A)))
    assert (result.returncode, result.stderr) == (0, "")
    assert libvirt.calls() == [f"restore {A}"]


OPERATIONS = ["prepare", "start", "reconnect", "attach", "release"]


@pytest.mark.parametrize("xml", [domain(), domain(NOT_PCI), domain(before="<never closed>")],
                         ids=["no device", "not PCI", "beyond the parser"])
def test_libvirt_never_holds_up_a_guest_without_a_pci_device(libvirt, cleanup, xml):
    libvirt.start("another guest", A)
    libvirt.all_calls()
    libvirt.p2pctl_exits(1)
    records = os.open(libvirt.root / "run/p2pd-hooks", os.O_RDONLY)
    cleanup.callback(os.close, records)
    fcntl.flock(records, fcntl.LOCK_EX)
    for operation in OPERATIONS:
        result = libvirt.call(operation, xml)
        assert (result.returncode, result.stderr) == (0, "")
    assert libvirt.all_calls() == []


@pytest.mark.parametrize("xml", [domain(hostdev(A)), ""], ids=["a device", "bad XML"])
def test_libvirt_does_nothing_where_p2pd_has_not_run(libvirt, xml):
    libvirt.mark.rename(libvirt.mark.with_name("lock"))
    for operation in OPERATIONS:
        result = libvirt.call(operation, xml)
        assert (result.returncode, result.stderr) == (0, "")
    assert libvirt.all_calls() == []
    assert not (libvirt.root / "run/p2pd-hooks").exists()


@pytest.mark.parametrize("name", ["state.json", "saved", "status.json"])
def test_libvirt_knows_each_sign_that_p2pd_has_run(libvirt, name):
    libvirt.mark.rename(libvirt.mark.with_name(name))
    assert libvirt.start("100", A).returncode == 0
    assert libvirt.all_calls() == ["validate --json", f"restore {A}"]


def test_libvirt_only_drops_its_record_once_p2pd_is_gone(libvirt):
    libvirt.start("100", A)
    libvirt.start("101", B)
    libvirt.all_calls()
    libvirt.mark.unlink()
    assert libvirt.stop("100", A).returncode == 0
    assert (libvirt.all_calls(), libvirt.records()) == ([], ["libvirt-101"])


@pytest.mark.parametrize("config, expected", [
    ("hostpci0: 0000:05:00.0\n", [A]),
    ("hostpci0: 05:00.1", ["0000:05:00.1"]),
    ("hostpci0: 05:00,pcie=1,x-vga=1\n", [A]),
    ("hostpci15:0000:05:00 \r\n", [A]),
    ("hostpci0: 10000:E1:00.0\n", ["10000:e1:00.0"]),
    ("hostpci0: pcie=1,host=05:00.0,romfile=a b.rom\n", [A]),
    ("hostpci0: rombar=0,05:00.0\n", [A]),
    ("hostpci0: host=05:00.0;0000:06:00\nhostpci1: 41:00.0,mdev=nvidia-63\n", [A, B, C]),
    ("hostpci0: mapping=gpu-pool,pcie=1\nhostpci1: mapping=gpu-pool\n", [A, B]),
    ("hostpci0: mdev=nvidia-63,mapping=gpu\n", [C, "0000:41:00.1"]),
    ("#hostpci1: 06:00\nhostpci0: 05:00\n\n[PENDING]\nhostpci0: 06:00\n", [A]),
    ("args: -global vfio-pci.x-no-mmap=on -cpu host\nhostpci0: 05:00\n", [A]),
    ("parent: old\n\n[old]\nhostpci0: 05:00\n", []),
])
def test_proxmox_reads_every_spelling(proxmox, config, expected):
    assert proxmox.call("pre-start", config).returncode == 0
    assert proxmox.calls() == ([" ".join(["restore", *expected])] if expected else [])


@pytest.mark.parametrize("line, reason", [
    ("hostpci1: mapping=none", "mapping 'none' has no device"),
    ("hostpci1: mapping=elsewhere", "mapping 'elsewhere' has no device"),
    ("hostpci1: mapping=pathless", "lacks a path"),
    ("hostpci1: pcie=1", "names no device"),
    ("hostpci1: host=", "names no device"),
    ("hostpci1:", "names no device"),
    ("hostpci1: 06:00;--help", "'--help' is not a PCI address"),
    ("hostpci1: ;", "is not a PCI address"),
    ("args: -device vfio-pci,host=06:00.0", "'args'"),
])
def test_proxmox_refuses_what_it_cannot_work_out(proxmox, line, reason):
    assert_refused(proxmox.call("pre-start", f"hostpci0: {A}\n{line}\n"), reason)
    assert proxmox.calls() == []


def test_proxmox_refuses_without_its_files(proxmox):
    assert_refused(proxmox.run(PROXMOX_HOOK, "100", "pre-start"), "configuration")
    (proxmox.root / "etc/pve/mapping/pci.cfg").unlink()
    assert_refused(proxmox.call("pre-start", "hostpci0: mapping=gpu\n"), "mapping 'gpu'")
    assert proxmox.calls() == []


def test_proxmox_maps_a_migrating_guest_to_this_nodes_devices(proxmox):
    assert proxmox.call("pre-start", "hostpci0: mapping=gpu-pool\n", node="pve10").returncode == 0
    assert proxmox.calls() == [f"restore {A} {B}"]


@pytest.mark.parametrize("phase", ["post-start", "pre-stop", "new"])
def test_proxmox_ignores_other_phases(proxmox, phase):
    proxmox.start("100", A)
    assert proxmox.call(phase, f"hostpci0: {A}\n").returncode == 0
    assert proxmox.calls() == [f"restore {A}"]


TWO_SWITCHES = "host 00.0\n" + "".join(f"""\
root {slot}.0
  up 00.0
    down 00.0
      amd 00.0
    down 04.0
      amd 00.0
""" for slot in ("01", "02"))
SWITCH_PORTS = [["0000:02:00.0", "0000:02:04.0"], ["0000:06:00.0", "0000:06:04.0"]]
FIRST_SWITCH_GPUS = ["0000:03:00.0", "0000:04:00.0"]
CLEAR, ISOLATED = {0}, {0x1D}


@pytest.mark.parametrize("manager", [Libvirt, Proxmox])
def test_two_guests_nest_on_one_switch_and_the_other_stays_clear(build, start, manager):
    def switches():
        return [{machine.acs(port) for port in ports} for ports in SWITCH_PORTS]

    machine = build(TWO_SWITCHES)
    daemon = start(machine)
    assert switches() == [CLEAR, CLEAR]
    host = manager(machine.root)
    host.use_real_p2pctl()
    first, second = FIRST_SWITCH_GPUS

    for guest, gpu in ("100", first), ("101", second):
        result = host.start(guest, gpu)
        assert result.returncode == 0, result.stderr
        assert switches() == [ISOLATED, CLEAR]

    assert_refused(host.start("102", "0000:7f:00.0"), "0000:7f:00.0")
    host.stop("100", first)
    until(lambda: daemon.report()["paused"] == [second])
    assert switches() == [ISOLATED, CLEAR]

    host.stop("101", second)
    until(lambda: switches() == [CLEAR, CLEAR])


@pytest.fixture
def real(build):
    """libvirt with the real p2pctl, and no daemon. The ports are as the machine booted."""
    machine = build(TWO_SWITCHES)
    host = Libvirt(machine.root)
    host.mark.unlink()
    host.use_real_p2pctl()
    host.machine = machine
    host.first_switch = lambda: {machine.acs(port) for port in SWITCH_PORTS[0]}
    return host


@pytest.fixture
def cleared(real):
    assert p2pctl("--root", real.root, "apply").status == 0
    assert real.first_switch() == CLEAR
    return real


def test_libvirt_does_nothing_and_refuses_nothing_under_vfio_ignore(cleared):
    cleared.machine.policy("vfio: ignore")
    for xml in domain(hostdev(FIRST_SWITCH_GPUS[0])), *(xml for xml, _ in BAD_XML.values()):
        assert cleared.call("prepare", xml).returncode == 0
    assert (cleared.first_switch(), cleared.records()) == (CLEAR, [])


@pytest.mark.parametrize("later", [
    "vfio: protect", "asc: []", """peers: [{name: '"vfio": "ignore"', match: {class: gpu}}]
vfio: protect"""], ids=["overridden", "broken", "quoted"])
def test_libvirt_isolates_unless_the_merged_policy_says_ignore(cleared, later):
    cleared.machine.policy("vfio: ignore")
    cleared.machine.policy(later, name="60-later.yaml")
    assert cleared.start("100", FIRST_SWITCH_GPUS[0]).returncode == 0
    assert cleared.first_switch() == ISOLATED


def test_libvirt_ends_its_pause_though_the_policy_now_says_ignore(cleared):
    cleared.start("100", FIRST_SWITCH_GPUS[0])
    assert cleared.first_switch() == ISOLATED
    cleared.machine.policy("vfio: ignore")
    cleared.stop("100", FIRST_SWITCH_GPUS[0])
    assert cleared.first_switch() == CLEAR


@pytest.mark.parametrize("at_start", [[OLD_LIBVIRT_HOOK], [LIBVIRT_HOOK, OLD_LIBVIRT_HOOK]],
                         ids=["started before the upgrade", "started after it"])
@pytest.mark.parametrize("at_stop", [[LIBVIRT_HOOK], [LIBVIRT_HOOK, OLD_LIBVIRT_HOOK]],
                         ids=["old copy deleted", "old copy kept"])
def test_libvirt_works_beside_an_old_copy(cleared, at_start, at_stop):
    first, second = FIRST_SWITCH_GPUS
    cleared.hooks = at_start
    assert cleared.start("100", first).returncode == 0
    assert cleared.start("101", first, second).returncode == 0
    cleared.hooks = at_stop
    cleared.stop("101", first, second)
    assert cleared.first_switch() == ISOLATED
    cleared.stop("100", first)
    assert (cleared.first_switch(), cleared.records()) == (CLEAR, [])


@pytest.mark.parametrize("policy", ["vfio: protect", "vfio: ignore"])
def test_an_old_copy_leaves_no_pause_where_the_new_hook_does_nothing(real, policy):
    """Here p2pd has not run. The new hook comes first at the stop, and takes the record."""
    paused = real.root / "run/p2pd/paused-devices.json"
    real.machine.policy(policy)
    real.hooks = [LIBVIRT_HOOK, OLD_LIBVIRT_HOOK]
    assert real.start("100", FIRST_SWITCH_GPUS[0]).returncode == 0
    assert paused.exists()
    real.stop("100", FIRST_SWITCH_GPUS[0])
    assert not paused.exists()
