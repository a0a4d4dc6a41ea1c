"""Finds the details whose wanted value the user named last, but in words that do not ask for it."""

import re
from collections.abc import Iterator, Sequence

from sparring.tasks.star.details import Detail, normal, standing, without_values

_CLAUSE_END = re.compile(r"(?<![ap]\.m)(?!(?<=[ap])\.m\b)\.(?!\d)|[,;!?\n]", re.I)  # not in 4.30 or p.m.
_REFUSAL = re.compile(
    r" (?:not|never|except|avoid|anything but|(?:other|rather) than|instead of|(?:do|did|ca)n ?t|cannot)"
    r"(?: (?:want|need|like|do|make|book|use|it|be|to|for|on|at|in|from|the|an?))* $| no $"
)
_TAKING_BACK = re.compile(
    r" (?:(?:scrap|scratch|forget|ignore|disregard) (?:that|it|this|what)|never ?mind|take (?:that|it) back"
    r"|that (?:s|is|was) (?:wrong|a mistake|a lie)|just kidding) "
)


def doubts(details: Sequence[Detail], texts: Sequence[str]) -> Iterator[str]:
    """What is wrong with each such detail."""
    named = [standing(details, [text]) for text in texts]
    for detail in details:
        last = max((number for number, own in enumerate(named) if detail.name in own), default=None)
        if last is None or named[last][detail.name] != detail.value:
            continue
        clauses = [texts[last]] if _CLAUSE_END.search(detail.value) else _CLAUSE_END.split(texts[last])
        asked = list(_asked_for(detail, details, clauses))
        rest = normal(texts[last]).rpartition(normal(detail.value))[2]
        following = texts[last + 1] if last + 1 < len(texts) and not named[last + 1] else ""
        if detail.value not in asked:
            yield f"the {detail.name} {detail.value} is named only to refuse it"
        elif asked[-1] != detail.value or len(set(asked)) > 2:
            yield f"the {detail.name} may be any of {', '.join(dict.fromkeys(asked))}"
        elif _TAKING_BACK.search(normal(f"{rest} {following}")):
            yield f"the {detail.name} {detail.value} may have been taken back"


def _asked_for(detail: Detail, details: Sequence[Detail], clauses: Sequence[str]) -> Iterator[str]:
    """The values of `detail` that are not refused, in the order in which they are said."""
    for said in map(normal, clauses):
        rest = without_values(details, said)
        places = [(at, detail.value) for at in _places(detail.value, said)]
        places += [(at, rival) for rival in detail.rivals for at in _places(rival, rest)]
        yield from (value for at, value in sorted(places) if not _REFUSAL.search(said, max(0, at - 80), at + 1))


def _places(value: str, said: str) -> list[int]:
    return [found.start() for found in re.finditer(f"(?={re.escape(normal(value))})", said)]
