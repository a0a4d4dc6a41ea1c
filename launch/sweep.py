"""`--multirun`: one run for each combination of the listed values, each in its own folder under `out`."""

import itertools
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from sparring.evaluation.screen import show
from sparring.launch.compose import load_config, quoted, tidy
from sparring.rollout.errors import InputError
from sparring.rollout.secrets import SECRET_NAME, without_secrets
from sparring.rollout.seeds import derive_seed

_LONGEST_NAME = 100


def expand(overrides: Sequence[str], config_dir: str | None, command: str = "train") -> list[list[str]]:
    """Each run's overrides. A folder is named for the values that differ, so that a changed sweep still resumes."""
    choices = [list(_values(override, command)) for override in overrides]
    runs = []
    for combination in itertools.product(*choices):
        label = ",".join(
            _harmless(chosen) for chosen, among in zip(combination, choices, strict=True) if len(among) > 1
        )
        out = Path(load_config(combination, config_dir=config_dir, command=command).out)
        out /= _folder_name(label or "run")
        runs.append([*combination, f"out={quoted(str(out))}"])
    return runs


def run_sweep(overrides: Sequence[str], config_dir: str | None, command: str, check: Callable[[Any], object]) -> int:
    """Checks every member first, then runs each in a process of its own. Returns the worst exit code."""
    runs = expand(overrides, config_dir, command)
    for run in runs:
        check(load_config(run, config_dir=config_dir, command=command))
    program = [sys.executable, "-P", "-m", "sparring", command, *(["--config-dir", config_dir] if config_dir else [])]
    codes = []
    for number, run in enumerate(runs, start=1):
        show(f"Run {number} of {len(runs)}: {run[-1]}")
        with subprocess.Popen([*program, *run]) as member:
            try:
                codes.append(member.wait())
            except KeyboardInterrupt:
                member.terminate()
                member.wait()
                raise
    for run, code in zip(runs, codes, strict=True):
        if code not in (0, 1):
            show(f"sparring: the run with {run[-1]} failed. The same command takes it up again.", error=True)
    return max(code if code >= 0 else 3 for code in codes)


def _values(override: str, command: str) -> Iterator[str]:
    try:
        parsed = OverridesParser.create().parse_override(tidy(override, command))
        values = list(parsed.sweep_string_iterator()) if parsed.is_sweep_override() else None
    except HydraException as error:
        raise InputError(f"{override}: {error}") from None
    if values == []:
        raise InputError(f"{override} lists no values")
    if values is None:
        yield override
    else:
        yield from (f"{override.partition('=')[0]}={value}" for value in values)


def _harmless(override: str) -> str:
    """Without its secrets, yet unlike every other."""
    key = override.partition("=")[0]
    shown = f"{key}=" if SECRET_NAME.search(key.rpartition(".")[2]) else without_secrets(override)
    return shown if shown == override else f"{shown}{derive_seed(override):x}"


def _folder_name(label: str) -> str:
    name = re.sub(r"[^\w.,=+-]", "_", label)
    return name if name == label and len(name) <= _LONGEST_NAME else f"{name[-_LONGEST_NAME:]}-{derive_seed(label):x}"
