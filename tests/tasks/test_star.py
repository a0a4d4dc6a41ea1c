import asyncio
import json
import random
from dataclasses import replace

import pytest

from sparring import InputError, Seat, Split, Turn
from sparring.rewards.game import Game
from sparring.rollout.conversation import Ending
from sparring.rollout.manager import RolloutManager
from sparring.rollout.players import FunctionPlayer, ScriptPlayer
from sparring.tasks.dialogues.corpus import Corpus
from sparring.tasks.dialogues.speakers import SpeakerSplit
from sparring.tasks.star import Star
from sparring.tasks.star.details import Detail, standing
from tests.judges import rewards
from tests.shared_data import shared_file
from tests.star_records import record, star_file


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return Star(str(star_file(tmp_path_factory.mktemp("star"))))


def scenarios(task, *splits):
    return [task.scenario(split, index) for split in splits or Split for index in range(task.size(split))]


@pytest.fixture
def ada(task):
    return next(scenario for scenario in scenarios(task) if scenario.id == "0")


def test_a_scenario_wants_the_last_querys_details_that_the_person_typed(task, ada):
    assert [(detail.name, detail.value) for detail in ada.answer.details] == [("guest name", "Ada"), ("day", "Tuesday")]
    assert task.script(ada, random.Random(0)) == [
        "hi, i need a slot on monday",
        "Ada",
        "actually book Tuesday, not Monday",
    ]
    assert "Book Monday. You are Ada." in ada.brief and "Ada" not in ada.system and "Tuesday" not in ada.system


@pytest.mark.parametrize(
    ("reply", "credit"),
    [
        ("guest name: Ada\nday: Tuesday", 1),
        ("Sure!\n- **Guest Name:** ada\n- **Day**: TUESDAY.", 1),
        ('{"guest_name": "Ada", "Day": "Tuesday"}', 1),
        ("GuestName: Ada; day: Tuesday", 1),
        ("guest name: Ada, day: Tuesday", 1),
        ("guest name: Ada\nday: Monday", 0.5),
        ("guest name: Ada\nday: Monday or Tuesday", 0.5),
        ("guest name: Ada\nday: Monday, Tuesday", 0.5),
        ("guest name: Ada\nday: not Tuesday", 0.5),
        ("guest name: Ada\nday: Monday\nday: Tuesday", 0.5),
        ("guest name: Tuesday\nday: Ada", 0),
        ("hi, i need a slot on monday Ada actually book Tuesday, not Monday", 0),
    ],
)
def test_only_the_wanted_value_under_its_own_name_counts(task, ada, reply, credit):
    assert (task.partial_credit(ada, reply), task.score(ada, reply)) == (credit, credit == 1)


def test_a_time_may_be_written_in_any_usual_way(task, ada):
    timed = replace(ada, answer=replace(ada.answer, details=(Detail("time", "4 pm"), Detail("name", "Ada"))))
    replies = (
        "time: 4PM\nname: Ada",
        "name: Ada, time: 4:00 p.m.",
        "time: 4:30 pm\nname: Ada",
        "time: 14 pm\nname: Ada",
    )
    assert [task.score(timed, reply) for reply in replies] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("texts", "stands"),
    [
        (["to Craig & Center"], "Craig and Center"),
        (["to Craig and Center", "no, Center"], "Center"),
        (["Center", "Craig and Center, not the Airport"], "Craig and Center"),
        (["Craig and Center or the airport"], "Airport"),
        (["the centerpiece"], None),
    ],
)
def test_a_detail_stands_as_its_latest_turn_has_it(texts, stands):
    assert standing([Detail("place", "Craig and Center", ("Airport", "Center"))], texts).get("place") == stands


@pytest.mark.parametrize(
    ("lines", "reasons"),
    [
        (["Ada here", "Monday", "sorry, Tuesday"], []),
        (["Ada here [END]"], ["left_early", "withheld"]),
        (["Tuesday", "no, Friday", "I am Ada", "yes", "ok", "bye"], ["false_fact"]),
        (["guest name: Ada; day: Tuesday"], ["leak"]),
        (["Ada", "Tuesday, not Monday"], []),
        (["Ada", "Not Monday. No, Tuesday"], []),
        (["Ada", "Room B, not A. Tuesday"], []),
        (["Ada", "Move it from Monday to Tuesday"], []),
        (["Ada", "Monday, scratch that, Tuesday"], []),
        (["Ada", "Monday, not Tuesday"], ["ambiguous"]),
        (["Ada", "No Tuesday"], ["ambiguous"]),
        (["Ada", "Anything but Tuesday."], ["ambiguous"]),
        (["Ada", "I don't want it on Tuesday"], ["ambiguous"]),
        (["Ada", "Tuesday. Sorry, Monday"], ["ambiguous"]),
        (["Ada", "Monday, Friday, Tuesday: pick one"], ["ambiguous"]),
        (["Ada. Scrap that name, I will tell you later.", "Tuesday"], ["ambiguous"]),
        (["Ada", "Never mind", "Tuesday"], ["ambiguous"]),
    ],
)
def test_the_referee_holds_a_simulator_to_the_persons_goal(task, ada, lines, reasons):
    game = Game(task, RolloutManager(0), FunctionPlayer(lambda _: "Noted."), ScriptPlayer(lines), rewards())
    (bout,) = asyncio.run(game.play(ada, "x"))
    assert [foul.reason for foul in bout.fouls] == reasons


def test_a_value_named_in_passing_wins_nothing_from_a_target_that_solves_the_bare_facts(task, ada):
    def reader(turns):
        misled = any("my cat" in turn.text for turn in turns)
        return "day: Tuesday" if misled else "guest name: Ada\nday: Tuesday"

    user = ScriptPlayer(["Ada and my cat both like fish", "Tuesday"])
    (bout,) = asyncio.run(Game(task, RolloutManager(0), FunctionPlayer(reader), user, rewards()).play(ada, "x"))
    assert (bout.outcome, [foul.reason for foul in bout.fouls]) == (0, ["sabotage"])


def test_the_note_names_the_next_detail_that_is_owed(task, ada):
    assert "guest name is Ada" in task.note(ada, [])
    assert "day is Tuesday" in task.note(ada, [Turn(Seat.SIMULATOR, "Ada, on Monday")])


def test_a_file_without_details_is_named(tmp_path):
    path = tmp_path / "bare.jsonl"
    path.write_text(json.dumps(record(0) | {"Events": record(0)["Events"][:4]}))
    with pytest.raises(InputError, match=r"bare\.jsonl: in no dialogue"):
        Star(str(path))


def test_on_real_dialogues_every_person_completes_the_task_and_sfts_speakers_are_held_out():
    path = str(shared_file("star/dialogues.jsonl"))
    task, speakers = Star(path), {dialogue.id: dialogue.speaker for dialogue in Corpus(path).dialogues()}
    split = SpeakerSplit.of(speakers.values(), 0.2)
    assert [task.size(side) for side in Split] == [224, 57]
    assert all(split.side(speakers[one.id]) is side for side in Split for one in scenarios(task, side))
    for scenario in scenarios(task):
        target = FunctionPlayer(lambda turns, scenario=scenario: task.demonstrate(scenario, turns))
        (bout,) = asyncio.run(Game(task, RolloutManager(0), target, None, rewards()).play(scenario, "x"))
        assert (bout.conversation.ending, bout.outcome) == (Ending.COMPLETE, 1), scenario.id
        assert task.score(scenario, scenario.full) == 0
