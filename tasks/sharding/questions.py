"""Reads a user's single-turn file: GSM8K, or questions and answers as JSON, JSON Lines, CSV or TSV."""

import ast
import logging
import re
import reprlib
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from sparring.rollout.errors import InputError
from sparring.rollout.seeds import derive_seed
from sparring.tasks import numbers
from sparring.tasks.records import Record
from sparring.tasks.tabular import column_name, read_rows

log = logging.getLogger("sparring")

QUESTION_FIELDS = ("question", "questions", "question_text", "problem", "prompt", "query", "instruction", "input", "q")
ANSWER_FIELDS = (
    *("answer", "answers", "final_answer", "correct_answer", "expected_answer", "expected", "expected_output"),
    *("reference", "ground_truth", "gold", "target", "solution", "output", "a"),
)
_ID_FIELDS = ("task_id", "id", "question_id")
_CONTEXT_FIELDS = ("context", "passage")
_SOLUTION_END = "####"
_SHORT_ANSWER = 12  # words
_AMOUNT = re.compile(rf"(-?)[$\u20ac\u00a3]? ?(?!0[0-9])({numbers.NUMBER.pattern})(?: ?[%$\u20ac\u00a3]|\.)?")
_DECIMAL_COMMA = re.compile(r"-?[0-9][0-9. ]*,(?:[0-9]{1,2}|[0-9]{4,})(?: ?[%\u20ac])?|-?0,[0-9]{3}")


@dataclass(frozen=True)
class Question:
    """`answers` are those accepted; a `math` question has one, a number. `steps` is its worked solution, if any."""

    id: str
    text: str
    answers: tuple[str, ...]
    kind: str
    steps: str = ""
    place: str = ""


def read_questions(
    path: str | Path, question_field: str | None = None, answer_field: str | None = None
) -> list[Question]:
    """In the order of the file, each question once. Without a column of ids, a hash of its text gives a question's."""
    asked = [column_name(question_field)] if question_field else QUESTION_FIELDS
    answered = [column_name(answer_field)] if answer_field else ANSWER_FIELDS
    rows = [_by_column_name(row) for row in read_rows(path, {*asked, *answered, *_ID_FIELDS})]
    columns = list(dict.fromkeys(name for row in rows for name in row.fields))
    question_column = _column(path, columns, asked, "question_field")
    answer_column = _column(path, columns, answered, "answer_field")
    questions = _distinct([_question(row, question_column, answer_column) for row in rows], path)
    if long := [each for each in questions if min(len(answer.split()) for answer in each.answers) > _SHORT_ANSWER]:
        log.warning("%d answer(s) are too long for a reply to match word for word, first %s", len(long), long[0].place)
    return questions


def _by_column_name(row: Record) -> Record:
    fields = {column_name(key): value for key, value in row.fields.items()}
    return Record(row.place, fields | {key: row.fields[key] for key in fields.keys() & row.fields.keys()})


def _column(path: str | Path, columns: Sequence[str], names: Sequence[str], option: str) -> str:
    found = [name for name in names if name in columns]
    if len(found) == 1 or names[0] in found:
        return found[0]
    if found:
        raise InputError(f"{path}: {' and '.join(map(repr, found))} could each be the {names[0]}; set {option}=")
    listed = ", ".join(map(reprlib.repr, columns[:20]))
    raise InputError(f"{path}: no field or column is named {names[0]!r}; set {option}= to one of {listed}")


def _question(row: Record, question_column: str, answer_column: str) -> Question:
    context = [row.text(name) for name in _CONTEXT_FIELDS if name != question_column and row.fields.get(name)]
    text = unicodedata.normalize("NFC", "\n\n".join((*context, row.text(question_column)))).replace("\xa0", " ")
    name = _given_id(row) or f"q-{derive_seed('question', _wording(text)):016x}"
    answers = _answers(row, answer_column)
    steps, worked, last = answers[0].rpartition(_SOLUTION_END)
    if worked:
        answers = [last.strip()]
    if not answers[0] or _DECIMAL_COMMA.fullmatch(answers[0]):
        raise row.wrong(answer_column, "an answer; write decimals with a point (1.5), and a list with spaces (1, 5)")
    values = [value for value in map(_number, answers) if value is not None]
    if len(values) == len(answers) and len(set(values)) == 1:
        return Question(name, text, (f"{values[0]:f}",), "math", steps.strip(), row.place)
    return Question(name, text, tuple(answers), "qa", place=row.place)


def _given_id(row: Record) -> str:
    for name in _ID_FIELDS:
        if (given := row.fields.get(name)) not in (None, ""):
            return f"{Decimal(str(given)).normalize():f}" if type(given) in (int, float) else row.text(name)
    return ""


def _answers(row: Record, column: str) -> list[str]:
    answer = row.fields.get(column)
    if isinstance(answer, dict):  # as in SQuAD
        answer = answer.get("text")
    if isinstance(answer, str) and _SOLUTION_END not in answer:
        answer = _alternatives(answer.strip())
    listed = answer if isinstance(answer, list) else [answer]
    if not listed or not all(isinstance(item, str | int | float) and str(item).strip() for item in listed):
        raise row.wrong(column, "a number or text that is not blank, or a list of accepted answers")
    texts = (f"{Decimal(str(item)):f}" if type(item) is float else str(item).strip() for item in listed)
    return list(dict.fromkeys(texts))


def _alternatives(cell: str) -> list[str]:
    """A table holds several answers as `a | b`, or as the `['a', 'b']` that pandas writes."""
    if cell.startswith(("['", '["')):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return list(ast.literal_eval(cell))
    parts = cell.split("|")
    return parts if all(map(str.strip, parts)) else [cell]


def _number(answer: str) -> Decimal | None:
    plain = re.sub(r"(?<=[0-9])[ '](?=[0-9]{3}\b)", ",", unicodedata.normalize("NFKC", answer).replace("\u2212", "-"))
    if not (amount := _AMOUNT.fullmatch(plain.removeprefix("+"))):
        return None
    value = numbers.value_of(amount[2])
    return value.copy_negate() if amount[1] else value


def _wording(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").split())


def _distinct(questions: Sequence[Question], path: str | Path) -> list[Question]:
    by_wording: dict[str, Question] = {}
    by_id: dict[str, Question] = {}
    repeats = []
    for question in questions:
        if (first := by_wording.setdefault(_wording(question.text), question)) is not question:
            if _meaning(first) != _meaning(question):
                raise InputError(f"{question.place}: the same question has another answer at {first.place}")
            repeats.append(question.place)
        elif (first := by_id.setdefault(question.id, question)) is not question:
            raise InputError(f"{question.place}: duplicate id {question.id!r}, first used at {first.place}")
    if repeats:
        log.warning("%s: left out %d repeated question(s), first %s", path, len(repeats), repeats[0])
    return list(by_id.values())


def _meaning(question: Question) -> set[Decimal | str]:
    return {Decimal(answer) if question.kind == "math" else _wording(answer) for answer in question.answers}
