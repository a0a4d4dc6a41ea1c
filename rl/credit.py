"""From a conversation's reward to its tokens. Credit is settled for each conversation, then spread over its rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from sparring.rewards.bout import Bout
from sparring.rewards.terms.base import Play
from sparring.rl.config import AGAINST_THE_BATCH
from sparring.rl.specs import Example
from sparring.rollout.conversation import Seat
from sparring.rollout.rows import Row, rows_of

_EQUAL = 1e-6  # the estimators work in float32


@dataclass(frozen=True)
class Episode:
    """One seat's part in one conversation.

    `turns`, if any, has each turn's count of trained tokens and its own part of `reward`. The rest is paid at the end.
    """

    group: int
    reward: float
    rows: tuple[Row, ...]
    turns: tuple[tuple[int, float], ...] = ()

    @property
    def length(self) -> int:
        return sum(row.trained for row in self.rows)

    @property
    def spans(self) -> tuple[tuple[int, float], ...]:
        return self.turns or ((self.length, 0.0),)

    @property
    def at_the_end(self) -> float:
        return self.reward - math.fsum(paid for _, paid in self.turns)

    def returns(self, gamma: float, count: int) -> list[float]:
        """What was still to be earned at each of `count` turns. `gamma` discounts only later turns' own rewards."""
        ahead = [0.0]
        for _, paid in reversed([*self.spans, *[(0, 0.0)] * (count - len(self.spans))]):
            ahead.append(paid + gamma * ahead[-1])
        return [self.at_the_end + value for value in reversed(ahead[1:])]

    def token_rewards(self) -> list[float]:
        """A turn's reward is on its last token."""
        rewards = [0.0]  # what a turn without tokens earns before any other is nobody's doing
        for tokens, paid in self.spans:
            rewards += [0.0] * tokens
            rewards[-1] += paid
        rewards[-1] += self.at_the_end
        return rewards[1:]


def episodes_of(seat: Seat, groups: Sequence[Sequence[Bout]]) -> list[Episode]:
    """Bouts without a reward, or without a token from this seat, are left out, and so move no baseline."""
    return [
        Episode(number, bout.reward, rows, _turns(seat, bout))
        for number, group in enumerate(groups)
        for bout in group
        if bout.reward is not None and (rows := tuple(rows_of(seat, bout.conversation.turns)))
    ]


def live_groups(episodes: Sequence[Episode]) -> set[int]:
    """The groups whose rewards differ, in all or in when they came. The others have nothing to teach."""
    count, groups = max((len(episode.spans) for episode in episodes), default=0), [e.group for e in episodes]
    by_turn = zip(*(episode.returns(1.0, count) for episode in episodes), strict=True)
    return {group for returns in by_turn for group in _differing(groups, returns)}


def differ(rewards: Sequence[float]) -> bool:
    return bool(rewards) and max(rewards) - min(rewards) > _EQUAL


def grpo_examples(
    episodes: Sequence[Episode], *, normalize: bool, estimator: str = "grpo", turn_gamma: float = 1.0
) -> list[Example]:
    """A turn's return is set against those of the same turn in its group, so no turn is paid for an earlier one."""
    from sparring.rl.verl_backend.estimators import group_advantages

    groups = [0 if estimator in AGAINST_THE_BATCH else episode.group for episode in episodes]
    sizes, count = Counter(groups), max(len(episode.spans) for episode in episodes)
    matched = [at for at, group in enumerate(groups) if sizes[group] > 1]
    samples = [groups[at] for at in matched], [episodes[at].length for at in matched]
    advantages: list[list[float]] = [[] for _ in episodes]
    for turn, returns in enumerate(zip(*(episode.returns(turn_gamma, count) for episode in episodes), strict=True)):
        found = {}
        if live := _differing(groups, returns):
            estimated = group_advantages(estimator, [returns[at] for at in matched], *samples, normalize=normalize)
            found = {at: value for at, value in zip(matched, estimated, strict=True) if groups[at] in live}
        for at, episode in enumerate(episodes):
            for tokens, _ in episode.spans[turn : turn + 1]:
                advantages[at] += [found.get(at, 0.0)] * tokens
    return [one for at, episode in enumerate(episodes) for one in _examples(episode, {"advantages": advantages[at]})]


def ppo_examples(
    episodes: Sequence[Episode], row_values: Sequence[Sequence[float]], *, gamma: float, lam: float
) -> list[Example]:
    """GAE over each conversation's trained tokens, across its rows. `row_values` has the critic's, row after row."""
    from sparring.rl.verl_backend.estimators import gae

    remaining = iter(row_values)
    values = [[value for row in islice(remaining, len(episode.rows)) for value in row] for episode in episodes]
    advantages, returns = gae([episode.token_rewards() for episode in episodes], values, gamma, lam)
    paid = zip_longest(*([e.reward, *(own for _, own in e.turns)] for e in episodes), fillvalue=0.0)
    if not any(map(differ, paid)):  # whitening would blow the critic's noise up into a full-sized update
        advantages = [[0.0] * len(row) for row in advantages]
    return [
        example
        for at, episode in enumerate(episodes)
        for example in _examples(episode, {"advantages": advantages[at], "returns": returns[at], "values": values[at]})
    ]


def _turns(seat: Seat, bout: Bout) -> tuple[tuple[int, float], ...]:
    if not bout.turn_rewards:
        return ()
    tokens = (bout.conversation.turns[at].tokens for at in Play(bout.conversation, seat).places)
    return tuple((len(own.sampled) if own else 0, paid) for own, paid in zip(tokens, bout.turn_rewards, strict=True))


def _differing(groups: Sequence[int], rewards: Sequence[float]) -> set[int]:
    by_group = defaultdict(list)
    for group, reward in zip(groups, rewards, strict=True):
        by_group[group].append(reward)
    return {group for group, values in by_group.items() if differ(values)}


def _examples(episode: Episode, columns: Mapping[str, Iterable[float]]) -> list[Example]:
    rests = {name: iter(values) for name, values in columns.items()}
    return [
        Example(row, {name: tuple(islice(rest, row.trained)) for name, rest in rests.items()}) for row in episode.rows
    ]
