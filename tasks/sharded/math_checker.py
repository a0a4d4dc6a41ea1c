"""The checker of `math` records: GSM8K word problems, each with a number for its answer."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar, Self

from sparring.tasks import numbers
from sparring.tasks.records import Record
from sparring.tasks.sharded.checker import DEFAULT_RULES, Checker, Rules
from sparring.tasks.sharded.final_number import CALCULATOR_NOTE, final_number

_SYSTEM = 'Solve the math problem. End with "Answer:" and one number.'
_AFTER_SUB_QUESTION = " ** "
_AMOUNT = re.compile(rf"\$?(?:{numbers.NUMBER.pattern})")
_QUALIFIER = re.compile(r"\b(?:not|or|minus|negative|half|dozen|thirds?|quarters?)\b")
_OFFICIAL_TOKEN = re.compile(r"-?(?:[0-9$,.]{2,}|[0-9])")


@dataclass(frozen=True)
class MathChecker(Checker):
    value: Decimal
    steps: tuple[str, ...]
    official: bool = False

    span: ClassVar[str] = "the final numerical answer"

    @classmethod
    def read(cls, record: Record, rules: Rules = DEFAULT_RULES) -> Self:
        """`answer` is a worked solution that ends in `#### 18`, or the number alone."""
        answer = record.fields.get("answer")
        text = f"{Decimal(str(answer)):f}" if type(answer) in (int, float) else answer
        solution, _, number = text.rpartition("####") if isinstance(text, str) else ("", "", "")
        number = number.strip().removeprefix("$")
        if not numbers.NUMBER.fullmatch(number):
            raise record.wrong("answer", "a number, or a solution that ends in '#### <number>'")
        return cls(_SYSTEM, record.text("question"), numbers.value_of(number), _steps(solution), rules.official)

    def extract(self, reply: str) -> str | None:
        """The official scorer compares spellings, so it gets the number as the reply last wrote it."""
        value = self._number(reply)
        if value is None:
            return None
        amounts: list[str] = _AMOUNT.findall(reply) if self.official else []
        return next((amount for amount in reversed(amounts) if numbers.value_of(amount) == value), f"{value:f}")

    def check(self, answer: str) -> float:
        """An answer without one clear number is wrong, not unparsable, as it is for the official scorer."""
        if self.official:
            return float(_official_spelling(answer) == f"{self.value:f}")
        if numbers.NUMBER.search(answer):
            return float(self._number(answer) == self.value)
        return float(_spelled_out(answer) == self.value)

    def leaks(self, words: str) -> bool:
        return numbers.states(words, self.value)

    def solution(self) -> str:
        return "\n".join((*self.steps, f"Answer: {self.value:f}"))

    def _number(self, text: str) -> Decimal | None:
        return final_number(text, {*numbers.in_digits(self.question), *map(Decimal, numbers.in_words(self.question))})


def _spelled_out(answer: str) -> int | None:
    """The value of a quotation such as "eighteen eggs"."""
    values = list(numbers.in_words(answer))
    return values[0] if len(values) == 1 and not _QUALIFIER.search(answer.lower()) else None


def _official_spelling(answer: str) -> str:
    token: str = ["", *_OFFICIAL_TOKEN.findall(answer)][-1]
    if "$" in token and token.endswith(".00"):
        token = token.rstrip("0.")  # the fault that turns $100.00 into 1
    return token.replace(",", "").replace("$", "").removesuffix(".")


def _steps(solution: str) -> tuple[str, ...]:
    steps = [line for line in CALCULATOR_NOTE.sub("", solution).splitlines() if line.strip()]
    if all(_AFTER_SUB_QUESTION in step for step in steps):  # a Socratic solution; in any other, "2 ** 3" is a power
        steps = [step.partition(_AFTER_SUB_QUESTION)[2] for step in steps]
    return tuple(map(str.strip, steps))
