"""The unit as shipped, under real systemd, D-Bus and journald."""

import json
import re

import pytest

from harness import alarms, findings
from release import interface, stored
from vm.guest import (GPUS, ISOLATING, LEAF, MANAGER, NOBODY, PORTS, ROOT_PORT, SUMMARY, set_acs,
                      until)

pytestmark = pytest.mark.vm


@pytest.mark.every_kernel
def test_boot_clears_the_switch_and_nothing_else(booted):
    assert booted.registers(*PORTS, ROOT_PORT) == [0] * 7 + [ISOLATING]
    assert [write.port for write in booted.writes(by="p2pd")] == PORTS[::-1]  # from below
    assert set(booted.power()) == {"on"}
    assert booted.sh("systemctl is-system-running") == "running"


@pytest.mark.every_kernel
def test_ports_are_clear_before_coldplug(booted):
    before, mark, after = booted.sh("dmesg | grep -E 'pexsim:|lab:'").partition("lab: coldplug")
    assert mark and before.count("-> 0000 by p2pd") == 7
    assert "pexsim:" not in after


@pytest.mark.every_kernel
def test_systemctl_status_shows_the_summary(booted):
    status = booted.sh("systemctl status p2pd")
    assert "active (running)" in status and f'Status: "{SUMMARY}"' in status
    assert booted.unit("NRestarts") == "0"


def test_journal_has_the_alert_and_one_line_a_port(booted):
    alert, *rest = booted.journal()
    assert (alert["P2PD_EVENT"], alert["PRIORITY"], alert["P2PD_PORTS"]) == ("acs-boot", "4", "7")
    assert [(entry["P2PD_EVENT"], entry["P2PD_TRIGGER"], entry["P2PD_DEVICE"]) for entry in rest] \
        == [("acs-set", "boot", port) for port in PORTS]


def test_catalog_explains_the_entries(booted):
    text = booted.sh("journalctl --update-catalog; journalctl -xb -t p2pd")
    assert "Subject: The firmware or the kernel had ACS on" in text
    assert text.count("Subject: ACS control was set") == 7 and "@" not in text


def test_anyone_may_read(booted):
    assert booted.sh(f"{NOBODY} busctl get-property {MANAGER} State") == 's "ok"'
    assert SUMMARY in booted.sh(f"{NOBODY} busctl call {MANAGER} Report")
    assert SUMMARY in " ".join(booted.sh(f"{NOBODY} p2pctl").split())
    tree = booted.sh(f"{NOBODY} busctl tree io.p2pd1")
    assert (tree.count("/port/"), tree.count("/peer/")) == (8, 2)
    port = booted.sh(f"{NOBODY} busctl introspect io.p2pd1 /io/p2pd1/port/0000_04_10_0")
    assert "io.p2pd1.Port" in port and '"pex880xx"' in port


@pytest.mark.parametrize("method", ["ApplyDevices", "RestoreDevices"])
def test_only_root_may_act_on_a_switch(booted, method):
    status, output = booted.attempt(f"{NOBODY} busctl call {MANAGER} {method} as 1 gpu0")
    assert status != 0 and "Access denied" in output
    assert booted.sh("stat -c '%a %U' /run/p2pd/private") == "600 root"


@pytest.mark.parametrize("method", ["Apply", "Restore", "Reload"])
def test_only_root_may_act(booted, method):
    status, output = booted.attempt(f"{NOBODY} busctl call {MANAGER} {method}")
    assert status != 0 and "Access denied" in output
    assert booted.attempt(f"{NOBODY} p2pctl {method.lower()}")[0] != 0
    assert set(booted.acs().values()) == {0} and booted.report()["mode"] == "enforce"


@pytest.mark.every_kernel
def test_check_without_root_is_unknown(booted):
    status, output = booted.attempt(f"{NOBODY} p2pctl check")
    assert status == 3 and "root" in output


def test_sandbox_exposure(booted):
    verdict = booted.sh("systemd-analyze security p2pd | tail -1")
    assert float(re.search(r"p2pd.service: (\d+\.\d)", verdict)[1]) <= 2.0
    families = booted.unit("RestrictAddressFamilies").split()
    assert sorted(families) == ["AF_NETLINK", "AF_UNIX"]
    assert booted.sh("systemd-analyze verify --man=no p2pd.service p2pd-ready.service") == ""


@pytest.mark.every_kernel
def test_sandbox_hides_nothing_from_the_daemon(booted):
    # The daemon's first passes may come before journald has started.
    until(lambda: not findings(booted.report(), "gpu.no-log"))
    daemon, direct = booted.report(), booted.p2pctl("check")
    assert daemon | {"time": None, "signals": []} == direct | {"time": None}
    assert [signal["name"] for signal in daemon["signals"] if signal["live"]] \
        == ["udev", "sysfs-write", "proc-write", "reset", "resume"]


def test_the_device_filter_allows_render_nodes(booted):
    """KFD asks the filter about them. An allowed node with no driver gives another error."""
    def opening(major):
        return booted.attempt(f"""mknod /dev/lab-{major} c {major} 128
            echo $BASHPID >/sys/fs/cgroup/system.slice/p2pd.service/cgroup.procs
            : <>/dev/lab-{major}""")[1]

    assert "No such device" in opening(226) and "not permitted" in opening(227)


@pytest.mark.every_kernel
def test_a_capture_gives_the_same_report(booted):
    booted.sh("p2pctl capture >/tmp/capture.json")
    saved, live = booted.p2pctl("check --from /tmp/capture.json"), booted.p2pctl("check")
    assert live["summary"] == SUMMARY
    assert saved | {"time": None, "boot_id": None} == live | {"time": None, "boot_id": None}


def test_ready_unit_follows_the_state(guest):
    guest.start()
    guest.sh("systemctl start p2pd-ready; p2pctl restore")
    guest.sh("systemctl start --no-block p2pd-ready")
    until(lambda: guest.attempt("pgrep -x p2pctl")[0] == 0)
    assert guest.attempt("systemctl is-active p2pd-ready")[1] == "activating"
    guest.sh("p2pctl apply; systemctl start p2pd-ready")


def test_keep_gives_a_port_back_on_reload(guest):
    guest.start()
    guest.policy(f"acs: [{{ name: mine, match: {{ address: '{LEAF}' }}, want: keep }}]")
    guest.sh("systemctl reload p2pd")
    [event] = until(lambda: guest.events("acs-restored"))
    assert (event["P2PD_DEVICE"], event["P2PD_TRIGGER"]) == (LEAF, "reload")
    assert guest.acs() == dict.fromkeys(PORTS, 0) | {LEAF: ISOLATING, PORTS[0]: 0x10}
    assert guest.power(devices=[LEAF]) == ["auto"]


def test_a_bad_policy_on_reload_leaves_the_running_one(guest):
    guest.start()
    guest.policy("acs: [{ name: mine, match: { switch: any }, want: claer }]")
    status, output = guest.attempt("p2pctl reload")
    assert status != 0 and "50-test.yaml:1:" in output and "clear" in output
    assert len(guest.events("policy-error")) == 1
    guest.sh(set_acs(ISOLATING, LEAF))
    guest.await_acs(0)
    assert alarms(guest.report()) == {"policy.broken": "fail"}


def test_a_hot_plugged_gpu_with_a_small_bar_fails(guest):
    guest.start()
    guest.sh("echo 256 >$P/bar_mb")
    gpu = guest.hot_add()
    [finding] = findings(guest.await_state("fail"), "rebar")
    assert (finding["code"], finding["device"]) == ("rebar.small", gpu)
    assert "256M" in finding["summary"] and "Resizable BAR" in finding["remedy"]
    [event] = guest.events("finding")
    assert (event["P2PD_CODE"], event["P2PD_REMEDY"]) == ("rebar.small", finding["remedy"])
    assert "fail: rebar" in guest.unit("StatusText")


def test_a_machine_with_no_switch_is_ok(guest):
    guest.sh("echo 1 >$D/0000:01:00.0/remove")
    guest.start()
    report = guest.report()
    assert (report["state"], report["summary"]) == ("ok", "No pair for P2P; no GPU")
    assert guest.registers(ROOT_PORT) == [ISOLATING] and guest.journal() == []


def test_it_rejoins_a_restarted_bus(guest):
    guest.start()
    pid = guest.unit("MainPID")
    guest.sh("systemctl stop dbus.socket dbus.service\n" + set_acs(ISOLATING, LEAF))
    guest.await_acs(0)
    guest.sh("systemctl start dbus.socket dbus.service")
    guest.await_bus()
    until(lambda: guest.sh(f"busctl get-property {MANAGER} Repairs") == "t 1")
    assert guest.unit("MainPID") == pid


def test_an_idle_poll_reads_a_port_at_most_twice(guest):
    guest.start_without_timers("PollInterval=1s")
    logged = guest.journal()
    began, before, after, ended = map(float, guest.sh("""
        cut -d' ' -f1 /proc/uptime; cat $P/accesses; sleep 5
        cat $P/accesses; cut -d' ' -f1 /proc/uptime""").split())
    assert 0 < after - before <= 2 * len(PORTS) * (ended - began + 1)
    assert guest.journal() == logged


def test_the_journal_has_every_event_and_field_of_each_release(guest):
    today = interface.journal(guest)
    for release in stored.RELEASES:
        assert stored.missing(stored.read_table(release / "journal.txt"), today) == {}, release


@pytest.mark.parametrize("spoil, error", [
    ("mount -o remount,ro /var/lib/p2pd", "Read-only file system"),
    ("cat /dev/zero >/var/lib/p2pd/filler || true", "No space left"),
], ids=["read-only", "full"])
def test_a_var_that_takes_no_capture_costs_nothing_else(guest, spoil, error):
    guest.sh(f"mount -m -t tmpfs -o size=64k var /var/lib/p2pd; {spoil}")
    try:
        guest.start()
        status, output = guest.attempt("p2pctl capture --keep")
        assert status == 1 and error in output
        assert guest.report()["state"] == "ok" and set(guest.acs().values()) == {0}
        guest.sh("p2pctl restore")
        assert set(guest.acs().values()) == {ISOLATING}
    finally:
        guest.sh("systemctl stop p2pd; umount /var/lib/p2pd")


def test_a_transfer_counts_only_for_root_and_is_explained_from_the_journal(guest):
    fake = f"env LD_LIBRARY_PATH=/opt/fake LD_PRELOAD=libfake-gpu.so FAKE_GPUS='{' '.join(GPUS)}'"
    guest.spent = True
    guest.start()
    text = guest.sh(f"{NOBODY} {fake} p2pctl test --size 1M")
    assert "2 worked" in text and "82%" in text
    assert guest.report()["pairs"][0]["tested"] is None

    fault = "lab: DMAR: [DMA Write NO_PASID] Request device [05:00.0] fault addr 0xfff00000"
    # A hang leaves journald time to take the message, however slow the guest is.
    status, text = guest.attempt(f"{fake} FAKE_LIE=hang FAKE_ONLY={GPUS[0]} FAKE_WRITE="
                                 f"'/dev/kmsg={fault}' p2pctl test --size 1M --timeout 20s"
                                 " --method copy")
    assert status == 1 and f"1 IOMMU fault on {GPUS[0]}" in " ".join(text.split())
    assert guest.report()["pairs"][0]["tested"] == {"result": "hang", "mb_per_s": None}
    [alert] = guest.events("test-failed")
    assert (alert["PRIORITY"], alert["P2PD_CODE"]) == ("3", "test.hang")


def test_a_gpu_that_falls_off_the_bus_fails_the_wait(guest):
    guest.spent = True
    guest.start("RecheckInterval=1s")
    guest.sh("echo 'lab: NVRM: Xid (PCI:0000:05:00): 79, GPU has fallen off the bus.' >/dev/kmsg")
    assert guest.await_state("fail")["pairs"][0]["verdict"] == "refused"
    assert f"gpu.fell-off-bus on {GPUS[0]}" in guest.sh("! p2pctl wait --timeout 1s 2>&1")


def test_iommu_faults_are_read_from_the_journal(guest):
    guest.spent = True
    guest.start("RecheckInterval=1s")
    # The journal takes the first word of a line from user space for the sender's name.
    guest.sh("echo 'lab: DMAR: [DMA Write NO_PASID] Request device [05:00.0] fault addr 0xfff00000"
             " [fault reason 0x05] PTE Write access is not set' >/dev/kmsg")
    for report in guest.await_state("warn"), guest.p2pctl("check"):
        [finding] = findings(report, "iommu")
        assert (finding["code"], finding["device"]) == ("iommu.faults", GPUS[0])
        assert "1 IOMMU fault " in finding["summary"]
    saved = json.loads(guest.sh("p2pctl capture | p2pctl check --json --from -"))
    assert alarms(saved) == {"iommu.faults": "warn"}


def test_the_keeping_unit_may_make_and_open_nvidias_nodes_and_no_others(guest):
    drop_in = "/run/systemd/system/p2pd-keep.service.d/nodes.conf"
    # With no driver behind a node, open() gives ENXIO. The sandbox's refusal would be EPERM.
    guest.write("/run/nodes.sh", """set -e
        mknod /dev/nvidiactl c 195 255
        chown 0:44 /dev/nvidiactl
        LC_ALL=C cat /dev/nvidiactl 2>&1 | grep 'No such device'
        if mknod /dev/lab-node c 60 0; then exit 1; fi
    """)
    guest.write(drop_in, "[Service]\nExecStart=\nExecStart=/bin/sh /run/nodes.sh\n")
    try:
        guest.sh("systemctl daemon-reload; systemctl start p2pd-keep")
    finally:
        guest.sh(f"rm -f {drop_in} /dev/nvidiactl /dev/lab-node; systemctl daemon-reload")
