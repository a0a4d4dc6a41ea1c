"""`schedule.overlap` and `batch.oversample`: the real steps, on engines and a learner that only wait."""

import asyncio
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from benchmarks.speed.bench import Bench, Result, ratios
from benchmarks.speed.chatter import Chatter
from benchmarks.speed.idle_engines import IdleEngine, heavy_tailed, template_of
from sparring import Scenario, Seat, Split, load_config
from sparring.evaluation.run_folder import RunFolder
from sparring.rewards.game import Game
from sparring.rewards.pay import Rewards
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.credit import Episode, live_groups
from sparring.rl.league import League
from sparring.rl.matchmaker import Matchmaker
from sparring.rl.stack import Stack
from sparring.rl.steps import Stepper
from sparring.rollout.engines.base import Request, Sample
from sparring.rollout.manager import RolloutManager
from sparring.rollout.template import ChatTemplate

STEPS, SLOTS = 10, 32  # from one checkpoint to the next; requests that the engine serves at once
TURN, UPDATE, PER_LIVE_GROUP, SYNC = 0.03, 0.1, 0.1, 0.025  # seconds


class _BoundedEngine(IdleEngine):
    @cached_property
    def _slots(self) -> asyncio.Semaphore:
        return asyncio.Semaphore(SLOTS)

    async def generate(self, request: Request) -> Sample:
        async with self._slots:
            return await super().generate(request)


class _WaitingStack(Stack):
    async def push(self, seat: Seat, model: str, version: int) -> None:
        await asyncio.sleep(SYNC)
        self.pools[seat].version = version


class _WaitingLearner:
    policy, groups = "policy", 0

    async def update(self, episodes: Sequence[Episode], step: int) -> dict[str, float]:
        self.groups += (live := len(live_groups(episodes)))
        await asyncio.sleep(UPDATE + live * PER_LIVE_GROUP)
        return {"grad_norm": 1.0, "logprob_gap": 0.0}


def measure(bench: Bench) -> list[Result]:
    template = template_of(bench.model)
    plain, overlapped, oversampled = (
        [asyncio.run(_rate(bench, template, f"seed={seed}", *settings)) for seed in range(bench.repeats)]
        for settings in ((), ("schedule.overlap=true",), ("batch.oversample=1",))
    )
    against = "neither, in live groups a second"
    return [
        Result("`schedule.overlap=true`, all waiting", against, ratios(overlapped, plain)),
        Result("`batch.oversample=1`, all waiting", against, ratios(oversampled, plain)),
    ]


async def _rate(bench: Bench, template: ChatTemplate, *settings: str) -> float:
    config, task = load_config(["user=scripted", "batch.shared_user=false", *settings]), Chatter(4)
    engine: Any = _BoundedEngine(template, heavy_tailed(TURN))
    learner: Any = _WaitingLearner()
    game = Game(task, RolloutManager(config.seed), engine.player, None, Rewards(config.reward.terms))
    league = League(config.league, Checkpoints(RunFolder(bench.out / "overlap")), config.seed)
    matchmaker = Matchmaker(game, _WaitingStack(config, {Seat.TARGET: engine}, {}, None), {}, league)

    def scenarios(step: int) -> list[Scenario]:
        return [task.scenario(Split.TRAIN, number) for number in range(config.batch.played)]

    began = time.monotonic()
    async for _ in Stepper(Seat.TARGET, matchmaker, learner, scenarios).take(range(1, STEPS + 1)):
        pass
    return float(learner.groups / (time.monotonic() - began))
