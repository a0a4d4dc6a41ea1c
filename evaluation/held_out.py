"""The target against the scripted user on held-out scenarios. All stages meet the same users; none is dropped."""

import asyncio
from collections.abc import Mapping, Sequence

from sparring.evaluation.resampling import Estimate
from sparring.evaluation.statistics import figures, paired_gain, pass_hat
from sparring.rewards.bout import Bout
from sparring.rewards.retrials import outcome_of
from sparring.rollout.conversation import Seat
from sparring.rollout.errors import RunError
from sparring.rollout.manager import Match, RolloutManager, one_message
from sparring.rollout.players import Player, ScriptPlayer
from sparring.rollout.seeds import seeded
from sparring.tasks.base import Scenario, Task
from sparring.tasks.protocols import multi_turn

PROTOCOLS = ("sharded", "full")
_ATTEMPTS = 3

StageScores = dict[str, dict[str, list[float]]]
"""For each protocol, each scenario's outcomes."""


async def play_held_out(
    task: Task, scenarios: Sequence[Scenario], runs: int, manager: RolloutManager, target: Player, stage: str
) -> dict[str, list[Bout]]:
    async def bout(protocol: str, scenario: Scenario, run: int) -> Bout:
        # The user's lines depend on no run's seed, so that different runs are measured alike.
        user = ScriptPlayer(task.script(scenario, seeded("held_out", scenario.id, run)))
        flow = one_message(scenario.system, scenario.single_turn) if protocol == "full" else multi_turn(task, scenario)
        match = Match(f"{stage}/{protocol}/{scenario.id}/{run}", flow, {Seat.SIMULATOR: user, Seat.TARGET: target})
        return await scored_bout(task, scenario, manager, match)

    results = await asyncio.gather(
        *(
            asyncio.gather(*(bout(protocol, scenario, run) for scenario in scenarios for run in range(runs)))
            for protocol in PROTOCOLS
        )
    )
    return dict(zip(PROTOCOLS, results, strict=True))


async def scored_bout(task: Task, scenario: Scenario, manager: RolloutManager, match: Match) -> Bout:
    for _ in range(_ATTEMPTS):
        conversation = await manager.play(match)
        if not conversation.failed:
            return Bout(scenario, conversation, await outcome_of(task, scenario, conversation))
    # Time-outs fall on long replies, so leaving them out would bias the figures.
    raise RunError(f"the held-out conversation {match.id} failed {_ATTEMPTS} times: {conversation.error}")


def scores_of(bouts: Mapping[str, Sequence[Bout]]) -> StageScores:
    scores: StageScores = {protocol: {} for protocol in bouts}
    for protocol, played in bouts.items():
        for bout in played:
            scores[protocol].setdefault(bout.scenario.id, []).append(bout.outcome)
    return scores


def held_out_names(runs: int, warmed: bool = True) -> list[str]:
    """Every figure that an evaluation with `runs` runs can give."""
    scores = {protocol: {"any": [0.0] * runs} for protocol in PROTOCOLS}
    stages = ("before", "warmed", "after") if warmed else ("before", "after")
    return list(held_out_estimates(dict.fromkeys(stages, scores)))


def held_out_estimates(stages: Mapping[str, StageScores]) -> dict[str, Estimate]:
    """Each stage's figures, and the gain from `before` to `after`, split at `warmed` where there is such a stage."""
    estimates: dict[str, Estimate] = {}
    for stage, scores in stages.items():
        for protocol in PROTOCOLS:
            estimates |= {f"{stage}/{protocol}/{name}": value for name, value in figures(scores[protocol]).items()}
        estimates |= {f"{stage}/pass^{k}": value for k, value in pass_hat(scores["sharded"]).items()}
    spans = {"total": ("before", "after"), "rl": ("before", "after")}
    if "warmed" in stages:
        spans |= {"warmup": ("before", "warmed"), "rl": ("warmed", "after")}
    for name, (start, end) in spans.items():
        for protocol in PROTOCOLS:
            estimates[f"gain/{name}/{protocol}"] = paired_gain(stages[start][protocol], stages[end][protocol])
    return estimates
