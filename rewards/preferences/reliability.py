"""Which side of a pair is better is hidden, and each judge reports it with an error rate of its own for either side.

This is MTDEval's model (arXiv 2508.00454), after Dawid and Skene. The rates are fitted by expectation-maximisation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from sparring.rewards.preferences.pairs import Pair

Array = NDArray[np.float64]

_ROUNDS = 200
_SETTLED = 1e-5
_SURE = 500.0  # log-odds that no margin outweighs


@dataclass(frozen=True)
class Votes:
    """A row a pair, and a column a judge: 1 where it voted for that side. A tie is a vote for neither."""

    judges: Sequence[str]
    for_a: Array
    for_b: Array

    @classmethod
    def of(cls, pairs: Sequence[Pair], judges: Sequence[str]) -> "Votes":
        table = np.array([[pair.votes.get(judge, 0.5) for judge in judges] for pair in pairs], float)
        table = table.reshape(len(pairs), len(judges))
        return cls(judges, (table == 1).astype(float), (table == 0).astype(float))

    @property
    def majority(self) -> Array:
        """1, 0, or one half for a tie."""
        lead: Array = (np.sign((self.for_a - self.for_b).sum(1)) + 1) / 2
        return lead


@dataclass(frozen=True)
class Reliabilities:
    """For each judge, the chance that it votes `a` where `a` is better, and `b` where `b` is."""

    on_a: Array
    on_b: Array

    @classmethod
    def fit(cls, votes: Votes, margins: Array) -> "Reliabilities":
        """`margins` are a scorer's log-odds for `a`.

        Flipping every label and every judge fits as well, so the fit starts from the majority. Most votes must
        therefore be better than chance.
        """
        found = cls._given(votes, votes.majority)
        for _ in range(_ROUNDS):
            earlier, found = found, cls._given(votes, expit(margins + found.evidence(votes)))
            if max(abs(earlier.on_a - found.on_a).max(), abs(earlier.on_b - found.on_b).max()) < _SETTLED:
                break
        return found

    @classmethod
    def _given(cls, votes: Votes, better: Array) -> "Reliabilities":
        """With one imagined vote each way, so that no judge is ever certain."""
        cast = votes.for_a + votes.for_b
        return cls(
            (better @ votes.for_a + 1) / (better @ cast + 2),
            ((1 - better) @ votes.for_b + 1) / ((1 - better) @ cast + 2),
        )

    def evidence(self, votes: Votes) -> Array:
        """What each pair's votes add to the log-odds that `a` is better."""
        odds: Array = votes.for_a @ np.log(self.on_a / (1 - self.on_b)) + votes.for_b @ np.log(
            (1 - self.on_a) / self.on_b
        )
        return odds


def certain(labels: Array) -> Array:
    """The evidence of labels that are taken as true."""
    odds: Array = (2 * labels - 1) * _SURE
    return odds


def loss_and_slopes(margins: Array, evidence: Array, tied: Array | float = 0.0) -> tuple[float, Array]:
    """The mean negative log-likelihood of the votes, up to a constant, and its derivative by each margin.

    The chance that `a` is better is the logistic of its margin. With `certain` evidence, this is Bradley-Terry's loss.
    A pair that is `tied` has no evidence, and counts as half a win for each side.
    """
    likelihood = expit(margins) * expit(evidence) + expit(-margins) * expit(-evidence)
    losses = np.where(tied, -(log_expit(margins) + log_expit(-margins)) / 2, -np.log(likelihood))
    return float(losses.mean()), (expit(margins) - np.where(tied, 0.5, expit(margins + evidence))) / len(margins)
