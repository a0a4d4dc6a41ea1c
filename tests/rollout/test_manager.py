import asyncio
from dataclasses import dataclass, field, replace
from itertools import count

import pytest

from sparring.rollout.conversation import Ending, Turn, Voice, said_by
from sparring.rollout.errors import EngineError
from sparring.rollout.manager import Match, RolloutManager, one_message, replay
from sparring.rollout.players import FunctionPlayer, ScriptPlayer
from sparring.rollout.rows import rows_of
from tests.rollout.harness import SIMULATOR, TARGET, assert_rows_match, exchanges, family, play, run, steps

USER = ScriptPlayer(["one", "two", "three"])


@dataclass
class SeedPlayer:
    """Says the seed that it is given, and lets other conversations run first."""

    cues: list = field(default_factory=list)

    async def speak(self, cue):
        self.cues.append(cue)
        await asyncio.sleep(0)
        return Turn(cue.seat, str(cue.seed))


def match(name, target, protocol=None):
    player = target if hasattr(target, "speak") else FunctionPlayer(target)
    return Match(name, protocol or exchanges(3), {SIMULATOR: USER, TARGET: player})


def play_all(matches, seed=0, **options):
    return run(RolloutManager(seed, **options).play_all(matches))


def texts(seat, conversation):
    return [turn.text for turn in said_by(seat, conversation.turns)]


def test_no_conversation_waits_for_another():
    last_turn_reached = asyncio.Event()

    async def slow(turns):
        await last_turn_reached.wait()
        return "slow"

    def quick(turns):
        if len(turns) == 5:
            last_turn_reached.set()
        return "quick"

    played = play_all([match("slow", slow), match("quick", quick)])

    assert [texts(TARGET, conversation) for conversation in played] == [["slow"] * 3, ["quick"] * 3]


def test_concurrency_bounds_the_conversations_in_progress():
    player = SeedPlayer()

    play_all([match(name, player) for name in "abcd"], concurrency=2)

    assert "".join(cue.conversation for cue in player.cues) == "abababcdcdcd"


def test_a_manager_serves_one_event_loop_after_another():
    manager, matches = RolloutManager(0, concurrency=1), [match(name, SeedPlayer()) for name in "ab"]

    assert run(manager.play_all(matches)) == run(manager.play_all(matches))


def test_a_concurrency_of_zero_is_refused_rather_than_left_to_hang():
    with pytest.raises(ValueError, match="concurrency"):
        RolloutManager(0, concurrency=0)


def test_siblings_turns_and_runs_get_different_seeds():
    matches = [match(f"scenario/{sibling}", SeedPlayer()) for sibling in range(4)]

    seeds = {seed for run_seed in (0, 1) for played in play_all(matches, run_seed) for seed in texts(TARGET, played)}

    assert len(seeds) == 2 * 4 * 3


def test_seeds_do_not_depend_on_scheduling_order():
    matches = [match(name, SeedPlayer()) for name in "abcd"]

    assert play_all(matches) == play_all(matches[::-1], concurrency=1)[::-1]


def test_a_request_carries_the_seats_settings_and_the_turn_its_weight_version():
    target, witness = replace(family("chatml").player("Hello", max_tokens=9), temperature=0.6, top_p=0.9), SeedPlayer()
    target.engine.version = 7

    turn = play(exchanges(1), USER, target).turns[-1]
    play(exchanges(1), USER, witness)

    (request,) = target.engine.requests
    assert (request.max_tokens, request.temperature, request.top_p) == (9, 0.6, 0.9)
    assert (request.seed, request.conversation) == (witness.cues[0].seed, "match")
    assert (turn.player, turn.version) == ("model", 7)


def test_an_engine_error_fails_its_conversation_and_the_others_finish():
    def flaky(turns):
        if len(turns) > 1:
            raise EngineError("timed out")
        return "ok"

    failed, *others = play_all([match("a", flaky), match("b", SeedPlayer()), match("c", SeedPlayer())], concurrency=1)

    assert (failed.ending, failed.error, len(failed.turns)) == (Ending.FAILED, "timed out", 3)
    assert [(other.ending, len(other.turns)) for other in others] == [(Ending.COMPLETE, 6)] * 2


def test_any_other_error_propagates_after_cancelling_the_rest():
    aborted = []

    async def hangs(turns):
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            aborted.append(True)

    def broken(turns):
        raise KeyError("a bug")

    async def main():
        with pytest.raises(KeyError, match="a bug"):
            await RolloutManager(0).play_all([match("a", hangs), match("b", broken), match("c", hangs)])
        return len(aborted)

    assert run(main()) == 2


def test_a_seat_is_cued_with_no_private_turn_reasoning_or_wording_of_the_other():
    simulator, target = family("chatml").player("<think>trick</think>MARK"), SeedPlayer()

    async def protocol(table):
        table.brief(TARGET, "system")
        table.brief(SIMULATOR, "brief")
        table.note(SIMULATOR, "note")
        table.add(Turn(SIMULATOR, "aside", visible_to=(SIMULATOR,)))
        table.add(Turn(Voice.TOOL, "result", visible_to=(SIMULATOR,)))
        await table.ask(SIMULATOR, lambda written: "fact")
        await table.ask(TARGET)
        return Ending.COMPLETE

    play(protocol, simulator, target)

    assert target.cues[0].turns == (Turn(Voice.SYSTEM, "system", (TARGET,)), Turn(SIMULATOR, "fact"))
    prompt = family("chatml").decode(simulator.engine.prompts[0])
    assert all(text in prompt for text in ("brief", "note", "aside", "result"))
    assert prompt.count("system") == 1  # the brief's role, and not the target's text


def test_a_replay_keeps_the_users_turns_and_samples_fresh_replies():
    own = family("chatml")
    original = play(exchanges(2, system="Be brief."), own.player("one", "two"), own.player("red", "blue"))
    target = own.player("green", "gray")

    again = play(replay(original), target=target)

    assert [turn.text for turn in again.turns] == ["Be brief.", "one", "green", "two", "gray"]
    assert rows_of(SIMULATOR, again.turns) == []
    assert_rows_match(rows_of(TARGET, again.turns), target.engine)


def test_a_fork_keeps_its_prefix_and_plays_on_with_new_seeds():
    player = SeedPlayer()
    parent = match("parent", player, exchanges(3, system="Be brief."))
    (original,) = play_all([parent])

    (fork,) = play_all([parent.fork(original, 4, "fork")])

    assert fork.turns[:4] == original.turns[:4]
    assert [cue.conversation for cue in player.cues[3:]] == ["fork"] * 2
    assert len({*texts(TARGET, original), *texts(TARGET, fork)}) == 5


def test_a_forks_rows_hold_each_turn_in_the_context_it_was_sampled_in():
    own = family("chatml")
    first, second = own.player("red", "blue"), own.player("green")
    original = play(exchanges(2), USER, first)

    (fork,) = play_all([match("parent", second, exchanges(2)).fork(original, 2, "fork")])

    (row,) = rows_of(TARGET, fork.turns)
    assert row.ids == first.engine.prompts[1] + own.reply("green")
    assert row.trained == len(own.reply("red") + own.reply("green"))


def test_a_fork_keeps_tool_output_that_would_differ_a_second_time():
    clock = count()

    async def protocol(table):
        table.add(Turn(Voice.TOOL, f"tick {next(clock)}"))
        await table.ask(TARGET)
        return Ending.COMPLETE

    parent = match("parent", lambda turns: turns[-1].text, protocol)

    (fork,) = play_all([parent.fork(*play_all([parent]), 1, "fork")])

    assert [turn.text for turn in fork.turns] == ["tick 0", "tick 0"]


def test_a_prefix_that_does_not_fit_its_protocol_is_refused():
    misfit = replace(match("a", SeedPlayer(), steps(TARGET)), prefix=[Turn(SIMULATOR, "one")])

    with pytest.raises(ValueError, match="turn 0"):
        play_all([misfit])


def test_one_message_gives_the_whole_task_in_a_single_turn():
    conversation = play(
        one_message("Be brief.", "one two"), target=FunctionPlayer(lambda turns: turns[-1].text.upper())
    )

    assert [turn.speaker for turn in conversation.turns] == [Voice.SYSTEM, SIMULATOR, TARGET]
    assert conversation.final_reply == "ONE TWO"
