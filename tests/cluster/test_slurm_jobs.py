"""What a real Slurm makes of the batch script. The runs are evaluations of a function, so no Ray starts."""

import json
import sys
from pathlib import Path

import pytest
import yaml

from sparring.launch.compose import quoted
from tests.cluster.players import AWKWARD, evaluation
from tests.cluster.slurm import wait_until

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("commands")]


def test_a_job_gets_its_overrides_as_typed_its_allocation_and_keys_that_no_file_holds(slurm, tmp_path):
    out, key = tmp_path / """it's a "run" #1 %j $(touch hacked)""", "sk-0123456789abcdef"
    cluster = ["cpus=3", "gpus=1", "gpu_type=fake", "time=1:00:00", "memory=1G", "name=a #1 'b'", "env.NOTE=$(id) x"]
    cluster += [f"venv={sys.prefix}", "setup=export FROM_SETUP=$SLURM_JOB_ID", "options.comment=`id`"]
    settings = [f"out={out}", f"wandb.project={quoted(AWKWARD)}", "target.body.api_key=${oc.env:MY_KEY}"]
    job = slurm.launch(tmp_path, *evaluation("witness"), *settings, *(f"cluster.{one}" for one in cluster), MY_KEY=key)

    assert slurm.ended(job) == ("COMPLETED", 0, 0)
    assert yaml.safe_load((out / "config.yaml").read_text())["wandb"]["project"] == AWKWARD
    assert "Report:" in (out / f"slurm-{job}.log").read_text()
    assert not list(tmp_path.rglob("hacked"))
    assert {"TimeLimit": "01:00:00", "MinMemoryNode": "1G", "Comment": "`id`"}.items() <= slurm.job(job).items()
    seen = json.loads((tmp_path / "environment.json").read_text())
    expected = {"SLURM_CPUS_PER_TASK": "3", "SLURM_GPUS_ON_NODE": "1", "SLURM_JOB_NAME": "a #1 'b'", "MY_KEY": key}
    expected |= {"NOTE": "$(id) x", "FROM_SETUP": job, "RAY_AUTH_MODE": "token"}
    assert {name: seen.get(name) for name in expected} == expected
    assert Path(seen["VIRTUAL_ENV"]).samefile(sys.prefix)
    assert len(seen["RAY_AUTH_TOKEN"]) == 64
    written = "".join(file.read_text() for file in out.rglob("*") if file.is_file())
    assert key not in written and seen["RAY_AUTH_TOKEN"] not in written


def test_a_sweep_is_an_array_and_a_member_that_is_killed_is_requeued_alone(slurm, tmp_path):
    job = slurm.launch(tmp_path, "--multirun", *evaluation("doomed_once"), "seed=4,5", "out=sweep")

    assert [slurm.ended(f"{job}_{member}") for member in (1, 0)] == [("COMPLETED", 0, 1), ("COMPLETED", 0, 0)]
    for member, seed in enumerate((4, 5)):
        assert yaml.safe_load((tmp_path / f"sweep/seed={seed}/config.yaml").read_text())["seed"] == seed
        assert f"seed={seed}/report.html" in (tmp_path / f"sweep/slurm-{job}_{member}.log").read_text()


@pytest.mark.parametrize(
    ("player", "setting", "outcome"),
    [
        ("doomed", "cluster.retries=1", ("FAILED", 3, 1)),
        ("witness", "gate=sharded/performance>=2", ("FAILED", 1, 0)),
        ("missing", "cluster.check_files=false", ("FAILED", 2, 0)),
        ("witness", "cluster.setup=test -d absent", ("FAILED", 2, 0)),
    ],
)
def test_only_a_failed_run_is_retried_and_only_so_often(slurm, tmp_path, player, setting, outcome):
    assert slurm.ended(slurm.launch(tmp_path, *evaluation(player), setting, "out=run")) == outcome


def test_a_running_job_keeps_a_second_launch_out_and_scancel_is_final(slurm, tmp_path):
    job = slurm.launch(tmp_path, *evaluation("held"), "out=run")
    wait_until((tmp_path / "asked").exists)
    second = slurm.try_launch(tmp_path, *evaluation("held"), "out=run")
    assert second.returncode == 2 and "Another run is using" in second.stderr

    slurm.run("scancel", job)
    slurm.await_idle()
    state, _, restarts = slurm.ended(job)
    assert (state, restarts) == ("CANCELLED", 0)
    assert slurm.job_processes() == []


def test_a_job_is_stopped_ahead_of_its_time_limit_and_goes_on_without_using_a_retry(slurm, tmp_path):
    job = slurm.launch(tmp_path, *evaluation("held"), "out=run", "cluster.time=60", "cluster.retries=0")
    wait_until((tmp_path / "asked").exists)
    slurm.run("scontrol", "update", f"job={job}", "timelimit=5")  # what is left is now within cluster.grace
    wait_until(lambda: slurm.job(job)["Restarts"] == "1")
    slurm.run("scontrol", "update", f"job={job}", "timelimit=60")
    (tmp_path / "answer").touch()
    assert slurm.ended(job) == ("COMPLETED", 0, 1)


@pytest.mark.parametrize(
    ("setting", "cause"), [("cluster.partition=nowhere", "nvalid partition"), ("data=absent.json", "absent.json")]
)
def test_what_slurm_or_the_run_would_refuse_is_bad_input_and_queues_nothing(slurm, tmp_path, setting, cause):
    done = slurm.try_launch(tmp_path, *evaluation("witness"), setting, "out=run")
    assert done.returncode == 2 and cause in done.stderr
    assert slurm.run("squeue", "--noheader").stdout == ""
