"""The rollout manager's own cost, with a real tokenizer and engines that answer at once."""

import time

from benchmarks.speed.bench import Bench, Result
from benchmarks.speed.idle_engines import IdleEngine, play, template_of

CONVERSATIONS, EXCHANGES = 512, 8


def seconds(engine: IdleEngine, conversations: int, exchanges: int, seed: int) -> float:
    """It all runs on one thread."""
    began = time.monotonic()
    play(engine, conversations, exchanges, seed=seed)
    return time.monotonic() - began


def measure(bench: Bench) -> list[Result]:
    engine, turns = IdleEngine(template_of(bench.model)), 2 * CONVERSATIONS * EXCHANGES
    rates = [turns / seconds(engine, CONVERSATIONS, EXCHANGES, seed) for seed in range(bench.repeats)]
    return [Result("The rollout manager alone", "one core", rates, " turns/s", least=2000)]
