"""Builds the task that a config names: `task.class` is `package.module:Class` or `file.py:Class`."""

import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from sparring.rl.config import TrainConfig
from sparring.rl.schedule import Scenarios
from sparring.rollout.errors import InputError
from sparring.rollout.seeds import derive_seed
from sparring.tasks.base import Scenario, Split, Task


def load_task(config: TrainConfig) -> Task:
    """The task's other keys go to its constructor, and so does `data`."""
    options = dict(config.task)
    reference = str(options.pop("class", ""))
    home, _, name = reference.rpartition(":")
    if not home:
        raise InputError(f"task.class is {reference!r}, but it must be like my_task.py:MyTask or my.module:MyTask")
    with _blamed_on(reference):
        kind = getattr(_import(home), name, None)
    if not (inspect.isclass(kind) and issubclass(kind, Task)):
        raise InputError(f"task.class: {home} has no subclass of sparring.Task named {name}")
    data = inspect.signature(kind).parameters.get("data")
    if config.data is not None and data is None:
        raise InputError(f"data={config.data} was given, but the task {name} reads no file; did you mean task=sharded?")
    if config.data is None and data is not None and data.default is data.empty:
        raise InputError(f"the task {name} reads its scenarios from a file: add data=FILE")
    with _blamed_on(reference):
        return kind(**options, **({} if config.data is None else {"data": config.data}))


def try_out(task: Task) -> None:
    """Calls the task as a run will, so that its mistakes show before any engine starts."""
    with _blamed_on(type(task).__name__):
        for split in Split:
            if task.size(split) == 0:
                raise InputError(f"the task {type(task).__name__} has no {split} scenarios")
            scenario = task.scenario(split, 0)
            if not isinstance(scenario, Scenario) or not scenario.facts or isinstance(scenario.facts, str):
                raise InputError(f"{type(task).__name__}.scenario must return a Scenario with a tuple of facts")
            if task.size(split) != 1 and task.scenario(split, 1).id == scenario.id:
                raise InputError(f"{type(task).__name__}.scenario gave two scenarios the id {scenario.id!r}")
            if not 0 <= task.score(scenario, "Hello.") <= 1:
                raise InputError(f"{type(task).__name__}.score must return a number from 0 to 1")
        if Scenarios(task, 0).fingerprint() != Scenarios(task, 0).fingerprint():
            raise InputError(f"{type(task).__name__} gave different scenarios or scripts for the same arguments")


def _import(home: str) -> ModuleType:
    if not home.endswith(".py"):
        return importlib.import_module(home)
    spec = importlib.util.spec_from_file_location(f"sparring_task_{derive_seed(home):x}", home)
    if not Path(home).is_file() or spec is None or spec.loader is None:
        raise InputError(f"task.class names the file {home}, which does not exist")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def _blamed_on(task: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f" ({frame.filename}, line {frame.lineno})" if Path(frame.filename).is_file() else ""
        place = "" if frame.filename == __file__ else place
        raise InputError(f"the task {task} failed{place}: {type(error).__name__}: {error}") from None
