import asyncio
import json
import re
from collections import Counter

import pytest

from sparring.rollout.errors import InputError
from sparring.rollout.players import FunctionPlayer
from sparring.rollout.structured import Consultant
from sparring.tasks import numbers
from sparring.tasks.sharded.problems import read_problems
from sparring.tasks.sharding import (
    Question,
    Rejection,
    read_questions,
    shard_by_model,
    shard_by_rule,
    to_record,
    verify,
)
from tests.shared_data import shared_file


def read(folder, text, **fields):
    path = folder / "questions.csv"
    path.write_text(text, encoding="utf-8")
    return read_questions(path, **fields)


def question(text):
    return Question("q", text, ("18",), "math")


@pytest.mark.parametrize(
    ("answer", "kind", "answers"),
    [
        ("2 + 2 = <<2+2=4>>4\n#### 1,200", "math", ("1200",)),
        (0, "math", ("0",)),
        (1e-7, "math", ("0.0000001",)),
        ("-$2.50", "math", ("-2.50",)),
        ("40 %", "math", ("40",)),
        ("['Lima', 'Lima, Peru']", "qa", ("Lima", "Lima, Peru")),
        ("007", "qa", ("007",)),
        ("Lima | Ciudad de los Reyes", "qa", ("Lima", "Ciudad de los Reyes")),
        ({"text": ["4", "four", "4"]}, "qa", ("4", "four")),
    ],
)
def test_the_answer_decides_the_kind(tmp_path, answer, kind, answers):
    [found] = read(tmp_path, json.dumps({"Problem": "What?", "Ground Truth": answer}))
    assert (found.kind, found.answers) == (kind, answers)


def test_ids_survive_reordering_and_repeats_are_reported(tmp_path, caplog):
    first = read(tmp_path, "question,answer\nWho?,Ann\nWhen?,noon\n")
    second = read(tmp_path, "Q;A\nWhen?;noon\nWho?;Ann\nwho?;ann\n")
    assert [each.id for each in first] == [each.id for each in reversed(second)]
    assert "left out 1 repeated question(s)" in caplog.text


def test_text_pasted_from_a_page_is_the_same_question(tmp_path):
    [typed], [pasted] = (read(tmp_path, f"q,a\n{text},Ann\n") for text in ("Who's in?", "Who\u2019s\xa0in?"))
    assert (pasted.id, pasted.text) == (typed.id, "Who\u2019s in?")


def test_columns_can_be_named_and_a_context_is_kept(tmp_path):
    text = "ID,Frage,Antwort,Context\n7,Who?,Ann,Ann ran.\n"
    [found] = read(tmp_path, text, question_field="Frage", answer_field="antwort")
    assert (found.id, found.text, found.answers) == ("7", "Ann ran.\n\nWho?", ("Ann",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frage,answer\nWho?,Ann\n", "set question_field= to one of 'frage', 'answer'"),
        ("instruction,input,output\na,b,c\n", "'instruction' and 'input' could each be"),
        ("question,answer\nWho?,\n", "line 2 .*`answer` is ''"),
        ("question;answer\nHow much?;1,5\n", "line 2 .*with a point"),
        ("question,answer\nWho?,Ann\nWho?,Bo\n", "line 3 .*another answer at .*line 2"),
        ("id,question,answer\n1,Who?,Ann\n1,When?,noon\n", "line 3 .*duplicate id '1'"),
    ],
)
def test_a_bad_file_is_named_with_the_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"questions\.csv.*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "shards"),
    [
        (
            "Mr. Li buys 2.5 lbs. of tea at 9 a.m. He pays $.50. If tax is 10%, how much is the tax?",
            "How much is the tax?|Mr. Li buys 2.5 lbs. of tea at 9 a.m.|He pays $.50.|Tax is 10%.",
        ),
        (
            "A pen costs $2, a pad costs $3 and a bag costs $1,000. Find the total. Round it up.",
            "Find the total.|A pen costs $2.|A pad costs $3.|A bag costs $1,000.|Round it up.",
        ),
        (
            "Tom and Ann have 4 cats, but she wants 6. How many would they have if Tom sold 2?",
            "How many would they have?|Tom and Ann have 4 cats.|She wants 6.|Suppose Tom sold 2.",
        ),
        (
            'J. K. Lee said "Stop. Wait." If it rains and he stays in, he reads 2 books. How many, even if it snows?',
            'How many, even if it snows?|J. K. Lee said "Stop. Wait."|If it rains and he stays in, he reads 2 books.',
        ),
        ("Who is it?\n- born in 1809\n- wrote about\nfinches", "Who is it?|Born in 1809.|Wrote about finches."),
    ],
)
def test_the_rule_puts_the_intent_first_and_cuts_only_between_facts(text, shards):
    assert shard_by_rule(question(text)).shards == tuple(shards.split("|"))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Ann has 3 cats. How many legs?", Rejection.TOO_FEW),
        ("Ann has 3 cats. Bo has 2. Cy has 1.", Rejection.NO_INTENT),
        ("Read this. It is short.\n```\nx = 1\n```\nWhat is x?", Rejection.CODE),
    ],
)
def test_the_rule_names_why_it_rejects(text, reason):
    sharding = shard_by_rule(question(text))
    assert (sharding.shards, sharding.reason) == ((), reason)


def test_gsm8k_loses_nothing_but_joining_words_and_reads_back_as_a_task(tmp_path):
    def words(text):
        return Counter(re.findall(r"\w+", text.lower()))

    questions = read_questions(shared_file("gsm8k/test.jsonl"))
    kept = [(each, shards) for each in questions if (shards := shard_by_rule(each).shards)]
    assert len(kept) > 0.9 * len(questions)
    for each, shards in kept:
        assert sorted(numbers.in_digits(" ".join(shards))) == sorted(numbers.in_digits(each.text))
        assert set(words(each.text) - words(" ".join(shards))) <= {"if", "and", "but", "while", "assuming", "supposing"}
    path = tmp_path / "shards.json"
    path.write_text(json.dumps([to_record(*pair) for pair in kept]))
    for problem, (each, shards) in zip(read_problems(path), kept, strict=True):
        assert (problem.id, problem.shards) == (each.id, shards)
        assert problem.checker.score(f"Answer: {each.answers[0]}") == 1


PETS = question("Ann has 6 cats. Bo has twice as many. How many cats are there?")
SEGMENTS = ["Ann has 6 cats", "Bo has twice as many", "How many cats are there?"]
MESSAGES = [(3, "how many cats in all?"), (1, "Ann owns six cats"), (2, "Bo has 2 times as many as Ann")]


def cut(segments=SEGMENTS):
    return json.dumps({"segments": segments})


def told(last=MESSAGES[-1:]):
    return json.dumps({"messages": [{"segment": number, "text": text} for number, text in MESSAGES[:-1] + last]})


def write(*replies, asked=PETS):
    """The sharding by a writer that repeats its last reply, and all that the writer heard."""
    heard = []

    def speak(turns):
        heard.append("\n".join(turn.text for turn in turns))
        return replies[min(len(heard), len(replies)) - 1]

    return asyncio.run(shard_by_model(asked, Consultant(FunctionPlayer(speak)))), heard


def test_a_writer_mends_what_is_objected_to_and_never_sees_the_answer():
    sharding, heard = write(cut(), told([(2, "Bo has more")]), told())
    assert (sharding.shards, sharding.reason) == (tuple(text for _, text in MESSAGES), None)
    assert "segment 2 leaves out 2" in heard[-1]
    assert "18" not in "".join(heard)


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        (["I would rather not."], Rejection.UNREADABLE),
        ([cut(["Ann has 6 cats. Bo has twice as many.", SEGMENTS[2]])], Rejection.TOO_FEW),
        ([cut(["Ann has 7 cats", *SEGMENTS[1:]])], Rejection.NOT_QUOTED),
        ([cut([*SEGMENTS, "6 cats"])], Rejection.OVERLAP),
        ([cut(["Ann has", *SEGMENTS[1:]])], Rejection.LOST_NUMBER),
        ([cut(), told([])], Rejection.LOST_SEGMENT),
        ([cut(), told([MESSAGES[2], (9, "and more")])], Rejection.OVERLAP),
        ([cut(), told([(2, "Bo has twice Ann's 6")])], Rejection.OVERLAP),
        ([cut(), told([(2, "Bo has twice as many, so 12")])], Rejection.INVENTED_NUMBER),
        ([cut(), told([(2, "Bo has twice as many, eighteen in all")])], Rejection.LEAK),
    ],
)
def test_a_writer_that_keeps_a_fault_is_rejected_for_it(replies, reason):
    sharding, _ = write(*replies)
    assert (sharding.shards, sharding.reason) == ((), reason)


def test_a_text_answer_may_not_be_leaked_either():
    asked = Question("q", PETS.text, ("a clowder",), "qa")
    assert write(cut(), told([(2, "Bo has twice as many, a Clowder")]), asked=asked)[0].reason is Rejection.LEAK


@pytest.mark.parametrize(
    ("full", "concat", "shuffled", "reason"),
    [
        ([1] * 10, [1] * 8 + [0] * 2, [1], ""),
        ([1, 1, 1, 0], [1, 1, 1, 0, 0], [1], ""),
        ([1] * 10, [1] * 7 + [0] * 3, [1], "low_concat"),
        ([1], [1], [1, 0], "low_shuffle_concat"),
        ([0, 0], [0, 0], [1, 1], "unverifiable"),
        ([1], [], [1], "unverifiable"),
    ],
)
def test_both_joined_forms_must_come_near_the_original(full, concat, shuffled, reason):
    assert verify({"full": full, "concat": concat, "shuffle_concat": shuffled}).partition(":")[0] == reason
