"""The node's agent, started as a pod would start it: with the command and the environment of the manifest."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
import yaml

from sparring.launch.cluster.network import free_port, listens
from sparring.launch.cluster.order import Order
from sparring.launch.compose import quoted
from tests.cluster.kube import container, environment, objects, pods
from tests.cluster.players import AWKWARD, evaluation
from tests.cluster.slurm import PATIENCE, wait_until

AGENT = [sys.executable, "-m", "sparring.launch.cluster.node"]


@pytest.fixture
def spawn():
    def end(process):
        with suppress(psutil.Error):
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.Error):
                    member.kill()

    def start(command, variables):
        started = subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE, text=True)
        cleanup.enter_context(started)
        cleanup.callback(lambda: started.poll() is None and end(started))
        return started

    with ExitStack() as cleanup:
        yield start


def ended(process):
    said = process.communicate(timeout=PATIENCE)[1]
    assert "Traceback" not in said, said
    return process.returncode, said


def pod_of(launch, tmp_path, player, *settings):
    launch("cluster=kubernetes", f"cluster.mount={tmp_path}", *evaluation(player), *settings)
    return pods(objects()[0])[0]


def test_a_pod_gets_its_overrides_as_typed_and_a_secret_by_reference(launch, spawn, tmp_path):
    text = f"{AWKWARD} $(HF_HOME) $$(HF_HOME)"
    secret = ["cluster.secrets.MY_KEY=vault/key", "target.body.api_key=${oc.env:MY_KEY}"]
    pod = pod_of(launch, tmp_path, "witness", f"wandb.project={quoted(text)}", *secret)
    assert ended(spawn(container(pod)["command"], environment(pod, vault="hunter2hunter2")))[0] == 0
    assert yaml.safe_load(Path("run/config.yaml").read_text())["wandb"]["project"] == text
    assert not Path("hacked").exists()
    assert not any("hunter2" in file.read_text() for file in Path("run").iterdir())


def test_sigterm_to_the_agent_alone_stops_the_run(launch, spawn, tmp_path):
    pod = pod_of(launch, tmp_path, "held")
    agent = spawn(container(pod)["command"], environment(pod))
    wait_until(Path("asked").exists)
    agent.terminate()
    code, said = ended(agent)
    assert code == 130 and "The same command resumes" in said


def test_a_killed_driver_is_a_failed_run_and_its_orphans_are_ended(launch, spawn, tmp_path):
    pod = pod_of(launch, tmp_path, "doomed_parent")
    assert ended(spawn(container(pod)["command"], environment(pod)))[0] == 3
    assert not psutil.pid_exists(int(Path("orphan").read_text()))


ORDER = Order(("eval",), 2, 1, 0, 1).encoded()


@pytest.mark.parametrize(
    ("role", "order", "code", "cause"),
    [
        ("alone", "[]", 2, "does not hold a job"),
        ("alone", json.dumps({"version": 2}), 2, "format version 2"),
        ("head 127.0.0.1:{port}", ORDER, 2, "RAY_AUTH_TOKEN is not set"),
        ("--interface=absent0 address 127.0.0.1", ORDER, 2, "set cluster.interface to one of lo"),
        ("worker 127.0.0.1:{port}", ORDER, 3, "did not answer within cluster.start_timeout=1 s"),
    ],
)
def test_an_agent_that_cannot_start_says_why(spawn, role, order, code, cause):
    command = [*AGENT, *role.format(port=free_port("127.0.0.1")).split()]
    outcome = ended(spawn(command, {"SPARRING_JOB": order, "RAY_AUTH_TOKEN": ""}))
    assert outcome[0] == code and cause in outcome[1]


@pytest.mark.stack
@pytest.mark.xdist_group("commands")
def test_each_ray_pods_hook_stops_the_entrypoint_and_waits_for_it(launch, spawn, tmp_path):
    launch("cluster=kubernetes", f"cluster.mount={tmp_path}", "cluster.nodes=2", "hardware.device=cpu")
    worker = pods(objects()[0])[1]
    head = pod_of(launch, tmp_path, "held", "cluster.kind=RayJob")
    port = free_port("127.0.0.1")
    kuberay = {"RAY_ADDRESS": f"127.0.0.1:{port}", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "a" * 64}
    with tempfile.TemporaryDirectory(prefix="sp", dir="/tmp", ignore_cleanup_errors=True) as temp:
        on_head = environment(head) | kuberay | {"TMPDIR": temp}
        on_worker = environment(worker) | kuberay | {"TMPDIR": str(tmp_path)}
        options = ["--head", f"--port={port}", "--include-dashboard=false", "--num-cpus=1", f"--temp-dir={temp}"]
        ray = spawn([sys.executable, "-m", "sparring.launch.cluster.ray_node", "start", "127.0.0.1", *options], on_head)
        wait_until(lambda: listens(kuberay["RAY_ADDRESS"]) or ray.poll() is not None)

        for pod, variables in ((worker, on_worker), (head, on_head)):
            hook = container(pod)["lifecycle"]["preStop"]["exec"]["command"]
            entrypoint = spawn(objects()[0]["spec"]["entrypoint"].split(), on_head)
            wait_until(lambda: Path("asked").exists() or entrypoint.poll() is not None)  # noqa: B023
            (driver,) = psutil.Process(entrypoint.pid).children()
            assert driver.cmdline()[-1] == f"ray.address='127.0.0.1:{port}'"
            assert ended(spawn(hook, variables))[0] == 0
            assert not driver.is_running()
            assert ended(entrypoint)[0] == 130
            assert ended(spawn(hook, variables))[0] == 0  # with nothing left to stop
            Path("asked").unlink()
        ray.terminate()
        ray.communicate()
