"""A run folder's `config.yaml`, and whether a new config may carry that run on."""

from typing import Any

import yaml

from sparring.evaluation.run_folder import LOGS, SUMMARY, RunFolder, write_atomically
from sparring.evaluation.tracking import without_secrets
from sparring.launch.compose import as_mapping, as_yaml, flatten
from sparring.rl.config import TrainConfig
from sparring.rollout.errors import InputError

VERSION = 1
_NAME = "config.yaml"
_OURS = (_NAME, SUMMARY, *LOGS, "report.html", "checkpoints", "models")

# These change how the work is carried out, or how far it goes, and not what a step means.
_MAY_CHANGE = (
    "out",
    "gate",
    "concurrency",
    "schedule.rounds",
    "engine.",
    "ray.",
    "wandb.",
    "hardware.share_gpus",
    "learner.checkpoint_every",
    "learner.gradient_checkpointing",
    "learner.idle",
    "learner.micro_batch_tokens",
    "simulator.replicas",
    "simulator.tensor_parallel",
    "target.replicas",
    "target.tensor_parallel",
)


def write_config(run: RunFolder, config: TrainConfig) -> None:
    write_atomically(run.path / _NAME, f"version: {VERSION}\n{as_yaml(config)}")


def check_folder(run: RunFolder, config: TrainConfig, *, resuming: bool) -> None:
    """Refuses to overwrite what is not this run's, or to resume under settings that would make it another run."""
    stored = _stored(run)
    if stored is None:
        if taken := [name for name in _OURS if (run.path / name).exists()]:
            raise InputError(f"out={run.path} holds {taken[0]}, but is not a Sparring run; choose another folder")
        return
    if not resuming:
        if run.summary() is not None or (run.path / "models").exists():
            raise InputError(f"out={run.path} holds a finished run without its checkpoints; choose another folder")
        return
    # A setting that the stored config lacks is newer than the run, which therefore ran with its default.
    old = flatten(as_mapping(TrainConfig())) | flatten(stored)
    new = flatten(without_secrets(as_mapping(config)))
    changes = [
        f"{key} was {old.get(key)!r} and is now {new.get(key)!r}"
        for key in sorted(old.keys() | new.keys())
        if old.get(key) != new.get(key) and not key.startswith(_MAY_CHANGE) and new.get(key) != "auto"
    ]
    if changes:
        raise InputError(
            f"out={run.path} holds a run with other settings; choose another folder.\n" + "\n".join(changes)
        )


def _stored(run: RunFolder) -> dict[str, Any] | None:
    try:
        stored = yaml.safe_load((run.path / _NAME).read_bytes())
    except (OSError, yaml.YAMLError):
        return None
    if not isinstance(stored, dict) or not isinstance(stored.get("version"), int) or "schedule" not in stored:
        return None
    if stored.pop("version") > VERSION:
        raise InputError(f"{run.path / _NAME} was written by a newer Sparring; this one reads version {VERSION}")
    return stored
