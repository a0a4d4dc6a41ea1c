import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.rollout.errors import InputError
from sparring.tasks.records import Record
from sparring.tasks.sharded.actions_checker import ActionsChecker
from sparring.tasks.sharded.checker import Rules
from tests.tasks.sharded_records import actions

OSLO, ROME = "hotel.book(city='Oslo', nights=2)", "hotel.book(city='Rome')"


def checker(official=False, **changes):
    return ActionsChecker.read(Record("test", actions(**changes)), Rules(official=official))


def both(answer, **changes):
    return checker(**changes).check(answer), checker(official=True, **changes).check(answer)


def with_oslo(arguments):
    return f"[hotel.book({arguments}), {ROME}]"


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        (f"[{OSLO}, {ROME}]", 1),
        (f"{ROME},\n{OSLO}", 1),
        (f"```python\n[{OSLO}, {ROME}]\n```", 1),
        (with_oslo("nights=4 // 2, city='oslo norway', budget=90"), 1),
        (with_oslo("city='Oslo', nights=2, guests={'adults': 2, 'pet': 'cat'}, prices=[1.0, 2.0]"), 1),
        (with_oslo("city='Oslo', nights=2, guests={'pet': 'cat'}"), 0),
        (with_oslo("city='Oslo', nights=2, guests={'adults': 2, 'cots': 1}"), 0),
        (with_oslo("city='Oslo', nights=2, prices=[2.0, 1.0]"), 0),
        (with_oslo("city='Oslo', nights=2, view=True"), 0),
        (with_oslo("city='Oslo', nights='2'"), 0),
        (with_oslo("city='Oslo', nights=2.0"), 0),
        (with_oslo("city='Oslo', nights=[1, 2, 3]"), 0),
        (with_oslo("city='Oslo'"), 0),
        (f"[{OSLO}, book(city='Rome')]", 0),
        (f"[{OSLO}, {OSLO}]", 0),
        (f"[{OSLO}]", 0),
        (f"[{OSLO}, {ROME}, hotel.book(city='Bern')]", 0),
        (f"[{OSLO}]\n[{OSLO}, {ROME}]", None),
        (f"Here you are: [{OSLO}, {ROME}]", None),
        ("[]", None),
        ("", None),
    ],
)
def test_only_the_accepted_calls_pass(answer, score):
    assert both(answer) == (score, score)


@pytest.mark.parametrize(
    ("answer", "ours", "theirs"),
    [
        (f"[\n    {OSLO},\n    {ROME},\n]", 1, None),
        (f"{OSLO}\n{ROME}", 1, None),
        (f"```py\n[{OSLO}, {ROME}]\n```", 1, None),
        (with_oslo("city='Oslo', nights=2, prices=(1.0, 2.0)"), 1, 0),
        (with_oslo("city='Oslo', nights=+2"), 1, 0),
        (with_oslo("'Bern', city='Oslo', nights=2"), 0, 1),
        (with_oslo("city='Oslo', nights=1, nights=2"), None, 1),
    ],
)
def test_the_official_faults_are_a_switch(answer, ours, theirs):
    assert both(answer) == (ours, theirs)


def test_whole_numbers_pass_in_a_list_of_floats():
    reference = [{"hotel.book": {"city": ["Oslo"], "prices": [[1.0, 2.0]]}}]
    assert both("hotel.book(city='Oslo', prices=[1, 2])", reference_answer=reference) == (1, 0)


def test_the_order_of_calls_never_matters_where_one_fits_twice():
    reference = [{"hotel.book": {"city": ["Rome", "Bern"]}}, {"hotel.book": {"city": ["Rome"]}}]
    assert both(f"[hotel.book(city='Bern'), {ROME}]", reference_answer=reference) == (1, 1)
    assert both(f"[{ROME}, hotel.book(city='Bern')]", reference_answer=reference) == (1, 0)


def test_an_argument_is_never_run(tmp_path):
    assert both(with_oslo(f"city='Oslo', nights=1 + open({str(tmp_path / 'made')!r}, 'w').write('x')")) == (None, None)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "value",
    ["9**9**9**9", "[0] * 10**12", "1/0", "[" * 40 + "]" * 40, "(" * 5000, "-" * 20000 + "1", "1" + "+1" * 20000, "\0"],
    ids=lambda value: ascii(value[:12]),
)
def test_a_value_beyond_the_limits_is_unparsable(value):
    assert both(with_oslo(f"city='Oslo', nights={value}")) == (None, None)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.sampled_from(["city", "nights", "budget", "prices", "guests"]),
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["adults", "pet"]), inner),
        max_leaves=4,
    ),
)
def test_no_value_mends_a_call_that_lacks_another(name, value):
    assert both(with_oslo(f"{name}={value!r}")) == (0, 0)


@pytest.mark.parametrize(
    ("reply", "attempt"),
    [
        (f" [{ROME}]\n", True),
        (f"I would call {ROME} for that.", True),
        ("[hotel.book(city='Ro", True),
        (f"Do you mean {ROME}?", False),
        ("hotel.book needs a city (or several).", False),
        ("", False),
    ],
)
def test_a_reply_with_a_call_is_an_attempt_unless_it_asks(reply, attempt):
    assert checker().extract(reply) == (reply.strip() if attempt else None)


def test_the_target_sees_the_functions_and_not_the_reference():
    assert "hotel.book" in checker().system
    assert "Rome" not in checker().system
    assert checker().solution() == f"[{OSLO}, {ROME}]"
    assert (checker().leaks(f"just write {ROME}"), checker().leaks("a hotel, please")) == (True, False)


def test_a_reference_that_contradicts_its_function_gives_no_solution():
    assert checker(reference_answer=[{"hotel.book": {"nights": [2]}}]).solution() is None


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("function", None),
        ("function", [{"name": "f"}]),
        ("function", [{"name": "f", "parameters": {"properties": {"a": {"type": "colour"}}}}]),
        ("fully_specified_question", [[]]),
        ("reference_answer", []),
        ("reference_answer", [{"hotel.book": {"city": "Rome"}}]),
        ("reference_answer", [{"motel.book": {}}]),
    ],
)
def test_a_bad_field_is_named(field, value):
    with pytest.raises(InputError, match=f"test: .*`{field}`"):
        checker(**{field: value})
