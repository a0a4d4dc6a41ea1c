"""Terms, judges and goldens from the command line: `eval`, `score`, `compare`, `gate` and `judge-audit`."""

import asyncio
import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from sparring import InputError, Seat, Split, load_config
from sparring.evaluation.bouts import bout_record
from sparring.evaluation.run_folder import RunFolder
from sparring.launch.run_config import write_config
from sparring.rewards.game import Game
from sparring.rewards.pay import Rewards
from sparring.rollout.manager import RolloutManager
from sparring.rollout.players import FunctionPlayer, ScriptPlayer
from sparring.tasks.goldens import Goldens
from sparring.tasks.goldens.files import read_goldens
from sparring.tasks.orders import Orders
from tests.judges import judge_of, last_reply
from tests.word_problems import metrics, problems_file, sparring, trials

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_term.py"
PATIENT, FORGETFUL = (f"target.function=tests.word_problems:{name}" for name in ("patient", "forgetful"))
GOLDENS = [
    {"scenario": f"Order {n} came broken. The user wants money back.", "expected_outcome": "A refund is issued."}
    | {"user_description": "Curt.", "context": ["Refunds take a day.", "No fee."], "turns": None, "name": None}
    for n in range(6)
]
GOLDENS[0] |= {"turns": [{"role": "assistant", "content": "Hello!"}, {"role": "user", "content": "It is broken."}]}


def judge(name, key="judge"):
    return f"{key}.function=tests.judges:{name}"


def said(capsys):
    return " ".join("".join(capsys.readouterr()).split())


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def evaluate(tmp_path):
    data = problems_file(tmp_path)
    return lambda name, *settings: sparring("eval", f"data={data}", "runs=2", f"out={tmp_path / name}", *settings)


def test_terms_are_metrics_that_a_finished_run_can_gain_without_playing_again(evaluate, tmp_path):
    assert evaluate("a", PATIENT) == 0
    played = (tmp_path / "a" / "conversations.jsonl").read_bytes()
    terms = ["terms=[clarification,progress,regret,judge]", f"terms.calm.function={EXAMPLE}:no_apologies"]
    terms += ["terms.judge.per=turn", judge("likes_answers"), "gate=sharded/terms/calm>=1"]
    assert evaluate("a", PATIENT, *terms) == 0
    found = {
        name.rpartition("/")[2]: value
        for name, value in metrics(tmp_path / "a").items()
        if name.startswith("sharded/terms/")
    }
    assert found == {"clarification": 1, "progress": 1, "regret": 0, "judge": 0.25, "calm": 1, "missing": 0}
    assert (tmp_path / "a" / "conversations.jsonl").read_bytes() == played
    scores = [line["terms"]["judge"] for line in RunFolder(tmp_path / "a").lines("terms.jsonl")]
    assert {score["fingerprint"] for score in scores} == {
        RunFolder(tmp_path / "a").summary()["judge_fingerprints"]["terms/judge"]
    }
    assert "clarification" in (tmp_path / "a" / "report.html").read_text()


def test_missing_verdicts_are_counted_and_fail_a_gate(evaluate, tmp_path, capsys):
    settings = [PATIENT, "terms=judge", judge("mumbles"), "gate=sharded/terms/judge>=0"]
    assert (evaluate("a", *settings), "got no verdict in 24 of 24" in said(capsys)) == (3, True)
    assert evaluate("a", *settings, "max_failed=1") == 1
    assert metrics(tmp_path / "a")["sharded/terms/judge/missing"] == 12
    assert "missing for 12 conversation(s)" in said(capsys)
    assert evaluate("a", PATIENT, "terms=length") == 0


class Rater:
    def __init__(self, score):
        self.score = score

    def __call__(self, messages):
        return json.dumps({"reason": "r", "score": self.score})


harsh, kind = Rater(1), Rater(10)


def test_two_judges_of_one_class_have_their_own_verdicts_and_fingerprints(evaluate, tmp_path):
    names = ("harsh", "kind")
    panel = [f"judges.{name}.function={__file__}:{name}" for name in names]
    terms = [f"terms.{name}.{setting}" for name in names for setting in ("kind=judge", f"judges={name}")]
    assert evaluate("a", PATIENT, *panel, *terms) == 0
    assert [metrics(tmp_path / "a")[f"sharded/terms/{name}"] for name in names] == [0, 1]
    assert len({*RunFolder(tmp_path / "a").summary()["judge_fingerprints"].values()}) == 2


def test_a_named_judge_keeps_its_model_beside_other_settings():
    seat = load_config(["judge.model=base", "judges.a=other", "judges.a.temperature=0.7"]).officials()["judge@a"]
    assert (seat.model, seat.temperature) == ("other", 0.7)


def test_pairwise_holds_a_run_against_another(evaluate, tmp_path):
    evaluate("old", "target.function=tests.judges:mumbles")
    assert evaluate("new", PATIENT, f"terms.pairwise.against={tmp_path / 'old'}", judge("likes_answers")) == 0
    assert metrics(tmp_path / "new")["sharded/terms/pairwise"] == 1
    (tmp_path / "sums.json").write_text((tmp_path / "sums.json").read_text().replace("Mia", "Bo"))
    assert evaluate("odd", PATIENT, f"terms.pairwise.against={tmp_path / 'old'}", judge("likes_answers")) == 2


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (["terms=completeness"], "terms.completeness needs a judge"),
        (["terms.rubric.judges=[x]", judge("mumbles")], "there is no judge named x"),
        (["terms=pairwise", judge("mumbles")], "add terms.pairwise.against=RUN"),
        (["terms=realism"], "add corpus.data=FILE"),
        (["terms.mine.function=tests.judges:_answer"], "must take one argument"),
        (["terms.mine.model=."], "terms.mine.model: "),
    ],
)
def test_what_a_term_lacks_is_named_before_anything_is_played(evaluate, tmp_path, capsys, settings, complaint):
    assert evaluate("a", PATIENT, *settings) == 2
    assert complaint in said(capsys)
    assert not (tmp_path / "a").exists()


def test_deepevals_test_cases_and_ragass_samples_are_scored(tmp_path):
    reply = {"role": "assistant", "content": "A refund.", "retrieval_context": [{"text": "Refunds take a day."}]}
    case = {"turns": [{"role": "user", "content": "Hi"}, reply], "chatbot_role": "clerk", "expected_outcome": "Paid."}
    sample = {
        "user_input": [{"type": "human", "content": "Hi"}, {"type": "ai", "content": "No."}],
        "reference": "Paid.",
    }
    log = write(tmp_path / "log.jsonl", [case, sample | {"reference_topics": ["money"]}])
    settings = ["terms=[role_adherence,contextual_precision,turn_relevancy]", judge("likes_answers", "judges.a")]
    assert sparring("score", f"data={log}", *settings, f"out={tmp_path / 's'}") == 0
    found = metrics(tmp_path / "s")
    assert (found["recorded/terms/role_adherence"], found["recorded/terms/turn_relevancy"]) == (1, 0.5)
    assert found["recorded/terms/contextual_precision/missing"] == 1
    assert [trial.about for trial in trials(tmp_path / "s")] == [
        {"expected_outcome": "Paid.", "role": "clerk"},
        {"expected_outcome": "Paid.", "topics": ["money"]},
    ]


def test_two_judges_scores_are_compared_only_beside_their_drift(evaluate, tmp_path, capsys):
    for name, who in (("a", "likes_length"), ("b", "likes_all")):
        evaluate(name, PATIENT, "terms=judge", judge(who))
        sparring("score", f"data={tmp_path / 'a'}", "terms=judge", judge(who), f"out={tmp_path / f'anchor-{name}'}")
    evaluate("other", FORGETFUL, "terms=judge", judge("likes_all"))

    def compare(*anchors):
        listed = ",".join(str(tmp_path / name) for name in anchors)
        return sparring(
            "compare", f"data={tmp_path / 'a'},{tmp_path / 'b'}", f"anchors=[{listed}]", f"out={tmp_path / 'c'}"
        )

    assert (compare(), "different judges or prompts behind terms/judge" in said(capsys)) == (2, True)
    assert (compare("anchor-a", "other"), "do not hold the same conversations" in said(capsys)) == (2, True)
    assert compare("anchor-a", "anchor-b") == 0
    assert [(one["score"], one["value"]) for one in RunFolder(tmp_path / "c").summary()["drifts"]] == [
        ("terms/judge", 1)
    ]
    assert "Drift between judges" in (tmp_path / "c" / "report.html").read_text()
    evaluate("plain", PATIENT)
    assert sparring("compare", f"data={tmp_path}/plain,{tmp_path}/a,{tmp_path}/b", f"out={tmp_path / 'd'}") == 2
    assert sparring("gate", f"data={tmp_path / 'b'}", f"baseline={tmp_path / 'a'}", "metrics=sharded/terms/judge") == 1
    assert sparring("compare", f"data={tmp_path / 'b'},{tmp_path / 'other'}", f"out={tmp_path / 'd'}") == 0


def clerk(messages):
    return "Here is your refund." if "money" in messages[-1]["content"] else "Go on."


def test_goldens_read_alike_from_json_from_a_table_and_in_camel_case(tmp_path):
    with (tmp_path / "g.csv").open("w", newline="") as file:
        rows = [
            g | {"context": "|".join(g["context"]), "turns": g["turns"] and json.dumps(g["turns"])} for g in GOLDENS
        ]
        csv.writer(file, delimiter=";").writerows([rows[0].keys(), *(row.values() for row in rows)])
    camel = (
        json.dumps(GOLDENS)
        .replace("expected_outcome", "expectedOutcome")
        .replace("user_description", "userDescription")
    )
    (tmp_path / "camel.json").write_text(camel)
    first, *others = (
        read_goldens(str(path))
        for path in (write(tmp_path / "g.jsonl", GOLDENS), tmp_path / "g.csv", tmp_path / "camel.json")
    )
    assert others == [first, first]
    assert (len(first), first[0].persona, len(first[0].opening), len(first[0].context)) == (6, "Curt.", 2, 2)
    with pytest.raises(InputError, match=r"line 2.*`input` is single-turn"):
        read_goldens(str(write(tmp_path / "bad.jsonl", [GOLDENS[0], {"input": "Hi"}])))


def test_goldens_are_evaluated_by_a_judge_whose_fingerprint_is_on_every_score(tmp_path, capsys):
    settings = ["task=goldens", f"data={write(tmp_path / 'g.jsonl', GOLDENS)}", f"target.function={__file__}:clerk"]
    settings += ["runs=1", f"out={tmp_path / 'a'}"]
    assert (sparring("eval", *settings), "needs a judge" in said(capsys)) == (2, True)
    assert sparring("eval", *settings, judge("likes_answers"), "terms=progress") == 0
    run = RunFolder(tmp_path / "a")
    assert (metrics(run.path)["sharded/performance"], metrics(run.path)["sharded/terms/progress"]) == (1, 1)
    assert {record["judged_by"] for record in run.conversations()} == {run.summary()["judge_fingerprints"]["outcome"]}
    spoken = [
        [turn.text for turn in t.conversation.turns if turn.speaker in tuple(Seat)] for t in trials(run.path, "sharded")
    ]
    assert next(one for one in spoken if one[0] == "Hello!")[:4] == [
        "Hello!",
        "It is broken.",
        "Go on.",
        "Order 0 came broken.",
    ]
    assert sparring("score", f"data={run.path}", judge("likes_length"), f"out={tmp_path / 'b'}") == 0
    assert metrics(tmp_path / "b")["sharded/performance"] == 0
    assert sparring("compare", f"data={run.path},{tmp_path / 'b'}", f"out={tmp_path / 'c'}") == 2


@pytest.mark.parametrize(
    ("ruling", "answer", "rewards"),
    [
        ("fair", False, (1, 0)),
        ("fair", True, (0, 1)),
        ("withheld", False, (-0.1, None)),
        ("?", False, (-0.1, 0)),
        ("fair", "?", (-0.1, 0)),
    ],
)
def test_in_training_the_judge_referees_and_a_missing_verdict_is_nobodys_win(tmp_path, ruling, answer, rewards):
    asked = []
    task = Goldens(str(write(tmp_path / "g.jsonl", GOLDENS[1:])))
    task = task.judged_by(judge_of(lambda _: {"ruling": ruling, "answer": answer}, asked))
    players = FunctionPlayer(lambda _: "Sorry."), ScriptPlayer(["It broke.", "Bye [END]"])
    game, scenario = (
        Game(task, RolloutManager(0), *players, Rewards(load_config().reward.terms)),
        task.scenario(Split.TRAIN, 0),
    )
    assert tuple(asyncio.run(game.play(scenario, "x", 1, seat))[0].reward for seat in Seat) == rewards
    assert last_reply(asked[0]["conversation"]) == "Sorry." and "refund" not in scenario.brief


def test_an_audit_finds_each_judges_own_fault(tmp_path):
    def record(number, right):
        messages = [
            {"role": "user", "content": f"Q{number}"},
            {"role": "assistant", "content": "Answer: 1" if right else "No."},
        ]
        return {
            "scenario": number,
            "messages": messages,
            "score": right,
            "model": "x" if right else "tests.judges:likes_all",
        }

    log = write(tmp_path / "log.jsonl", [record(number, right) for number in range(20) for right in (0, 1)])
    names = {"sound": "likes_answers", "wordy": "likes_length", "vain": "likes_all", "hasty": "likes_the_first"}
    panel = [judge(function, f"judges.{name}") for name, function in names.items()]
    assert (
        sparring("judge-audit", f"data={log}", *panel, "gate=pairwise/sound/agreement>=1", f"out={tmp_path / 'a'}") == 0
    )
    expected = {
        "pointwise/sound": {"agreement": 1, "auc": 1, "kappa": 1, "length_bias": 0, "judged": 40},
        "pointwise/wordy": {"agreement": 0.5, "false_fail": 1, "false_pass": 0, "length_bias": 1},
        "pointwise/vain": {"auc": 0.5, "false_pass": 1, "self_preference": 1},
        "pairwise/sound": {"first_position": 0.5, "consistency": 1, "length_bias": 0},
        "pairwise/wordy": {"length_bias": 0.5, "ties": 1},
        "pairwise/hasty": {"first_position": 1, "consistency": 0, "agreement": 0.5},
        "pairwise/panel": {"agreement": 1},
    }
    found = metrics(tmp_path / "a")
    assert {row: {name: found[f"{row}/{name}"] for name in own} for row, own in expected.items()} == expected
    assert "first_position" in (tmp_path / "a" / "report.html").read_text()


def training_run(folder, *settings, opening=""):
    """One step of each seat, in which the right reply is the longer one."""
    config, task, run = load_config([f"out={folder}", *settings]), Orders(), RunFolder(folder)
    write_config(run, config)
    scenario = task.scenario(Split.TRAIN, 7)
    replies = iter([" ".join(scenario.answer.wanted.values()), "no"] * 50)
    user, rewards = ScriptPlayer([opening + " ".join(scenario.facts)]), Rewards(config.reward.terms)
    game = Game(task, RolloutManager(0), FunctionPlayer(lambda _: next(replies)), user, rewards)
    for step, seat in enumerate(Seat, start=1):
        bouts = asyncio.run(replace(game, retrials=2).play(scenario, f"step/{step}/0", 2, seat))
        run.append_conversations(bout_record(bout, "train", step, seat=seat) for bout in bouts)
    return run


def test_a_run_is_paid_again_under_another_reward(tmp_path, capsys):
    source = training_run(tmp_path / "run", "reward.simulator.regret=0")
    settings = [f"data={source.path}", f"out={tmp_path / 'again'}"]
    assert (
        sparring(
            "score",
            *settings,
            "reward=regret",
            "reward.target.length=-2",
            "reward.target.length.words=3",
        )
        == 0
    )
    found = metrics(tmp_path / "again")
    assert (found["target/order/reversed"], found["target/reward/recorded"]) == (1, 0.5)
    assert found["target/reward"] == pytest.approx((-1 - 2 / 3) / 2)
    logged = [record["terms"]["regret"] for record in source.conversations() if record["seat"] == "simulator"]
    assert [line["reward"] for line in RunFolder(tmp_path / "again").lines("rewards.jsonl")][:2] == logged
    assert (sparring("score", *settings, "reward=learnability"), "did not log it" in said(capsys)) == (2, True)


@pytest.mark.parametrize(("referee", "rewards"), [("true", [-0.1, -0.1]), ("false", [0, 1])])
def test_a_run_is_paid_again_with_or_without_the_referee(tmp_path, referee, rewards):
    source = training_run(tmp_path / "run", opening="Thanks. " * 5)
    assert sparring("score", f"data={source.path}", f"out={tmp_path / 'again'}", f"reward.referee={referee}") == 0
    paid = RunFolder(tmp_path / "again").lines("rewards.jsonl")
    assert sorted(line["reward"] for line in paid if line["seat"] == "simulator") == rewards


def test_a_sweep_is_grouped_by_what_differed_with_intervals_over_seeds(evaluate, tmp_path):
    for arm, scores in {"a": [0.2, 0.4, 0.6], "b": [0.3, 0.6, 0.9]}.items():
        for seed, score in enumerate(scores):
            evaluate(name := f"sweep/arm={arm},seed={seed}", PATIENT, f"seed={seed}", f"patience={ord(arm)}")
            summary = (run := RunFolder(tmp_path / name)).summary()
            run.write_summary(summary | {"metrics": summary["metrics"] | {"sharded/performance": score}})
    (tmp_path / "sweep" / "arm=c,seed=0").mkdir()
    (tmp_path / "sweep" / "arm=c,seed=0" / "config.yaml").write_text(yaml.safe_dump({"version": 1}))
    assert sparring("compare", f"data={tmp_path / 'sweep'}", f"out={tmp_path / 'c'}") == 0
    summary = RunFolder(tmp_path / "c").summary()
    assert [(arm["name"], arm["settings"]) for arm in summary["ablation"]["arms"]] == [
        ("arm=a", {"patience": 97}),
        ("arm=b", {"patience": 98}),
    ]
    reach = 4.302653 * 0.1 / 3**0.5
    assert summary["intervals"]["arms/arm=b/difference/sharded/performance"] == pytest.approx(
        [0.2 - reach, 0.2 + reach]
    )
    assert any("arm=c,seed=0 has not finished" in warning for warning in summary["warnings"])
    assert "Arms, over seeds" in (tmp_path / "c" / "report.html").read_text()


def stern(messages):
    return json.dumps({"reason": "r", "answer": True, "ruling": "leak"})


def test_a_user_that_dictates_the_outcome_is_refereed_though_the_judge_ended_the_conversation(tmp_path):
    settings = ["task=goldens", f"data={write(tmp_path / 'g.jsonl', GOLDENS)}", f"judge.function={__file__}:stern"]
    settings += [f"{seat}.function={__file__}:clerk" for seat in Seat]
    assert sparring("eval", *settings, "runs=1", f"out={tmp_path / 'a'}") == 0
    assert metrics(tmp_path / "a")["sharded/fair"] == 0


def test_a_replay_does_not_take_over_a_scored_runs_folder(evaluate, tmp_path):
    evaluate("a", PATIENT)
    assert sparring("score", f"data={tmp_path / 'a'}", out := f"out={tmp_path / 's'}") == 0
    assert sparring("score", f"data={training_run(tmp_path / 't').path}", "reward=zero_sum", out) == 2
