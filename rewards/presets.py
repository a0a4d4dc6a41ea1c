"""What the simulator earns for fair play. Each preset states its least value, so that a foul can be paid less."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from sparring.rewards.retrials import Retrials
from sparring.rollout.conversation import Conversation


@dataclass(frozen=True)
class Preset:
    pay: Callable[[Conversation, float, Retrials], Awaitable[float]]
    least: float


async def zero_sum(conversation: Conversation, outcome: float, retrials: Retrials) -> float:
    return 1 - outcome


async def regret(conversation: Conversation, outcome: float, retrials: Retrials) -> float:
    """What the target lost by hearing these words over several turns. Signed, or it would pay for noise."""
    return fmean(await retrials.joined(conversation)) - outcome


async def learnability(conversation: Conversation, outcome: float, retrials: Retrials) -> float:
    return unbiased_spread(await retrials.replayed(conversation))


def unbiased_spread(outcomes: Sequence[float]) -> float:
    """p(1-p), corrected for p being estimated from these k outcomes."""
    k, p = len(outcomes), fmean(outcomes)
    return p * (1 - p) * k / (k - 1)


PRESETS = {
    "zero_sum": Preset(zero_sum, least=0.0),
    "regret": Preset(regret, least=-1.0),
    "learnability": Preset(learnability, least=0.0),
}
