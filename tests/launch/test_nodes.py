"""A run on two Ray nodes, each in a network namespace. The second sees neither the models nor the run folder."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from sparring.evaluation.run_folder import RunFolder
from sparring.launch.ray_session import local_environment
from tests.coin_task import CONFIG_DIR, overrides

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("faults")]

ADDRESSES = {"head": "10.77.0.1", "worker": "10.77.0.2"}  # both ends of the link are inside the namespaces
GCS = f"{ADDRESSES['head']}:6379"
PATIENCE = 600
# Its own empty folders over those that it is given, and then the command.
HIDING = 'while [ "$1" != -- ]; do mount -t tmpfs tmpfs "$1"; shift; done; shift; exec "$@"'


class Nodes:
    def __init__(self, temp):
        self.temp, self.names = temp, {node: f"{Path(temp).name}-{node}" for node in ADDRESSES}
        self.started = []
        inherited = {key: value for key, value in os.environ.items() if key not in local_environment()}
        self.environment = inherited | {
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",
            "RAY_raylet_start_wait_time_s": "180",
            "GLOO_SOCKET_IFNAME": "wire",
        }

    def run(self, node, *command, hidden=(), **variables):
        inside = ["ip", "netns", "exec", self.names[node], "sh", "-c", HIDING, "sh", *hidden, "--", *command]
        output = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(inside, env=self.environment | variables, **output)

    def start_ray(self, node, *options, hidden=()):
        program = [sys.executable, "-m", "sparring.launch.cluster.ray_node"]
        own = [ADDRESSES[node], "--num-cpus=2", f"--object-store-memory={2**28}"]
        self.started.append(self.run(node, *program, "start", *own, *options, hidden=hidden))
        while not any("raylet" in process.info["name"] for process in self.processes(node)):
            assert self.started[-1].poll() is None, self.started[-1].stdout.read()
            time.sleep(0.5)
        waiter = self.run("head", *program, "await", GCS, str(len(self.started)))
        assert waiter.wait(PATIENCE) == 0, waiter.stdout.read()

    def processes(self, node):
        found = subprocess.run(["ip", "netns", "pids", self.names[node]], capture_output=True, text=True, check=True)
        return [
            process for process in psutil.process_iter(["cmdline", "name"]) if str(process.pid) in found.stdout.split()
        ]

    def titles(self, node):
        titles = (" ".join(process.info["cmdline"] or ()) for process in self.processes(node))
        return sorted(
            name for title in titles for name in ("EngineHost", "LearnerWorker") if title.startswith(f"ray::{name}")
        )

    def kill(self, node):
        for process in self.processes(node):
            with suppress(psutil.Error):
                process.kill()


@pytest.fixture
def nodes(tmp_path_factory):
    with ExitStack() as cleanup:
        made = Nodes(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)))
        for node, name in made.names.items():
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
                pytest.skip("network namespaces need root and iproute2")
            cleanup.callback(subprocess.run, ["ip", "netns", "delete", name])
            cleanup.callback(made.kill, node)
        head, worker = made.names.values()
        commands = [f"-n {head} link add name wire type veth peer name wire netns {worker}"]
        for node, name in made.names.items():
            commands += [f"-n {name} address add {ADDRESSES[node]}/30 dev wire"]
            commands += [f"-n {name} link set dev {device} up" for device in ("lo", "wire")]
        for command in commands:
            subprocess.run(["ip", *command.split()], check=True)
        made.start_ray("head", "--head", "--include-dashboard=false", f"--temp-dir={made.temp}")
        made.start_ray("worker", f"--address={GCS}", hidden=[tmp_path_factory.getbasetemp(), made.temp])
        yield made


def test_both_seats_train_across_nodes_with_no_shared_disk_and_the_run_outlives_one(nodes, tiny, tmp_path):
    run = RunFolder(tmp_path / "run")

    def train(*more, **variables):
        changes = {"engine": "transformers", "out": run.path, "ray.address": GCS, "schedule.rounds": 3}
        settings = overrides(tiny, **changes, **{"warmup.steps": 4, "league.share": 0.25, "league.scenarios": 1})
        command = [sys.executable, "-m", "sparring", "train", "--config-dir", CONFIG_DIR, *settings, *more]
        return nodes.run("head", *command, **variables)

    for more, variables, cause in [
        (["placement.target=2"], {}, "placement.target names '2', but the cluster's nodes are: 0, "),
        (["placement.learners=1", "learner.ranks=3"], {}, "(10.77.0.2) would need 3 CPU(s), but has 2"),
        ([], {"RAY_AUTH_TOKEN": "another"}, "token"),
    ]:
        refused = train(*more, **variables)
        assert cause in (output := refused.communicate(timeout=PATIENCE)[0])
        assert refused.returncode == 2, output

    driver = train(
        "learner.ranks=2",
        "learner.nodes=2",
        "placement.learners=[1,0]",
        "placement.target=0",
        f"placement.simulator={ADDRESSES['worker']}",
    )
    deadline = time.monotonic() + PATIENCE
    while sum(line["phase"] == "rl" for line in run.metrics()) < 8:
        assert driver.poll() is None and time.monotonic() < deadline, driver.poll() and driver.stdout.read()
        time.sleep(0.05)
    assert nodes.titles("head") == nodes.titles("worker") == ["EngineHost", "LearnerWorker"]
    nodes.kill("worker")
    output = driver.communicate(timeout=PATIENCE)[0]
    assert driver.returncode == 0, output
    assert "A process or a node was lost" in output and "resuming after step" in output
    lines = list(run.metrics())
    assert [line["step"] for line in lines] == list(range(1, 2 + 4 + 18 + 1))
    for seat in tiny:
        own = [line for line in lines if (line["seat"], line["phase"]) == (seat, "rl")]
        assert any("grad_norm" in line for line in own[:3]) and any("grad_norm" in line for line in own[-3:])
        assert max(line["logprob_gap"] for line in own) < 1e-3
        assert (run.path / "models" / seat / "model.safetensors").exists()
    token = nodes.environment["RAY_AUTH_TOKEN"].encode()
    assert not any(token in file.read_bytes() for file in run.path.rglob("*") if file.is_file())
