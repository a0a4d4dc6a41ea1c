"""The rollout manager: each conversation is one coroutine, and none waits for another."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from sparring.rollout.conversation import GOLD, Conversation, Ending, Seat, Stop, Turn, Voice
from sparring.rollout.errors import EngineError
from sparring.rollout.players import Cue, Player
from sparring.rollout.seeds import derive_seed


class _OutOfContext(Exception):
    """Unwinds a protocol, so that none has to check for a full context itself."""


class Table:
    """One conversation in progress, as its protocol sees it."""

    def __init__(self, match: "Match", seed: int) -> None:
        self.turns: list[Turn] = []
        self._match = match
        self._seed = seed
        self._views: dict[Seat, list[Turn]] = {seat: [] for seat in Seat}
        self._memos: dict[Seat, dict[object, Any]] = {seat: {} for seat in Seat}

    def add(self, turn: Turn) -> None:
        """Appends `turn`; within a fork's prefix, the turn that was there the first time."""
        self.turns.append(turn := self._kept(turn.speaker) or turn)
        for seat, view in self._views.items():
            if turn.speaker is seat and turn.visible_to:
                view.append(turn)
            elif seat in turn.visible_to:
                view.append(Turn(turn.speaker, turn.text, turn.visible_to))

    def brief(self, seat: Seat, text: str) -> None:
        """Gives `seat` its system text, if there is any."""
        if text:
            self.add(Turn(Voice.SYSTEM, text, visible_to=(seat,)))

    def note(self, seat: Seat, text: str) -> None:
        """Tells `seat` something that the other seat does not hear."""
        if text:
            self.add(Turn(Voice.NOTE, text, visible_to=(seat,)))

    async def ask(self, seat: Seat, deliver: Callable[[str], str] | None = None, *, withdrawn: bool = False) -> Turn:
        """Has `seat` speak. `deliver` maps what it wrote to what the others read.

        A `withdrawn` turn is stored, but nobody sees it afterwards, not even its speaker.
        """
        turn = self._kept(seat)
        if turn is None:
            seed = derive_seed(self._seed, self._match.id, len(self.turns))
            cue = Cue(seat, tuple(self._views[seat]), self._match.id, seed, memo=self._memos[seat])
            turn = await self._match.players[seat].speak(cue)
            if deliver is not None and (delivered := deliver(turn.text)) != turn.text:
                turn = replace(turn, text=delivered, written=turn.text)
            if withdrawn:
                turn = replace(turn, visible_to=())
        self.add(turn)
        if turn.stop is Stop.CONTEXT:
            raise _OutOfContext
        return turn

    def _kept(self, speaker: Seat | Voice) -> Turn | None:
        place = len(self.turns)
        if place >= len(self._match.prefix):
            return None
        turn = self._match.prefix[place]
        if turn.speaker is not speaker:
            raise ValueError(f"{self._match.id}: turn {place} of its prefix is by {turn.speaker}, not by {speaker}")
        return turn


Protocol = Callable[[Table], Awaitable[Ending]]
"""Who speaks when, and when it is over: plain async code over a `Table`."""


@dataclass(frozen=True)
class Match:
    """A conversation to be played. Its `id` names its place in the run, and so seeds its requests."""

    id: str
    protocol: Protocol
    players: Mapping[Seat, Player]
    prefix: Sequence[Turn] = ()

    def fork(self, conversation: Conversation, at: int, new_id: str) -> "Match":
        """The match that keeps the first `at` turns of `conversation` and plays on from there."""
        return replace(self, id=new_id, prefix=conversation.turns[:at])


class RolloutManager:
    def __init__(self, seed: int, concurrency: int = 256) -> None:
        if concurrency < 1:
            raise ValueError(f"concurrency is {concurrency}, but it must be at least 1")
        self._seed = seed
        # A semaphore belongs to one event loop, and a manager may outlive a call of `asyncio.run`.
        self._slots = lru_cache(maxsize=1)(lambda loop: asyncio.Semaphore(concurrency))

    async def play(self, match: Match) -> Conversation:
        table = Table(match, self._seed)
        async with self._slots(asyncio.get_running_loop()):
            try:
                ending = await match.protocol(table)
            except _OutOfContext:
                ending = Ending.CONTEXT
            except EngineError as error:
                return Conversation(match.id, tuple(table.turns), Ending.FAILED, str(error))
        return Conversation(match.id, tuple(table.turns), ending)

    async def play_all(self, matches: Iterable[Match]) -> list[Conversation]:
        """The conversations, in the order of `matches`. An error is raised as it is, once the rest have stopped."""
        tasks = [asyncio.create_task(self.play(match)) for match in list(matches)]
        try:
            return await asyncio.gather(*tasks)
        except Exception:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            raise


def replay(conversation: Conversation) -> Protocol:
    """The user's turns of `conversation` again, word for word, with fresh replies from the target."""

    async def protocol(table: Table) -> Ending:
        for turn in conversation.turns:
            await repeat(table, turn)
        return conversation.ending

    return protocol


async def repeat(table: Table, turn: Turn) -> None:
    """One turn of a replay."""
    if turn.speaker is Seat.TARGET and turn.player != GOLD:
        await table.ask(Seat.TARGET)
    else:
        table.add(replace(turn, tokens=None))


def one_message(system: str, message: str) -> Protocol:
    """The whole task in a single turn."""
    return recital(system, [message])


def recital(system: str, messages: Sequence[str]) -> Protocol:
    """The target answers each of the messages in turn."""

    async def protocol(table: Table) -> Ending:
        table.brief(Seat.TARGET, system)
        for message in messages:
            table.add(Turn(Seat.SIMULATOR, message, player="script"))
            await table.ask(Seat.TARGET)
        return Ending.COMPLETE

    return protocol
