"""The checker of `actions` records: a request that is met by one or more function calls, in any order."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from sparring.tasks.records import Record
from sparring.tasks.sharded.actions_calls import Call, read_calls
from sparring.tasks.sharded.actions_values import OMITTED, TYPES, accepts, example
from sparring.tasks.sharded.checker import DEFAULT_RULES, Checker, Rules

MAX_CALLS = 200
"""The most calls that a reference may list."""

_SYSTEM = (
    "You act for the user by calling the functions below. To call them, reply with one Python list that holds every "
    "call the request needs, and with no other text. Name each argument: [first(size=2), second(city='Oslo')]\n"
    "If no function fits, or a required value is lacking, say so instead.\n\nFunctions:\n"
)
_CALL_START = re.compile(r"\w\(\s*+\w++\s*+=")


@dataclass(frozen=True)
class Expected:
    """One call of the reference. `accepted` has the values that pass for each parameter, and `schemas` its type."""

    name: str
    accepted: Mapping[str, list[Any]]
    schemas: Mapping[str, Mapping[str, Any]]
    needed: tuple[str, ...]

    def met_by(self, call: Call, official: bool) -> bool:
        if call.name != self.name or call.unnamed or not call.arguments.keys() >= set(self.needed):
            return False
        return all(
            name in self.accepted
            and name in self.schemas
            and accepts(value, self.accepted[name], self.schemas[name], official)
            for name, value in call.arguments.items()
        )

    def written(self) -> str:
        arguments = (f"{name}={example(self.accepted.get(name, []))!r}" for name in self.needed)
        return f"{self.name}({', '.join(arguments)})"


@dataclass(frozen=True)
class ActionsChecker(Checker):
    expected: tuple[Expected, ...]
    language: str = "Python"
    official: bool = False

    @classmethod
    def read(cls, record: Record, rules: Rules = DEFAULT_RULES) -> Self:
        functions = _functions(record)
        reference = record.fields.get("reference_answer")
        if not isinstance(reference, list) or not 0 < len(reference) <= MAX_CALLS:
            raise record.wrong("reference_answer", f"a list of 1 to {MAX_CALLS} calls")
        return cls(
            _SYSTEM + "\n".join(json.dumps(function, ensure_ascii=False) for function in functions.values()),
            _question(record),
            tuple(_expected(record, number, call, functions) for number, call in enumerate(reference, start=1)),
            record.text("language") if "language" in record.fields else "Python",
            rules.official,
        )

    def extract(self, reply: str) -> str | None:
        """The whole reply, since the format is part of the task. A question may show a call without attempting it."""
        reply = reply.strip()
        attempted = read_calls(reply) or (_CALL_START.search(reply) and not reply.endswith("?"))
        return reply if attempted else None

    def check(self, answer: str) -> float | None:
        calls = read_calls(answer, self.official)
        if calls is None:
            return None
        if len(calls) != len(self.expected):
            return 0.0
        fits = [[at for at, call in enumerate(calls) if one.met_by(call, self.official)] for one in self.expected]
        return float(_all_paired(fits, greedy=self.official))

    def leaks(self, words: str) -> bool:
        return any(f"{expected.name}(" in words for expected in self.expected)

    def solution(self) -> str | None:
        """None where the reference contradicts its function's schema."""
        reply = f"[{', '.join(expected.written() for expected in self.expected)}]"
        return reply if self.check(reply) else None

    def unavailable(self) -> str:
        return "" if self.language.lower() == "python" else f"its calls are in {self.language}, not Python"


def _all_paired(fits: Sequence[Sequence[int]], greedy: bool) -> bool:
    """Whether each expected call can have a call of its own, among those that fit it.

    The official scorer is `greedy`: it never revises a pair, so it can fail the right calls for their order.
    """
    owners: dict[int, int] = {}

    def pair(expected: int, tried: set[int]) -> bool:
        for call in fits[expected]:
            if call not in tried:
                tried.add(call)
                if call not in owners or (not greedy and pair(owners[call], tried)):
                    owners[call] = expected
                    return True
        return False

    return all(pair(expected, set()) for expected in range(len(fits)))


def _question(record: Record) -> str:
    match record.fields.get("fully_specified_question"):
        case str(text) | [[{"content": str(text)}, *_], *_] | [{"content": str(text)}, *_] if text.strip():
            return text.strip()
    raise record.wrong("fully_specified_question", 'text, or [[{"role": "user", "content": "..."}]]')


def _functions(record: Record) -> dict[str, dict[str, Any]]:
    listed = record.fields.get("function")
    listed = [listed] if isinstance(listed, dict) else listed
    if not isinstance(listed, list) or not listed:
        raise record.wrong("function", "a list of functions")
    functions = {}
    for number, function in enumerate(listed, start=1):
        match function:
            case {"name": str(name), "parameters": {"properties": dict(schemas)} as parameters}:
                required = parameters.get("required", [])
            case _:
                raise record.error(
                    f"item {number} of `function` must have a `name`, and `parameters` with `properties`"
                )
        if not isinstance(required, list) or not all(isinstance(item, str) for item in required):
            raise record.error(f"item {number} of `function`: `required` must be a list of names")
        for key, schema in schemas.items():
            if not isinstance(schema, dict) or str(schema.get("type")) not in TYPES:
                raise record.error(f"item {number} of `function`: the `type` of {key!r} must be one of {sorted(TYPES)}")
        functions[name] = function
    return functions


def _expected(record: Record, number: int, call: Any, functions: Mapping[str, Any]) -> Expected:
    place = f"item {number} of `reference_answer`"
    name, accepted = next(iter(call.items())) if isinstance(call, dict) and len(call) == 1 else ("", None)
    if not isinstance(accepted, dict) or not all(isinstance(values, list) for values in accepted.values()):
        raise record.error(f'{place} must be like {{"name": {{"parameter": [accepted values]}}}}')
    if name not in functions:
        raise record.error(f"{place} calls {name!r}, which is not in `function`")
    parameters = functions[name]["parameters"]
    needed = (*parameters.get("required", []), *(key for key, values in accepted.items() if OMITTED not in values))
    return Expected(name, accepted, parameters["properties"], tuple(dict.fromkeys(needed)))
