"""Every setting of `sparring sft`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from pydantic.dataclasses import dataclass

from sparring.evaluation.settings import (
    RULES,
    Bounds,
    Count,
    EngineConfig,
    FaultsConfig,
    HardwareConfig,
    Positive,
    RayConfig,
    ReadingConfig,
    SeatConfig,
    SimulatorConfig,
    Size,
    Text,
    WandbConfig,
)
from sparring.rl.config import LearnerConfig
from sparring.rollout.conversation import Seat
from sparring.tasks.dialogues.goals import GoalSource
from sparring.tasks.dialogues.speakers import HELD_OUT

_LR = 2e-4


@dataclass(frozen=True, config=RULES, kw_only=True)
class SftConfig(ReadingConfig):
    out: Text = "runs/sft"
    seed: Count = 0
    data: Text | None = None
    limit: Size | None = None
    role: Literal["user", "assistant"] = "user"
    goal: GoalSource = "auto"
    private_context: bool = True
    with_personas: bool = False
    held_out: Annotated[float, Field(ge=0, lt=1, strict=True)] = HELD_OUT
    held_out_dialogues: Size = 200
    epochs: Positive = 1.0
    steps: Size | None = None
    batch_size: Size = 8
    grad_clip: Positive = 1.0
    preview: Text | None = None
    gate: Bounds = ()
    target: SeatConfig = Field(default_factory=lambda: SeatConfig(lr=_LR))
    simulator: SimulatorConfig = Field(default_factory=lambda: SimulatorConfig(lr=_LR))
    learner: LearnerConfig = Field(default_factory=lambda: LearnerConfig(checkpoint_every=50))
    hardware: HardwareConfig = Field(default_factory=HardwareConfig)
    ray: RayConfig = Field(default_factory=RayConfig)
    wandb: WandbConfig = Field(default_factory=WandbConfig)
    faults: FaultsConfig = Field(default_factory=FaultsConfig)
    # Every command takes these two; nothing is played here.
    task: dict[str, Any] = Field(default_factory=dict)
    engine: EngineConfig = Field(default_factory=EngineConfig)

    @property
    def seat(self) -> Seat:
        return Seat.SIMULATOR if self.role == "user" else Seat.TARGET

    @property
    def player(self) -> SeatConfig:
        return self.simulator if self.role == "user" else self.target

    @model_validator(mode="after")
    def _trains_a_local_model(self) -> Self:
        if not self.player.local:
            raise ValueError(f"role={self.role} trains {self.seat}.model, which must be local: no url, no function")
        other, unused = (self.target, Seat.TARGET) if self.role == "user" else (self.simulator, Seat.SIMULATOR)
        if self.player.model == SeatConfig().model != other.model:
            raise ValueError(f"role={self.role} trains {self.seat}.model, but only {unused}.model is set")
        return self
