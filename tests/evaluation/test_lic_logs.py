import json

import numpy as np
import pytest

from sparring.evaluation.logs import EVERY_SHARD, read_lic
from sparring.evaluation.trial_records import trial_from_record, trial_to_record
from sparring.rollout.conversation import Seat
from sparring.rollout.errors import InputError
from sparring.tasks.trials import Mark, Reply
from tests.shared_data import shared_file


def note(kind, **content):
    return {"role": "log", "content": {"type": kind, **content}}


def exchange(shard, *notes):
    user = {"role": "user", "content": "a fact", "timestamp": "2026-03-02 10:00:00"}
    return [user, note("shard_revealed", shard_id=shard), {"role": "assistant", "content": "It is 4."}, *notes]


def line(**fields):
    return {"conv_type": "sharded", "task": "math", "task_id": "a", "trace": exchange(1), "score": None} | fields


def read(folder, *lines):
    path = folder / "log.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    return read_lic(path)


@pytest.mark.parametrize(
    ("name", "attempts", "passed", "figures"),
    [("math", 99, 37, (80.556, 100, 45.556)), ("actions", 89, 15, (75, 100, 55))],
)
def test_real_logs_give_their_known_figures(name, attempts, passed, figures):
    trials = [logged.trial for logged in read_lic(shared_file(f"lost-in-conversation/logs_{name}.jsonl"))]
    scores = [[mark.score for mark in trial.marks if mark.answer is not None] for trial in trials]
    assert (sum(map(len, scores)), sum(map(sum, scores))) == (attempts, passed)
    assert [trial.outcome for trial in trials] == [each[-1] for each in scores]
    assert len({trial.key for trial in trials}) == len(trials)
    assert {(trial.protocol, trial.group) for trial in trials} == {("snowball", name)}
    runs = [[100 * t.outcome for t in trials if t.scenario == scenario] for scenario in {t.scenario for t in trials}]
    low, high = np.percentile(runs, [10, 90], axis=1)
    assert (np.mean(runs), high.mean(), (high - low).mean()) == pytest.approx(figures, abs=1e-3)
    assert all(trial_from_record(trial_to_record(trial)) == trial for trial in trials)


def test_each_reply_is_marked_with_its_verdicts_and_the_shards_told(tmp_path):
    trace = [
        *exchange(1, note("system-verification", response={"response_type": "clarification"})),
        *exchange(1, note("system-verification", response={"response_type": "musing"}), note("other")),
        *exchange(-1, note("answer-evaluation", exact_answer="(", score=None, is_correct=False)),
        *exchange(3, note("answer-evaluation", exact_answer="4", score=1.0, is_correct=None)),
    ]
    [logged] = read(tmp_path, line(trace=trace, assistant_model="m"))
    assert logged.trial.marks == (
        Mark(1, kind=Reply.CLARIFICATION),
        Mark(3),
        Mark(5, 0.0, Reply.ANSWER, "("),
        Mark(7, 1.0, Reply.ANSWER, "4"),
    )
    assert logged.revealed == (1, 1, 1, 2)
    assert [turn.speaker for turn in logged.trial.conversation.turns] == [Seat.SIMULATOR, Seat.TARGET] * 4
    assert (logged.trial.date, logged.trial.model) == ("2026-03-02T10:00:00+00:00", "m")


def test_a_message_with_the_whole_problem_reveals_every_shard(tmp_path):
    full, recap = read(tmp_path, line(conv_type="full"), line(conv_type="recap-concat", trace=exchange(1) * 2))
    assert (full.revealed, recap.revealed) == ((EVERY_SHARD,), (1, EVERY_SHARD))


def test_the_outcome_is_the_score_or_else_is_correct(tmp_path):
    logged = read(tmp_path, line(score=0.25, is_correct=False), line(is_correct=True), line(score=0, is_correct=True))
    assert [(each.trial.run, each.trial.outcome) for each in logged] == [(0, 0.25), (1, 1.0), (2, 0.0)]


@pytest.mark.parametrize(
    "names",
    [
        {"shuffle-concat": "shuffle_concat", "full-t0.5": "full", "My/Own": "my_own", "fullest": "fullest"},
        {"sharded": "sharded", "sharded-at0.0-ut1.0": "sharded_at0_0_ut1_0"},
        {"recap-concat": "recap", "recap-full": "recap_full"},
    ],
)
def test_a_variant_takes_its_protocols_name_but_is_never_pooled(tmp_path, names):
    logged = read(tmp_path, *(line(conv_type=name) for name in names))
    assert [each.trial.protocol for each in logged] == list(names.values())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"task_id": None}, "`task_id` is missing"),
        ({"trace": "text"}, "`trace` is 'text'"),
        ({"trace": []}, "no reply"),
        ({"trace": [note("answer-evaluation")]}, "`trace.0.content` is a verdict"),
        ({"trace": [note("system-verification")]}, "`trace.0.content` is a verdict"),
        ({"trace": [3]}, "`trace.0` is 3"),
        ({"score": 80}, "`score` is 80"),
    ],
)
def test_a_bad_line_is_named(tmp_path, fields, message):
    with pytest.raises(InputError, match=rf"log\.jsonl, line 2 .*{message}"):
        read(tmp_path, line(), line(**fields))
