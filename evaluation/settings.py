"""The sections of a config that all commands share, with their defaults and valid ranges."""

import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator
from pydantic.dataclasses import dataclass

from sparring.evaluation.gate import Bound
from sparring.tasks.dialogues.corpus import MAX_TURNS, Corpus
from sparring.tasks.personas.prompts import DEFAULT_PROMPT, checked_prompt

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"

RULES = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def _parsed(bounds: tuple[str, ...]) -> tuple[str, ...]:
    for bound in bounds:
        Bound.parse(bound)
    return bounds


Count = Annotated[int, Field(ge=0, strict=True)]
Size = Annotated[int, Field(ge=1, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True)]
Positive = Annotated[float, Field(gt=0, strict=True)]
Share = Annotated[float, Field(gt=0, le=1, strict=True)]
Fraction = Annotated[float, Field(ge=0, le=1, strict=True)]
Text = Annotated[str, Field(min_length=1)]
Bounds = Annotated[tuple[str, ...], AfterValidator(_parsed)]
Prompt = Annotated[str, AfterValidator(checked_prompt)]


@dataclass(frozen=True, config=RULES)
class SeatConfig:
    """A local model; or with `url`, the model of that name at an endpoint; or with `function`, a Python callable."""

    model: Text = DEFAULT_MODEL
    temperature: Amount = 1.0
    top_p: Share = 1.0
    max_tokens: Size = 128
    context: Annotated[int, Field(ge=16, strict=True)] | None = None  # null: the model's own, up to 4096
    template_options: dict[str, Any] = Field(default_factory=dict)
    reasoning_tags: tuple[Text, Text] = ("<think>", "</think>")
    reasoning_opened: bool = False  # of an endpoint or a function; a local model's template shows it
    replicas: Size = 1
    tensor_parallel: Size = 1
    lr: Positive = 3e-5
    kl: Amount = 0.0
    entropy: Amount = 0.0
    lora_rank: Count = 0
    lora_alpha: Size = 32
    url: Text | None = None
    key_variable: Text = DEFAULT_KEY_VARIABLE
    timeout: Positive = 600.0
    retries: Count = 8
    body: dict[str, Any] = Field(default_factory=dict)
    function: Text | None = None
    trust_remote_code: bool = False

    @property
    def local(self) -> bool:
        return self.url is None and self.function is None

    @property
    def named(self) -> bool:
        return bool(self.model) or not self.local

    @model_validator(mode="after")
    def _is_one_player(self) -> Self:
        if not (self.key_variable in os.environ or re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_variable)):
            raise ValueError("key_variable must be the name of an environment variable, and not the key itself")
        if self.url and self.function:
            raise ValueError("both url and function are set, but a seat takes one player")
        if self.url and not self.model:
            raise ValueError("url is set, so model must be the name that the endpoint knows")
        return self


@dataclass(frozen=True, config=RULES)
class OptionalSeatConfig(SeatConfig):
    """A seat that is empty until it is given a player. It has the reply length of arXiv 2505.06120."""

    model: str = ""
    max_tokens: Size = 1000


@dataclass(frozen=True, config=RULES)
class SimulatorConfig(SeatConfig):
    prompt: Prompt = DEFAULT_PROMPT
    anchor: Literal["warmed", "model"] = "warmed"


@dataclass(frozen=True, config=RULES)
class OptionalSimulatorConfig(OptionalSeatConfig):
    prompt: Prompt = DEFAULT_PROMPT


@dataclass(frozen=True, config=RULES, kw_only=True)
class ReadingConfig:
    """How a file of dialogues is read."""

    format: Literal["auto", "messages", "sharegpt", "wildchat", "star", "table"] = "auto"
    fields: dict[str, Text] = Field(default_factory=dict)
    roles: dict[str, Literal["user", "assistant", "system", "tool"]] = Field(default_factory=dict)
    max_turns: Annotated[int, Field(ge=2, strict=True)] = MAX_TURNS

    def corpus_at(self, path: str) -> Corpus:
        return Corpus(path, self.format, self.fields, self.roles, self.max_turns)


@dataclass(frozen=True, config=RULES, kw_only=True)
class CorpusConfig(ReadingConfig):
    """People's dialogues, to mine personas from or to measure realism by."""

    data: Text | None = None


@dataclass(frozen=True, config=RULES)
class PersonasConfig:
    source: Literal["auto", "none", "generated", "file", "corpus"] = "auto"  # auto: `data` if it is set, or none
    data: Text | None = None
    count: Size = 1000
    held_out: Annotated[float, Field(ge=0, lt=1, strict=True)] = 0.2
    seed: Count = 0


@dataclass(frozen=True, config=RULES)
class EngineConfig:
    name: Literal["auto", "sglang", "vllm", "transformers"] = "auto"
    timeout: Positive = 600.0
    sync: Literal["auto", "disk", "broadcast"] = "auto"
    memory_fraction: Share = 0.4
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_room_for_a_request(self) -> Self:
        for key, least in {"max_batch": 1, "cache_mib": 0}.items():
            if type(given := self.options.get(key, least)) is not int or given < least:
                raise ValueError(f"options.{key} is {given!r}, but it must be a whole number of at least {least}")
        return self


@dataclass(frozen=True, config=RULES)
class HardwareConfig:
    device: Literal["auto", "cpu", "cuda"] = "auto"
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    share_gpus: bool = True

    def settled(self, gpus: int) -> "HardwareConfig":
        device = self.device if self.device != "auto" else "cuda" if gpus else "cpu"
        dtype = self.dtype if self.dtype != "auto" else "float32" if device == "cpu" else "bfloat16"
        return HardwareConfig(device, dtype, self.share_gpus)


@dataclass(frozen=True, config=RULES)
class RayConfig:
    address: Text | None = None


@dataclass(frozen=True, config=RULES)
class FaultsConfig:
    restarts: Count = 3
    skips: Count = 8
    wait: Amount = 120.0


@dataclass(frozen=True, config=RULES)
class WandbConfig:
    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: Text = "sparring"
