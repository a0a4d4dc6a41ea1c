"""The checker of `math` records: GSM8K word problems, each with a number for its answer."""

from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar

from sparring.tasks import numbers
from sparring.tasks.records import Record
from sparring.tasks.sharded.final_number import CALCULATOR_NOTE, final_number

_AFTER_SUB_QUESTION = " ** "


@dataclass(frozen=True)
class MathChecker:
    system: ClassVar[str] = 'Solve the math problem. End with "Answer:" and one number.'

    question: str
    value: Decimal
    steps: tuple[str, ...]

    @classmethod
    def read(cls, record: Record) -> "MathChecker":
        """`answer` is a worked solution that ends in `#### 18`, or the number alone."""
        answer = record.fields.get("answer")
        text = f"{Decimal(str(answer)):f}" if type(answer) in (int, float) else answer
        solution, _, number = text.rpartition("####") if isinstance(text, str) else ("", "", "")
        number = number.strip().removeprefix("$")
        if not numbers.NUMBER.fullmatch(number):
            raise record.wrong("answer", "a number, or a solution that ends in '#### <number>'")
        return cls(record.text("question"), numbers.value_of(number), _steps(solution))

    def score(self, reply: str) -> float:
        given = {*numbers.in_digits(self.question), *map(Decimal, numbers.in_words(self.question))}
        return float(final_number(reply, given) == self.value)

    def leaks(self, words: str) -> bool:
        return numbers.states(words, self.value)

    def solution(self) -> str:
        return "\n".join((*self.steps, f"Answer: {self.value:f}"))


def _steps(solution: str) -> tuple[str, ...]:
    steps = [line for line in CALCULATOR_NOTE.sub("", solution).splitlines() if line.strip()]
    if all(_AFTER_SUB_QUESTION in step for step in steps):  # a Socratic solution; in any other, "2 ** 3" is a power
        steps = [step.partition(_AFTER_SUB_QUESTION)[2] for step in steps]
    return tuple(map(str.strip, steps))
