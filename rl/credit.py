"""From a conversation's reward to its tokens. Credit is settled for each conversation, then spread over its rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from sparring.rewards.game import Bout
from sparring.rl.specs import Example
from sparring.rollout.conversation import Seat
from sparring.rollout.rows import Row, rows_of

_EQUAL = 1e-9


@dataclass(frozen=True)
class Episode:
    """One seat's part in one conversation."""

    group: int
    reward: float
    rows: tuple[Row, ...]


def episodes_of(seat: Seat, groups: Sequence[Sequence[Bout]]) -> list[Episode]:
    """Bouts without a reward, or without a token from this seat, are left out, and so move no baseline."""
    return [
        Episode(number, bout.reward, rows)
        for number, group in enumerate(groups)
        for bout in group
        if bout.reward is not None and (rows := tuple(rows_of(seat, bout.conversation.turns)))
    ]


def live_groups(episodes: Sequence[Episode]) -> set[int]:
    """The groups whose rewards differ. The others have nothing to teach."""
    rewards = defaultdict(list)
    for episode in episodes:
        rewards[episode.group].append(episode.reward)
    return {group for group, values in rewards.items() if differ(values)}


def differ(rewards: Sequence[float]) -> bool:
    return bool(rewards) and max(rewards) - min(rewards) > _EQUAL


def grpo_examples(episodes: Sequence[Episode], *, normalize: bool) -> list[Example]:
    from sparring.rl.verl_backend.estimators import group_advantages

    live = live_groups(episodes)
    advantages = group_advantages([e.reward for e in episodes], [e.group for e in episodes], normalize=normalize)
    return [
        Example(row, {"advantages": (advantage if episode.group in live else 0.0,) * row.trained})
        for episode, advantage in zip(episodes, advantages, strict=True)
        for row in episode.rows
    ]


def ppo_examples(
    episodes: Sequence[Episode], row_values: Sequence[Sequence[float]], *, gamma: float, lam: float
) -> list[Example]:
    """GAE over each conversation's trained tokens, across its rows. `row_values` has the critic's, row after row."""
    from sparring.rl.verl_backend.estimators import gae

    remaining = iter(row_values)
    values = [[value for row in islice(remaining, len(episode.rows)) for value in row] for episode in episodes]
    rewards = [episode.reward for episode in episodes]
    advantages, returns = gae(rewards, values, gamma, lam)
    if not differ(rewards):  # whitening would blow the critic's noise up into a full-sized update
        advantages = [[0.0] * len(row) for row in advantages]
    examples = []
    for i, episode in enumerate(episodes):
        columns = {"advantages": iter(advantages[i]), "returns": iter(returns[i]), "values": iter(values[i])}
        for row in episode.rows:
            examples.append(Example(row, {name: tuple(islice(rest, row.trained)) for name, rest in columns.items()}))
    return examples
