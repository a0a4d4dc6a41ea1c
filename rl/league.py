"""Each seat's past models, and how the other seat fares against them. They lie on disk, and none is held in memory."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sparring.rewards.bout import Bout
from sparring.rl.checkpoints import Checkpoints
from sparring.rl.config import LeagueConfig
from sparring.rl.state import LEAGUE, Member, Win
from sparring.rollout.conversation import Seat
from sparring.rollout.seeds import seeded

SCRIPT = "script"

_MEMORY = 0.5  # how much of a record is left after each meeting, since the learner keeps changing
_FLOOR = 0.01  # of a weight: an opponent that is beaten is still met now and then


@dataclass(frozen=True)
class League:
    config: LeagueConfig
    checkpoints: Checkpoints
    seed: int

    def members(self, seat: Seat) -> list[Member]:
        """From the oldest to the present model. The simulator's begin with the script."""
        return [member for member in self.checkpoints.state.league if member.seat == seat]

    def enrol(self, seat: Seat | None, step: int = 0) -> None:
        """Adds the seat's newest saved model, unless it is there; with no seat, the script."""
        league, name = self.checkpoints.state.league, f"{seat}-{step}" if seat else SCRIPT
        if any(member.name == name for member in league):
            return
        source = seat and self.checkpoints.model_of(seat)
        if source:
            shutil.copytree(source, self.checkpoints.path / LEAGUE / name, copy_function=_link_or_copy)
        league.append(Member(seat or Seat.SIMULATOR, name, step, saved=bool(source)))
        models = [member for member in self.members(seat) if member.name != SCRIPT] if seat else []
        if len(models) > self.config.size + 1:
            league.remove(min(models[:-2] or models[:1], key=threat))  # the last but one has not been met yet

    def folder(self, member: Member) -> Path | None:
        """None for the script, and for a model that is still as it was given."""
        return self.checkpoints.path / LEAGUE / member.name if member.saved else None

    def draw(self, seat: Seat, step: int) -> Member | None:
        """One of the seat's past members, the likelier the more the other seat loses to it."""
        members = self.members(seat)
        past = [member for member in members if member.name == SCRIPT or member is not members[-1]]
        weights = [weight(member, self.config.power) for member in past]
        return seeded(self.seed, "league", step).choices(past, weights)[0] if past else None

    def record(self, member: Member, bouts: Sequence[Bout]) -> None:
        """A simulator wins by a fair win, and a target by anything else."""
        wins = [bout.fair_win for bout in bouts if not bout.conversation.failed]
        record(member, wins if member.seat == Seat.SIMULATOR else [1 - win for win in wins])


def record(opponent: Member | Win, wins: Sequence[float]) -> None:
    opponent.played = _MEMORY * opponent.played + len(wins)
    opponent.won = _MEMORY * opponent.won + sum(wins)


def threat(opponent: Member | Win) -> float:
    """Its rate of wins; one half before it has been met."""
    return (opponent.won + 0.5) / (opponent.played + 1)


def weight(opponent: Member | Win, power: float) -> float:
    return float(threat(opponent) ** power + _FLOOR)


def _link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)
