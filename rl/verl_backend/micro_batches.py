"""Which rank takes which rows, in which micro-batch.

Every rank must run as many micro-batches, each of as many rows, so None marks a filler that carries no loss.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from math import ceil

from sparring.rollout.prefixes import shared_length

Share = tuple[list[int | None], int]
"""A rank's rows by index, and how many make a micro-batch."""

_MOST_SHARED = 8  # attention still holds each row's own keys, so a micro-batch's rows may total this many budgets


def padded_share(rows: Sequence[Sequence[int]], rank: int, ranks: int, token_budget: int) -> Share:
    """Rows go longest first, which keeps those of a micro-batch alike in length and so keeps padding small."""
    order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
    most = ceil(len(order) / ranks)
    micro_batches = ceil(most / max(1, token_budget // len(rows[order[0]])))
    size = ceil(most / micro_batches)
    return _filled(order[rank::ranks], size * micro_batches), size


def packed_share(rows: Sequence[tuple[int, ...]], rank: int, ranks: int, token_budget: int) -> Share:
    """Rows go in the order of their tokens, so that those which begin alike meet. A shared token counts once."""
    order = sorted(range(len(rows)), key=rows.__getitem__)
    shared = [0, *(shared_length(rows[before], rows[at]) for before, at in pairwise(order))]

    def split(budget: int) -> list[list[int]]:
        parts: list[list[int]] = []
        distinct = total = 0
        for at, common in zip(order, shared, strict=True):
            length = len(rows[at])
            distinct, total = distinct + length - common, total + length
            if not parts or distinct > budget or total > _MOST_SHARED * token_budget:
                parts.append([])
                distinct = total = length
            parts[-1].append(at)
        return parts

    count = ceil(len(split(token_budget)) / ranks) * ranks
    parts = split(bisect_left(range(token_budget), True, key=lambda budget: len(split(budget)) <= count))  # evenly
    mine = (parts + [[]] * (count - len(parts)))[rank::ranks]
    size = max(1, *map(len, mine))
    return [at for part in mine for at in _filled(part, size)], size


def _filled(places: Sequence[int], size: int) -> list[int | None]:
    return [*places, *[None] * (size - len(places))]
