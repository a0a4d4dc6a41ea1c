"""A whole GRPO step on `orders`, against the script: `sparring train`, and TRL on the same users."""

import json
import shutil
import sys
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.speed.bench import HERE, Bench, Result, ratios
from sparring.evaluation.run_folder import RunFolder

PARTIAL_CREDIT = 0.75  # as in the duel; without it, more groups are dead, which only Sparring skips


def trained(bench: Bench) -> RunFolder:
    """A run of one step more than is timed, after its warm-up."""
    run = RunFolder(bench.out / "train")
    if run.summary() is None:
        shutil.rmtree(run.path, ignore_errors=True)
        game = [
            "user=scripted",
            f"reward.partial_credit={PARTIAL_CREDIT}",
            f"schedule.target_steps={bench.repeats + 1}",
        ]
        hardware = [f"hardware.device={bench.device}", f"hardware.dtype={bench.dtype}"]
        bench.sparring(
            "train",
            f"target.model={bench.model}",
            *game,
            *hardware,
            "eval.scenarios=1",
            "eval.runs=1",
            f"out={run.path}",
        )
    return run


def warmed_model(run: RunFolder) -> Path:
    return run.path / "checkpoints/target-warm/model"


def steps_of(run: RunFolder) -> list[list[dict[str, Any]]]:
    """Each step's conversations, group by group."""
    steps: dict[int, list[dict[str, Any]]] = {}
    for record in run.conversations():
        if record["stage"] == "train":
            steps.setdefault(record["step"], []).append(record)
    return list(steps.values())


def measure(bench: Bench) -> list[Result]:
    shutil.rmtree(bench.out / "train", ignore_errors=True)  # both sides are timed now
    run, times = trained(bench), bench.out / "trl-seconds.json"
    peer = [sys.executable, "-m", "benchmarks.speed.peers.trl_trainer", run.path, bench.dtype, times]
    bench.run(*peer, environment={"PYTHONPATH": f"{bench.peers / 'trl'}:{HERE.parents[1]}"})
    lines = [line for line in run.metrics() if line["phase"] == "rl"][1:]
    ours, theirs = [line["seconds"] for line in lines], json.loads(times.read_text())[1:]
    dead = fmean(line["dead_groups"] for line in lines)
    detail = f"{median(ours):.1f} s against {median(theirs):.1f}; {dead:.0%} of groups dead"
    return [Result("A whole GRPO step", "TRL's `GRPOTrainer`", ratios(theirs, ours), least=2, detail=detail)]
