"""Conversations that share a user, requests that share a prefix, and the stopwatch."""

import asyncio

import pytest

from sparring.rollout.conversation import Turn, Voice
from sparring.rollout.engines.base import Request
from sparring.rollout.engines.prefix_gate import PrefixGate
from sparring.rollout.manager import Match, RolloutManager, replay
from sparring.rollout.relay import Relay
from sparring.rollout.seeds import seeded
from sparring.rollout.stopwatch import Stopwatch, busy
from tests.rollout.harness import SIMULATOR, TARGET, run, steps


class Dawdler:
    """Says its seed, after giving way a number of times that the seed sets."""

    def __init__(self):
        self.asked = []

    async def speak(self, cue):
        self.asked.append((cue.conversation, len(cue.turns)))
        for _ in range(seeded(cue.seed).randrange(6)):
            await asyncio.sleep(0)
        return Turn(cue.seat, str(cue.seed))


@pytest.mark.parametrize("concurrency", [1, 2, 256])
@pytest.mark.parametrize("seed", range(4))
def test_followers_end_as_replays_do_and_do_not_wait_for_the_lead_to_finish(concurrency, seed):
    protocol = steps(SIMULATOR, TARGET, Turn(Voice.NOTE, "aside"), SIMULATOR, TARGET, TARGET, *[SIMULATOR, TARGET] * 3)
    manager, relay, target = RolloutManager(seed, concurrency), Relay(), Dawdler()

    async def together():
        lead = relay.lead(manager, Match("lead", protocol, {SIMULATOR: Dawdler(), TARGET: target}))
        return await asyncio.gather(lead, *(manager.play(Match(name, relay.follow, {TARGET: target})) for name in "ab"))

    lead, *followers = run(together())
    assert followers == run(manager.play_all(Match(name, replay(lead), {TARGET: Dawdler()}) for name in "ab"))
    assert (target.asked.index(("a", 1)) < target.asked.index(("lead", 11))) == (concurrency > 1)


def admitted_in_rounds(requests, failing=()):
    """Each round, the engine reads all the prompts that it holds."""

    async def serve():
        gate, held, rounds = PrefixGate(worth=4), {}, []

        async def ask(number, request):
            async with gate.admitted(request) as has_been_read:
                held[number] = has_been_read
                await asyncio.Event().wait()

        tasks = [asyncio.create_task(ask(*item)) for item in enumerate(requests)]
        while sum(map(len, rounds)) < len(requests):
            await asyncio.sleep(0.001)
            rounds += [sorted(held)] * bool(held)
            for number in list(held):
                (tasks[number].cancel if number in failing else held[number])()
            held.clear()
        return rounds

    return run(serve())


def test_a_prefix_is_read_once_at_each_level_of_sharing():
    system, one, other = (1,) * 5, (2,) * 5, (3,) * 5
    prompts = [system + one, system + other, system + one, system + other, (9,) * 10]
    assert admitted_in_rounds([Request(prompt, 1) for prompt in prompts]) == [[0, 4], [1, 2], [3]]


def test_nothing_waits_for_what_is_short_or_cached_already():
    history = (1,) * 20
    assert admitted_in_rounds([Request((*history, 5, 5, 5, last), 1, known=20) for last in (6, 7)]) == [[0, 1]]


def test_a_request_that_is_aborted_lets_the_others_in():
    assert admitted_in_rounds([Request((1,) * 9, 1)] * 3, failing={0}) == [[0], [1, 2]]


def test_a_stopwatch_counts_work_at_once_for_each_kind_and_the_rest_as_idle():
    ticks = iter([0, 1, 3, 4, 5, 9, 10, 12])
    stopwatch = Stopwatch(lambda: next(ticks))
    with stopwatch.running(), busy("target"), busy("target"), busy("update"):
        pass
    with busy("unheard"):
        pass
    assert stopwatch.seconds() == {"idle": 3, "target": 9, "update": 1}
