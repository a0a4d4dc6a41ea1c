"""Rollouts on engines that only wait, with log-normal reply times."""

import time
from collections import defaultdict

from benchmarks.speed.bench import Bench, Result, ratios
from benchmarks.speed.idle_engines import IdleEngine, heavy_tailed, play, template_of
from sparring.rollout.engines.base import Request

CONVERSATIONS, EXCHANGES = 2000, 4
MEDIANS = (0.2, 1.0)  # seconds; the first asks for more turns a second than one core can prepare


def measure(bench: Bench) -> list[Result]:
    return [result for median in MEDIANS for result in _at(bench, median)]


def _at(bench: Bench, median: float) -> list[Result]:
    template, draw = template_of(bench.model), heavy_tailed(median)
    delays: defaultdict[str, list[float]] = defaultdict(list)

    def delay(request: Request) -> float:
        delays[request.conversation].append(seconds := draw(request))
        return seconds

    ours, ideal, batched = [], [], []
    for seed in range(bench.repeats):
        delays.clear()
        began = time.monotonic()
        play(IdleEngine(template, delay), CONVERSATIONS, EXCHANGES, CONVERSATIONS, seed)
        ours.append(time.monotonic() - began)
        ideal.append(max(map(sum, delays.values())))
        batched.append(sum(map(max, zip(*delays.values(), strict=True))))
    work = f"{CONVERSATIONS:,} conversations, median reply {median:g} s"
    return [
        Result(f"{work}: time", "the ideal schedule", ratios(ours, ideal), most=1.1),
        Result(f"{work}: speed", "a turn-by-turn batch loop", ratios(batched, ours), detail="its time is worked out"),
    ]
