import asyncio
import json
from collections import Counter
from pathlib import Path

import pytest
import yaml

from sparring.rollout.conversation import Seat
from sparring.rollout.errors import InputError
from sparring.rollout.manager import RolloutManager
from sparring.rollout.players import FunctionPlayer, ScriptPlayer
from sparring.rollout.structured import Consultant
from sparring.tasks.exam import Sitting
from sparring.tasks.mt_eval import MtEval
from tests.shared_data import shared_file

DOCUMENT = "Mira keeps bees."
DOCUMENT_TURN = f"Content: {DOCUMENT}\n\nInstruction: Sum it up."


def turn(name, user, reply="", scored=True):
    return {"id": name, "user": user, "sys": reply, "do_inference": scored}


REFINEMENT = {
    "id": "1_sum_ner",
    "conv": [
        turn("1_sum_1", DOCUMENT_TURN, "gold 1"),
        turn("1_sum_2", "Use two words.", "gold 2"),
        turn("1_ner_1", "List the people.", "gold 3"),
    ],
}
FOLLOW_UP = {"id": 81, "conv": [turn("1", "q1", "gold 1", False), turn("2", "q2", "gold 2"), turn("3", "q3", "gold 3")]}
RULE = {
    "id": "1",
    "inst_name": "format:bullet_list",
    "inst_args": {"num_bullets": 1},
    "conv": [turn("instruction", "Use one bullet.", "ok.", False), turn("1-1", "Why?"), turn("1-2", "How?")],
}


class Judge:
    """Gives the nth of `scores` to the reply `a<n>`, and keeps what it was shown."""

    def __init__(self, *scores):
        self.scores, self.shown = scores, []
        self.consultant = Consultant(FunctionPlayer(self.verdict))

    def verdict(self, turns):
        self.shown.append(material := json.loads(turns[1].text))
        return json.dumps({"reason": "r", "score": self.scores[int(material["reply"][1:])] if self.scores else 10})


def counting():
    seen = []
    return FunctionPlayer(lambda turns: seen.append([turn.text for turn in turns[1:]]) or f"a{len(seen) - 1}"), seen


def sit(exam, case, target=None, judge=None):
    sitting = Sitting(case, 0, RolloutManager(0), target or counting()[0], judge=judge and judge.consultant)
    return asyncio.run(exam.sit(sitting))


def write(path, *records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def users(case):
    return [step.user for step in case.content.steps]


def scored(case):
    return [step for step in case.content.steps if step.scored]


def turns_by_family(cases):
    return Counter(case.scenario.partition("/")[0] for case in cases for _ in scored(case))


@pytest.fixture(scope="module")
def sample():
    return MtEval(shared_file("mt-eval"))


def test_the_sample_has_its_dialogues_and_scored_turns(sample):
    cases = sample.cases("own_history")
    groups = {"recollection": 5 + 14, "expansion": 5, "refinement": 20, "follow-up": 40}
    assert Counter(case.group for case in cases) == groups
    assert len({case.scenario for case in cases}) == len({sample.identity(case) for case in cases}) == 84
    assert {case.group for case in cases[:5]} == set(groups)
    assert {case.group for case in cases if not sample.needs_judge(case)} == {"recollection"}
    assert turns_by_family(cases) == {
        "recollection_cls": 50,
        "recollection_global-inst": 140,
        "expansion": 35,
        "refinement": 240,
        "follow-up": 120,
    }


def test_twins_cover_the_turns_of_their_dialogues(sample):
    twins = sample.cases("single_turn")
    dialogues = [case for case in sample.cases("own_history") if case.group != "follow-up"]
    assert [(case.scenario, case.part) for case in twins] == [
        (case.scenario, str(number + 1)) for case in dialogues for number in range(len(scored(case)))
    ]
    thirty_words = next(case for case in twins if (case.scenario, case.part) == ("refinement/1_sum_ner", "3"))
    assert scored(thirty_words)[0].instruction.startswith("Write a 30-word summary")


def test_official_plays_every_published_twin_and_no_other():
    folder = shared_file("mt-eval")
    lines = [line for path in folder.glob("*_single*") for line in path.read_bytes().splitlines()]
    cases = MtEval(folder, official=True).cases("single_turn")
    assert len(lines) == 100 + 35 + 50 + 140
    assert {users(case)[0] for case in cases} == {json.loads(line)["conv"][0]["user"].strip() for line in lines}
    assert turns_by_family(cases)["refinement"] == 2 * 100


def test_one_file_finds_its_twins_beside_it(sample):
    alone = MtEval(shared_file("mt-eval/expansion_multi.jsonl")).cases("single_turn")
    assert alone == [case for case in sample.cases("single_turn") if case.group == "expansion"]


def test_renamed_and_resaved_files_give_the_same_cases(sample, tmp_path, caplog):
    for number, path in enumerate(sorted(shared_file("mt-eval").glob("[!c]*.jsonl"), reverse=True)):
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        (tmp_path / f"{number}.json").write_text(json.dumps(records), encoding="utf-16")
    write(tmp_path / "notes.json", {"about": "something else"})
    renamed = MtEval(tmp_path)
    assert all(renamed.cases(protocol) == sample.cases(protocol) for protocol in MtEval.protocols)
    assert "notes.json: left out" in caplog.text


def test_a_perfect_player_scores_the_top_and_an_empty_one_does_not():
    exam = MtEval(shared_file("mt-eval"), kinds=["recollection", "cls_ablation"])
    cases = [case for case in exam.cases("own_history") if "cls" in case.scenario]
    contexts = {f"cls_ablation_{context}": 3 for context in ("gold", "dgc", "sgc", "rc")}
    assert turns_by_family(cases) == {"recollection_cls": 50, **contexts}
    for case in cases:
        assert sit(exam, case, ScriptPlayer([step.reply for step in case.content.steps])).outcome == 1
    assert {sit(exam, case, ScriptPlayer([])).outcome for case in exam.cases("own_history")} == {0}


def test_a_rule_is_checked_on_every_turn_and_null_arguments_are_ignored(tmp_path):
    arguments = {"letter": None, "keywords": None, "lang": "", "num_bullets": 1.0}
    exam = MtEval(write(tmp_path / "d", RULE | {"inst_args": arguments}))
    trial = sit(exam, *exam.cases("own_history"), ScriptPlayer(["", "* So.", "Thus."]))
    assert ([mark.score for mark in trial.marks], trial.outcome) == ([1, 0], 0.5)
    assert [users(case) for case in exam.cases("single_turn")] == [
        [f"Use one bullet.\n\n{q}"] for q in ("Why?", "How?")
    ]


def test_gold_history_changes_what_the_player_sees_and_not_what_is_graded(tmp_path):
    exam = MtEval(write(tmp_path / "d", REFINEMENT))
    for protocol, history in (("own_history", ["a0", "a1"]), ("gold_history", ["gold 1", "gold 2"])):
        player, seen = counting()
        assert sit(exam, *exam.cases(protocol), player, Judge(2, 4, 9)).outcome == pytest.approx(0.5)
        assert seen[-1][1::2] == history


def test_gold_history_leaves_out_dialogues_without_gold_replies(tmp_path, caplog):
    exam = MtEval(write(tmp_path / "d", RULE, FOLLOW_UP))
    assert [case.scenario for case in exam.cases("gold_history")] == ["follow-up/81"]
    assert "gold_history leaves out 1 dialogue(s) of recollection_global-inst" in caplog.text


def test_the_refinement_judge_and_built_twins_get_the_standing_instructions(tmp_path):
    exam = MtEval(write(tmp_path / "d", REFINEMENT))
    standing = [["Sum it up."], ["Sum it up.", "Use two words."], ["List the people."]]
    sit(exam, *exam.cases("own_history"), judge=(judge := Judge()))
    assert [(shown["document"], shown["instructions"]) for shown in judge.shown] == [(DOCUMENT, s) for s in standing]
    for case, wanted in zip(exam.cases("single_turn"), standing, strict=True):
        told = [text for text in (DOCUMENT, *standing[1], *standing[2]) if text in users(case)[0]]
        assert told == [DOCUMENT, *wanted]


@pytest.mark.parametrize(
    ("official", "history"), [(False, ["q1", "gold 1", "q2", "a0", "q3"]), (True, ["q2", "gold 2", "q3"])]
)
def test_the_follow_up_judge_sees_what_the_model_saw_unless_official(tmp_path, official, history):
    exam = MtEval(write(tmp_path / "d", FOLLOW_UP), official=official)
    sit(exam, *exam.cases("own_history"), judge=(judge := Judge()))
    assert [said["text"] for said in judge.shown[-1]["conversation"]] == history


def test_follow_up_has_twins_only_from_its_file(tmp_path):
    data = write(tmp_path / "d", FOLLOW_UP)
    assert MtEval(data).cases("single_turn") == []
    write(tmp_path / "follow-up_single.jsonl", *({"id": f"81#{n}", "conv": [turn(f"81#{n}", f"t{n}")]} for n in (2, 3)))
    assert [users(case) for case in MtEval(data).cases("single_turn")] == [["t2"], ["t3"]]


def test_regrading_leaves_out_unreadable_verdicts(tmp_path):
    exam = MtEval(write(tmp_path / "d", REFINEMENT))
    [case] = exam.cases("gold_history")
    trial = sit(exam, case, judge=Judge())
    partly, never = (asyncio.run(exam.regrade(case, trial, Judge(*s).consultant)) for s in [(4, 11, 8), (0, 0, 0)])
    assert (trial.outcome, partly.outcome, never.outcome) == (1, pytest.approx(0.6), None)
    assert [mark.unreadable for mark in partly.marks] == [False, True, False]
    assert sit(exam, case, ScriptPlayer([]), Judge()).outcome == pytest.approx(0.1)
    with pytest.raises(InputError, match="need a judge"):
        asyncio.run(exam.regrade(case, trial, None))


@pytest.mark.parametrize(
    ("place", "opening"),
    [("front", ["Tea?", DOCUMENT_TURN]), ("between", [f"Content: {DOCUMENT}", "Tea?", "Sum it up."])],
)
def test_distractors_are_inserted_and_not_scored(tmp_path, place, opening):
    pool = write(tmp_path / "pool", {"user": "Tea?", "sys": "Yes."})
    exam = MtEval(write(tmp_path / "d", REFINEMENT), distractors=1, distractor_place=place, distractor_data=pool)
    trial = sit(exam, *exam.cases("distracted"), judge=Judge())
    asked = [said.text for said in trial.conversation.turns if said.speaker is Seat.SIMULATOR]
    assert (asked, len(trial.marks)) == ([*opening, "Use two words.", "List the people."], 3)


def test_each_scenario_draws_its_own_distractors(sample):
    drawn = [tuple(step.user for step in case.content.steps if step.aside) for case in sample.cases("distracted")]
    assert {len(set(exchanges)) for exchanges in drawn} == {3}
    assert len(set(drawn)) > len(drawn) / 2


@pytest.mark.parametrize("place", ["front", "between"])
def test_a_dialogue_with_its_own_distractors_is_played_with_and_without_them(tmp_path, place):
    aside, (first, second, _) = turn("x", "Tea?", "Yes.", False), REFINEMENT["conv"]
    split = [turn("1", f"Here: {DOCUMENT}", "ok", False), aside, aside, first | {"user": "Sum it up."}]
    conv = [*([aside, aside, first] if place == "front" else split), second]
    write(tmp_path / "documents.jsonl", {"gen_resp": f"Topic: bees\n\n{DOCUMENT}"})
    exam = MtEval(write(tmp_path / "d", {"id": "1", "conv": conv}))
    [with_them], [without] = exam.cases("distracted"), exam.cases("own_history")
    assert (with_them.group, users(with_them)) == (f"refinement_{place}_2", [said["user"] for said in conv])
    assert users(without) == [user for user in users(with_them) if user != "Tea?"]
    sit(exam, with_them, judge=(judge := Judge()))
    assert [shown["document"] for shown in judge.shown] == [DOCUMENT] * 2


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (FOLLOW_UP, "`id` '81' is also that of"),
        (RULE | {"id": None}, "`id` is None"),
        (RULE | {"conv": "text"}, "`conv` is 'text'"),
        (RULE | {"conv": [turn("1", " ")]}, "turn 1: `user`"),
        (RULE | {"conv": [turn("1", "q", 5)]}, "turn 1: `sys` is 5"),
        (RULE | {"conv": [turn("1", "q", scored="yes")]}, "turn 1: `do_inference`"),
        (RULE | {"conv": [turn("1", "q", scored=False)]}, "nothing to score"),
        (RULE | {"inst_name": "rhyme"}, "`inst_name` is 'rhyme'"),
        (RULE | {"inst_name": None}, "`inst_name` is None"),
        (RULE | {"inst_args": {"num_bullets": None}}, "`num_bullets` is None"),
        ({"id": "1", "conv": [turn("1", "the following categories:\nart\nfood", "law")]}, "`sys` of turn '1'"),
        ({"id": "1", "conv": [turn("7_sum_1", "Sum it up.")]}, "has document 7"),
    ],
)
def test_a_bad_record_is_named_by_line_and_field(tmp_path, record, cause):
    with pytest.raises(InputError, match=f"d.jsonl, line 2.*{cause}"):
        MtEval(write(tmp_path / "d.jsonl", FOLLOW_UP, record))


@pytest.mark.parametrize(
    "option",
    [
        {"data": None},
        {"kinds": ["recall"]},
        {"kinds": []},
        {"kinds": "expansion"},
        {"official": "yes"},
        {"distractors": 0},
        {"distractors": True},
        {"distractors": 11},
        {"distractor_place": "end"},
        {"distractor_data": 3},
        {"system": 3},
    ],
)
def test_a_bad_option_is_named(tmp_path, option):
    with pytest.raises(InputError, match=f"task.{next(iter(option))} "):
        MtEval(**{"data": write(tmp_path / "d", RULE)} | option)


def test_twins_alone_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no MT-Eval dialogue of several turns"):
        MtEval(write(tmp_path / "d", RULE | {"conv": [turn("1_1-1", "Why?")]}))


def test_the_config_gives_the_defaults(tmp_path):
    options = yaml.safe_load((Path(__file__).parents[2] / "configs/task/mt_eval.yaml").read_text())["task"]
    assert options.pop("class") == "sparring.tasks.mt_eval:MtEval"
    data = write(tmp_path / "d", RULE)
    assert MtEval(data, **options).cases("distracted") == MtEval(data).cases("distracted")
