"""Asks a task for its score."""

import asyncio

from sparring.tasks.base import Scenario, Task


def checked_score(task: Task, scenario: Scenario, reply: str) -> float:
    """Silence earns nothing."""
    if not reply.strip():
        return 0.0
    score = float(task.score(scenario, reply))
    if not 0 <= score <= 1:
        raise ValueError(f"{type(task).__name__}.score gave {score} for {scenario.id}; it must be from 0 to 1")
    return score


async def score_in_turn(task: Task, scenario: Scenario, reply: str) -> float:
    """The same, without holding other conversations up while a slow checker runs."""
    if task.blocking:
        return await asyncio.to_thread(checked_score, task, scenario, reply)
    return checked_score(task, scenario, reply)
