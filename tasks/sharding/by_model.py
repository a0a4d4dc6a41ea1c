"""Shards a question with a model, in two steps: it cuts the text into segments, then words each as a message."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from sparring.rollout.structured import Consultant, Form
from sparring.tasks import numbers
from sparring.tasks.sharded.answer_checker import AnswerChecker
from sparring.tasks.sharding.questions import Question
from sparring.tasks.sharding.shards import MIN_SHARDS, Rejection, Sharding, too_few

_SEGMENT = """\
Cut the question into segments. A segment is one piece of information: what is asked for, or one fact or condition.
- Copy each segment from the question word for word. No two segments may share any part of it.
- Make as many as you can while each still says something, and leave out nothing that is needed to answer.
- Do not answer the question."""

_REPHRASE = """\
A person is going to tell this question to an assistant bit by bit. Write one short chat message for each segment.
- Put first the message that says what the person wants to know. Use every segment once, and give its number.
- The later messages must make sense in any order, so name people and things instead of writing "he" or "it".
- Stay close to the segment's words. Keep its numbers and units, and bring in no number from elsewhere.
- Work nothing out, and do not hint at the answer."""

_TOKEN = re.compile(rf"{numbers.NUMBER.pattern}|[^\W0-9]+")
_AMOUNTS = {
    "half|halve[sd]?": "0.5",
    "twice|doubl(?:e[sd]?|ing)": "2",
    "thrice|tripl(?:e[sd]?|ing)": "3",
    "quadrupl(?:e[sd]?|ing)": "4",
    "dozens?": "12",
}
_FRACTION = re.compile(r"\b(?:an?|one|two|three|four)[ -](third|quarter|fourth|fifth|sixth|eighth|tenth)s?\b")
_PARTS = {"third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}


class Segments(BaseModel):
    segments: list[str]


class Message(BaseModel):
    segment: int
    text: str


class Messages(BaseModel):
    messages: list[Message]


async def shard_by_model(question: Question, writer: Consultant, min_shards: int = MIN_SHARDS) -> Sharding:
    """The writer never sees the answer. It hears each objection and tries again; the last is the reason to reject."""
    material: dict[str, Any] = {"question": question.text}
    cut = await _ask(writer, _SEGMENT, material, Segments, lambda cut: _segment_fault(question, cut.segments))
    if isinstance(cut, Sharding):
        return cut
    segments = cut.segments
    if len(segments) < min_shards:
        return too_few(len(segments), min_shards)
    material["segments"] = [{"segment": number, "text": text} for number, text in enumerate(segments, start=1)]
    told = await _ask(writer, _REPHRASE, material, Messages, lambda told: _message_fault(question, segments, told))
    if isinstance(told, Sharding):
        return told
    return Sharding(tuple(message.text.strip() for message in told.messages))


async def _ask(
    writer: Consultant,
    instructions: str,
    material: Mapping[str, Any],
    form: type[Form],
    fault_in: Callable[[Form], Sharding | None],
) -> Form | Sharding:
    last = _fault(Rejection.UNREADABLE, "the writer gave no answer in the form asked for")

    def objection(answer: Form) -> str | None:
        nonlocal last
        if (fault := fault_in(answer)) is None:
            return None
        last = fault
        return fault.detail

    answer = await writer.ask(instructions, material, form, objection)
    return last if answer is None else answer


def _segment_fault(question: Question, segments: Sequence[str]) -> Sharding | None:
    whole = unused = _spaced(question.text)
    for segment in sorted(segments, key=len, reverse=True):  # a short one may also occur inside a long one
        words = _spaced(segment)
        if not words.strip() or words not in whole:
            return _fault(Rejection.NOT_QUOTED, f"{segment!r} is not copied from the question word for word")
        if words not in unused:
            return _fault(Rejection.OVERLAP, f"{segment!r} overlaps another segment")
        unused = unused.replace(words, " | ", 1)
    if lost := _needed(unused):
        return _fault(Rejection.LOST_NUMBER, f"a mention of {_listed(lost)} is in no segment")
    return None


def _message_fault(question: Question, segments: Sequence[str], told: Messages) -> Sharding | None:
    used = [message.segment for message in told.messages if message.text.strip()]
    if missing := [number for number in range(1, len(segments) + 1) if number not in used]:
        return _fault(Rejection.LOST_SEGMENT, f"segment {missing[0]} has no message")
    if len(told.messages) > len(segments):
        return _fault(Rejection.OVERLAP, f"there must be {len(segments)} messages, one for each segment")
    for message in told.messages:
        segment, name = segments[message.segment - 1], f"the message for segment {message.segment}"
        if _leaks(question, message.text):
            return _fault(Rejection.LEAK, f"{name} says more than the question does")
        added = _needed(message.text) - _amounts(segment)
        if invented := added - _amounts(question.text):
            return _fault(Rejection.INVENTED_NUMBER, f"{name} has {_listed(invented)}, which the question has not")
        if added:
            return _fault(Rejection.OVERLAP, f"{name} repeats {_listed(added)} from another segment")
        if lost := _needed(segment) - _amounts(message.text):
            return _fault(Rejection.LOST_NUMBER, f"{name} leaves out {_listed(lost)}")
    return None


def _leaks(question: Question, text: str) -> bool:
    if question.kind == "math":
        return Decimal(question.answers[0]) in _needed(text) - _amounts(question.text)
    checker = AnswerChecker("", question.text, question.answers)
    return checker.leaks(text) and not checker.leaks(question.text)


def _amounts(text: str) -> set[Decimal]:
    """The numbers of `text`, however they are written: "twice" is 2, and "a third" is 1 and 3."""
    lower = unicodedata.normalize("NFKC", text).lower()
    named = [value for words, value in _AMOUNTS.items() if re.search(rf"\b(?:{words})\b", lower)]
    parts = [number for part in _FRACTION.findall(lower) for number in (1, _PARTS[part])]
    spelled = numbers.in_words(re.sub(r"(?<!hundred)(?<!thousand) and ", ", ", lower))
    return {*numbers.in_digits(lower), *map(Decimal, named), *map(Decimal, (*parts, *spelled))}


def _needed(text: str) -> set[Decimal]:
    """Without a "one" in letters, which is as often a pronoun."""
    return _amounts(text) - {Decimal(1)} | set(numbers.in_digits(text))


def _spaced(text: str) -> str:
    """Its words and numbers, each between spaces."""
    return f" {' '.join(_TOKEN.findall(unicodedata.normalize('NFKC', text).casefold()))} "


def _listed(values: set[Decimal]) -> str:
    return ", ".join(f"{value:f}" for value in sorted(values))


def _fault(reason: Rejection, detail: str) -> Sharding:
    return Sharding(reason=reason, detail=detail)
