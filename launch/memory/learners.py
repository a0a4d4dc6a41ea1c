"""The bytes of one seat's learner. Master weights, gradients and Adam's two moments are always float32."""

from dataclasses import dataclass
from math import ceil

from sparring.launch.memory.shape import WIDTH, Shape
from sparring.rl.config import TrainConfig
from sparring.rollout.conversation import Seat

Parts = dict[str, float]

_LOGIT_COPIES = 3  # the logits, their log-softmax and its gradient


@dataclass(frozen=True)
class LearnerSizes:
    """`policy`, `critic` and `reference` are sums over all ranks; `update` is what each rank needs beside them."""

    config: TrainConfig
    seat: Seat
    shape: Shape

    @property
    def policy(self) -> Parts:
        parts: Parts = {"policy": 4 * self.shape.parameters, "gradients": 4 * self._trained}
        return parts | {"optimizer": 8 * self._trained, "LoRA adapter": 4 * self._adapter}

    @property
    def critic(self) -> Parts:
        return {"critic, with its optimizer": 16 * self._critic}

    @property
    def reference(self) -> Parts:
        """Under LoRA it is the policy without its adapter, unless the anchor lies before the warm-up."""
        config, own = self.config, self.config.seat(self.seat)
        anchored = self.seat is Seat.SIMULATOR and config.simulator.anchor == "model" and config.warmup_steps(self.seat)
        separate = self._steps and own.kl and (anchored or not own.lora_rank)
        return {"reference": (4 if config.hardware.device == "cpu" else 2) * self.shape.parameters if separate else 0}

    @property
    def update(self) -> Parts:
        shape, learner = self.shape, self.config.learner
        kept = shape.layers * shape.hidden + shape.kept if learner.gradient_checkpointing else shape.layers * shape.kept
        # One rank keeps every layer gathered. More hold the embeddings and two layers, each with its gradient.
        layer = (shape.parameters - shape.embeddings) / shape.layers
        gathered = shape.parameters if learner.ranks == 1 else 2 * (shape.embeddings + 2 * layer)
        return {
            "gathered weights": self._width * gathered,
            "activations": self._width * kept * learner.micro_batch_tokens,
            "logits": 4 * _LOGIT_COPIES * shape.vocabulary * learner.micro_batch_tokens,
        }

    @property
    def loading(self) -> float:
        """On a node's host. Where embeddings are tied, verl has every rank read the whole model."""
        learner = self.config.learner
        return 4 * self.shape.parameters * (learner.ranks // learner.nodes if self.shape.tied else 1)

    @property
    def checkpoint(self) -> float:
        """The policy and the critic with their optimizers, and an exported model."""
        return 4 * (self.shape.parameters + self._adapter) + 8 * self._trained + 12 * self._critic + self._export

    @property
    def saves(self) -> int:
        config = self.config
        return config.schedule.rounds * ceil(config.phase_steps(self.seat) / config.learner.checkpoint_every)

    @property
    def models(self) -> Parts:
        """On disk, beside the checkpoints."""
        config = self.config
        past = min(config.league.size, config.schedule.rounds) if config.league.share and self._steps else 0
        stages = 1 + bool(config.warmup_steps(self.seat))
        return {"warmed-up and final models": stages * self._export, "league": past * self._export}

    @property
    def _export(self) -> int:
        return self._width * self.shape.parameters

    @property
    def _steps(self) -> int:
        return self.config.phase_steps(self.seat) * self.config.schedule.rounds

    @property
    def _width(self) -> int:
        return WIDTH[self.config.hardware.dtype]

    @property
    def _adapter(self) -> int:
        return self.config.seat(self.seat).lora_rank * self.shape.adapted

    @property
    def _trained(self) -> int:
        return self._adapter or self.shape.parameters

    @property
    def _critic(self) -> int:
        """It has no output layer to speak of."""
        output = 0 if self.shape.tied else self.shape.vocabulary * self.shape.hidden
        return self.shape.parameters - output if self._steps and self.config.algorithm.name == "ppo" else 0
