"""The real daemon's metrics, through the real promtool and node-exporter."""

import http.client
import json
import re
import subprocess
import time

import pytest

from harness import GPUS, PORTS, ROOT_PORT, TOP, until
from package.tools import program, run

METRICS = "run/p2pd/metrics.prom"


@pytest.fixture(scope="module")
def promtool():
    return program("promtool", "promtool", "prometheus")


class Samples:
    def __init__(self, text):
        self.all = [(name, {key: json.loads(quoted) for key, quoted in
                            re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)}, float(value))
                    for name, labels, value in re.findall(r"^(\w+)(\{.*\})? (\S+)$", text, re.M)]

    def get(self, name, **labels):
        return [value for found, has, value in self.all
                if found == name and labels.items() <= has.items()]


@pytest.fixture
def serve(scratch, cleanup):
    """Starts node-exporter on a folder, and returns a function that scrapes it."""
    def serve(folder):
        log = scratch / "exporter.log"
        with open(log, "w") as output:
            exporter = cleanup.enter_context(subprocess.Popen(
                [program("prometheus-node-exporter", "prometheus-node-exporter"),
                 "--web.listen-address=127.0.0.1:0", "--web.disable-exporter-metrics",
                 "--collector.disable-defaults", "--collector.textfile",
                 f"--collector.textfile.directory={folder}"], stderr=output))
        cleanup.callback(exporter.terminate)
        port = until(lambda: re.search(r"address=127\.0\.0\.1:([1-9]\d*)\s", log.read_text()))[1]

        def scrape():
            connection = http.client.HTTPConnection("127.0.0.1", int(port), timeout=60)
            connection.request("GET", "/metrics")
            samples = Samples(connection.getresponse().read().decode())
            connection.close()
            assert samples.get("node_textfile_scrape_error") == [0], log.read_text()
            return samples
        return scrape
    return serve


@pytest.mark.parametrize("mode", ["enforce", "audit"])
def test_promtool_has_no_complaint(machine, start, promtool, mode):
    machine.settings("Mode=" + mode)
    start(machine)
    text = (machine.root / METRICS).read_text()
    assert Samples(text).get("p2pd_mode", mode=mode) == [1]
    assert run(promtool, "check", "metrics", input=text) == ""


def test_anyone_may_read_the_files(machine, start):
    start(machine)
    assert [(machine.root / "run/p2pd" / name).stat().st_mode & 0o777
            for name in (".", "metrics.prom", "status.json")] == [0o755, 0o644, 0o644]


def test_node_exporter_serves_every_sample(machine, start, serve):
    began = int(time.time())
    start(machine)
    samples = serve(machine.root / "run/p2pd")()

    written = Samples((machine.root / METRICS).read_text())
    assert sum(name.startswith("p2pd_") for name, _, _ in samples.all) == len(written.all)
    assert samples.get("p2pd_state", state="ok") == [1]
    assert set(samples.get("p2pd_findings", severity="fail")) == {0}
    for port in PORTS:
        assert samples.get("p2pd_port_acs_control", address=port, type="downstream") == [0]
    assert samples.get("p2pd_port_acs_control", address=ROOT_PORT) == [0x1d]
    assert samples.get("p2pd_peer_bar_bytes") == [32 << 30] * len(GPUS)
    assert set(samples.get("p2pd_link_lanes")) == {16}
    assert samples.get("p2pd_pair_ceiling_bytes_per_second", route="direct") == [31508e6]
    assert samples.get("p2pd_pair_verdict", a=GPUS[0], transport="pcie", verdict="good") == [1]
    assert began - 1 <= samples.get("p2pd_last_pass_timestamp_seconds")[0] <= time.time()


def test_node_exporter_follows_a_link_through_a_repair(machine, start, serve, scratch):
    (scratch / "p2pd.prom").symlink_to(machine.root / METRICS)
    start(machine)
    scrape = serve(scratch)
    assert scrape().get("p2pd_repairs_total") == [0]

    machine.set_acs(PORTS[3], 0x1d)
    until(lambda: scrape().get("p2pd_repairs_total") == [1])
    assert scrape().get("p2pd_port_repairs_total", address=PORTS[3]) == [1]


def test_each_path_to_a_nic_has_its_verdict(build, start, serve):
    machine = build((TOP / "tests/cli/machines/nic-paths-redirected.machine").read_text())
    start(machine)
    samples = serve(machine.root / "run/p2pd")()
    assert samples.get("p2pd_nic_verdict", relation="PIX", verdict="degraded") == [1, 1]


def test_a_failing_host_names_its_check(machine, start, serve):
    machine.policy("peers: [{name: gpus, match: {class: gpu}, count: 4}]")
    start(machine)
    samples = serve(machine.root / "run/p2pd")()
    assert samples.get("p2pd_state", state="fail") == [1]
    assert samples.get("p2pd_findings", check="inventory", severity="fail") == [1]


@pytest.mark.parametrize("name", ['say "hi"', "back\\slash\\", '\\"} 1 # \\n', "Größe"])
def test_any_rule_name_makes_a_valid_label(machine, start, serve, promtool, name):
    machine.policy(f"acs: [{{name: '{name}', match: {{switch: any}}, want: clear}}]")
    start(machine)
    run(promtool, "check", "metrics", input=(machine.root / METRICS).read_text())
    samples = serve(machine.root / "run/p2pd")()
    assert samples.get("p2pd_port_redirects", rule=name) == [0] * len(PORTS)


def test_the_alerts_fire_when_they_should(promtool):
    assert "SUCCESS" in run(promtool, "test", "rules", TOP / "tests/package/alerts.yml")


def test_the_alerts_and_the_manual_name_the_real_metrics(machine, start):
    start(machine)
    real = set(re.findall(r"^# TYPE (\w+)", (machine.root / METRICS).read_text(), re.M))
    rules = (TOP / "conf/prometheus/p2pd.rules.yml").read_text()
    manual = (TOP / "docs/fleet.md").read_text()
    assert set() < set(re.findall(r"\bp2pd_\w+", rules)) <= real
    assert set(re.findall(r"^p2pd_\w+", manual, re.M)) == real
    assert re.findall(r"^\| `(P2pd\w+)`", manual, re.M) == re.findall(r"alert: (\w+)", rules)
