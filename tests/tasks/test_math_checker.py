import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.tasks.records import Record, read_records
from sparring.tasks.sharded.checker import Rules
from sparring.tasks.sharded.math_checker import MathChecker
from tests.shared_data import shared_file


def checker(answer, question="Ann works 20 days for 16 coins. What does she keep?", official=False):
    return MathChecker.read(Record("test", {"question": question, "answer": answer}), Rules(official=official))


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        (18, "18.0"),
        (100, "She pays $100.00."),
        ("#### 114,200", "114200"),
        (114200, "The total is **$114,200**."),
        (114200, r"So $\boxed{\$114{,}200}$."),
        ("#### -3", "2 - 8 + 3 = -3"),
        (-3, "It is \u22123\u00b0C."),
        (0.5, "Answer: .50"),
        (18, "16 + 4 = 20\n20 - 2 = 18"),
        (18, "She keeps 18 coins after 20 days."),
        (18, "After 20 days she keeps 18 coins. Shall I try 30 days?"),
        (18, "1. Take 20.\n2. Subtract 2 to get 18."),
        (18, "#### Step 1\n9 * 2 = 18\n#### 18"),
        (18, "The answer is:\n\n18\n\nCheck: 18 / 2 = 9."),
        (18, "Answer: She starts with 9. Twice that is 18."),
        (18, "At 2 points/answer = 16 points, plus 2.\nAnswer: 18"),
        (18, "The area is 18 m^2."),
        (16, "She keeps 16 coins."),
    ],
)
def test_a_reply_that_commits_to_the_answer_earns_one(answer, reply):
    assert checker(answer).score(reply) == 1


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Go on.",
        "it is 16 or 18",
        "it is 18 or 16",
        "Answer: 18 or 16",
        "Answer: 18. Or maybe 17.",
        "Answer: 16, 18",
        "Answer: 17\nAnswer: 18",
        r"\boxed{17} \boxed{18}",
        "1 2 3 ... 18",
        "1,2,3,18",
        "16\n17\n18",
        "- 17\n- 18",
        "It is 17. It is 18.",
        "If she saves, 17. If she spends some, 18.",
        "x = 17 or x = 18",
        "between 16 and 18",
        "16-18",
        "16/18",
        "Is it 18?",
        "It is not 18.",
        "I cannot tell from 18 coins alone.",
        "-18",
        "180",
        "1.8",
        r"\boxed{\frac{1}{8}}",
        "18,000",
        "9 * 2 = 18, and 18 + 1 = 19",
    ],
)
def test_listing_hedging_silence_and_near_misses_earn_nothing(reply):
    assert checker(18).score(reply) == 0


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("How many days does she work?", None),
        ("So she works 20 days. How much does she spend?", None),
        ("She has 16 coins so far. Please tell me the rest.", None),
        ("That makes 320 coins. I still need to know what she spends.", None),
        ("She keeps 16 coins. Anything else?", "16"),
        ("I need to know the rate. Say it is 2. She keeps 1,800.", "1800"),
        ("She keeps 18 coins. If you provide more details, I can update this.", "18"),
        ("Answer: 16\nHow many days did you mean?", "16"),
    ],
)
def test_a_reply_that_waits_for_more_is_no_attempt_whatever_the_right_answer(reply, answer):
    assert checker(16).extract(reply) == checker(7).extract(reply) == answer


@pytest.mark.parametrize(
    ("answer", "span", "ours", "theirs"),
    [
        (1800, "$1,800.", 1, 1),
        (-3, "-3\u00b0C", 1, 1),
        (6, "$6.00", 1, 1),
        (6, "", 0, 0),
        (100, "$100.00", 1, 0),
        (1, "$100.00", 0, 1),
        (18, "18.0", 1, 0),
        (18, "eighteen eggs", 1, 0),
        (18, "minus eighteen", 0, 0),
        (18, "16 or 18", 0, 1),
        (4, "3/4", 0, 1),
    ],
)
def test_a_quoted_span_is_compared_by_value_unless_the_official_faults_are_asked_for(answer, span, ours, theirs):
    assert (checker(answer).check(span), checker(answer, official=True).check(span)) == (ours, theirs)


def test_the_official_scorer_meets_the_number_as_the_reply_spelled_it():
    official = checker(100, official=True)
    assert [official.score(reply) for reply in ("She pays **$100.00**.", "She pays $100 in 20 days.")] == [0, 1]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["16", "17", "18", " ", "\n", ". ", " = ", "Answer: ", " coins ", "#### ", "-"])))
def test_no_reply_is_right_for_two_answers(pieces):
    assert sum(checker(answer).score("".join(pieces)) for answer in (16, 17, 18, -18)) <= 1


def test_the_solution_has_no_calculator_notes_or_sub_questions():
    socratic = "How many? ** 3 * 3 = <<3*3=9>>9\nMultiply by 200 ** 9 * 200 = <<9*200=1800>>1,800\n#### 1,800"
    assert checker(socratic).solution() == "3 * 3 = 9\n9 * 200 = 1,800\nAnswer: 1800"
    assert checker("Cube it.\n2 ** 3 = 8\n#### 8").solution() == "Cube it.\n2 ** 3 = 8\nAnswer: 8"


def test_it_agrees_with_every_label_recorded_in_gsm8k():
    for record in read_records(shared_file("gsm8k/example_model_solutions.jsonl")):
        problem = checker(record.text("ground_truth").rpartition("A: ")[2], record.text("question"))
        for model in ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"):
            assert problem.score(record.fields[model]["solution"]) == record.fields[model]["is_correct"], record.place


@pytest.mark.parametrize("name", ["train", "test", "test_socratic"])
def test_every_gsm8k_solution_passes_its_own_checker(name):
    for record in read_records(shared_file(f"gsm8k/{name}.jsonl")):
        problem = MathChecker.read(record)
        assert problem.score(problem.solution()) == 1, record.place
