from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sparring.evaluation.gate import Bound, Check, bound_checks, check_gate
from sparring.evaluation.junit import write_junit
from sparring.evaluation.run_folder import RunFolder
from sparring.rollout.errors import InputError
from tests.evaluation.synthetic_eval import write_eval_run, write_scores

SUMMARY = {
    "metrics": {"after/pass^1": 0.1 + 0.7, "sharded/follow-up/performance": 0.49999, "n=2,a/gap": -0.1, "ratio": None},
    "intervals": {"after/pass^1": [0.6, 0.9]},
}


@pytest.mark.parametrize(
    ("bound", "passed", "detail"),
    [
        ("pass^1>=0.8", True, "it is 0.8"),
        ("pass^1.low >= 0.7", False, "it is 0.6"),
        ("pass^1.high>.7", True, "it is 0.9"),
        ("sharded/follow-up/performance>=0.5", False, "it is 0.49999"),
        ("n=2,a/gap<-5e-2", True, "it is -0.1"),
        ("ratio>=0", False, "the run has no such figure"),
        ("n=2,a/gap.low<=1", False, "the run has no such figure"),
    ],
)
def test_bounds(bound, passed, detail):
    assert bound_checks([bound], SUMMARY) == [Check(bound, passed, detail)]


@pytest.mark.parametrize("text", ["gap=>0.5", "gap==1", ">=1", "gap<nan", "gap<50%", "gap<>1"])
def test_what_is_no_bound_is_refused(text):
    with pytest.raises(ValueError, match="not a bound"):
        Bound.parse(text)


@pytest.mark.parametrize(
    ("lost", "options", "passed"),
    [
        (0, {"rule": "value"}, True),
        (1, {}, True),
        (1, {"rule": "value"}, False),
        (4, {"rule": "value", "max_drop": 0.1}, True),
        (12, {}, False),
        (12, {"max_drop": 0.25}, True),
    ],
)
def test_a_drop_fails_by_its_interval_or_its_value(tmp_path, lost, options, passed):
    baseline = write_scores(tmp_path / "a", [1.0] * 40)
    run = write_scores(tmp_path / "b", [0.0] * lost + [1.0] * (40 - lost))
    assert [check.passed for check in check_gate(run, ["pass^1>0"], baseline, **options)] == [True, passed]
    assert check_gate(baseline, [], run, **options)[0].passed


def test_unreliability_is_better_lower(tmp_path):
    steady, erratic = write_scores(tmp_path / "a", [[0.5, 0.5]] * 20), write_scores(tmp_path / "b", [[0.0, 1.0]] * 20)
    metrics = ["sharded/unreliability", "sharded/aptitude"]
    assert [check.passed for check in check_gate(erratic, [], steady, metrics=metrics)] == [False, True]
    assert [check.passed for check in check_gate(steady, [], erratic, metrics=metrics)] == [True, False]


def test_what_cannot_be_checked_never_passes(tmp_path):
    good = write_scores(tmp_path / "good", [1.0], fingerprints={"0": "x"})
    killed = write_eval_run(tmp_path / "killed", 1, 1, finished=False)
    cases = [
        (check_gate(killed, ["pass^1>=0"]), "not finished"),
        (check_gate(good, [], killed), "not finished"),
        (check_gate(good, [], good, metrics=["sharded/performnce"]), "it has sharded/performance"),
        (check_gate(write_scores(tmp_path / "a", [None]), [], good), "no such figure"),
        (check_gate(write_scores(tmp_path / "b", [1.0], protocol="full"), [], good), "share no protocol"),
        (check_gate(write_scores(tmp_path / "c", [1.0], fingerprints={"0": "y"}), [], good), "no shared scenario"),
    ]
    for (check,), detail in cases:
        assert not check.passed
        assert detail in check.detail


def test_a_mistaken_gate_is_bad_input(tmp_path):
    run = write_scores(tmp_path / "run", [1.0])
    with pytest.raises(InputError, match="nothing to check"):
        check_gate(run, [])
    with pytest.raises(InputError, match="add baseline"):
        check_gate(run, ["gap<1"], metrics=["gap"])
    with pytest.raises(InputError, match="absent is not a run folder"):
        check_gate(run, [], RunFolder(tmp_path / "absent"))
    with pytest.raises(InputError, match="cannot be written"):
        write_junit(run.path, "gate", [])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.text(st.characters()))
@example("]]><a b='\"'>&\x00\x1b\ud800\uffff")
def test_junit_is_valid_whatever_the_text(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "junit.xml"
    write_junit(path, text, [Check("a<1", False, "é & b"), Check(text, True, text), Check(text, False, text)])
    suite = ElementTree.parse(path).find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("testcase/failure"))) == ("3", "2", 2)
    assert (suite[0].get("name"), suite[0][0].get("message")) == ("a<1", "é & b")
