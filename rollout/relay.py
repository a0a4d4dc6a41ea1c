"""Replays a conversation while it is still being played, so that all who hear its user answer in one batch."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sparring.rollout.conversation import Conversation, Ending, Seat, Turn
from sparring.rollout.manager import Match, RolloutManager, Table, repeat
from sparring.rollout.players import Cue, Player


class Relay:
    """`follow` ends as `replay` of the lead's conversation would. Start the lead first, or it may find no free slot."""

    def __init__(self) -> None:
        self._turns: Sequence[Turn] = ()
        self._asked = -1  # the place of the reply that the lead's target was last asked for
        self._ending: Ending | None = None
        self._moved = asyncio.Event()

    async def lead(self, manager: RolloutManager, match: Match) -> Conversation:
        async def protocol(table: Table) -> Ending:
            self._turns = table.turns
            return await match.protocol(table)

        players = {**match.players, Seat.TARGET: _Announced(match.players[Seat.TARGET], self)}
        ending = Ending.FAILED
        try:
            conversation = await manager.play(replace(match, protocol=protocol, players=players))
            ending = conversation.ending
            return conversation
        finally:
            self._ending = ending
            self._moved.set()

    async def follow(self, table: Table) -> Ending:
        while True:
            if len(table.turns) < len(self._turns):
                await repeat(table, self._turns[len(table.turns)])
            elif self._ending is not None:
                return self._ending
            elif len(table.turns) == self._asked:
                await table.ask(Seat.TARGET)
            else:
                await self._moved.wait()

    def announce(self) -> None:
        self._asked = len(self._turns)
        self._moved.set()
        self._moved.clear()


@dataclass(frozen=True)
class _Announced:
    player: Player
    relay: Relay

    async def speak(self, cue: Cue) -> Turn:
        self.relay.announce()
        return await self.player.speak(cue)
