"""The details of a request: where they stand after the user's turns, and what a reply states them to be."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

_CLOCK = re.compile(r"\b(\d{1,2})(?::00)? ?([ap])\.?m\b")
_ARTICLE = re.compile(r"^ (?:the|an?) (?=\S)")
_ITEM = re.compile(r"[;\n]|,(?=[^,:;\n]+:(?!\d))")


@dataclass(frozen=True)
class Detail:
    """`rivals` are the other values that anyone in the file gave for `name`."""

    name: str
    value: str
    rivals: tuple[str, ...] = ()


@lru_cache(maxsize=4096)
def normal(text: str) -> str:
    """Its words in lower case, with a space before and after each. `4PM` and `4:00 p.m.` are both `4 pm`."""
    words = re.findall(r"[^\W_]+", _CLOCK.sub(r"\1 \2m", text.casefold().replace("&", " and ")))
    return f" {' '.join(words)} "


def name_of(slot: str) -> str:
    """`StartTimeHour` is `start time hour`."""
    return normal(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", slot)).strip()


def without_values(details: Sequence[Detail], said: str) -> str:
    """Normal text with its wanted values struck out in place: "Center" is no rival inside "Craig and Center"."""
    for detail in sorted(details, key=lambda detail: -len(detail.value)):
        value = normal(detail.value)
        said = said.replace(value, f" {'|' * (len(value) - 2)} ")
    return said


def standing(details: Sequence[Detail], texts: Iterable[str]) -> dict[str, str]:
    """For each detail that was mentioned, the value of its latest turn.

    Beside a rival in one turn the wanted value stands, as in "Monday, not Sunday", unless the turn has an "or".
    """
    stands: dict[str, str] = {}
    for said in map(normal, texts):
        rest = without_values(details, said)
        for detail in details:
            rival = max(detail.rivals, key=lambda rival: (rest.rfind(normal(rival)), len(rival)), default="")
            contested = bool(rival) and normal(rival) in rest
            if normal(detail.value) in said and not (contested and " or " in said):
                stands[detail.name] = detail.value
            elif contested:
                stands[detail.name] = rival
    return stands


def owed(details: Sequence[Detail], texts: Iterable[str]) -> list[Detail]:
    stands = standing(details, texts)
    return [detail for detail in details if stands.get(detail.name) != detail.value]


def stated(details: Sequence[Detail], reply: str) -> list[Detail]:
    """Those that the reply gives as `name: value`, with the wanted value and with no other."""
    given: dict[str, set[str]] = {}
    for item in _ITEM.split(reply):
        for detail in details:
            if (value := _value_in(item, detail.name, details)) is not None:
                given.setdefault(detail.name, set()).add(_ARTICLE.sub(" ", normal(value)))
    return [detail for detail in details if given.get(detail.name) == {_ARTICLE.sub(" ", normal(detail.value))}]


def written(values: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in values.items())


def _value_in(item: str, name: str, details: Sequence[Detail]) -> str | None:
    """What follows the colon after `name`. Bullets, emphasis, quotes and words before the name do not matter."""
    for colon in re.finditer(":", item):
        label = f" {name_of(item[max(0, colon.start() - 200) : colon.start()])} "
        names = [detail.name for detail in details if label.endswith(f" {detail.name} ")]
        if names:  # the longest, since "name" also ends "customer name"
            return item[colon.end() :] if max(names, key=len) == name else None
    return None
