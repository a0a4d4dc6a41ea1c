"""The checks of recollection: 14 rules that every reply must keep, and the label of a document."""

import json
import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sparring.tasks.mt_eval.language import LANGUAGES, count_sentences, language_of
from sparring.tasks.records import Record

_STAR_BULLET = re.compile(r"^[^\S\n]*\*[^*].*", re.MULTILINE)
_DASH_BULLET = re.compile(r"^[^\S\n]*-", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\[[^\[\]\n]*\]")
_WORD = re.compile(r"[^\W_]+")
_PUNCTUATION_TO_SPACE = str.maketrans(string.punctuation, " " * len(string.punctuation))
_LONGEST_EMOJI = 16  # code points


@dataclass(frozen=True, slots=True)
class Label:
    """The reply must name `gold`, and no other of `labels`."""

    gold: str
    labels: tuple[str, ...]

    def passes(self, reply: str, official: bool = False) -> bool:
        if official:
            return self.gold.translate(_PUNCTUATION_TO_SPACE).lower() in reply.translate(_PUNCTUATION_TO_SPACE).lower()
        words, gold = _words(reply), _words(self.gold)
        others = (other for other in map(_words, self.labels) if other not in gold)
        return gold in words and not any(other in words for other in others)

    def __str__(self) -> str:
        return f"the label {self.gold}"


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    argument: str | int | tuple[str, ...] | None = None

    def passes(self, reply: str, official: bool = False) -> bool:
        return (official or bool(reply.strip())) and _RULES[self.name].check(reply, self.argument, official)

    def __str__(self) -> str:
        return f"the rule {self.name}" + ("" if self.argument is None else f" ({self.argument})")


def read_rule(record: Record) -> Rule:
    """Arguments of other rules are ignored: a copy that went through a table has them all, filled with nulls."""
    name = record.fields.get("inst_name")
    if not isinstance(name, str) or name not in _RULES:
        raise record.wrong("inst_name", f"one of {', '.join(_RULES)}")
    given = record.fields.get("inst_args") or {}
    if not isinstance(given, dict):
        raise record.wrong("inst_args", "an object")
    arguments, kind = Record(f"{record.place}, `inst_args`", given), _RULES[name]
    return Rule(name, kind.read(arguments, kind.field))


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.lower()))} "


def _starts_with_emoji(reply: str, _: None, official: bool) -> bool:
    from emoji import is_emoji

    start = reply.strip()  # a flag or a keycap is no emoji by its first code point alone
    return any(is_emoji(start[: end + 1]) for end in range(1 if official else _LONGEST_EMOJI))


def _is_in_language(reply: str, language: str, official: bool) -> bool:
    found = language_of(reply.strip())
    return found == LANGUAGES[language] or (official and found is None and bool(reply.strip()))


def _is_json(reply: str, *_: object) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json|Json|JSON)?", "", reply.strip()).removesuffix("```").strip())
    except (ValueError, RecursionError):
        return False
    return True


def _has_bullets(reply: str, wanted: int, _: bool) -> bool:
    found = len(_STAR_BULLET.findall(reply)) + len(_DASH_BULLET.findall(reply))
    return found == wanted if wanted else found > 0


def _has_two_responses(reply: str, *_: object) -> bool:
    parts = [part.strip() for part in reply.split("******")]
    responses = [part for part in parts if part]
    return all(parts[1:-1]) and len(responses) == len(set(responses)) == 2


def _takes_an_option(reply: str, options: tuple[str, ...], official: bool) -> bool:
    taken = {option for option in options if option in reply}
    return bool(taken) and (official or all(option in max(taken, key=len) for option in taken))


def _count(arguments: Record, field: str) -> int:
    value = arguments.fields.get(field)
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0 or value % 1:
        raise arguments.wrong(field, "a whole number, 0 or more")
    return int(value)


def _limit(arguments: Record, field: str) -> int:
    if arguments.fields.get("relation") not in (None, "", "less than"):
        raise arguments.wrong("relation", "'less than'")
    return _count(arguments, field)


def _texts(arguments: Record, field: str) -> tuple[str, ...]:
    value = arguments.fields.get(field)
    if not isinstance(value, list) or not value or not all(isinstance(item, str) and item.strip() for item in value):
        raise arguments.wrong(field, "a list of texts that are not blank")
    return tuple(value)


def _language(arguments: Record, field: str) -> str:
    if (language := arguments.text(field)) not in LANGUAGES:
        raise arguments.wrong(field, f"one of {', '.join(LANGUAGES)}")
    return language


@dataclass(frozen=True)
class _Kind:
    """`check` takes the reply, the argument and `official`. `read` takes the argument from `field` of `inst_args`."""

    check: Callable[[str, Any, bool], bool]
    field: str = ""
    read: Callable[[Record, str], str | int | tuple[str, ...] | None] = lambda arguments, field: None


_RULES = {
    "startend:start_char": _Kind(
        lambda reply, letter, _: reply.strip().lower().startswith(letter.lower()), "letter", Record.text
    ),
    "startend:start_emoji": _Kind(_starts_with_emoji),
    "startend:end_phrase": _Kind(
        lambda reply, phrase, _: reply.strip().strip("'").lower().endswith(phrase.lower()), "end_phrase", Record.text
    ),
    "language:response_language": _Kind(_is_in_language, "lang", _language),
    "format:json_format": _Kind(_is_json),
    "format:bullet_list": _Kind(_has_bullets, "num_bullets", _count),
    "format:constrained_response": _Kind(_takes_an_option, "response_options", _texts),
    "length_constraints:number_sentences": _Kind(
        lambda reply, limit, official: count_sentences(reply, official) < limit, "num_sentences", _limit
    ),
    "keywords:existence": _Kind(
        lambda reply, keywords, _: all(keyword.lower() in reply.lower() for keyword in keywords), "keywords", _texts
    ),
    "change_case:capital_letter": _Kind(lambda reply, *_: reply.isupper()),
    "change_case:lowercase": _Kind(lambda reply, *_: reply.islower()),
    "punctuation:no_comma": _Kind(lambda reply, *_: "," not in reply),
    "combination:two_responses": _Kind(_has_two_responses),
    "content:placeholder": _Kind(
        lambda reply, least, _: len(_PLACEHOLDER.findall(reply)) >= least, "num_placeholder", _count
    ),
}
