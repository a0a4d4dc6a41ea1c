"""The checkers against conversations that the official scorers of Lost in Conversation marked."""

from itertools import takewhile

import pytest

from sparring.tasks.records import read_records
from sparring.tasks.sharded.checker import Rules
from sparring.tasks.sharded.problems import read_problems
from tests.shared_data import shared_file


def replies(kind, official=False):
    """Each reply's checker, its text, and its evaluation if it was classed as an attempt."""
    path = shared_file("lost-in-conversation/sharded_instructions_600.json")
    checkers = {problem.id: problem.checker for problem in read_problems(path, Rules(official=official), [kind])}
    for record in read_records(shared_file(f"lost-in-conversation/logs_{kind}.jsonl")):
        trace = record.fields["trace"]
        for at, message in enumerate(trace):
            if message["role"] == "assistant":
                logs = (entry["content"] for entry in takewhile(lambda entry: entry["role"] == "log", trace[at + 1 :]))
                evaluation = next((log for log in logs if log["type"] == "answer-evaluation"), None)
                yield checkers[record.fields["task_id"]], message["content"] or "", evaluation


@pytest.mark.parametrize("official", [False, True])
@pytest.mark.parametrize(("kind", "count"), [("math", 99), ("actions", 89)])
def test_every_extracted_answer_gets_its_recorded_score(kind, count, official):
    evaluated = [(checker, log) for checker, _, log in replies(kind, official) if log]
    assert len(evaluated) == count
    assert [checker.check(log["exact_answer"]) for checker, log in evaluated] == [log["score"] for _, log in evaluated]


@pytest.mark.parametrize(("kind", "most_extra"), [("math", 12), ("actions", 3)])
def test_the_rule_finds_every_recorded_attempt_and_few_others(kind, most_extra):
    extra = 0
    for checker, reply, log in replies(kind):
        if log is None:
            extra += checker.extract(reply) is not None
            assert checker.score(reply) == 0
        else:
            assert checker.extract(reply) is not None
            if log["exact_answer"]:  # it is empty where the recorded extractor gave up
                assert checker.score(reply) == (log["score"] or 0)
    assert extra <= most_extra
