"""Hydra stops here: overrides go in, and a checked `TrainConfig` comes out."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import TypeAdapter, ValidationError

from sparring.evaluation.tracking import without_secrets
from sparring.rl.config import TrainConfig
from sparring.rollout.errors import InputError

_ADAPTER = TypeAdapter(TrainConfig)
_PATH_KEYS = ("out", "data", "target.model", "simulator.model", "task.held_out_data")
_OPEN_SECTION = re.compile(r"(engine\.options|learner\.options\.\w+|(target|simulator)\.template_options)\.")


def load_config(overrides: Sequence[str] = (), *, config_dir: str | Path | None = None) -> TrainConfig:
    """The config that `sparring train` would run with these overrides. `config_dir` holds groups of your own."""
    search = []
    if config_dir is not None:
        if not Path(config_dir).is_dir():
            raise InputError(f"--config-dir {config_dir} is not a folder")
        search = [f"hydra.searchpath=[{quoted(f'file://{Path(config_dir).resolve()}')}]"]
    ConfigStore.instance().store(name="train_defaults", node=as_mapping(TrainConfig()))
    with _explained(overrides), initialize_config_module("sparring.configs", version_base="1.3"):
        settings = OmegaConf.to_container(compose("train", [*search, *map(tidy, overrides)]), resolve=True)
    try:
        config = _ADAPTER.validate_python(settings)
    except ValidationError as error:
        raise InputError("\n".join(map(_complaint, error.errors()))) from None
    return replace(config, task=_with_task_file_found(config.task, config_dir))


def as_mapping(config: TrainConfig) -> dict[str, Any]:
    mapping: dict[str, Any] = _ADAPTER.dump_python(config, mode="json")
    return mapping


def as_yaml(config: TrainConfig) -> str:
    return yaml.safe_dump(without_secrets(as_mapping(config)), sort_keys=False)


def flatten(mapping: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in mapping.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def tidy(override: str) -> str:
    """Spares the user two of Hydra's rules: quoting a path with odd characters, and `+` before a passed-on option."""
    key, _, value = override.partition("=")
    if _OPEN_SECTION.match(key):
        return f"++{override}"
    if key not in _PATH_KEYS or value.startswith(("'", '"')):
        return override
    try:
        parsed = OverridesParser.create().parse_override(override)
        as_typed = parsed.is_sweep_override() or parsed.value() in (value, None)
    except HydraException:
        as_typed = False
    return override if as_typed and not ("," in value and Path(value).exists()) else f"{key}={quoted(value)}"


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


@contextmanager
def _explained(overrides: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
        message = str(error).partition("Config search path:")[0].strip() or str(error.__cause__)
        if unknown := re.match(r"Could not override '([^']+)'\.\s+To append", message):
            known = flatten(as_mapping(TrainConfig()))
            close = difflib.get_close_matches(unknown[1], known, n=1, cutoff=0.7)
            hint = f"Did you mean {close[0]}?" if close else "`sparring train --help` lists the settings."
            message = f"{unknown[1]} is not a setting. {hint}"
        elif bare := [override for override in overrides if "=" not in override and not override.startswith("~")]:
            message = f"{bare[0]!r} is not of the form key=value"
        raise InputError(message) from None


def _complaint(error: Any) -> str:
    key, cause = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
    if error["type"] in ("unexpected_keyword_argument", "extra_forbidden"):
        return f"{key} is not a setting. `sparring train --help` lists the settings."
    if error["type"] == "value_error":
        return f"{key}: {cause}" if key else cause
    return f"{key} is {error['input']!r}, but {cause.replace('Input', 'it', 1).replace('String', 'it', 1)}"


def _with_task_file_found(task: dict[str, Any], config_dir: str | Path | None) -> dict[str, Any]:
    """A task's Python file is looked for beside its YAML file, then in the config folder, then in the current one."""
    file, _, name = str(task.get("class", "")).rpartition(":")
    if not file.endswith(".py"):
        return task
    folders = [Path(config_dir) / "task", Path(config_dir)] if config_dir is not None else []
    found = next((folder / file for folder in folders if (folder / file).is_file()), Path(file))
    return task | {"class": f"{found.resolve()}:{name}"}
