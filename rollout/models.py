"""Finds a chat model's files and checks them. The quick checks import no `transformers`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.rollout.errors import InputError
from sparring.rollout.reasoning import ReasoningTags
from sparring.rollout.template import ChatTemplate

DEFAULT_CONTEXT = 4096

DESCRIPTIONS = ("*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken", "*.py")
"""A model's files other than its weights."""


@dataclass(frozen=True)
class ChatModel:
    path: Path
    template: ChatTemplate
    context: int


def describe_model(name: str) -> Path:
    """The folder of a local or Hugging Face model, checked to be a chat model. Weights are not yet downloaded."""
    folder = Path(name).resolve() if Path(name).is_dir() else _download(name, [*DESCRIPTIONS])
    if not (folder / "config.json").is_file():
        raise InputError(f"{name} has no config.json, so it is not a model in Hugging Face format")
    _read(folder / "config.json")
    in_file = (folder / "chat_template.jinja").is_file() or _read(folder / "chat_template.json")
    if not (in_file or _read(folder / "tokenizer_config.json").get("chat_template")):
        raise InputError(f"{name} has no chat template; use an instruction-tuned model, or add a chat_template.jinja")
    return folder


def fetch_weights(name: str) -> Path:
    from safetensors import SafetensorError, safe_open

    folder = Path(name).resolve() if Path(name).is_dir() else _download(name, [*DESCRIPTIONS, "model*.safetensors"])
    index = folder / "model.safetensors.index.json"
    places = _read(index).get("weight_map", {})
    if not (isinstance(places, dict) and all(isinstance(place, str) for place in places.values())):
        raise InputError(f"{index}: `weight_map` must give a file's name for each tensor")
    shards = set(places.values())
    for file in (folder / shard for shard in sorted(shards or {"model.safetensors"})):
        if not file.is_file():
            raise InputError(f"{name} lacks {file.name}; weights must be in safetensors format")
        try:
            safe_open(file, framework="numpy")
        except (SafetensorError, OSError) as error:
            raise InputError(f"{file} cannot be read: {error}") from None
    return folder


def check_split(folder: Path, tensor_parallel: int) -> None:
    heads = _count(folder, "num_attention_heads") or tensor_parallel
    if heads % tensor_parallel:
        raise InputError(f"its {heads} attention heads do not divide by a tensor_parallel of {tensor_parallel}")


def context_of(folder: Path, wanted: int | None) -> int:
    most = _count(folder, "max_position_embeddings") or _count(folder, "n_positions")
    if wanted and most and wanted > most:
        raise InputError(f"the model has {most} positions, too few for a context of {wanted}")
    return wanted or min(most or DEFAULT_CONTEXT, DEFAULT_CONTEXT)


def load_template(folder: Path, options: Mapping[str, Any], tags: ReasoningTags, trusted: bool = False) -> ChatTemplate:
    """Only a model that is `trusted` may run code of its own."""
    from transformers import CONFIG_MAPPING, AutoTokenizer

    config = _read(folder / "config.json")
    if config.get("auto_map") and config.get("model_type") not in CONFIG_MAPPING and not trusted:
        raise InputError(
            f"{folder} needs its own Python code to be run; set the seat's trust_remote_code if you trust it"
        )
    ends = [_read(folder / file).get("eos_token_id") for file in ("config.json", "generation_config.json")]
    stop_ids = [token for end in ends if end is not None for token in (end if isinstance(end, list) else [end])]
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=trusted)
        return ChatTemplate(tokenizer, stop_ids=stop_ids, options=options, tags=tags)
    except Exception as error:  # a template is a program, and may fail in any way
        raise InputError(f"the tokenizer or chat template in {folder} cannot be used: {error}") from None


def _count(folder: Path, key: str) -> int | None:
    """A size from the config of the model's text part."""
    file = folder / "config.json"
    config = _read(file)
    config = config.get("text_config") or config
    if not isinstance(config, dict):
        raise InputError(f"{file}: `text_config` must be a JSON object")
    count = config.get(key)
    if count is not None and type(count) is not int:
        raise InputError(f"{file}: `{key}` is {count!r}, but it must be a whole number")
    return count


def _read(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes()) if file.is_file() else {}
    except (ValueError, OSError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{file} must hold a JSON object")
    return content


def _download(name: str, patterns: list[str]) -> Path:
    if name.startswith(("/", ".", "~")) or Path(name).exists():
        raise InputError(f"{name} is not a folder")
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        return Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns=["*/*"]))
    except Exception as error:  # the hub's client has many kinds, and each means the same to the user
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} is neither a folder nor a model that the Hugging Face hub gave: {cause}") from None
