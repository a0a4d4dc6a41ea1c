"""One seat's learner: its policy, and where the settings call for them its critic and its reference."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from sparring.evaluation.settings import HardwareConfig, SeatConfig
from sparring.rl.config import LearnerConfig, TrainConfig
from sparring.rl.credit import Episode, grpo_examples, ppo_examples
from sparring.rl.resources import shares_gpus
from sparring.rl.specs import SKIPPED, Example, LossSpec, ModelSpec
from sparring.rl.workers import Workers
from sparring.rollout.conversation import Seat
from sparring.rollout.rows import Row
from sparring.rollout.seeds import derive_seed, seeded

_GAP_ROWS = 8


def model_spec(seat: SeatConfig, learner: LearnerConfig, hardware: HardwareConfig, path: Path, seed: int) -> ModelSpec:
    options = learner.options
    return ModelSpec(
        role="policy",
        path=str(path),
        device=hardware.device,
        dtype=hardware.dtype,
        lr=seat.lr,
        lora_rank=seat.lora_rank,
        lora_alpha=seat.lora_alpha,
        micro_batch_tokens=learner.micro_batch_tokens,
        gradient_checkpointing=learner.gradient_checkpointing,
        pack=learner.pack,
        seed=seed,
        trust_remote_code=seat.trust_remote_code,
        options={"model": options.model, "engine": options.engine, "optimizer": options.optimizer},
    )


def policy_spec(config: TrainConfig, seat: Seat, path: Path) -> ModelSpec:
    spec = model_spec(config.seat(seat), config.learner, config.hardware, path, derive_seed(config.seed, seat))
    return replace(spec, grad_clip=config.algorithm.grad_clip, offload=shares_gpus(config))


class Learner:
    """`start` holds the weights that RL starts from; KL is measured against them, or against `anchor` if given."""

    def __init__(
        self, workers: Workers, config: TrainConfig, seat: Seat, start: Path, anchor: Path | None = None
    ) -> None:
        self.policy, self._critic, self._reference = (f"{seat}-{role}" for role in ("policy", "critic", "reference"))
        self._workers, self._config, self._built = workers, config, False
        settings = config.seat(seat)
        self._loss = LossSpec(
            "policy", settings.temperature, config.algorithm.clip, settings.kl, settings.entropy,
            config.learner.options.loss, config.algorithm.loss, config.importance_cap,
        )  # fmt: skip
        policy = policy_spec(config, seat, start)
        self._specs = {self.policy: policy}
        if config.algorithm.name == "ppo":
            self._specs[self._critic] = replace(policy, role="critic", lr=config.algorithm.critic_lr, lora_rank=0)
        self._trained = list(self._specs)
        # Under LoRA, the policy without its adapter is the model that it started from.
        if settings.kl and not (settings.lora_rank and anchor in (None, start)):
            self._specs[self._reference] = replace(policy, role="reference", path=str(anchor or start), lora_rank=0)

    async def take_out(self, checkpoint: Path | None) -> None:
        """Readies the models. Where they are not in memory, they are built and given the state in `checkpoint`."""
        for name, spec in self._specs.items():
            if self._built:
                await self._workers.call("move", name, True)
                continue
            await self._workers.call("build", name, spec)
            if checkpoint is not None and name in self._trained:
                await self._workers.call("restore", name, str(checkpoint / spec.role))
        self._built = True

    async def put_away(self) -> None:
        """Makes room for the other seat. Under `learner.idle=disk`, the caller has just saved a checkpoint."""
        idle = self._config.learner.idle
        for name in self._specs:
            if idle == "disk":
                await self._workers.call("drop", name)
            elif idle == "host":
                await self._workers.call("move", name, False)
        self._built = idle != "disk"

    async def save(self, folder: Path) -> None:
        for name in self._trained:
            await self._workers.call("save", name, str(folder / self._specs[name].role))
        await self._workers.export(self.policy, folder / "model")

    async def update(self, episodes: Sequence[Episode], step: int) -> dict[str, float]:
        """Learns from one batch. The figures have a `grad_norm` only if the policy changed."""
        if not episodes:
            return {}
        examples, figures = await self._credit(episodes, step)
        if not any(any(example.columns["advantages"]) for example in examples):
            return figures
        algorithm = self._config.algorithm
        single_step = algorithm.epochs == algorithm.minibatches == 1
        if single_step and not (
            self._loss.kl or self._loss.entropy or self._loss.options or algorithm.loss != "vanilla"
        ):
            examples = _without_idle_rows(examples)
        examples = _with_column(examples, "engine_log_probs", await self._as_sampled(examples))
        if self._loss.kl:
            separate = self._reference in self._specs
            scores = await self._score(self._reference if separate else self.policy, examples, base_only=not separate)
            examples = _with_column(examples, "ref_log_prob", scores)
        if not single_step:
            examples = _with_column(examples, "old_log_probs", await self._score(self.policy, examples))
        found = await self._descend(self.policy, examples, self._loss, step)
        skipped = sum(own.get(SKIPPED, 0) for own in (figures, found))
        return figures | found | ({SKIPPED: skipped} if skipped else {})

    async def logprob_gap(self, rows: Sequence[Row]) -> float:
        """The mean absolute difference between the engine's log-probs and the policy's, on a few of the rows."""
        rows = rows[:_GAP_ROWS]
        scores = await self._score(self.policy, [Example(row) for row in rows])
        pairs = (pair for row, own in zip(rows, scores, strict=True) for pair in zip(row.logprobs, own, strict=True))
        return fmean(abs(sampled - scored) for sampled, scored in pairs)

    async def _as_sampled(self, examples: Sequence[Example]) -> list[tuple[float, ...]]:
        """No engine sampled a demonstration, so it takes the policy's own log-probs, and an importance weight of 1."""
        shown = [Example(example.row) for example in examples if not example.row.logprobs]
        scores = iter(await self._score(self.policy, shown) if shown else ())
        return [example.row.logprobs or next(scores) for example in examples]

    async def _score(self, name: str, examples: Sequence[Example], base_only: bool = False) -> list[tuple[float, ...]]:
        return await self._workers.score(name, examples, self._loss.temperature, base_only=base_only)

    async def _credit(self, episodes: Sequence[Episode], step: int) -> tuple[list[Example], dict[str, float]]:
        algorithm = self._config.algorithm
        if algorithm.name == "grpo":
            estimator, gamma = algorithm.estimator, algorithm.turn_gamma
            return grpo_examples(episodes, normalize=algorithm.normalize, estimator=estimator, turn_gamma=gamma), {}
        values = await self._workers.score(self._critic, [Example(row) for e in episodes for row in e.rows])
        examples = ppo_examples(episodes, values, gamma=algorithm.gamma, lam=algorithm.lam)
        found = await self._descend(self._critic, examples, LossSpec("value"), step)
        return examples, {
            name: found[key] for key, name in (("loss", "value_loss"), (SKIPPED, SKIPPED)) if key in found
        }

    async def _descend(self, name: str, examples: Sequence[Example], loss: LossSpec, step: int) -> dict[str, float]:
        algorithm = self._config.algorithm
        parts = min(algorithm.minibatches, len(examples))
        seen = defaultdict(list)
        for epoch in range(algorithm.epochs):
            order = seeded(self._config.seed, step, epoch).sample(examples, len(examples))
            for part in range(parts):
                for key, value in (await self._workers.train(name, order[part::parts], loss)).items():
                    seen[key].append(value)
        # After the first optimizer step the gap would measure the update, not the engine.
        figures = {key: values[0] if key == "logprob_gap" else fmean(values) for key, values in seen.items()}
        return figures | ({SKIPPED: len(seen[SKIPPED])} if SKIPPED in seen else {})


def _with_column(examples: Sequence[Example], name: str, column: Sequence[tuple[float, ...]]) -> list[Example]:
    return [Example(e.row, {**e.columns, name: values}) for e, values in zip(examples, column, strict=True)]


def _without_idle_rows(examples: Sequence[Example]) -> list[Example]:
    """Rows without an advantage add nothing to the gradient but the token count that it is divided by."""
    kept = [example for example in examples if any(example.columns["advantages"])]
    scale = sum(e.row.trained for e in kept) / sum(e.row.trained for e in examples)
    return _with_column(kept, "advantages", [tuple(scale * a for a in e.columns["advantages"]) for e in kept])
