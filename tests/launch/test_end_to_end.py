"""`sparring train` as a user runs it: its own process, its own Ray, real engines and verl, on tiny models."""

import contextlib
import importlib.util
import json
import socket

import pytest
from transformers import AutoTokenizer

from sparring.evaluation.run_folder import RunFolder
from sparring.launch.ray_session import local_environment, ray_session
from tests.coin_task import overrides
from tests.endpoint_server import serve
from tests.stack.reference import load

pytestmark = [pytest.mark.stack, pytest.mark.xdist_group("commands")]

needs_sglang = pytest.mark.skipif(importlib.util.find_spec("sglang") is None, reason="SGLang is not installed")


@needs_sglang
def test_a_run_on_sglang_is_interrupted_leaves_no_process_resumes_and_exports_both_models(start, tiny, tmp_path):
    temp = tmp_path / ("t" * max(1, 89 - len(str(tmp_path))))
    temp.mkdir()
    changes = {"out": "run", "schedule.rounds": 3, "wandb.mode": "auto", "target.lora_rank": 4}
    settings, run = overrides(tiny, **changes), RunFolder(tmp_path / "run")
    first = start(*settings, TMPDIR=str(temp), WANDB_API_KEY="hunter2" * 6)
    first.wait_until(lambda: sum(line["phase"] == "rl" for line in run.metrics()) >= 4)
    assert any("sglang" in process.name() for process in first.processes())
    first.interrupt()
    assert "engine: sglang" in first.ends_with(130)

    output = start(*settings).ends_with(0)
    metrics = run.summary()["metrics"]
    assert "resuming after step" in output
    assert "pid=" not in output
    assert [line["step"] for line in run.metrics()] == list(range(1, 16 + 7 + 18 + 1))
    assert {
        "before/sharded/performance",
        "after/full/aptitude",
        "after/pass^2",
        "gain/warmup/sharded",
    } <= metrics.keys()
    met = [record for record in run.conversations() if record["stage"] == "users"]
    assert {(one["protocol"], len(one["turns"])) for one in met} == {("terse", 3), ("long", 7), ("single_turn", 3)}
    assert len(met) == 3 * 4 * 2 and "Held-out users" in output
    assert metrics["held_out/worst"] == min(metrics["held_out/users/terse"], metrics["held_out/users/long"])
    assert run.summary()["work"]["target"]["conversations"] == 9 * 4 * 4
    for seat, original in tiny.items():
        folder = run.path / "models" / seat
        assert 0 < metrics[f"logprob_gap/{seat}"] < 1e-3
        assert any("grad_norm" in line for line in run.metrics() if (line["seat"], line["phase"]) == (seat, "rl"))
        assert (
            not load(folder).model.layers[0].mlp.up_proj.weight.equal(load(original).model.layers[0].mlp.up_proj.weight)
        )
        assert (
            AutoTokenizer.from_pretrained(folder).chat_template == AutoTokenizer.from_pretrained(original).chat_template
        )
    assert (run.path / "report.html").stat().st_size > 10_000
    assert list((run.path / "wandb").glob("offline-run-*"))
    assert not any(b"hunter2" in file.read_bytes() for file in run.path.rglob("*") if file.is_file())

    assert "gate failed: pass^1>1" in start(*settings, 'gate=["pass^1>1"]').ends_with(1)  # finished: nothing reruns


def test_two_runs_share_a_host_whose_default_ports_are_taken(start, tiny, tmp_path):
    """One is a sweep with a relative data path and both seats frozen; the other fails on the way."""
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "coins.json").write_text(json.dumps({"scenarios": 3}))
    light = {"engine": "transformers", "user": "scripted"}
    with contextlib.ExitStack() as ports:
        for port in (6379, 8265, 29500, 52365):
            with contextlib.suppress(OSError):
                ports.enter_context(socket.create_server(("127.0.0.1", port)))
        frozen = {"schedule.target_steps": 0, "data": "data/coins.json", "seed": "0,1"}
        sweep = start("--multirun", *overrides(tiny, out="sweep", **light, **frozen))
        failing = start(*overrides(tiny, out="failing", **light, **{"task.break_after": 60}))
        assert "OSError: the checker broke" in failing.ends_with(3)
        sweep.ends_with(0)
    for seed in (0, 1):
        run = RunFolder(tmp_path / "sweep" / f"seed={seed}")
        assert (run.summary()["seed"], run.summary()["held_out"]["scenarios"]) == (seed, 3)
        assert "LearnerWorker" not in (run.path / "train.log").read_text()
    assert "LearnerWorker" in (tmp_path / "failing" / "train.log").read_text()


def test_a_run_joins_a_given_ray_and_leaves_it_running_and_free(start, tiny, tmp_path):
    """The target trains against an endpoint, and the run's folder is then evaluated as a model."""
    import ray

    with ray_session(None), serve(lambda _: "red") as user:
        shared = {"engine": "transformers", "ray.address": ray.get_runtime_context().gcs_address}
        settings = overrides(tiny, out="run", **shared, **{"simulator.url": user.url})
        assert "so it is frozen" in start(*settings, **local_environment()).ends_with(0)
        settings = ["task=coin", "target.model=run", "target.max_tokens=4", "out=eval", "wandb.mode=disabled"]
        start(*settings, *map("=".join, shared.items()), command="eval", **local_environment()).ends_with(0)
        assert (
            ray.get(ray.remote(num_cpus=ray.cluster_resources()["CPU"])(lambda: "free").remote(), timeout=60) == "free"
        )
    assert "sync: broadcast" in (tmp_path / "run" / "config.yaml").read_text()
    assert [path.name for path in (tmp_path / "run" / "models").iterdir()] == ["target"]
    evaluated = RunFolder(tmp_path / "eval").summary()
    assert user.answered and evaluated["players"]["target"] == str(tmp_path / "run" / "models" / "target")
    assert evaluated["metrics"]["sharded/conversations"] == 24 and evaluated["metrics"]["tokens/target/prompt"] > 0
