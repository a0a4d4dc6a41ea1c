"""Figures with 95% intervals.

Runs of one scenario are not independent, so every figure is worked out for each scenario first, and the interval
is that of the mean over scenarios.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Scores = Mapping[str, Sequence[float]]
"""For each scenario's id, the scores of its runs, from 0 to 1. Every scenario has at least one run."""

Z = 1.959964
RESAMPLES = 4000
BLOCK = 200  # resamples drawn at once, which bounds the memory on a large benchmark


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float


def figures(scores: Scores) -> dict[str, Estimate]:
    """The three figures of arXiv 2505.06120: a scenario's mean, its 90th percentile, and that less its 10th."""
    ranges = [np.percentile(runs, [10, 90]).tolist() for runs in scores.values()]
    return {
        "performance": mean_estimate([_mean(runs) for runs in scores.values()]),
        "aptitude": mean_estimate([best for _, best in ranges]),
        "unreliability": mean_estimate([best - worst for worst, best in ranges]),
    }


def pass_hat(scores: Scores) -> dict[int, Estimate]:
    """The chance that all of k runs pass, without bias, for k up to the fewest runs. Only a full score passes."""
    counts = [(sum(score >= 1 - 1e-6 for score in runs), len(runs)) for runs in scores.values()]
    fewest = min((runs for _, runs in counts), default=0)
    return {
        k: mean_estimate([math.comb(passes, k) / math.comb(runs, k) for passes, runs in counts])
        for k in range(1, fewest + 1)
    }


def paired_gain(before: Scores, after: Scores) -> Estimate:
    """The change in performance on the scenarios that both have. Pairing takes their difficulty out of the interval."""
    changes = [_mean(after[scenario]) - _mean(runs) for scenario, runs in before.items() if scenario in after]
    return _estimate(changes, floor=-1.0)


def mean_estimate(values: Sequence[float]) -> Estimate:
    """The mean of one or more independent values. A rate, made of zeros and ones, gets Wilson's interval."""
    if set(values) == {0.0, 1.0}:
        return _wilson(_mean(values), len(values))
    return _estimate(values, floor=0.0)


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _estimate(values: Sequence[float], floor: float) -> Estimate:
    if len(values) == 0:
        raise ValueError("An estimate needs at least one scenario.")
    mean = _mean(values)
    if max(values) - min(values) < 1e-12:
        return _unanimous(mean, len(values), floor)
    low, high = _bootstrap(values)
    return Estimate(mean, min(low, mean), max(high, mean))


def _bootstrap(values: Sequence[float]) -> tuple[float, float]:
    ordered = np.sort(np.asarray(values, dtype=float))  # the order in which conversations finished must not matter
    rng = np.random.default_rng(0)
    means = [rng.choice(ordered, size=(BLOCK, len(ordered))).mean(axis=1) for _ in range(RESAMPLES // BLOCK)]
    low, high = np.percentile(np.concatenate(means), [2.5, 97.5])
    return float(low), float(high)


def _unanimous(value: float, count: int, floor: float) -> Estimate:
    """Resampling equal values would claim certainty.

    Wilson's bound says what share of scenarios could differ and yet be missing from the sample; put those at either
    end of the scale. For all zeros or all ones, this is Wilson's interval.
    """
    unseen = Z**2 / (count + Z**2)
    return Estimate(value, value - unseen * max(0.0, value - floor), value + unseen * max(0.0, 1 - value))


def _wilson(rate: float, count: int) -> Estimate:
    centre = (rate * count + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(rate * (1 - rate) * count + Z**2 / 4) / (count + Z**2)
    return Estimate(rate, centre - reach, centre + reach)
