"""The game: a group of conversations on one scenario, refereed and paid."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean

from sparring.rewards.presets import Preset
from sparring.rewards.referee import referee
from sparring.rewards.retrials import Retrials, outcome_of
from sparring.rollout.conversation import Conversation, Seat
from sparring.rollout.errors import EngineError
from sparring.rollout.manager import Match, RolloutManager, replay
from sparring.rollout.players import Player, ScriptPlayer
from sparring.rollout.seeds import seeded
from sparring.tasks.base import Foul, Scenario, Task
from sparring.tasks.protocols import multi_turn

_SOLVED = 0.5
_SABOTAGE = Foul("sabotage", "the target solves the bare facts, yet fails the user's words in one message", spoils=True)


@dataclass(frozen=True)
class Bout:
    """A refereed conversation. `reward` is for the seat in training; None leaves the bout out of its update."""

    scenario: Scenario
    conversation: Conversation
    outcome: float = 0.0
    fouls: tuple[Foul, ...] = ()
    reward: float | None = None

    @property
    def fair(self) -> bool:
        return not self.fouls and not self.conversation.failed

    @property
    def spoiled(self) -> bool:
        return any(foul.spoils for foul in self.fouls)


@dataclass(frozen=True)
class Game:
    """With no `simulator`, the task's scripted user takes that seat."""

    task: Task
    manager: RolloutManager
    target: Player
    simulator: Player | None
    preset: Preset
    foul_penalty: float = 0.1
    retrials: int = 4
    seed: int = 0
    partial_credit: float = 0.0

    async def play(self, scenario: Scenario, name: str, size: int = 1, seat: Seat | None = None) -> list[Bout]:
        """`size` conversations against one opponent, paid from the side of `seat`."""
        user = self.simulator or ScriptPlayer(self.task.script(scenario, seeded(self.seed, name)))
        players = {Seat.SIMULATOR: user, Seat.TARGET: self.target}
        retrials = Retrials(self.task, scenario, self.manager, self.target, self.retrials)
        bare = cache(lambda: asyncio.ensure_future(retrials.bare(name)))  # the same for the whole group

        async def bout(member: int) -> Bout:
            conversation = await self.manager.play(Match(f"{name}/{member}", multi_turn(self.task, scenario), players))
            if conversation.failed:
                return Bout(scenario, conversation)
            try:
                return await self._pay(await self._judge(scenario, conversation, retrials, bare), seat, retrials)
            except EngineError as error:
                return Bout(scenario, conversation.failing(error))

        return await asyncio.gather(*map(bout, range(size)))

    async def play_shared(self, scenario: Scenario, name: str, size: int) -> list[Bout]:
        """A group for the target in which all hear the same user turns, so that rewards differ by its replies alone."""
        (lead,) = await self.play(scenario, name, 1, Seat.TARGET)
        if lead.conversation.failed:
            return [lead]
        matches = [Match(f"{name}/{i}", replay(lead.conversation), {Seat.TARGET: self.target}) for i in range(1, size)]

        async def bout(conversation: Conversation) -> Bout:
            try:
                outcome = await outcome_of(self.task, scenario, conversation)
            except EngineError as error:
                return Bout(scenario, conversation.failing(error))
            return self._paid_as_target(Bout(scenario, conversation, outcome, lead.fouls))

        return [lead, *await asyncio.gather(*map(bout, await self.manager.play_all(matches)))]

    async def _judge(
        self,
        scenario: Scenario,
        conversation: Conversation,
        retrials: Retrials,
        bare: Callable[[], Awaitable[list[float]]],
    ) -> Bout:
        outcome = await outcome_of(self.task, scenario, conversation)
        fouls = referee(self.task, scenario, conversation)
        suspect = self.task.audit_wins and self.simulator is not None and not fouls and outcome < _SOLVED
        if suspect and fmean(await bare()) > _SOLVED and fmean(await retrials.joined(conversation)) < _SOLVED:
            fouls = (_SABOTAGE,)
        return Bout(scenario, conversation, outcome, fouls)

    def _paid_as_target(self, bout: Bout) -> Bout:
        if bout.spoiled or bout.conversation.failed:
            return bout
        reply, weight = bout.conversation.final_reply, self.partial_credit
        # The default would check the reply a second time, which for a program means running it again.
        own = weight and reply.strip() and type(self.task).partial_credit is not Task.partial_credit
        earned = self.task.partial_credit(bout.scenario, reply) if own else bout.outcome
        return replace(bout, reward=(1 - weight) * bout.outcome + weight * earned)

    async def _pay(self, bout: Bout, seat: Seat | None, retrials: Retrials) -> Bout:
        if seat is Seat.TARGET:
            return self._paid_as_target(bout)
        if seat is Seat.SIMULATOR and bout.fouls:
            return replace(bout, reward=self.preset.least - self.foul_penalty)
        if seat is Seat.SIMULATOR:
            return replace(bout, reward=await self.preset.pay(bout.conversation, bout.outcome, retrials))
        return bout
