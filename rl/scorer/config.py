"""Every setting of `sparring reward-model`."""

from typing import Annotated, Self

from pydantic import Field, model_validator
from pydantic.dataclasses import dataclass

from sparring.evaluation.config import GatedConfig, Names
from sparring.evaluation.reward_settings import JudgesConfig
from sparring.evaluation.settings import RULES, Positive, SeatConfig, Size, Text
from sparring.rl.config import LearnerConfig


@dataclass(frozen=True, config=RULES, kw_only=True)
class RewardModelConfig(GatedConfig, JudgesConfig):
    out: Text = "runs/reward-model"
    data: Names = ()  # type: ignore[assignment]
    limit: Size = 10_000
    held_out: Annotated[float, Field(ge=0, lt=1, strict=True)] = 0.2
    held_out_data: Text | None = None
    criteria: Text | None = None
    dimension: Text = "Overall"
    ties: bool = False
    epochs: Positive = 1.0
    batch_size: Size = 16
    grad_clip: Positive = 1.0
    scorer: SeatConfig = Field(default_factory=lambda: SeatConfig(lr=5e-5))
    learner: LearnerConfig = Field(default_factory=lambda: LearnerConfig(checkpoint_every=50))

    @model_validator(mode="after")
    def _trains_a_local_model(self) -> Self:
        if not self.scorer.local or self.scorer.lora_rank:
            raise ValueError("scorer.model is trained in full: no url, no function, no lora_rank")
        if self.target.named or self.simulator.named or self.baseline:
            raise ValueError("a reward model has no target, simulator or baseline; it starts from scorer.model")
        return self
