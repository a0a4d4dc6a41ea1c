"""The prompt tokens that SGLang computes, by its own count, over groups of 8-turn conversations."""

import asyncio
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, count, islice

from benchmarks.speed.bench import Bench, Result
from benchmarks.speed.idle_engines import template_of
from benchmarks.speed.step import trained, warmed_model
from sparring import Seat, Split
from sparring.launch.ray_session import ray_session
from sparring.rl.placement import place_engines
from sparring.rollout.conversation import Ending
from sparring.rollout.engines.base import EngineSpec, Request, Sample
from sparring.rollout.engines.pool import EnginePool, Site
from sparring.rollout.manager import Match, RolloutManager, Table
from sparring.rollout.model_player import ModelPlayer
from sparring.rollout.players import ScriptPlayer
from sparring.rollout.seeds import seeded
from sparring.tasks.orders import Orders

GROUPS, SIZE, TURNS = 4, 4, 8


@dataclass
class _Counting:
    """A token is distinct by all that precedes it. One that was sampled and fed back was computed in decoding."""

    pool: EnginePool
    version: int = 0
    computed: int = 0
    prompted: set[tuple[int, ...]] = field(default_factory=set)
    decoded: set[tuple[int, ...]] = field(default_factory=set)

    async def generate(self, request: Request) -> Sample:
        sample, prompt = await self.pool.generate(request), request.prompt
        self.computed += len(prompt) - sample.cached_tokens
        self.prompted.update(prompt[:end] for end in range(1, len(prompt) + 1))
        self.decoded.update(prompt + sample.ids[:end] for end in range(1, len(sample.ids)))
        return sample


def measure(bench: Bench) -> list[Result]:
    model = str(warmed_model(trained(bench)))
    with ray_session(None, gpus=int(bench.device != "cpu")):
        sites = [Site()] if bench.device == "cpu" else place_engines({"target": [1]})[0]["target"]
        with closing(EnginePool(EngineSpec("sglang", model, bench.device, bench.dtype), sites)) as pool:
            asyncio.run(pool.start())
            shares = [asyncio.run(_share(pool, model, seed)) for seed in range(bench.repeats)]
    return [Result("Prompt tokens that SGLang computes", "each distinct token once", shares, most=1.2)]


async def _share(pool: EnginePool, model: str, seed: int) -> float:
    task, engine = Orders(), _Counting(pool)
    target = ModelPlayer(model, template_of(model), engine, context=2048, max_tokens=12)

    def group(number: int) -> list[Match]:
        scenario = task.scenario(Split.TRAIN, seed * GROUPS + number)
        lines = chain.from_iterable(task.script(scenario, seeded(scenario.id, again)) for again in count())

        async def protocol(table: Table) -> Ending:
            table.brief(Seat.TARGET, scenario.system)
            for seat in (Seat.SIMULATOR, Seat.TARGET) * TURNS:
                await table.ask(seat)
            return Ending.COMPLETE

        players = {Seat.SIMULATOR: ScriptPlayer([*islice(lines, TURNS)]), Seat.TARGET: target}
        return [Match(f"{number}/{member}", protocol, players) for member in range(SIZE)]

    await pool.adopt(seed)  # empties the cache
    played = await RolloutManager(seed).play_all(chain.from_iterable(map(group, range(GROUPS))))
    assert not any(conversation.failed for conversation in played)
    return engine.computed / len(engine.prompted - engine.decoded)
