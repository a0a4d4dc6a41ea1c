"""Training on two nodes of a real Slurm, each in namespaces of its own."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from sparring.evaluation.run_folder import RunFolder
from tests.cluster.slurm import wait_until
from tests.coin_task import overrides

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("commands")]

WARMUP, STEPS = 2 + 1, 2 + 1 + 18
JOIN = """
import json, sys, ray
ray.init(address=sys.argv[1], log_to_driver=False)
print(json.dumps({node["NodeManagerAddress"]: node["Resources"]["CPU"] for node in ray.nodes()}))
"""


def training(tiny, **changes):
    settings = {"out": "run", "engine": "transformers", "warmup.steps": 2, "schedule.rounds": 3, "cluster.cpus": 2}
    return overrides(tiny, **settings | changes)


def await_steps(slurm, job, run, count):
    def reached():
        assert slurm.job(job)["JobState"] in ("PENDING", "RUNNING", "COMPLETING"), log_of(run, job)
        return len(list(run.metrics())) >= count

    wait_until(reached)


def log_of(run, job):
    return "".join(file.read_text() for file in run.path.glob(f"slurm-{job}.log"))


def named(processes, part):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            found += [process] if part in " ".join(process.cmdline()) else []
    return found


def check_finished(slurm, job, run, restarts):
    assert slurm.ended(job) == ("COMPLETED", 0, restarts), log_of(run, job)
    assert [line["step"] for line in run.metrics()] == list(range(1, STEPS + 1))
    assert all((run.path / "models" / seat / "config.json").is_file() for seat in ("target", "simulator"))
    assert slurm.job_processes() == []


@pytest.mark.parametrize("nodes", [2, 1])
def test_a_preempted_job_checkpoints_requeues_and_loses_no_step(slurm, tiny, tmp_path, nodes):
    run = RunFolder(tmp_path / "run")
    changes = {"learner.ranks": nodes, "learner.nodes": nodes, "learner.checkpoint_every": 1000, "cluster.retries": 0}
    job = slurm.launch(tmp_path, *training(tiny, **changes, **{"cluster.cpus": 1}))
    await_steps(slurm, job, run, WARMUP + 1)
    (driver,) = named(slurm.job_processes(), "-m sparring train")
    driver.suspend()  # so that it cannot finish first; Slurm sends SIGCONT ahead of its SIGTERM
    assert sum(bool(named(slurm.job_processes(node), "ray::Learner")) for node in ("node1", "node2")) == nodes
    token = driver.environ()["RAY_AUTH_TOKEN"]
    assert not named(slurm.job_processes(), token)

    urgent = ["--partition=urgent", "--nodes=2", "--exclusive", f"--output={os.devnull}", "--wrap=true"]
    assert slurm.ended(slurm.run("sbatch", "--parsable", *urgent).stdout.strip()) == ("COMPLETED", 0, 0)
    before = list(run.metrics())
    assert WARMUP < len(before) < STEPS and "stopped by a signal; requeueing" in log_of(run, job)

    check_finished(slurm, job, run, restarts=1)
    assert f"resuming after step {len(before)} " in log_of(run, job)
    assert list(run.metrics())[: len(before)] == before
    assert not [file for file in run.path.rglob("*") if file.is_file() and token.encode() in file.read_bytes()]


@pytest.mark.parametrize(("lost", "no_kill", "restarts"), [("node1", False, 1), ("node2", True, 0)])
def test_a_job_that_loses_a_node_is_requeued_or_with_no_kill_goes_on(slurm, tiny, tmp_path, lost, no_kill, restarts):
    run = RunFolder(tmp_path / "run")
    changes = {"cluster.nodes": 2, "cluster.no_kill": no_kill, "placement.target": 1, "learner.checkpoint_every": 2}
    job = slurm.launch(tmp_path, *training(tiny, **changes, **{"placement.learners": 0}))
    await_steps(slurm, job, run, WARMUP + 3)
    assert slurm.job(job)["BatchHost"] == "node1" and named(slurm.job_processes("node2"), "ray::EngineHost")
    with slurm.powered_off(lost):
        wait_until(lambda: slurm.job(job)["JobState"] != "RUNNING")
    check_finished(slurm, job, run, restarts)


def test_ray_has_the_allocation_wants_the_token_and_is_cleared_away(slurm, tiny, tmp_path):
    run, gate = RunFolder(tmp_path / "run"), f"{Path(__file__).with_name('players.py')}:held"
    settings = ["command=eval", "task=coin", f"target.function={gate}", f"simulator.model={tiny['simulator']}"]
    settings += ["limit=1", "runs=1", "protocols=sharded", "simulator.max_tokens=4", "engine=transformers"]
    cluster = ["cluster.nodes=2", "cluster.cpus=3", "cluster.interface=fabric"]
    job = slurm.launch(tmp_path, *settings, *cluster, "hardware.device=cpu", "out=run")
    wait_until(lambda: (tmp_path / "asked").exists() or slurm.job(job)["JobState"] == "FAILED")
    assert (tmp_path / "asked").exists(), log_of(run, job)
    (driver,) = named(slurm.job_processes(), "-m sparring eval")
    address = re.search(r"its head is (\S+)", log_of(run, job))[1]
    temps = {re.search(r"--temp-dir=(\S+)", " ".join(p.cmdline()))[1] for p in named(slurm.job_processes(), "e start")}
    assert len(temps) == 2 and not named(slurm.job_processes(), "dashboard/dashboard.py")

    def join(**variables):
        variables |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_py_gcs_connect_timeout_s": "5"}
        return slurm.run(sys.executable, "-c", JOIN, address, on="node2", check=False, **variables)

    member = join(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=driver.environ()["RAY_AUTH_TOKEN"])
    assert json.loads(member.stdout.splitlines()[-1]) == {"10.213.0.1": 3, "10.213.0.2": 3}
    stranger = join(RAY_AUTH_MODE="disabled")
    assert stranger.returncode and "token" in (stranger.stdout + stranger.stderr).lower()

    (tmp_path / "answer").touch()
    assert slurm.ended(job) == ("COMPLETED", 0, 0), log_of(run, job)
    assert slurm.job_processes() == [] and not any(Path(temp).exists() for temp in temps)
