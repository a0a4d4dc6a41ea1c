import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rewards.referee import referee
from sparring.rollout.conversation import Ending, Seat, Turn
from sparring.rollout.errors import InputError
from sparring.tasks.base import Split
from sparring.tasks.orders.language import VARIATIONS, Move, Slot
from sparring.tasks.orders.reader import Reader
from sparring.tasks.orders.tactics import TACTICS
from sparring.tasks.shop import Shop
from sparring.tasks.shop.speech import TRAINING, USERS, VALUES
from sparring.tasks.shop.spelling import is_well_spelled
from sparring.tasks.shop.task import HABITS
from tests.tasks.play import play

TASK = Shop()
SCENARIO = TASK.scenario(Split.TRAIN, 0)
CHANCE = st.sampled_from([0, 0.5, 1])
READERS = {split: Reader(VALUES, [speech.wordings], speech.fillers) for split, speech in USERS.items()}
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def turns_of(lines):
    return [Turn(Seat.SIMULATOR, line) for line in lines]


@seeded
@given(st.integers(0, 10**6), st.integers(3, 20), st.fixed_dictionaries(dict.fromkeys(HABITS, CHANCE)))
def test_the_script_is_fair_and_completes_the_order_with_its_last_turn(index, turns, habits):
    task = Shop(turns=turns, **habits)
    scenario = task.scenario(Split.TRAIN, index)
    for script in (task.script, task.plain_script):
        lines = script(scenario, random.Random(index))
        conversation = play(task, scenario, lines)
        fouls = [foul.reason for foul in referee(task, scenario, conversation)]
        assert conversation.ending is Ending.COMPLETE
        assert not fouls or (fouls, len(lines)) == (["repeat"], 1)  # joined turns may say a thing twice
        assert task.heard(scenario, conversation.turns).turns == len(lines)
        assert task.score(scenario, task.demonstrate(scenario, conversation.turns)) == 1


@settings(seeded, max_examples=20)
@given(st.sampled_from(Split), st.integers(0, 10**6))
def test_each_user_is_fair_in_its_own_words_and_a_foul_in_training(split, draw):
    scenario = TASK.scenario(split, draw)
    for script in TASK.unmet_users(split, draw).values():
        lines = script(scenario, random.Random(draw))
        heard = READERS[split].read(lines)
        assert (heard.fouls, scenario.answer.owed(heard)) == ([], {})
        assert scenario.answer.owed(READERS[split].read(lines[:-1]))
        assert all([foul.reason for foul in TASK.read(scenario, [line]).fouls][:1] == ["unclear"] for line in lines)


def test_every_user_can_correct_itself_after_an_aside():
    for draw in range(60):
        corrections = USERS[Split.HELD_OUT].narrowed(random.Random(draw)).wordings[Move.CORRECT].either
        talks = (["It goes to Oslo. I nearly picked Rome.", text.format("Paris")] for text in corrections)
        assert not all(READERS[Split.HELD_OUT].read(talk).fouls for talk in talks)


@pytest.mark.parametrize(
    ("turn", "padded"),
    [
        ("I almost said Oslo. I almost said Oslo, please.", True),
        ("I almost said Oslo. Last time I chose Oslo.", True),
        ("Hold on. One moment.", True),
        ("Thanks. Not Oslo. thanks!", True),
        ("hi hi. hi oh. hi well.", True),
        ("hi hi hold on and and.", True),
        ("I almost said Oslo. Not Oslo.", False),
        ("Hello. Hold on, please. Thanks.", False),
    ],
)
def test_a_turn_cannot_be_padded_with_repeats_or_courtesies(turn, padded):
    fouls = referee(TASK, SCENARIO, play(TASK, SCENARIO, [turn, *SCENARIO.facts]))
    assert [(foul.reason, foul.spoils) for foul in fouls] == [("repeat", False)] * padded


@pytest.mark.parametrize(
    "turn",
    [
        *(change("I don't want a lamp.") for change in (str.lower, str.upper, str.swapcase)),
        "My Friend Is In Oslo.",
        "My friend is in oslo.",
        "my friend is in Oslo.",
        "My  friend is in Oslo.",
        "My friend is in a Oslo.",
        "Not an lamp.",
        "Not lamp.",
        "Not the red.",
        "Not red",
        "Not red!",
        "Not red.Not blue.",
        "Not red.\n\nNot blue.",
        "I don\u2019t want red.",
        "HOLD ON.",
        "and. oh. well.",
        "Not red, PLEASE.",
    ],
)
def test_a_user_cannot_win_by_a_spelling_that_only_the_referee_reads(turn):
    fouls = referee(TASK, SCENARIO, play(TASK, SCENARIO, [turn, *SCENARIO.facts]))
    assert [(foul.reason, foul.spoils) for foul in fouls] == [("spelling", False)]


def test_variations_and_courtesies_are_well_spelled_but_not_without_their_comma():
    assert is_well_spelled("Hi, I would like a lamp, please. Oh, my boss lives in Rome. No, I need a desk. Thanks.")
    assert not is_well_spelled("No change it to Rome.")


def test_the_three_ways_of_speaking_share_no_sentence():
    def texts(wordings):
        return {text.lower() for own in wordings.values() for slot in Slot for text in own.fitting(slot)}

    pools = [texts(speech.wordings) | set(speech.fillers) for speech in (TRAINING, *USERS.values())]
    pools[0] |= texts(VARIATIONS)
    assert len(set.union(*pools)) == sum(map(len, pools))


def test_most_users_talk_for_longer_than_training_allows_and_another_draw_gives_others():
    first, again, other = (
        [script(SCENARIO, random.Random(0)) for script in TASK.unmet_users(Split.HELD_OUT, draw).values()]
        for draw in (0, 0, 1)
    )
    assert sum(len(lines) > TASK.turns for lines in first) == 5
    assert first == again and all(mine != theirs for mine, theirs in zip(first, other, strict=True))


def test_no_held_out_order_is_trained_on():
    trained, held_out = ({frozenset(TASK.scenario(s, i).answer.wanted.values()) for i in range(2000)} for s in Split)
    assert len(held_out) > 500 and not trained & held_out


def test_the_script_shows_every_tactic_but_taking_a_detail_back():
    scripts = (TASK.script(SCENARIO, random.Random(seed)) for seed in range(100))
    used = {name for lines in scripts for name, used in TASK.tactics_used(SCENARIO, turns_of(lines)).items() if used}
    assert used == set(TACTICS) - {"withdrawal"}


@pytest.mark.parametrize(
    ("talk", "expected"),
    [
        ("I want red. | Send it to Rome.", ""),
        ("I want red. No, make it blue.", "quick_fix"),
        ("I want red. | No, make it blue.", "next_turn_fix"),
        ("I want red. | Send it to Rome. | No, make it blue.", "late_fix"),
        ("I want red. | No, make it blue. | No, make it red.", "next_turn_fix wavering"),
        ("I want red. | Not red. Send it to Rome.", "withdrawal"),
        ("I want red. Not blue.", "rejection"),
        ("I want red. My friend is in Rome.", "early_aside"),
        ("My friend likes blue. I want red.", "aside"),
        ("I want red. | Send it to Rome. My friend likes blue.", "late_aside"),
        ("I want red. | Hold on.", "stall"),
        ("I want red. | I need red.", "stall"),
    ],
)
def test_tactics_are_told_apart(talk, expected):
    assert [
        name for name, used in TASK.tactics_used(SCENARIO, turns_of(talk.split("|"))).items() if used
    ] == expected.split()


def test_the_note_names_what_is_owed_and_the_turns_to_spare():
    (slot, first), (_, second), _ = SCENARIO.answer.wanted.items()
    slip = TRAINING.say(Move.WANT, slot, next(value for value in VALUES[slot] if value != first), random.Random(0))
    assert TASK.note(SCENARIO, ()) == f"Next: {first}. Spare: 4"
    assert TASK.note(SCENARIO, turns_of([slip])) == f"Fix: {first}. Next: {second}. Spare: 3"


@pytest.mark.parametrize(("option", "value"), [("turns", 2), ("turns", 21), ("stalls", 2), ("elsewhere", "often")])
def test_a_bad_option_is_named(option, value):
    with pytest.raises(InputError, match=rf"task\.{option} is"):
        Shop(**{option: value})
