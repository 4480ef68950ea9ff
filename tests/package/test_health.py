"""The health checks of docs/fleet.md, as printed there, against the real daemon."""

import json
import re
import subprocess

import pytest

from harness import BUILD, ENVIRONMENT, TOP

FOUR_GPUS = "peers: [{name: gpus, match: {class: gpu}, count: 4}]"


def example(language):
    return re.search(rf"```{language}\n(.*?)```", (TOP / "docs/fleet.md").read_text(), re.S)[1]


@pytest.fixture
def on_node(machine, scratch):
    """Runs a command where p2pctl sees the fake machine, and scontrol prints its arguments."""
    for name, body in {"p2pctl": f'exec "{BUILD}/p2pctl" --root {machine.root} "$@"',
                       "scontrol": 'printf "%s\\n" "$@"'}.items():
        (scratch / name).write_text(f"#!/bin/sh\n{body}\n")
        (scratch / name).chmod(0o755)
    environment = ENVIRONMENT | {"PATH": scratch, "SLURMD_NODENAME": "gpu-01"}
    return lambda *command: subprocess.run(command, env=environment, capture_output=True, text=True)


def slurm(on_node):
    script = re.sub(r"--timeout \w+", "--timeout 1s", example("sh"))
    return on_node("/bin/sh", "-c", script).stdout.splitlines()


def detector(on_node):
    config = json.loads(example("json"))
    result = on_node(config["rules"][0]["path"], *config["rules"][0]["args"])
    return result.returncode, result.stdout[:config["pluginConfig"]["max_output_length"]]


def test_a_sound_node_is_left_alone(machine, start, on_node):
    start(machine)
    assert slurm(on_node) == []
    status, message = detector(on_node)
    assert status == 0 and message.startswith("ok ")


@pytest.mark.parametrize("running, reason", [(True, "fail"), (False, "p2pd is not running")])
def test_an_unsound_node_is_reported_with_the_reason(machine, start, on_node, running, reason):
    machine.policy(FOUR_GPUS)
    if running:
        start(machine)
    *drain, why = slurm(on_node)
    assert drain == ["update", "NodeName=gpu-01", "State=DRAIN"]
    assert why.startswith("Reason=") and reason in why
    status, message = detector(on_node)
    assert status == 1 and reason in message
