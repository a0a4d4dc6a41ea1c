"""The test cases of a `code` record, and what it takes to pass one."""

import base64
import json
import math
import pickletools
import zlib
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from sparring.tasks.records import Record

MAX_BYTES = 256 * 2**20
"""The largest packed list of cases, counted after decompression."""

TOLERANCE = 1e-6
"""Absolute or relative, and only where a float is expected."""

_PICKLE_FRAMING = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "STOP"}


@dataclass(frozen=True)
class Case:
    """For a function, `input` is one JSON value a line and `output` is JSON. For a script both are plain text."""

    input: str
    output: str

    def arguments(self) -> list[Any]:
        return [json.loads(line) for line in self.input.split("\n") if line.strip()]

    def is_json(self) -> bool:
        try:
            self.arguments()
            json.loads(self.output)
        except (ValueError, RecursionError):
            return False
        return True


def read_cases(record: Record, field: str) -> list[Case]:
    """The field is a list, its JSON, or LiveCodeBench's base64 of zlib of a pickle of that JSON."""
    cases = record.fields.get(field)
    try:
        if isinstance(cases, str):
            cases = json.loads(cases if cases.lstrip().startswith("[") else _unpack(cases))
    except (ValueError, RecursionError, zlib.error) as error:
        raise record.error(f"`{field}` is neither JSON nor packed JSON: {error}") from None
    if not isinstance(cases, list):
        raise record.wrong(field, "a list of test cases")
    for number, case in enumerate(cases, start=1):
        if not isinstance(case, dict) or not all(isinstance(case.get(key), str) for key in ("input", "output")):
            raise record.error(f"item {number} of `{field}` must have text under `input` and `output`")
    return [Case(case["input"], case["output"]) for case in cases]


def _unpack(text: str) -> str:
    """Reads the string out of the pickle's instructions, and runs none of them."""
    data = zlib.decompressobj().decompress(base64.b64decode(text), MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
    found = None
    for code, argument, _ in pickletools.genops(data):
        if "UNICODE" in code.name and found is None:
            found = argument
        elif code.name not in _PICKLE_FRAMING:
            raise ValueError("its pickle holds something other than one string")
    return found or ""


def same_value(given: Any, expected: Any) -> bool:
    if isinstance(expected, float) and isinstance(given, int | float):
        return abs(given) < 1e308 and math.isclose(given, expected, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    if isinstance(expected, list) and isinstance(given, list):
        return len(given) == len(expected) and all(map(same_value, given, expected))
    if isinstance(expected, dict) and isinstance(given, dict):
        return given.keys() == expected.keys() and all(same_value(given[key], expected[key]) for key in expected)
    return bool(given == expected)


def same_text(given: str, expected: str, exact: bool) -> bool:
    """Line by line, without the space around each. A line of numbers is compared by value."""
    ours, theirs = ([line.strip() for line in text.strip().split("\n")] for text in (given, expected))
    return len(ours) == len(theirs) and all(
        a == b or _same_numbers(a.split(), b.split(), exact) for a, b in zip(ours, theirs, strict=True)
    )


def _same_numbers(given: list[str], expected: list[str], exact: bool) -> bool:
    try:
        return all(
            Decimal(a) == Decimal(b) or (not exact and "." in b and same_value(float(a), float(b)))
            for a, b in zip(given, expected, strict=True)
        )
    except (InvalidOperation, ValueError):
        return False
