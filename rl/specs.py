"""What the driver tells a learner's workers. Plain values, so that naming them imports no verl."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sparring.rollout.rows import Row

SKIPPED = "skipped_updates"
"""The figure that counts the optimizer steps that were left out, since their gradient was not finite."""


@dataclass(frozen=True)
class ModelSpec:
    """One model in the workers. `options` holds verl's own settings, under `model`, `engine` and `optimizer`."""

    role: Literal["policy", "reference", "critic"]
    path: str
    device: str = "cpu"
    dtype: str = "float32"
    lr: float = 0.0
    decay_steps: int = 0  # the rate falls to zero over this many steps; 0 keeps it constant
    grad_clip: float = 1.0
    lora_rank: int = 0
    lora_alpha: int = 16
    offload: bool = False  # leave the GPU after every call
    micro_batch_tokens: int = 1024
    gradient_checkpointing: bool = False
    pack: bool = True
    seed: int = 0
    trust_remote_code: bool = False
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class LossSpec:
    """`options` go to verl's `ActorConfig`. `weighted` sums a critic's outputs, each times its `weights`."""

    kind: Literal["supervised", "policy", "value", "weighted"]
    temperature: float = 1.0
    clip: float = 0.2
    kl: float = 0.0
    entropy: float = 0.0
    options: Mapping[str, Any] = field(default_factory=dict)
    mode: str = "vanilla"
    importance_cap: float = 0.0  # 0 takes the samples to be the policy's own


@dataclass(frozen=True)
class Example:
    """A row, and under verl's names (`advantages`, `returns`, ...) a number for each of its trained tokens."""

    row: Row
    columns: Mapping[str, tuple[float, ...]] = field(default_factory=dict)


def cpu_environment() -> dict[str, str]:
    """What must be in the environment before verl is imported on a machine without GPUs."""
    return {"VERL_PLATFORM": "cpu", "VERL_USE_EXTERNAL_MODULES": "sparring.rl.verl_backend.cpu_platform"}
