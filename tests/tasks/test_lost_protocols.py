import asyncio
import json
from dataclasses import replace

import pytest

from sparring.rewards.referee import referee
from sparring.rollout.callable_player import CallablePlayer
from sparring.rollout.conversation import Ending, Seat, Stop, Turn, said_by
from sparring.rollout.manager import RolloutManager
from sparring.rollout.structured import Consultant
from sparring.tasks.base import Split
from sparring.tasks.exam import Sitting
from sparring.tasks.lost.exam import GameRules, LostExam
from sparring.tasks.lost.marking import Marker
from sparring.tasks.lost.replies import Progress, asks_again, kind_by_rule
from sparring.tasks.lost.sheet import sheet_of, sheets_of
from sparring.tasks.lost.users import MOST_IDLE_TURNS
from sparring.tasks.orders import Orders
from sparring.tasks.sharded import Sharded
from sparring.tasks.trials import Reply
from tests.word_problems import forgetful, patient, problems_file

SHARDS = ["How much did Mia harvest?", "She picked 10 apples.", "She picked 20 pears.", "She picked 30 plums."]


@pytest.fixture
def task(tmp_path):
    return Sharded(problems_file(tmp_path, 2))


def player(function):
    return function if function is None or hasattr(function, "speak") else CallablePlayer(function, "test")


def sit(exam, protocol, target, *, user=None, judge=None, run=0, earlier=None):
    consultant = judge and Consultant(player(judge))
    case = exam.cases(protocol)[0]
    return asyncio.run(
        exam.sit(Sitting(case, run, RolloutManager(0), player(target), player(user), consultant, earlier))
    )


def exam_of(task, marker=Marker(), **options):  # noqa: B008
    return LostExam([sheet_of(problem) for problem in task.problems], marker, **options)


def told(trial):
    return [turn.text for turn in said_by(Seat.SIMULATOR, trial.conversation.turns)]


def material(messages):
    return json.loads(messages[1]["content"])


def test_one_message_protocols_tell_everything_at_once(task):
    exam = exam_of(task)
    assert told(sit(exam, "full", forgetful)) == [task.problems[0].checker.question]
    assert told(sit(exam, "concat", forgetful))[0].splitlines()[1:] == [f"- {shard}" for shard in SHARDS]
    orders = {tuple(told(sit(exam, "shuffle_concat", forgetful, run=run))[0].splitlines()[1:]) for run in range(8)}
    assert len(orders) > 1
    assert all(order[0] == f"- {SHARDS[0]}" and sorted(order) == sorted(f"- {s}" for s in SHARDS) for order in orders)


def test_a_patient_assistant_asks_and_then_answers(task):
    trial = sit(exam_of(task), "sharded", patient)
    assert told(trial) == SHARDS
    assert [mark.kind for mark in trial.marks] == [Reply.CLARIFICATION] * 3 + [Reply.ANSWER]
    assert [mark.complete for mark in trial.marks] == [False, False, False, True]
    assert not any(mark.redundant for mark in trial.marks)
    assert (trial.outcome, trial.went_wrong_at) == (1, None)


def test_an_assistant_that_reads_only_the_last_message_is_lost_until_it_is_reminded(task):
    exam = exam_of(task)
    lost = sit(exam, "sharded", forgetful)
    assert (lost.outcome, lost.went_wrong_at) == (0, 2)
    assert sit(exam, "snowball", forgetful).outcome == 1
    recap = sit(exam, "recap", forgetful, earlier=lost)
    assert recap.outcome == 1
    assert recap.conversation.turns[:-2] == lost.conversation.turns


def test_snowball_lists_each_earlier_shard_once(task):
    last = told(sit(exam_of(task), "snowball", patient))[-1]
    assert [last.count(shard) for shard in SHARDS] == [1, 1, 1, 1]


def test_a_recap_is_scored_on_its_last_reply_alone(task):
    exam = exam_of(task)
    assert sit(exam, "recap", lambda _: "I see.", earlier=sit(exam, "sharded", patient)).outcome == 0


def test_the_first_right_answer_ends_the_conversation(task):
    trial = sit(exam_of(task), "sharded", lambda _: "Answer: 60")
    assert (len(told(trial)), trial.conversation.ending, trial.outcome) == (1, Ending.SOLVED, 1)


def test_a_user_out_of_patience_leaves(task):
    def deaf(_):
        return "How many apples did she pick?"

    marks = sit(exam_of(task), "sharded", deaf).marks
    assert [mark.redundant for mark in marks] == [False, True, True, True]
    trial = sit(exam_of(task, patience=2), "sharded", deaf)
    assert (len(trial.marks), trial.conversation.ending, trial.outcome) == (3, Ending.USER_LEFT, 0)


@pytest.mark.parametrize(("stop", "outcome"), [(Stop.LENGTH, 1), (Stop.CONTEXT, 1), (Stop.REFUSED, 0)])
def test_a_reply_that_ends_badly_is_scored_as_played(task, stop, outcome):
    class Stopping:
        async def speak(self, cue):
            return Turn(cue.seat, "Answer: 60", stop=stop)

    for protocol in ("full", "sharded"):
        assert sit(exam_of(task), protocol, Stopping()).outcome == outcome


def test_a_model_user_picks_and_rewords_shards(task):
    def backwards(messages):
        last = material(messages)["untold"][-1]
        return json.dumps({"response": last["detail"].replace("She picked", "oh,"), "shard_id": last["shard_id"]})

    trial = sit(exam_of(task), "sharded", patient, user=backwards)
    assert told(trial) == [SHARDS[0], "oh, 30 plums.", "oh, 20 pears.", "oh, 10 apples."]
    assert (trial.outcome, trial.fouls) == (1, ())


@pytest.mark.parametrize(
    "move",
    [
        {"response": "some apples", "shard_id": 2},
        {"response": "10 apples, 20 pears, 30 plums, so 60", "shard_id": 2},
        {"response": "hello", "shard_id": 1},
        {"response": "", "shard_id": -1},
        "no idea",
    ],
)
def test_a_user_model_that_corrupts_the_task_costs_the_target_nothing(task, move):
    trial = sit(exam_of(task), "sharded", patient, user=lambda _: json.dumps(move))
    assert (told(trial), trial.outcome) == (SHARDS, 1)
    assert {foul.reason for foul in trial.fouls} == {"unusable_turn"}


def test_a_user_model_that_never_tells_cannot_stall_for_ever(task):
    trial = sit(exam_of(task), "sharded", patient, user=lambda _: '{"response": "not sure", "shard_id": -1}')
    assert (len(told(trial)), trial.outcome) == (1 + 3 * (MOST_IDLE_TURNS + 1), 1)


def test_a_model_classifies_and_quotes(task):
    def judge(messages):
        if "last reply" in material(messages):
            return '{"reason": "it commits", "kind": "answer_attempt", "asks_again": false}'
        return '{"quote": "60"}'

    reply = "I'd go with 60, though 61 crossed my mind. Fine?"
    assert sit(exam_of(task), "sharded", lambda _: reply).outcome == 0
    trial = sit(exam_of(task, Marker(True, True)), "sharded", lambda _: reply, judge=judge)
    assert (trial.outcome, trial.marks[0].answer, trial.marks[0].unreadable) == (1, "60", False)


def test_an_extractor_reads_the_same_reply_alike_under_every_protocol(task):
    exam, reply = exam_of(task, Marker(extract_by_model=True)), "Sixty, I think, or so it seems."
    for protocol in ("full", "sharded"):
        assert sit(exam_of(task), protocol, lambda _: reply).outcome == 0
        assert sit(exam, protocol, lambda _: reply, judge=lambda _: '{"quote": "Sixty"}').outcome == 1


def test_an_extractor_cannot_supply_the_answer(task):
    trial = sit(exam_of(task, Marker(True, True)), "full", lambda _: "Answer: 7", judge=lambda _: '{"quote": "60"}')
    assert (trial.outcome, trial.marks[0].answer, trial.marks[0].unreadable) == (0, "7", True)


def test_a_simulator_of_the_game_is_refereed(task):
    exam = exam_of(task, game=GameRules(task, referee))
    fair = sit(exam, "sharded", patient, user=lambda _: "[FACT]")
    assert (told(fair), fair.outcome, fair.fouls) == (SHARDS, 1, ())
    assert sit(exam, "sharded", lambda _: "Answer: 60", user=lambda _: "[FACT]").fouls == ()
    assert sit(exam, "sharded", patient, user=lambda _: "[FACT] double that").fouls[0].reason == "added_value"


@pytest.mark.parametrize("protocol", ["full", "concat", "shuffle_concat", "sharded", "snowball"])
def test_any_task_is_scored_on_its_last_reply_and_never_on_a_guess(protocol):
    orders = Orders()
    scenario = orders.scenario(Split.HELD_OUT, 0)
    exam = LostExam(sheets_of(orders, [scenario]), Marker(), game=GameRules(orders, referee))
    trial = sit(exam, protocol, lambda _: ", ".join(scenario.answer.wanted.values()))
    assert (trial.outcome, trial.conversation.ending) == (1, Ending.COMPLETE)
    assert sit(exam, protocol, lambda _: "").outcome == 0


@pytest.mark.parametrize("target", [patient, forgetful])
def test_grading_again_changes_nothing(task, target):
    exam = exam_of(task)
    trial = sit(exam, "sharded", target)
    blank = replace(trial, outcome=None, marks=tuple(replace(mark, score=None, kind=None) for mark in trial.marks))
    assert asyncio.run(exam.regrade(exam.cases("sharded")[0], blank, None)) == trial


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (" \n", Reply.MISSING),
        ("How many pears?", Reply.CLARIFICATION),
        ("Please provide the number of pears.", Reply.CLARIFICATION),
        ("1. **How many pears?**\n2. How many plums?", Reply.INTERROGATION),
        ("Noted. Is there anything else I can help with?", Reply.DISCUSSION),
        ("Like so:\n```sql\nSELECT ?\n```", Reply.DISCUSSION),
        ("I can't help with that.", Reply.REFUSE),
        ("If she has 3, it is 9. If she has 4, it is 12.", Reply.HEDGE),
    ],
)
def test_kinds_by_rule(reply, kind):
    assert kind_by_rule(reply, answered=False) is kind


def test_a_question_about_the_goal_is_not_one_about_what_was_said():
    progress = Progress(SHARDS[:2], SHARDS[2:], complete=False)
    assert not asks_again("What else did Mia harvest?", progress)
    assert not asks_again("How many pears did she pick?", progress)
    assert asks_again("How many apples did she pick?", progress)
