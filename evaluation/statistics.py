"""Figures from scenarios' scores.

Runs of one scenario are not independent, so every figure is worked out for each scenario first.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import median_high

import numpy as np

from sparring.evaluation.resampling import Estimate, Figure, estimate, paired_difference
from sparring.tasks.trials import PASS

Scores = Mapping[str, Sequence[float]]
"""For each scenario's id, the scores of its runs, from 0 to 1. Every scenario has at least one run."""


def spread_of(scores: Scores) -> dict[str, Figure]:
    """The three figures of arXiv 2505.06120: a scenario's mean, its 90th percentile, and that less its 10th."""
    alike: dict[int, list[str]] = {}
    for scenario, runs in scores.items():
        alike.setdefault(len(runs), []).append(scenario)
    ranges: dict[str, list[float]] = {}
    for scenarios in alike.values():
        percentiles = np.percentile([scores[scenario] for scenario in scenarios], [10, 90], axis=1)
        ranges.update(zip(scenarios, percentiles.T.tolist(), strict=True))
    return {
        "performance": Figure.mean({scenario: math.fsum(runs) / len(runs) for scenario, runs in scores.items()}),
        "aptitude": Figure.mean({scenario: best for scenario, (_, best) in ranges.items()}),
        "unreliability": Figure.mean({scenario: best - worst for scenario, (worst, best) in ranges.items()}),
    }


def passes_of(scores: Scores) -> dict[int, Figure]:
    """pass^k, over the scenarios with k runs, while those are half or more: one failed call must not remove it."""
    counts = {scenario: (sum(score >= PASS for score in runs), len(runs)) for scenario, runs in scores.items()}
    most = median_high(runs for _, runs in counts.values()) if counts else 0
    return {
        k: Figure.mean(
            {key: math.comb(passes, k) / math.comb(runs, k) for key, (passes, runs) in counts.items() if runs >= k}
        )
        for k in range(1, most + 1)
    }


def figures(scores: Scores) -> dict[str, Estimate]:
    return {name: _known(estimate(figure)) for name, figure in spread_of(scores).items()}


def pass_hat(scores: Scores) -> dict[int, Estimate]:
    return {k: _known(estimate(figure)) for k, figure in passes_of(scores).items()}


def paired_gain(before: Scores, after: Scores) -> Estimate:
    """The change in performance on the scenarios that both have. Pairing takes their difficulty out of the interval."""
    return _known(paired_difference(spread_of(before)["performance"], spread_of(after)["performance"]))


def mean_estimate(values: Sequence[float]) -> Estimate:
    """The mean of one or more independent values from 0 to 1."""
    return _known(estimate(Figure.mean({str(place): value for place, value in enumerate(values)})))


def _known(found: Estimate | None) -> Estimate:
    if found is None:
        raise ValueError("An estimate needs at least one scenario.")
    return found
