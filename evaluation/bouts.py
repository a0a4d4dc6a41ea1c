"""Figures and log records for refereed conversations."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from sparring.evaluation.records import conversation_to_record
from sparring.evaluation.statistics import mean_estimate
from sparring.rewards.game import Bout
from sparring.rollout.conversation import Seat, Stop
from sparring.rollout.errors import RunError

_MOST_FAILED = 0.5


def require_played(bouts: Sequence[Bout]) -> list[Bout]:
    """The bouts that the infrastructure did not fail. Where it failed most, no figure from the rest can be trusted."""
    errors = [bout.conversation.error for bout in bouts if bout.conversation.failed]
    if len(errors) > _MOST_FAILED * len(bouts):
        raise RunError(f"{len(errors)} of {len(bouts)} conversations failed: {Counter(errors).most_common(1)[0][0]}")
    return [bout for bout in bouts if not bout.conversation.failed]


def step_figures(bouts: Sequence[Bout]) -> dict[str, float | None]:
    """Shares are of the conversations that were played to an end; `failed` alone is of all."""
    played = require_played(bouts)
    rewards = [bout.reward for bout in played if bout.reward is not None]
    spoken = [turn for bout in played for turn in bout.conversation.turns if isinstance(turn.speaker, Seat)]
    reasons = Counter(bout.fouls[0].reason for bout in played if bout.fouls)
    return {
        "conversations": len(bouts),
        "reward": fmean(rewards) if rewards else None,
        **{name: fmean(values) if values else None for name, values in _contest(played).items()},
        "dropped": 1 - len(rewards) / len(played),
        "failed": 1 - len(played) / len(bouts),
        "turns": len(spoken) / len(played),
        "empty_turns": sum(not turn.text.strip() for turn in spoken),
        "cut_turns": sum(turn.stop is not Stop.FINISHED for turn in spoken),
        **{f"fouls/{reason}": count / len(played) for reason, count in sorted(reasons.items())},
    }


def probe_figures(bouts: Sequence[Bout]) -> dict[str, Any]:
    """How the contest stands, from one conversation a scenario."""
    played = require_played(bouts)
    estimates = {name: mean_estimate(values) for name, values in _contest(played).items() if values}
    return {
        "conversations": len(played),
        "success": None,
        **{name: estimate.value for name, estimate in estimates.items()},
        "intervals": {name: [estimate.low, estimate.high] for name, estimate in estimates.items()},
    }


def bout_record(
    bout: Bout, stage: str, step: int, protocol: str = "sharded", seat: Seat | None = None
) -> dict[str, Any]:
    return {
        "stage": stage,
        "protocol": protocol,
        "step": step,
        "seat": seat,
        "scenario": bout.scenario.id,
        "outcome": None if bout.conversation.failed else bout.outcome,
        "fouls": [asdict(foul) for foul in bout.fouls],
        "reward": bout.reward,
        **conversation_to_record(bout.conversation),
    }


def _contest(played: Sequence[Bout]) -> dict[str, list[float]]:
    return {
        "fair": [float(bout.fair) for bout in played],
        "fair_wins": [bout.fair * (1 - bout.outcome) for bout in played],
        "success": [bout.outcome for bout in played if bout.fair],
    }
