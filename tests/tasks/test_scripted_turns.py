import asyncio
from dataclasses import dataclass, field

import pytest

from sparring.rollout.conversation import Ending, Seat, Stop, Turn
from sparring.rollout.errors import EngineError, InputError
from sparring.rollout.manager import Match, RolloutManager
from sparring.rollout.messages import messages_for
from sparring.tasks.scripted_turns import Exchange, answers, has_gold_history, mark_answers, mean_score, scripted_turns
from sparring.tasks.trials import Mark

SCRIPT = (Exchange("rule", "ok", scored=False), Exchange("q1", "g1"), Exchange("q2", "g2"), Exchange("q3"))


@dataclass
class Numbered:
    """Says a1, a2 and so on. `stops` gives the stop of its nth reply, or the error in its place."""

    stops: dict = field(default_factory=dict)
    seen: list = field(default_factory=list)

    async def speak(self, cue):
        self.seen.append([turn.text for turn in cue.turns])
        stop = self.stops.get(len(self.seen), Stop.FINISHED)
        if isinstance(stop, Exception):
            raise stop
        return Turn(cue.seat, f"a{len(self.seen)}", stop=stop, player="model")


def play(player, gold_history=False):
    match = Match("c", scripted_turns(SCRIPT, "system", gold_history=gold_history), {Seat.TARGET: player})
    return asyncio.run(RolloutManager(0).play(match))


async def full_marks(answer):
    return Mark(answer.turn, 1.0)


def test_own_history_shows_the_target_its_own_replies():
    play(player := Numbered())
    assert player.seen[-1] == ["system", "rule", "ok", "q1", "a1", "q2", "a2", "q3"]


def test_gold_history_stores_both_replies_and_shows_only_the_gold_one():
    conversation = play(player := Numbered(), gold_history=True)
    assert player.seen[-1] == ["system", "rule", "ok", "q1", "g1", "q2", "g2", "q3"]
    assert [(turn.text, turn.player) for turn in conversation.turns[4:6]] == [("a1", "model"), ("g1", "gold")]
    messages = messages_for(Seat.TARGET, conversation.turns, system_role=True, tool_role=True)
    assert [message.content for message in messages] == player.seen[-1]


@pytest.mark.parametrize("gold_history", [False, True])
def test_answers_are_the_targets_own_with_what_it_saw(gold_history):
    conversation = play(player := Numbered(), gold_history)
    found = answers(SCRIPT, conversation)
    assert [(answer.exchange, answer.text) for answer in found] == [(1, "a1"), (2, "a2"), (3, "a3")]
    assert [conversation.turns[answer.turn].text for answer in found] == ["a1", "a2", "a3"]
    assert [["system", *(turn.text for turn in answer.seen)] for answer in found] == player.seen


@pytest.mark.parametrize("gold_history", [False, True])
@pytest.mark.parametrize(
    ("stop", "scores"), [(Stop.CONTEXT, [1, 0, 0]), (Stop.LENGTH, [1] * 3), (Stop.REFUSED, [1] * 3)]
)
def test_replies_are_marked_as_played_and_unreached_turns_score_nothing(stop, scores, gold_history):
    conversation = play(Numbered({1: stop}), gold_history)
    marks = asyncio.run(mark_answers(SCRIPT, conversation, full_marks))
    assert [mark.score for mark in marks] == scores
    assert {conversation.turns[mark.turn].player for mark in marks} == {"model"}


def test_a_failed_conversation_has_no_marks():
    conversation = play(Numbered({2: EngineError("down")}))
    assert conversation.ending is Ending.FAILED
    assert asyncio.run(mark_answers(SCRIPT, conversation, full_marks)) == []


def test_answers_are_graded_at_once_and_an_error_waits_for_the_rest():
    events = []

    async def grade(answer):
        events.append("start")
        for _ in range(5 * answer.exchange):
            await asyncio.sleep(0)
        events.append("end")
        raise EngineError("down")

    with pytest.raises(EngineError):
        asyncio.run(mark_answers(SCRIPT, play(Numbered()), grade))
    assert events == ["start"] * 3 + ["end"] * 3


@pytest.mark.parametrize("other", [SCRIPT[1:], (*SCRIPT, Exchange("q4")), (*SCRIPT[:3], Exchange("else"))])
def test_a_conversation_from_another_script_is_refused(other):
    with pytest.raises(InputError, match="conversation c: its user turns"):
        answers(other, play(Numbered()))


def test_only_the_last_turn_may_lack_a_gold_reply():
    assert has_gold_history(SCRIPT)
    assert not has_gold_history((*SCRIPT, Exchange("q4", "g4")))


def test_the_mean_leaves_out_missing_scores():
    assert mean_score([Mark(0, 1.0), Mark(1), Mark(2, 0.0)]) == 0.5
    assert mean_score([Mark(0)]) is None
