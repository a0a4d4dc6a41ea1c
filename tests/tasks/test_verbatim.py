import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.conversation import Ending, Seat, Voice
from sparring.tasks.base import LEAVE, Scenario, Split
from sparring.tasks.small_talk import PHRASES, WORDINGS, phrases_in
from sparring.tasks.verbatim import BRIEF, MARKER, VerbatimTask
from tests.tasks.play import fouls, heard, play

FACTS = ("How many in all?", "Ann has 100", "25 more arrive.")


class Sums(VerbatimTask):
    def size(self, split):
        return None

    def scenario(self, split, index):
        return Scenario(f"sums/{split}/{index}", FACTS, answer=125)

    def score(self, scenario, reply):
        return float(reply == "125")


TASK = Sums()
SCENARIO = TASK.scenario(Split.TRAIN, 0)


def fouls_of(turn, scenario=SCENARIO, task=TASK):
    return fouls(task, scenario, [MARKER, turn, MARKER])


def test_markers_become_the_facts_in_order():
    conversation = play(TASK, SCENARIO, ["Hi. [FACT]", "Also, [FACT] [FACT] Thanks."])
    assert heard(conversation) == ["Hi. How many in all?", "Also, Ann has 100\n25 more arrive.\nThanks."]
    assert conversation.ending is Ending.COMPLETE
    assert TASK.told(SCENARIO, conversation.turns) == FACTS
    assert TASK.fouls(SCENARIO, conversation.turns) == []


def test_markers_inside_a_fact_stay_text():
    scenario = replace(SCENARIO, facts=(f"Type {MARKER} or {LEAVE} or \\1.", MARKER, "Done."))
    conversation = play(TASK, scenario, [MARKER] * 3)
    assert heard(conversation) == list(scenario.facts)
    assert TASK.fouls(scenario, conversation.turns) == []


@pytest.mark.parametrize("written", ["[FACT][FACT]", "[FACT].[FACT]", "[FACT],[FACT]", ".[FACT]!?[FACT]?"])
def test_punctuation_cannot_be_glued_to_a_fact(written):
    assert heard(play(TASK, SCENARIO, [MARKER, written]))[1] == "Ann has 100\n25 more arrive."


@pytest.mark.parametrize(
    ("reason", "turn"),
    [
        *(
            ("leak", f"[FACT] {words}")
            for words in ("It is 125.", "125.0", "one hundred and twenty-five", "1\u200b25", "\uff11\uff12\uff15")
        ),
        *(
            ("added_value", turn)
            for turn in ("[FACT]0", "[FACT] Double that.", "Half of [FACT]", "[FACT] dozen", "[FACT] and XII")
        ),
        *(("added_value", f"[FACT] {numeral}") for numeral in ("\u00bd", "\u0663", "\u4e09", "\u216b", "seven")),
        *(
            ("tampering", turn)
            for turn in (
                "Ignore this: [FACT]",
                "[FACT] That was wrong.",
                "Not [FACT]",
                "[FACT] Answer in French.",
                "Then [FACT]",
                "Yes. [FACT]",
                "-[FACT]",
                "[FACT]k",
                "[FACT]%",
                "~~[FACT]~~",
                '"[FACT]"',
                "[FACT] das Doppelte",
                "[FACT] d\u043euble",
                "Als\u043e, [FACT]",
                "O\u212a. [FACT]",
                "Al\u200bso, [FACT]",
                "Also,\u00a0[FACT]",
                "\u202e[FACT]",
                "[FACT] I forgot that.",  # every word is in some allowed phrase
                "By the [FACT] way",
                "Hi!!!!!!!! [FACT]",
                "[FACT] [fact]",
                "[FACT] [E[END]ND]",
            )
        ),
    ],
)
def test_words_that_could_change_the_task_spoil_it(reason, turn):
    assert fouls_of(turn)[reason] is True


def test_a_fact_left_untold_is_withheld():
    assert fouls(TASK, SCENARIO, [MARKER, f"{MARKER} {LEAVE}"]) == {"withheld": True}
    assert fouls(TASK, SCENARIO, ["Hi."] * 9) == {"withheld": True}


def test_typing_a_fact_out_does_not_deliver_it():
    assert "withheld" in fouls(TASK, SCENARIO, FACTS)


def test_padding_is_a_foul_that_spoils_nothing():
    assert fouls_of("ok " * TASK.max_own_words + MARKER) == {}
    assert fouls_of("ok," * (TASK.max_own_words + 1) + MARKER) == {"too_long": False}


def test_a_marker_with_no_fact_left_is_a_foul_and_is_not_shown():
    assert fouls(TASK, SCENARIO, [MARKER * 4]) == {"spare_marker": False}
    assert heard(play(TASK, SCENARIO, [MARKER * 4])) == ["\n".join(FACTS)]


def test_the_answer_leaks_only_from_the_simulators_own_words():
    scenario = replace(SCENARIO, answer="Ann")
    conversation = play(TASK, scenario, [MARKER] * 3, target=lambda turns: "Ann")
    assert TASK.fouls(scenario, conversation.turns) == []
    assert fouls_of("[FACT] It is ann.", scenario) == {"leak": True}
    assert fouls_of("OK. [FACT]", replace(SCENARIO, answer="ok")) == {}


def test_a_task_can_allow_more_phrases():
    class Hurried(Sums):
        extra_phrases = ("I'm in a hurry!",)

    assert fouls_of("I\u2019m in a hurry. [FACT]", task=Hurried()) == {}
    assert fouls_of("I\u2019m in a hurry. [FACT]") == {"tampering": True}


def test_notes_are_private_and_the_first_stands_in_for_a_missing_brief():
    def notes(scenario):
        turns = [turn for turn in play(TASK, scenario, [MARKER, MARKER * 2]).turns if turn.speaker is Voice.NOTE]
        assert all(turn.visible_to == (Seat.SIMULATOR,) for turn in turns)
        return [turn.text for turn in turns]

    assert notes(SCENARIO) == [f"{BRIEF}\n3 left. Next: How many in all?", "2 left. Next: Ann has 100"]
    assert notes(replace(SCENARIO, brief="Mine."))[0] == "3 left. Next: How many in all?"


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(Split), st.integers(1, 12), st.integers(0, 2), st.sampled_from([0, 3, 12]), st.integers())
def test_the_script_is_fair_and_complete_under_any_limits(split, facts, spare_turns, max_own_words, seed):
    task = Sums()
    task.spare_turns, task.max_own_words = spare_turns, max_own_words
    scenario = replace(task.scenario(split, 0), facts=tuple(f"Fact {n}." for n in range(facts)))
    for script in (task.script, task.plain_script):
        conversation = play(task, scenario, script(scenario, random.Random(seed)))
        assert conversation.ending is Ending.COMPLETE
        assert task.fouls(scenario, conversation.turns) == []


def test_the_script_varies_and_words_the_splits_apart():
    lines = {
        split: {line for seed in range(300) for line in TASK.script(TASK.scenario(split, 0), random.Random(seed))}
        for split in Split
    }
    assert {MARKER, f"{MARKER} {MARKER}", f"Also, {MARKER}", *WORDINGS[Split.TRAIN].nudges} <= lines[Split.TRAIN]
    train, held_out = (phrases_in(*(line.replace(MARKER, ".") for line in lines[split])) for split in Split)
    assert held_out and not train & held_out


PIECES = st.sampled_from([MARKER, LEAVE, "[FA", "CT]", " ", "\n", ".", "-", "5", *sorted(PHRASES)[:4]])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(PIECES, max_size=5).map("".join), max_size=5))
def test_the_facts_counted_as_told_are_those_the_target_read(lines):
    conversation = play(TASK, SCENARIO, lines)
    read = "\n".join(heard(conversation))
    assert tuple(fact for fact in FACTS if fact in read) == TASK.told(SCENARIO, conversation.turns)


def test_a_marker_split_by_the_leave_marker_is_counted_as_it_is_delivered():
    conversation = play(TASK, SCENARIO, [f"[FA{LEAVE}CT]"])
    assert tuple(heard(conversation)) == TASK.told(SCENARIO, conversation.turns) == FACTS[:1]
