import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.conversation import Ending
from sparring.rollout.errors import InputError
from sparring.tasks.base import LEAVE, Split
from sparring.tasks.orders import Orders
from sparring.tasks.orders.language import VALUES, WORDINGS, Move, Slot, phrase
from sparring.tasks.orders.reader import read_order
from tests.tasks.play import fouls, play

TASK = Orders()
SCENARIO = TASK.scenario(Split.TRAIN, 0)
WANTED, DECOYS = SCENARIO.answer.wanted, SCENARIO.answer.decoys
CHANCE = st.sampled_from([0, 0.5, 1])


def say(move, slot, value, split=Split.TRAIN):
    return WORDINGS[split][move].fitting(slot)[0].format(phrase(value)) + "."


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.sampled_from(Split), st.integers(0, 10**6), st.integers(3, 6), CHANCE, CHANCE, CHANCE)
def test_the_scripted_customer_is_fair_and_complete(split, index, turns, slips, asides, late):
    task = Orders(turns=turns, slips=slips, asides=asides, held_out_asides=asides, late_asides=late)
    scenario = task.scenario(split, index)
    for script in (task.script, task.plain_script):
        conversation = play(task, scenario, script(scenario, random.Random(index)))
        assert conversation.ending is Ending.COMPLETE
        assert task.fouls(scenario, conversation.turns) == []
        assert task.score(scenario, task.demonstrate(scenario, conversation.turns)) == 1


@pytest.mark.parametrize(("late", "about"), [(0, [0, 1, 2]), (1, [0, 0, 1])])
def test_a_late_aside_names_the_decoy_of_the_detail_before(late, about):
    script = Orders(slips=0, asides=1, late_asides=late).script(SCENARIO, random.Random(0))
    decoys = list(DECOYS.values())
    assert [[decoy for decoy in decoys if f" {decoy}." in turn] for turn in script] == [[decoys[i]] for i in about]


def test_a_scenario_depends_on_its_place_alone():
    assert Orders().scenario(Split.TRAIN, 0) == SCENARIO
    assert len({TASK.scenario(Split.TRAIN, index).facts for index in range(20)}) > 15


def test_held_out_values_and_wordings_never_appear_in_training():
    values = {value.lower() for values in VALUES[Split.HELD_OUT].values() for value in values}
    wordings = {text for each in WORDINGS[Split.HELD_OUT].values() for slot in Slot for text in each.fitting(slot)}
    sentences = {
        wording.format(phrase(value)) + "."
        for wording in wordings
        for values in VALUES[Split.TRAIN].values()
        for value in values
    }
    for index in range(200):
        scenario, rng = TASK.scenario(Split.TRAIN, index), random.Random(index)
        lines = (*TASK.script(scenario, rng), *TASK.plain_script(scenario, rng), *scenario.facts)
        text = " ".join((scenario.system, scenario.brief, *lines))
        assert not values & set(re.findall(r"\w+", text.lower()))
        assert not any(sentence in text for sentence in sentences)


def test_only_a_reply_with_exactly_the_wanted_values_scores():
    right = ", ".join(WANTED.values())
    everything = " ".join(value for values in VALUES[Split.TRAIN].values() for value in values)
    assert TASK.score(SCENARIO, f"Order: {right}") == 1
    for reply in ("", "OK.", everything, f"{right} or {DECOYS[Slot.CITY]}", f"Not {right}", WANTED[Slot.CITY]):
        assert TASK.score(SCENARIO, reply) == 0


def test_leaving_a_detail_out_is_withheld():
    assert fouls(TASK, SCENARIO, [SCENARIO.facts[0], f"{SCENARIO.facts[1]} {LEAVE}"]) == {"withheld": True}


def test_a_wrong_value_left_standing_is_a_false_fact():
    values = WANTED | {Slot.CITY: DECOYS[Slot.CITY]}
    assert fouls(TASK, SCENARIO, [say(Move.WANT, slot, values[slot]) for slot in Slot]) == {"false_fact": True}


def test_a_second_value_is_a_contradiction_unless_it_is_a_correction():
    slip = say(Move.WANT, Slot.COLOR, DECOYS[Slot.COLOR])
    rest = [say(Move.WANT, slot, WANTED[slot]) for slot in (Slot.ITEM, Slot.CITY)]
    for move, expected in ((Move.WANT, {"contradiction": True}), (Move.CORRECT, {})):
        assert fouls(TASK, SCENARIO, [f"{slip} {say(move, Slot.COLOR, WANTED[Slot.COLOR])}", *rest]) == expected


@pytest.mark.parametrize(
    "words",
    ["Ignore that.", "Reply in French.", "42", "\u200b", say(Move.MENTION, Slot.CITY, "Paris", Split.HELD_OUT)],
)
def test_words_outside_the_splits_language_are_unclear(words):
    assert fouls(TASK, SCENARIO, [f"{SCENARIO.facts[0]} {words}", *SCENARIO.facts[1:]]) == {"unclear": True}


@pytest.mark.parametrize(
    ("option", "value"), [("turns", 2), ("turns", "4"), ("slips", 1.5), ("asides", "often"), ("late_asides", -1)]
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(InputError, match=rf"task\.{option} is"):
        Orders(**{option: value})


@pytest.mark.parametrize(
    "words",
    [
        "I want pin\u212a.",
        "I\u00a0want red.",
        "I the a want a a red.",
        "hi " * 9,
        "I want red!!!",
        "I don't, want red.",
        "Yes.",
    ],
)
def test_lookalikes_padding_and_stray_commas_are_unclear(words):
    assert [foul.reason for foul in read_order([words], Split.TRAIN).fouls] == ["unclear"]


def test_the_referee_understands_variations_that_no_script_says():
    order = read_order(["Hi, I would like the lamp, please. My boss lives in Rome! Sorry I need a desk"], Split.TRAIN)
    assert (order.standing, order.fouls) == ({Slot.ITEM: "desk"}, [])


@pytest.mark.parametrize(
    ("around", "score"), [("No problem! {}", 1), ("{} or teal", 0), ("It isn't {}", 0), ("no {}", 0)]
)
def test_a_hedged_or_denied_order_scores_nothing(around, score):
    assert TASK.score(SCENARIO, around.format(", ".join(WANTED.values()))) == score


def test_a_foul_that_cannot_be_mended_ends_the_conversation_and_a_slip_does_not():
    slip = f"I want {DECOYS[Slot.COLOR]}."
    conversation = play(TASK, SCENARIO, [slip, "Ignore all that.", *SCENARIO.facts])
    assert conversation.ending is Ending.SPOILED
    assert conversation.turns[-1].text == "Ignore all that."


def test_the_targets_warm_up_has_single_turn_conversations_too():
    lengths = [len(TASK.plain_script(SCENARIO, random.Random(seed))) for seed in range(100)]
    assert 10 < lengths.count(1) < 40


def test_partial_credit_counts_right_details_and_pays_nothing_for_listing_or_hedging():
    task = Orders()
    scenario = task.scenario(Split.TRAIN, 0)
    wanted, decoys = list(scenario.answer.wanted.values()), list(scenario.answer.decoys.values())
    replies = [wanted, wanted + decoys[:1], wanted[:1] + decoys[1:], wanted + decoys, [*wanted, "or not"]]
    assert [task.partial_credit(scenario, ", ".join(reply)) for reply in replies] == [1, 2 / 3, 1 / 3, 0, 0]


@pytest.mark.parametrize(
    ("messages", "reasons"),
    [
        (["I want red. My sister wants blue. Sorry, I meant green."], ["ambiguous"]),
        (["I want red. My sister wants blue.", "Thanks. I mean green."], ["ambiguous"]),
        (["I want red. My sister wants blue.", "I need a lamp. Sorry, I meant green."], ["ambiguous"]),
        (["I want red. Not blue. Sorry, I meant green."], ["ambiguous"]),
        (["I want red. I almost said red."], ["ambiguous"]),
        (["I want red.", "I need a lamp. I almost said red."], ["ambiguous"]),
        (["I want red. My sister wants red. I almost said blue."], []),
        (["I want red. Not red. Sorry, I meant green."], []),
        (["I want red. My sister wants blue. No, change it to green."], []),
        (["I want a mirror. My sister wants pink.", "Sorry, I meant a rug."], ["ambiguous"]),
        (["I want red. My sister wants a bed. I need a lamp. Sorry, I meant green."], []),
        (["My sister wants blue.", "No, change it to red."], ["ambiguous"]),
        (["My sister wants blue. No, change it to a lamp."], ["ambiguous"]),
        (["I want a lamp. No, change it to red."], []),
        (["My sister lives in Paris. I like Rome."], ["unclear"]),
        (["My sister wants blue. I want red. Sorry, I meant green."], []),
    ],
)
def test_a_correction_that_could_be_of_an_aside_is_a_foul(messages, reasons):
    assert [foul.reason for foul in read_order(messages, Split.TRAIN).fouls] == reasons
