"""Checks a run, and settles its `auto` values, before any engine starts. The quick checks come first."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sparring.evaluation.gate import Bound
from sparring.evaluation.held_out import held_out_names
from sparring.launch.task_loader import load_task, try_out
from sparring.rl.config import SeatConfig, TrainConfig
from sparring.rl.schedule import Scenarios
from sparring.rollout.conversation import Seat, Turn, Voice
from sparring.rollout.errors import InputError
from sparring.rollout.models import ChatModel, check_split, context_of, describe_model, fetch_weights, load_template
from sparring.rollout.reasoning import ReasoningTags
from sparring.tasks.base import Task


def installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def check(config: TrainConfig, task: Task | None = None) -> tuple[TrainConfig, Task]:
    """Returns the config with absolute paths, since workers run in other folders, and its task."""
    config = replace(
        config,
        out=str(_absolute(config.out)),
        data=config.data and str(_absolute(config.data)),
        target=_with_absolute_model(config.target),
        simulator=_with_absolute_model(config.simulator),
    )
    if config.gate:
        _check_gate(config)
    task = task or load_task(config)
    try_out(task)
    if missing := [package for package in ("ray", "torch", "transformers", "verl") if not installed(package)]:
        raise InputError(f"training needs {', '.join(missing)}: install Sparring with its `train` extra")
    if config.engine.name == "sglang" and not installed("sglang"):
        raise InputError("engine=sglang needs Sparring's `sglang` extra; engine=transformers does without it")
    if config.engine.name == "auto":
        config = replace(
            config, engine=replace(config.engine, name="sglang" if installed("sglang") else "transformers")
        )
    for seat in config.model_seats:
        own = config.seat(seat)
        if own.tensor_parallel > 1 and config.engine.name == "transformers":
            raise InputError(f"{seat}.tensor_parallel is {own.tensor_parallel}, but only SGLang can split a model")
        with _about(seat):
            folder = describe_model(own.model)
            context_of(folder, own.context)
            check_split(folder, own.tensor_parallel)
    return config, task


def load_models(config: TrainConfig, task: Task) -> dict[Seat, ChatModel]:
    models = {}
    scenario = Scenarios(task, config.seed).held_out(1)[0]
    for seat in config.model_seats:
        own = config.seat(seat)
        with _about(seat):
            folder = fetch_weights(own.model)
            template = load_template(folder, own.template_options, ReasoningTags(*own.reasoning_tags))
        models[seat] = ChatModel(folder, template, context_of(folder, own.context))
        opening = Turn(Voice.SYSTEM, scenario.system if seat is Seat.TARGET else scenario.brief)
        if (needed := len(template.prompt(seat, [opening]))) >= models[seat].context:
            raise InputError(f"{seat}.context is {models[seat].context}, but its first prompt has {needed} tokens")
    return models


def settle_hardware(config: TrainConfig, gpus: int) -> TrainConfig:
    device = config.hardware.device if config.hardware.device != "auto" else "cuda" if gpus else "cpu"
    dtype = config.hardware.dtype if config.hardware.dtype != "auto" else "float32" if device == "cpu" else "bfloat16"
    config = replace(config, hardware=replace(config.hardware, device=device, dtype=dtype))
    sync = config.engine.sync if config.engine.sync != "auto" else "disk" if config.on_one_cpu_machine else "broadcast"
    return replace(config, engine=replace(config.engine, sync=sync))


def _with_absolute_model(seat: SeatConfig) -> SeatConfig:
    folder = _absolute(seat.model)
    return replace(seat, model=str(folder)) if folder.is_dir() else seat


def _absolute(path: str) -> Path:
    try:
        found = Path(path).expanduser().resolve()
        found.exists()
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is not a usable path: {error}") from None
    return found


def _check_gate(config: TrainConfig) -> None:
    known = {*held_out_names(config.eval.runs), *(f"logprob_gap/{seat}" for seat in config.model_seats)}
    for metric in (Bound.parse(bound).metric for bound in config.gate):
        if not known & {metric, f"after/{metric}"}:
            raise InputError(
                f"gate: the run will have no figure named {metric}; one that it has is sharded/performance"
            )


@contextmanager
def _about(seat: Seat) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{seat}.model: {error}") from None
