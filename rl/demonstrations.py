"""A group in which the target always fails has no right reply to learn from, so the task shows one."""

from collections.abc import Sequence

from sparring.rewards.bout import Bout
from sparring.rewards.game import Game
from sparring.rewards.retrials import outcome_of
from sparring.rewards.terms.base import Play
from sparring.rollout.conversation import Ending, Seat
from sparring.rollout.manager import Match, replay
from sparring.rollout.model_player import Demonstrator
from sparring.rollout.models import ChatModel
from sparring.rollout.players import FunctionPlayer
from sparring.rollout.rows import context_of


async def with_demonstration(game: Game, model: ChatModel, group: Sequence[Bout]) -> list[Bout]:
    """The group and, if no member succeeded, the task's own replies to one member's user, provided they earn more."""
    paid = [bout for bout in group if bout.reward is not None]
    lost = next((bout for bout in paid if bout.conversation.ending is Ending.COMPLETE), None)
    if lost is None or any(bout.outcome >= 1 for bout in paid) or not (shown := await _shown(game, model, lost)):
        return list(group)
    shown, *_ = await game.rewards.pay(game.task, [shown, *paid], Seat.TARGET)
    best = max(bout.reward or 0.0 for bout in paid)
    return [*group, shown] if shown.reward is not None and shown.reward > best else list(group)


async def _shown(game: Game, model: ChatModel, lost: Bout) -> Bout | None:
    heard, scenario = lost.conversation, lost.scenario
    replies = [game.task.demonstrate(scenario, heard.turns[:at]) for at in Play(heard, Seat.TARGET).places]
    if not all(replies):
        return None
    rest = filter(None, replies)
    players = {Seat.TARGET: Demonstrator(FunctionPlayer(lambda _: next(rest)), model.template)}
    conversation = await game.manager.play(Match(f"{heard.id}/demonstration", replay(heard), players))
    if len(context_of(Seat.TARGET, conversation.turns)) > model.context:
        return None
    return Bout(scenario, conversation, await outcome_of(game.task, scenario, conversation), lost.fouls)
