"""Bounds on a run's figures, such as `after/pass^1>=0.5`."""

import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_BOUND = re.compile(r"\s*([\w/^]+)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


@dataclass(frozen=True)
class Bound:
    metric: str
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Bound":
        if not (match := _BOUND.fullmatch(text)):
            raise ValueError(f"{text!r} is not a bound such as pass^1>=0.5")
        return cls(match[1], match[2], float(match[3]))


def missed_bounds(bounds: Iterable[str], metrics: Mapping[str, float]) -> list[str]:
    """A name without a stage means the figure after training. A figure that the run lacks misses its bound."""
    missed = []
    for text in bounds:
        bound = Bound.parse(text)
        value = metrics.get(bound.metric, metrics.get(f"after/{bound.metric}"))
        if value is None:
            missed.append(f"{text}: the run has no such figure")
        elif not _COMPARISONS[bound.comparison](value, bound.limit):
            missed.append(f"{text}: it is {value:.4g}")
    return missed
