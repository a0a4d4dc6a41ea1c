"""Engines that compute nothing, behind the real players, template and tokenizer."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.speed.chatter import LINE, Chatter
from sparring import Seat, Split
from sparring.evaluation.runner import each
from sparring.rollout.engines.base import Request, Sample
from sparring.rollout.manager import Match, RolloutManager
from sparring.rollout.model_player import ModelPlayer
from sparring.rollout.models import describe_model, load_template
from sparring.rollout.reasoning import ReasoningTags
from sparring.rollout.seeds import seeded
from sparring.rollout.template import ChatTemplate
from sparring.tasks.protocols import multi_turn


@dataclass
class IdleEngine:
    """Each reply is 20 or 21 words drawn by the request's seed, so that no cache of texts is of any use."""

    template: ChatTemplate
    delay: Callable[[Request], float] = lambda request: 0.0
    version: int = 0
    _words: tuple[int, ...] = field(init=False)

    def __post_init__(self) -> None:
        self._words = self.template.encoder.encode(" " + LINE)

    async def generate(self, request: Request) -> Sample:
        await asyncio.sleep(self.delay(request))
        digits = range(0, 60 + request.seed % 2, 3)
        ids = (*(self._words[(request.seed >> at) % len(self._words)] for at in digits), self.template.end_of_turn)
        return Sample(ids, (-1.0,) * len(ids), finished=True)

    async def sleep(self) -> None:
        """It holds no memory."""

    wake = sleep

    @property
    def player(self) -> ModelPlayer:
        return ModelPlayer("idle", self.template, self, context=10**6, max_tokens=32)


def heavy_tailed(median: float, sigma: float = 1.0) -> Callable[[Request], float]:
    return lambda request: median * seeded(request.seed).lognormvariate(0, sigma)


def template_of(model: str) -> ChatTemplate:
    return load_template(describe_model(model), {}, ReasoningTags())


def play(engine: IdleEngine, conversations: int, exchanges: int, concurrency: int = 256, seed: int = 0) -> None:
    """Both seats are models, and conversations are drawn as `eval` draws them."""
    task, manager, players = Chatter(exchanges), RolloutManager(seed, concurrency), dict.fromkeys(Seat, engine.player)

    async def one(number: int) -> None:
        played = await manager.play(Match(str(number), multi_turn(task, task.scenario(Split.TRAIN, number)), players))
        assert sum(turn.tokens is not None for turn in played.turns) == 2 * exchanges

    asyncio.run(each(range(conversations), one, concurrency))
