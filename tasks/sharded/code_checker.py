"""The checker of `code` records: HumanEval and LiveCodeBench problems, passed by passing every test."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

from sparring.tasks.records import Record
from sparring.tasks.sandbox import Sandbox
from sparring.tasks.sharded import code_answers
from sparring.tasks.sharded.checker import Checker, Rules
from sparring.tasks.sharded.code_answers import Program
from sparring.tasks.sharded.code_cases import Case, read_cases, same_text, same_value

SECONDS_A_TEST = 6.0
MEMORY = 2 * 2**30

_PUBLIC, _PRIVATE = "public_test_cases", "private_test_cases"
_SYSTEM = "You help the user write Python. Give your code as {}, with its imports, in a fenced code block."
_WRITTEN_CODE = re.compile(r"\bdef \w+ ?\([^\n]{0,200}:[\s\S]{0,400}\breturn\b|\blambda [\w, ]{1,40}:")


@dataclass(frozen=True)
class CodeChecker(Checker):
    """`name` is the function that the tests call, or empty where they feed a script on standard input."""

    blocking: ClassVar[bool] = True

    name: str
    starter: str
    given: str
    public: tuple[Case, ...]
    official: bool
    sandbox: Sandbox
    record: Record = field(repr=False, compare=False)

    @classmethod
    def read(cls, record: Record, rules: Rules) -> Self:
        name, public = _function_name(record), read_cases(record, _PUBLIC)
        if not public:
            raise record.wrong(_PUBLIC, "a list of at least one test case")
        starter = given = ""
        if "prompt" in record.fields:
            question = f"Complete this Python function.\n\n```python\n{record.text('prompt')}\n```"
            given = code_answers.given_by(record.text("prompt"), name, helpers=not rules.official)
        else:
            if record.fields.get("starter_code"):
                starter = f"\n\nStart from this code.\n\n```python\n{record.text('starter_code')}\n```"
            question = record.text("question_content") + starter
        shape = "one top-level function" if name else "one program that reads standard input and prints the answer"
        sandbox = Sandbox(rules.sandbox)
        return cls(
            _SYSTEM.format(shape), question, name, starter, given, tuple(public), rules.official, sandbox, record
        )

    def concat(self, shards: Sequence[str]) -> str:
        return super().concat(shards) + self.starter

    def extract(self, reply: str) -> str | None:
        if self.official and self.name:
            return code_answers.find_code_officially(reply)
        return code_answers.find_code(reply, script=not self.name)

    def check(self, answer: str) -> float | None:
        program = self._program(answer)
        if program is None:
            return 0.0 if self.official else None
        program = replace(program, pieces=((self.given, True), *program.pieces))
        return float(self._passes(program, self.public) and self._passes(program, self._private()))

    def leaks(self, words: str) -> bool:
        """Any implementation counts, right or wrong: a user with one has no need to ask."""
        return bool(_WRITTEN_CODE.search(words) or code_answers.find_code(words, script=not self.name))

    def solution(self) -> str | None:
        prompt, body = (self.record.fields.get(key) for key in ("prompt", "canonical_solution"))
        if isinstance(prompt, str) and isinstance(body, str) and body.strip():
            return f"```python\n{(prompt + body).strip()}\n```"
        return None

    def prepare(self) -> None:
        self.sandbox.require()
        private = self._private()
        if self.name and not all(case.is_json() for case in private):
            raise self.record.error(f"a case in `{_PRIVATE}` has an input line or an output that is not JSON")

    def unavailable(self) -> str:
        if self.name and not all(case.is_json() for case in self.public):
            return f"a case in `{_PUBLIC}` has an input line or an output that is not JSON, so nothing could pass it"
        return ""

    def _private(self) -> list[Case]:
        """Unpacked at each use: the cases of one record can take tens of megabytes."""
        return read_cases(self.record, _PRIVATE) if self.record.fields.get(_PRIVATE) else []

    def _program(self, answer: str) -> Program | None:
        if self.official and self.name:
            return code_answers.official_program(answer.replace("```python", "").replace("```", ""), self.name)
        if "```" in answer and code_answers.parse(answer) is None:
            answer = self.extract(answer) or answer
        if self.name:
            return code_answers.program_of(answer, self.name, len(self.public[0].arguments()))
        return Program(((answer, True),), "script") if code_answers.parse(answer) else None

    def _passes(self, program: Program, cases: Sequence[Case]) -> bool:
        if not cases:
            return True
        request = {**asdict(program), "official": self.official, "seconds": SECONDS_A_TEST}
        inputs = (case.arguments() if self.name else case.input for case in cases)
        result = self.sandbox.run(
            Path(__file__).with_name("code_driver.py").read_text(encoding="utf-8"),
            "\n".join(map(json.dumps, (request, *inputs))),
            seconds=SECONDS_A_TEST * (len(cases) + 1),
            memory=MEMORY,
            output=2**20 + 8 * sum(len(case.output) for case in cases),
        )
        lines = result.stdout.splitlines()
        return len(lines) == len(cases) and all(map(self._is_right, lines, cases))

    def _is_right(self, line: str, case: Case) -> bool:
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            return False
        if not self.name:
            return isinstance(value, str) and same_text(value, case.output, exact=self.official)
        expected = json.loads(case.output)
        return bool(value == expected) or (not self.official and same_value(value, expected))


def _function_name(record: Record) -> str:
    metadata = record.fields.get("metadata")
    try:
        metadata = json.loads(metadata) if isinstance(metadata, str) else metadata  # as LiveCodeBench stores it
    except (ValueError, RecursionError):
        metadata = None
    name = (metadata.get("func_name") or "") if isinstance(metadata, dict) else None
    if isinstance(name, str) and (name.isidentifier() or not (name or "prompt" in record.fields)):
        return name
    raise record.wrong("metadata", 'an object like {"func_name": "solve"}, or {} for tests on standard input')
