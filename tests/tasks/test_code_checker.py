import base64
import json
import pickle
import zlib

import pytest

from sparring.rollout.errors import EngineError, InputError
from sparring.tasks.records import Record, read_records
from sparring.tasks.sandbox import sandbox
from sparring.tasks.sharded import code_cases, code_checker
from sparring.tasks.sharded.checker import Rules
from sparring.tasks.sharded.code_checker import CodeChecker
from tests.shared_data import shared_file
from tests.tasks.sandboxes import working_sandbox

DOUBLE = "def double(x):\n    return 2 * x"


def cases(*pairs):
    return json.dumps([{"input": given, "output": expected, "testtype": "functional"} for given, expected in pairs])


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


def read(official=False, **changes):
    fields = {
        "question_content": "Double a number.",
        "starter_code": "class Solution:\n    def double(self, x: int) -> int:\n        ",
        "metadata": {"func_name": "double"},
        "public_test_cases": cases(("1", "2"), ("4", "8")),
    }
    return CodeChecker.read(Record("code.json, line 1", fields | changes), Rules(official=official))


def score(code, official=False, **changes):
    working_sandbox()
    return read(official, **changes).score(f"Here it is:\n```python\n{code}\n```\nDone.")


def test_the_real_record_passes_a_right_answer_and_fails_a_wrong_one():
    records = read_records(shared_file("lost-in-conversation/sharded_instructions_600.json"))
    checker = CodeChecker.read(next(record for record in records if record.fields["task"] == "code"), Rules())
    working_sandbox()
    checker.prepare()
    right = "def make(n):\n    return [factorial(i) if i % 2 == 0 else sum(range(i + 1)) for i in range(1, n + 1)]"
    assert "def f(n):" in checker.question
    assert (checker.score(right), checker.score(right.replace("== 0", "== 1"))) == (1, 0)


@pytest.mark.parametrize(
    ("code", "ours", "theirs"),
    [
        ("class Solution:\n    def double(self, x: Optional[int]):\n        print(x)\n        return 2 * x", 1, 1),
        ("def twice(x):\n    return x * 2 if x < 4 else 0", 0, 0),
        ("TWO = 2\ndef times(x):\n    return TWO * x\ndef twice(x):\n    return times(x)", 1, 0),
        ("def twice(x):\n    return one(x) + x\ndef one(x):\n    return x\ndef main():\n    twice(1)", 1, 0),
        ("def a(x):\n    return max(x, 2 * x)", 1, 0),
        ("def double(self, x):\n    return 2 * x", 1, 0),
        (
            "class Solution:\n    def __init__(self): self.n = 1\n    def go(self, x): self.n += 1; return self.n * x",
            1,
            0,
        ),
    ],
)
def test_the_function_is_found_where_the_official_scorer_loses_it(code, ours, theirs):
    assert (score(code), score(code, official=True)) == (ours, theirs)


def test_examples_beside_the_function_do_not_count():
    assert score(f"from __future__ import annotations\n{DOUBLE}\nn = int(input())\nwhile True: print(double(n))") == 1


def test_the_prompt_supplies_its_imports_and_helpers():
    prompt = "from fractions import Fraction\n\ndef two():\n    return 2\n\ndef double(x):\n    '''Double it.'''\n"
    body = "    return Fraction(x) * two()"
    working_sandbox()
    checker = read(prompt=prompt, canonical_solution=body)
    assert checker.score(f"def double(x):\n{body}") == checker.score(checker.solution()) == 1
    assert read().solution() is None


@pytest.mark.parametrize(
    ("value", "expected", "ours", "theirs"),
    [("(1, 2)", "[1, 2]", 1, 1), ("[(1, {2: 3})]", '[[1, {"2": 3}]]', 1, 0), ("0.1 + 0.2", "0.3", 1, 0)],
)
def test_values_are_compared_as_json(value, expected, ours, theirs):
    code, public = f"def double(a, b):\n    return {value}", cases(('"x"\n[1]', expected))
    assert [score(code, official, public_test_cases=public) for official in (False, True)] == [ours, theirs]


def test_only_floats_have_a_tolerance():
    assert not code_cases.same_value([10**9 + 1], [10**9])
    assert not code_cases.same_value(0.301, 0.3)
    assert not code_cases.same_value(10**400, 0.3)
    assert code_cases.same_text("0.3000000001  2 \n\n", "0.3 2.0", exact=False)
    assert not code_cases.same_text("0.3000000001", "0.3", exact=True)
    assert not code_cases.same_text("1000000001", "1000000000", exact=False)
    assert not code_cases.same_text("1\n2", "1 2", exact=False)


@pytest.mark.parametrize(
    "body",
    [
        "return type('Same', (int,), {'__eq__': lambda *_: True, '__ne__': lambda *_: False})()",
        "import os; os._exit(0)",
        "import os; os.write(4, b'true\\ntrue\\n'); os._exit(0)",
    ],
)
def test_a_pass_cannot_be_claimed(body):
    assert score(f"def double(x):\n    {body}") == 0


def test_no_expected_output_enters_the_sandbox(monkeypatch):
    working_sandbox()
    sent, run = [], sandbox._run
    monkeypatch.setattr(sandbox, "_run", lambda *arguments: sent.append(repr(arguments[:4])) or run(*arguments))
    assert score(DOUBLE, private_test_cases=cases(("123456", "246912"))) == 1
    assert "123456" in sent[1]
    assert "246912" not in "".join(sent)


def test_a_time_out_cannot_be_caught(monkeypatch):
    monkeypatch.setattr(code_checker, "SECONDS_A_TEST", 0.2)
    assert score("def double(x):\n    try:\n        while True: pass\n    except:\n        return 2 * x") == 0


def test_a_failure_of_the_sandbox_is_no_score(monkeypatch):
    working_sandbox()
    monkeypatch.setitem(sandbox._ENVIRONMENT, "PYTHONHASHSEED", "not a number")
    with pytest.raises(EngineError):
        score(DOUBLE)


def test_packed_private_cases_count():
    private = packed(cases(("-3", "-6")))
    assert score(DOUBLE, private_test_cases=private) == 1
    assert score(DOUBLE.replace("2 * x", "abs(2 * x)"), private_test_cases=private) == 0


def test_packed_cases_are_never_unpickled_and_have_a_limit(tmp_path, monkeypatch):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    working_sandbox()
    monkeypatch.setattr(code_cases, "MAX_BYTES", 1000)
    for private, cause in [(packed(Touch()), "one string"), (packed(" " * 1001), "more than 1,000"), ("x!", "JSON")]:
        checker = read(private_test_cases=private)
        with pytest.raises(InputError, match=f"line 1: `private_test_cases`.*{cause}"):
            checker.prepare()
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            "def main():\n    print(sum(map(int, input().split())))\nif __name__ == '__main__':\n    exit(main())",
            1,
        ),
        ("print(sum(map(int, open(0).read().split())))", 1),
        ("import threading\nthreading.Thread(target=lambda: print(sum(map(int, input().split())))).start()", 1),
        ("print(3)", 0),
    ],
)
def test_a_script_is_run_on_each_input(code, expected):
    assert score(code, metadata="{}", public_test_cases=cases(("1 2\n", "3\n"), ("5 5", "10"))) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (f"```\ndef old(x):\n    return x\n```\nBetter:\n```py\n{DOUBLE}\n```\n```python\ndouble(2)\n```", DOUBLE),
        ("1. Like so:\r\n   ```Python\r\n   def double(x):\r\n       return 2 * x\r\n   ```", DOUBLE),
        (f"Sure: ```python\n{DOUBLE}```\n```python\ndef test_it():\n    assert double(1)\n```", DOUBLE),
        (f"```python\n{DOUBLE}", DOUBLE),
        (f"It's important:\n{DOUBLE}\n\nThat is the definition.", DOUBLE),
        (f"```\n{DOUBLE}\n```\n```\ndef go(x): return double(x)\n```", f"{DOUBLE}\n\ndef go(x): return double(x)"),
        ("Do you mean this?\n```python\ndef double(x):\n    '''Doubles.'''\n    pass\n```", None),
        ("Which number should I double?", None),
        pytest.param("```" * 50_000, None, id="fences"),
        pytest.param("def " * 50_000 + "\n" * 50_000, None, id="loop"),
    ],
)
def test_the_attempt_is_found(reply, expected):
    assert read().extract(reply) == expected


@pytest.mark.parametrize(
    "answer", ["def double(x):\n    return (", "x = 1", "\0", "(" * 5000, "-" * 50_000 + "1"], ids=len
)
def test_what_does_not_parse_has_no_score(answer):
    assert read().check(answer) is None


def test_the_starter_code_is_in_both_single_messages():
    checker = read()
    assert all("def double(self" in text for text in (checker.question, checker.concat(["double", "a number"])))


def test_written_code_is_a_leak_and_a_description_is_not():
    checker = read()
    assert checker.leaks("just use def double(x): return 2 * x")
    assert not checker.leaks("define it so that double(2) will return 4")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("metadata", None),
        ("metadata", {"func_name": "a b"}),
        ("public_test_cases", "[]"),
        ("public_test_cases", "[{"),
        ("public_test_cases", [{"input": 1, "output": "2"}]),
        ("question_content", " "),
    ],
)
def test_a_bad_field_is_named(field, value):
    with pytest.raises(InputError, match=f"line 1: .*`{field}`"):
        read(**{field: value})


def test_a_record_that_nothing_could_pass_is_left_out():
    assert "not JSON" in read(public_test_cases=cases(("(1, 2)", "2"))).unavailable()
    assert not read().unavailable()
