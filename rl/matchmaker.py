"""Whom the seat in training meets in a step: the other seat as it is, the script, the league, or a past win."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, starmap
from typing import Any

from sparring.evaluation.bouts import probe_figures
from sparring.rewards.bout import Bout
from sparring.rewards.game import Game
from sparring.rl.league import SCRIPT, League
from sparring.rl.replays import Replays
from sparring.rl.stack import Stack
from sparring.rl.state import Member, Win
from sparring.rollout.conversation import Seat
from sparring.rollout.models import ChatModel
from sparring.rollout.players import ScriptPlayer
from sparring.tasks.base import Scenario

Groups = list[list[Bout]]


@dataclass(frozen=True)
class Card:
    """A step's groups. `past` met `opponent`."""

    contested: Groups
    scripted: Groups
    past: Groups = field(default_factory=list)
    opponent: str = ""
    replayed: Groups = field(default_factory=list)

    @property
    def groups(self) -> Groups:
        return self.contested + self.past + self.scripted + self.replayed


@dataclass(frozen=True)
class Matchmaker:
    game: Game
    stack: Stack
    models: Mapping[Seat, ChatModel]
    league: League
    replays: Replays | None = None

    async def play(self, seat: Seat, scenarios: Sequence[Scenario], step: int) -> Card:
        if (replays := self.replays) is None:
            return await self._play(seat, scenarios, step)
        wins = replays.draw((seat is Seat.TARGET) * int(self.stack.config.batch.replay_share * len(scenarios)), step)

        async def again(number: int, win: Win) -> list[Bout]:
            game = replace(self.game, simulator=ScriptPlayer(win.lines, "replay"))
            group = await self._group(game, seat, replays.scenario(win), f"step/{step}/replay-{number}")
            replays.record(win, group)
            return group

        # The league may seat a past target only in the simulator's steps, and those have no replays.
        played = asyncio.gather(*starmap(again, enumerate(wins)))
        card, replayed = await asyncio.gather(self._play(seat, scenarios, step, len(wins)), played)
        replays.keep([*chain(*card.groups)])
        return replace(card, replayed=replayed)

    async def _play(self, seat: Seat, scenarios: Sequence[Scenario], step: int, spared: int = 0) -> Card:
        """The present opponent plays `spared` groups fewer."""
        batch, other = self.stack.config.batch, Seat.SIMULATOR if seat is Seat.TARGET else Seat.TARGET
        member, scripted_game = self.league.draw(other, step), replace(self.game, simulator=None)
        mixed = seat is Seat.TARGET and self.game.simulator is not None
        scripted = len(scenarios) - int(mixed * batch.scripted_share * len(scenarios))
        past = scripted - int(bool(member) * self.league.config.share * len(scenarios))

        async def groups(game: Game, start: int, stop: int) -> Groups:
            played = (self._group(game, seat, scenarios[at], f"step/{step}/{at}") for at in range(start, stop))
            return await asyncio.gather(*played)

        present = groups(self.game, spared, past), groups(scripted_game, scripted, len(scenarios))
        card = Card(*await asyncio.gather(*present))
        if member is None:
            return card
        async with self._seated(member):
            met = await groups(scripted_game if member.name == SCRIPT else self.game, past, scripted)
        self.league.record(member, [*chain(*met)])
        return replace(card, past=met, opponent=member.name)

    async def cross_play(self, scenarios: Sequence[Scenario]) -> AsyncIterator[tuple[dict[str, Any], list[Bout]]]:
        """Each simulator of the league against each target, on the same scenarios. A seat with none plays as it is."""
        simulators: list[Member | None] = [*self.league.members(Seat.SIMULATOR)]
        simulators += [None] * (self.game.simulator is not None and Seat.SIMULATOR not in self.models)
        targets: list[Member | None] = [*self.league.members(Seat.TARGET)]
        for target in targets or [None]:
            async with self._seated(target):
                for simulator in simulators:
                    names = {
                        "simulator": simulator.name if simulator else "simulator",
                        "target": target.name if target else "target",
                    }
                    game = replace(self.game, simulator=None) if names["simulator"] == SCRIPT else self.game
                    async with self._seated(simulator):
                        # The id seeds the script, and every target must meet the same one.
                        played = (game.play(one, f"league/{names['simulator']}/{i}") for i, one in enumerate(scenarios))
                        bouts = [*chain(*await asyncio.gather(*played))]
                    yield names | probe_figures(bouts), bouts

    async def _group(self, game: Game, seat: Seat, scenario: Scenario, name: str) -> list[Bout]:
        """A try that the user spoiled for all stays in the group, unpaid, so that its fouls are still counted."""
        batch, bouts = self.stack.config.batch, list[Bout]()
        for own in (name, *(f"{name}/rematch-{number + 1}" for number in range(batch.rematches))):
            if seat is Seat.TARGET and batch.shared_user:
                bouts += await game.play_shared(scenario, own, batch.group_size)
            else:
                bouts += await game.play(scenario, own, batch.group_size, seat)
            if not all(bout.spoiled and bout.reward is None for bout in bouts):
                break
        return bouts

    @asynccontextmanager
    async def _seated(self, member: Member | None) -> AsyncIterator[None]:
        """The member borrows its seat's engines, so the league costs no memory. That seat must have no unsaved step."""
        if member is None or member.name == SCRIPT or member is self.league.members(seat := Seat(member.seat))[-1]:
            yield
            return
        pool, given = self.stack.pools[seat], self.models[seat].path
        version = pool.version
        await pool.load_weights(self.league.folder(member) or given, member.step)
        yield
        await pool.load_weights(self.league.checkpoints.model_of(seat) or given, version)
