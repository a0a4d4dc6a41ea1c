"""Plays a task's conversation with scripted seats."""

import asyncio

from sparring.rollout.conversation import Seat, said_by
from sparring.rollout.manager import Match, RolloutManager
from sparring.rollout.players import FunctionPlayer, ScriptPlayer
from sparring.tasks.protocols import multi_turn


def play(task, scenario, lines, target=lambda turns: "OK."):
    players = {Seat.SIMULATOR: ScriptPlayer(lines), Seat.TARGET: FunctionPlayer(target)}
    return asyncio.run(RolloutManager(seed=0).play(Match("test", multi_turn(task, scenario), players)))


def heard(conversation):
    return [turn.text for turn in said_by(Seat.SIMULATOR, conversation.turns)]


def fouls(task, scenario, lines):
    """Each foul's reason, and whether it spoils the conversation."""
    return {foul.reason: foul.spoils for foul in task.fouls(scenario, play(task, scenario, lines).turns)}
