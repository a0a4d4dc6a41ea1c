import asyncio
import json
import subprocess
import sys
import threading
from functools import partial

import pytest

from sparring.rollout.callable_player import CallablePlayer
from sparring.rollout.conversation import Seat, Turn, Voice
from sparring.rollout.errors import EngineError, InputError, RunError
from sparring.rollout.players import Cue

TURNS = (
    Turn(Voice.SYSTEM, "Be brief.", visible_to=(Seat.TARGET,)),
    Turn(Seat.SIMULATOR, "one"),
    Turn(Seat.TARGET, "two", reasoning="private"),
    Turn(Seat.SIMULATOR, "three"),
)
CUE = Cue(Seat.TARGET, TURNS, "talk/7", 2**40 + 5)


def speak(function, cue=CUE, **options):
    return asyncio.run(CallablePlayer(function, "bot.py:reply", **options).speak(cue))


def last(messages, prefix=""):
    return prefix + messages[-1]["content"]


async def last_async(messages, prefix=""):
    return last(messages, prefix)


class Agent:
    async def __call__(self, messages):
        return last(messages)


@pytest.mark.parametrize(
    "function",
    [last, last_async, Agent(), partial(last_async, prefix=""), partial(Agent()), lambda said: last_async(said)],
)
def test_every_kind_of_callable_speaks(function):
    assert speak(function) == Turn(Seat.TARGET, "three", player="bot.py:reply")


def test_each_seat_sees_its_own_side():
    def seen(cue):
        return [(message["role"], message["content"]) for message in json.loads(speak(json.dumps, cue).text)]

    assert seen(CUE) == [("system", "Be brief."), ("user", "one"), ("assistant", "two"), ("user", "three")]
    assert seen(Cue(Seat.SIMULATOR, TURNS[:3], "", 0)) == [("user", "Begin."), ("assistant", "one"), ("user", "two")]


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda messages, seed: str(seed), "5"),
        (lambda messages, *, conversation, seed=0: f"{conversation} {seed}", "talk/7 5"),
        (lambda conversation: last(conversation), "three"),
        (lambda messages, **others: str(others), "{}"),
    ],
)
def test_seed_and_conversation_go_to_a_function_that_names_them(function, text):
    assert speak(function).text == text


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (None, ""),
        ({"role": "assistant", "content": "hi"}, "hi"),
        ({"content": None}, ""),
        ("<think>hm</think> hi", "hi"),
        ("half \ud83d", "half \ufffd"),
    ],
)
def test_results_become_text(result, text):
    assert speak(lambda messages: result).text == text


@pytest.mark.parametrize(
    ("result", "named"), [(0, "int"), (b"hi", "bytes"), ({"text": "hi"}, "dict"), ({"content": []}, "content is list")]
)
def test_a_wrong_type_stops_the_run(result, named):
    with pytest.raises(RunError, match=f"bot.py:reply returned .*{named}"):
        speak(lambda messages: result)


@pytest.mark.parametrize("kind", [ValueError, TimeoutError, StopIteration, SystemExit, asyncio.CancelledError])
def test_an_exception_fails_the_conversation_and_names_its_place(kind):
    def broken(messages):
        raise kind("no luck")

    with pytest.raises(EngineError) as caught:
        speak(broken)
    place = f"{__file__}:{broken.__code__.co_firstlineno + 1}, in broken"
    assert str(caught.value) == f"bot.py:reply raised {kind.__name__}: no luck ({place})"


def test_the_place_is_in_the_users_file_and_not_in_a_library():
    async def parse(messages):
        return json.loads("{")

    with pytest.raises(EngineError, match=r"JSONDecodeError.*test_callable_player\.py:\d+, in parse"):
        speak(parse)


def test_a_time_out_says_where_the_function_waits():
    async def stuck(messages):
        await asyncio.Event().wait()

    with pytest.raises(EngineError, match=r"timed out after 0.01 s .*in stuck"):
        speak(stuck, timeout=0.01)


def test_a_hung_function_holds_up_neither_the_next_call_nor_the_exit():
    program = """
import asyncio, threading
from sparring.rollout.callable_player import CallablePlayer, Cue
from sparring.rollout.conversation import Seat
player = CallablePlayer(lambda messages: threading.Event().wait(), "bot", concurrency=1, timeout=0.05)
async def both():
    return await asyncio.gather(*(player.speak(Cue(Seat.TARGET, (), "", 0)) for _ in "ab"), return_exceptions=True)
print(asyncio.run(both()))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=True)
    assert done.stdout.count("EngineError('bot timed out") == 2
    assert done.stderr == ""


def test_sync_calls_run_side_by_side_up_to_the_limit_in_one_loop_after_another():
    together, inside, counts = threading.Barrier(4), [], []

    def meet(messages):
        inside.append(None)
        together.wait(60)
        counts.append(len(inside))
        inside.pop()

    async def crowd():
        await asyncio.gather(*(player.speak(CUE) for _ in range(12)))

    player = CallablePlayer(meet, "bot", concurrency=4)
    asyncio.run(crowd())
    asyncio.run(crowd())
    assert (len(counts), max(counts)) == (24, 4)


def test_cancelling_a_call_is_not_a_failure():
    async def cancel():
        task = asyncio.create_task(CallablePlayer(partial(asyncio.sleep, 600), "bot").speak(CUE))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(cancel())


@pytest.mark.parametrize("function", ["text", lambda: "", lambda messages, user: ""])
def test_what_cannot_take_messages_is_refused_at_once(function):
    with pytest.raises(InputError, match=r"^bot "):
        CallablePlayer(function, "bot")
