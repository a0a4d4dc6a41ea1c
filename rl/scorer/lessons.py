"""The pairs that a scorer learns from, and what their votes or labels say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparring.rewards.preferences.pairs import Pair
from sparring.rewards.preferences.reliability import Array, Reliabilities, Votes, certain
from sparring.rl.schedule import shuffled
from sparring.rl.scorer.config import RewardModelConfig
from sparring.rollout.errors import InputError
from sparring.rollout.seeds import derive_seed
from sparring.tasks.base import Split
from sparring.tasks.dialogues.speakers import SpeakerSplit


@dataclass(frozen=True, eq=False)
class Preferences:
    """A pair with votes is trained on those alone, and its label only measures the result."""

    train: Sequence[Pair]
    held_out: Sequence[Pair]
    config: RewardModelConfig

    @classmethod
    def of(cls, pairs: Sequence[Pair], unseen: Sequence[Pair], config: RewardModelConfig) -> "Preferences":
        """`unseen` take the place of a held-out share, and their scenarios are not trained on."""
        if not unseen:
            split = SpeakerSplit.of((pair.scenario for pair in pairs), config.held_out)
            unseen = [pair for pair in pairs if split.side(pair.scenario) is Split.HELD_OUT]
        kept = {pair.scenario for pair in unseen}
        train = [pair for pair in pairs if pair.scenario not in kept and pair.verdicts & {0, 1, *[0.5] * config.ties}]
        if not any(pair.verdicts - {0.5} for pair in train):
            raise InputError(
                f"of {len(pairs)} pairs, none is left to train on: they are ties, held out, or have no vote or label"
            )
        return cls(train, unseen, config)

    @cached_property
    def votes(self) -> Votes:
        return Votes.of(self.train, sorted({judge for pair in self.train for judge in pair.votes}))

    @cached_property
    def tied(self) -> Array:
        """1 for each pair of which no verdict prefers a side."""
        return np.array([float(pair.verdicts == {0.5}) for pair in self.train])

    @property
    def panelled(self) -> bool:
        """A lone judge's errors cannot be told from the truth."""
        return len(self.votes.judges) > 1

    @cached_property
    def fingerprint(self) -> str:
        return f"{derive_seed(*(derive_seed(pair.record()) for pair in (*self.train, *self.held_out))):x}"

    @property
    def steps(self) -> int:
        return math.ceil(self.config.epochs * len(self.train) / self.config.batch_size)

    def batch(self, step: int) -> list[int]:
        """Places in `train`. An epoch meets each once, in a new order."""
        size, count = self.config.batch_size, len(self.train)
        places = range((step - 1) * size, step * size)
        return [shuffled(count, derive_seed(self.config.seed, place // count))[place % count] for place in places]

    def evidence(self, reliabilities: Reliabilities | None) -> Array:
        labels = certain(np.array([0.5 if pair.votes else pair.label for pair in self.train]))
        return labels + (certain(self.votes.majority) if reliabilities is None else reliabilities.evidence(self.votes))
