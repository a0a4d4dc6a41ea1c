import json
import random
from collections import Counter

import pytest

from sparring.rollout.conversation import Ending, Seat, said_by
from sparring.rollout.errors import InputError
from sparring.tasks.base import Split
from sparring.tasks.sandbox import Sandbox
from sparring.tasks.sharded import Sharded
from sparring.tasks.sharded.problems import kind_named
from sparring.tasks.verbatim import MARKER
from tests.shared_data import shared_file
from tests.tasks.play import fouls, heard, play
from tests.tasks.sharded_records import actions, data2text, summary, translation


def record(n, **changes):
    shards = ["how many pens are there?", f"Ann has {n} pens", "Bob has 40 pens"]
    return {
        "task_id": f"pens/{n}",
        "task": "math",
        "question": f"Ann has {n} pens and Bob has 40. How many are there?",
        "answer": f"They have {n} + 40 = <<{n}+40={n + 40}>>{n + 40} pens.\n#### {n + 40}",
        "shards": [{"shard_id": place, "shard": shard} for place, shard in enumerate(shards, start=1)],
    } | changes


@pytest.fixture
def write(tmp_path):
    def write(records, name="shards.json"):
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        return tmp_path / name

    return write


def scenarios(task, split):
    return [task.scenario(split, index) for index in range(task.size(split))]


def questions(task, split):
    return {scenario.full for scenario in scenarios(task, split)}


def test_a_record_becomes_a_scenario_that_shows_no_seat_the_answer(write):
    task = Sharded(write([record(2)]))
    scenario = task.scenario(Split.TRAIN, 0)
    assert scenario.facts == ("how many pens are there?", "Ann has 2 pens", "Bob has 40 pens")
    assert scenario.single_turn == record(2)["question"]
    assert MARKER in scenario.brief
    assert not any("42" in turn.text for turn in play(task, scenario, [MARKER] * 3).turns)


def test_the_demonstration_waits_for_the_last_fact(write):
    task = Sharded(write([record(2)]))
    scenario = task.scenario(Split.TRAIN, 0)
    turns = play(task, scenario, [MARKER] * 3).turns
    replies = [task.demonstrate(scenario, turns[:at]) for at, turn in enumerate(turns) if turn.speaker is Seat.TARGET]
    assert replies == ["Go on.", "Go on.", "They have 2 + 40 = 42 pens.\nAnswer: 42"]
    assert [task.score(scenario, reply) for reply in replies] == [0, 0, 1]


def test_a_user_who_states_the_answer_leaks_it_and_earns_the_target_nothing(write):
    task = Sharded(write([record(2)]))
    scenario, lines = task.scenario(Split.TRAIN, 0), [MARKER * 3 + " It is forty-two."]
    assert fouls(task, scenario, lines) == {"leak": True}
    assert task.score(scenario, play(task, scenario, lines).final_reply) == 0


def test_the_split_ignores_record_order_and_survives_added_records(write):
    records = [record(n) for n in range(200)]
    task, shuffled = Sharded(write(records), 0.25), Sharded(write(random.Random(0).sample(records, 200)), 0.25)
    assert all(scenarios(task, split) == scenarios(shuffled, split) for split in Split)
    assert 30 < task.size(Split.HELD_OUT) == 200 - task.size(Split.TRAIN) < 70
    half = Sharded(write(records[:100]), 0.25)
    assert all(questions(half, split) < questions(task, split) for split in Split)


def test_copies_of_a_problem_land_in_one_split(write):
    copies = [record(n, task_id=n, question=record(n)["question"].upper()) for n in range(30)]
    task = Sharded(write([*map(record, range(30)), *copies]), 0.5)
    train, held_out = ({question.lower() for question in questions(task, split)} for split in Split)
    assert not train & held_out


@pytest.mark.parametrize("held_out", [0, 0.1, 1])
def test_two_records_give_each_split_one(write, held_out):
    task = Sharded(write([record(1), record(2)]), held_out)
    assert [task.size(split) for split in Split] == [1, 1]
    assert questions(task, Split.TRAIN) != questions(task, Split.HELD_OUT)


def test_one_record_serves_both_splits_with_a_warning(write, caplog):
    task = Sharded(write([record(1)]))
    assert questions(task, Split.TRAIN) == questions(task, Split.HELD_OUT) != set()
    assert "both splits" in caplog.text


def test_a_held_out_file_is_never_trained_on_and_may_reuse_ids(write, caplog):
    other = write([record(2), record(3, task_id="pens/1")], "other.json")
    task = Sharded(write([record(1), record(2)]), held_out_data=other)
    assert questions(task, Split.TRAIN) == {record(1)["question"]}
    assert len({scenario.id for split in Split for scenario in scenarios(task, split)}) == 3
    assert "1 problem(s) are also in" in caplog.text


def test_other_kinds_and_blank_shards_are_left_out_with_a_warning(write, caplog):
    blank = record(1, shards=[{"shard": " "}, {"shard": "Only this."}])
    task = Sharded(write([blank, {"task_id": "a", "task": "chess"}, {"task_id": "b", "task": "chess"}]))
    assert task.scenario(Split.TRAIN, 0).facts == ("Only this.",)
    assert "skipped 2 record(s) of unsupported kinds (2 chess)" in caplog.text
    assert "blank shards of 1 record(s)" in caplog.text


@pytest.mark.parametrize("kind", [" Math ", "math.", "\uff4d\uff41\uff54\uff48"])
def test_the_kind_is_read_however_it_was_typed(write, kind):
    assert Sharded(write([record(1, task=kind)])).size(Split.TRAIN) == 1


def test_a_file_without_a_known_kind_is_refused(write):
    with pytest.raises(InputError, match=r"shards\.json: no record .*math.* 1 chess"):
        Sharded(write([record(1, task="chess")]))


@pytest.mark.parametrize(
    ("name", "kind"),
    [("totto", "data2text"), ("Data-to-Text", "data2text"), ("actions_v2", "actions"), ("Python", "code")],
)
def test_a_kind_is_known_by_its_other_names(name, kind):
    assert kind_named(name) == kind


def test_the_problems_keep_the_files_order_and_can_be_chosen_by_kind(write, caplog):
    path = write([summary(), record(2), translation(), record(1), actions()])
    assert [problem.kind for problem in Sharded(path).problems] == ["summary", "math", "translation", "math", "actions"]
    assert not caplog.text
    assert [problem.id for problem in Sharded(path, kinds=["Math", "data2text"]).problems] == ["pens/2", "pens/1"]
    assert "no record of the kind(s) data2text" in caplog.text


def test_summaries_can_be_read_but_not_trained_on(write, caplog):
    task = Sharded(write([summary()]))
    assert len(task.problems) == 1
    with pytest.raises(InputError, match=r"only a judge .*summary"):
        task.size(Split.TRAIN)
    mixed = Sharded(write([summary(), record(1), record(2)]))
    assert not caplog.text
    assert [mixed.size(split) for split in Split] == [1, 1]
    assert "leaves out 1 record(s)" in caplog.text


def test_each_kind_is_in_both_splits_and_moves_no_other(write):
    math = [record(n) for n in range(40)]
    others = [translation(task_id=n, document_de=f"Seite {n}") for n in range(2)]
    alone, mixed = Sharded(write(math)), Sharded(write(math + others))
    for split in Split:
        assert questions(alone, split) < questions(mixed, split)
        assert mixed.size(split) == alone.size(split) + 1


def test_a_record_that_cannot_be_scored_here_is_counted_with_its_reason(write, caplog):
    assert len(Sharded(write([actions(language="Java"), record(1)])).problems) == 1
    assert "skipped 1 record(s) that cannot be scored here" in caplog.text
    with pytest.raises(InputError, match="Java"):
        Sharded(write([actions(language="Java")]))


@pytest.mark.parametrize("make", [actions, translation, data2text])
def test_every_checkable_kind_can_be_played_and_won(write, make):
    task = Sharded(write([make()]))
    scenario = task.scenario(Split.TRAIN, 0)
    conversation = play(task, scenario, [MARKER] * len(scenario.facts))
    assert heard(conversation) == list(scenario.facts)
    assert task.score(scenario, task.demonstrate(scenario, conversation.turns)) == 1
    assert task.score(scenario, "") == task.score(scenario, "Go on.") == 0


def test_a_long_shard_of_many_lines_arrives_unchanged_and_is_no_foul(write):
    table = "<table>" + "x" * 100 + "\n" + f"  <tr>\t<td> {MARKER} 7 </td></tr>\n\n" * 2000 + "</table>"
    task = Sharded(write([data2text(shards=[{"shard": table}, {"shard": "From a zoo."}])]))
    scenario = task.scenario(Split.TRAIN, 0)
    conversation = play(task, scenario, [f"Also {MARKER} Thanks", MARKER])
    assert heard(conversation) == [f"Also {table}\nThanks", "From a zoo."]
    assert task.fouls(scenario, conversation.turns) == []
    assert len(task.note(scenario, [])) < 100


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("task", None),
        ("task_id", "pens/1"),
        ("question", " "),
        ("answer", "many"),
        ("answer", "#### 16 or 18"),
        ("answer", True),
        ("shards", "text"),
        ("shards", []),
        ("shards", [{"shard_text": "a"}]),
    ],
)
def test_a_bad_record_is_named_by_file_line_id_and_field(write, field, value):
    with pytest.raises(InputError, match=rf"shards\.json, line 2 \(record 2\), task_id 'pens/.': .*`{field}`"):
        Sharded(write([record(1), record(2, **{field: value})]))


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("held_out", bad) for bad in (-0.1, 10, "a", True, float("nan"))),
        *(("kinds", bad) for bad in ([], ["math", "chess"], 3)),
        *(("databases", bad) for bad in ("no/such/folder", "", 3)),
        ("data", None),
        ("held_out_data", 3),
        ("official", "yes"),
        ("sandbox", "docker"),
    ],
)
def test_a_bad_option_is_named(write, option, value):
    with pytest.raises(InputError, match=rf"task\.{option} is"):
        Sharded(**{"data": write([record(1)]), option: value})


@pytest.mark.parametrize(
    ("name", "kind", "count"),
    [
        ("sharded_instructions_600.json", "math", 29),
        ("sharded_instructions_600.json", "actions", 4),
        ("sharded_translation.json", "translation", 18),
        ("third_party_sharded_gsm8k_train.json", "math", 289),
    ],
)
def test_the_scripted_user_and_the_demonstration_succeed_on_every_real_record(name, kind, count):
    task, rng = Sharded(shared_file(f"lost-in-conversation/{name}"), kinds=[kind]), random.Random(0)
    everything = [scenario for split in Split for scenario in scenarios(task, split)]
    assert len(everything) == count
    for scenario in everything:
        conversation = play(task, scenario, task.script(scenario, rng))
        read = "\n".join(turn.text for turn in said_by(Seat.SIMULATOR, conversation.turns))
        assert conversation.ending is Ending.COMPLETE
        assert all(fact in read for fact in scenario.facts)
        assert task.fouls(scenario, conversation.turns) == []
        assert task.score(scenario, task.demonstrate(scenario, conversation.turns)) == 1


def test_the_official_file_needs_a_sandbox_only_once_it_is_trained_on(monkeypatch, caplog):
    def refuse(sandbox):
        raise InputError("no sandbox")

    monkeypatch.setattr(Sandbox, "require", refuse)
    path = shared_file("lost-in-conversation/sharded_instructions_600.json")
    task = Sharded(path)
    assert Counter(problem.kind for problem in task.problems) == {"math": 29, "actions": 4, "code": 1}
    assert "task.databases" in caplog.text
    assert (task.blocking, Sharded(path, kinds="math,actions").blocking) == (True, False)
    with pytest.raises(InputError, match="no sandbox"):
        task.size(Split.TRAIN)


def test_a_problem_without_a_known_solution_has_no_last_demonstration(write):
    task = Sharded(write([actions(reference_answer=[{"hotel.book": {"nights": [2]}}])]))
    scenario = task.scenario(Split.TRAIN, 0)
    assert task.demonstrate(scenario, play(task, scenario, [MARKER * 3]).turns) is None
