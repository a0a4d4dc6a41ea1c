"""What a run must remember to resume. Replacing `state.json` is the one act that commits a checkpoint."""

import json
import os
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sparring.evaluation.held_out import StageScores
from sparring.evaluation.run_folder import RunFolder, write_atomically
from sparring.rollout.conversation import Seat
from sparring.rollout.errors import InputError
from sparring.rollout.scorer import SCORER

VERSION = 1
LEAGUE = "league"


@dataclass
class Member:
    """A model of the league, or the script. `won` and `played` count its conversations against the seat in training."""

    seat: str
    name: str
    step: int
    saved: bool
    won: float = 0.0
    played: float = 0.0


@dataclass
class Win:
    """A user's turns that beat the target on training scenario `index`. `won` and `played` are as a member's."""

    index: int
    lines: list[str]
    won: float
    played: float


@dataclass
class State:
    """`starts` and `latest` name, for each seat, folders beside the state file; each holds a `model`."""

    task: str = ""  # a fingerprint of its scenarios
    rules: str = ""  # and of their answers and limits; a run that has none takes them as they are
    step: int = 0
    seconds: float = 0.0
    mark: dict[str, int] = field(default_factory=dict)
    starts: dict[str, str] = field(default_factory=dict)
    latest: dict[str, str] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)
    scores: dict[str, StageScores] = field(default_factory=dict)
    probes: list[dict[str, Any]] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)
    people: str = ""  # a fingerprint of the personas, and of the turns that realism is measured by
    league: list[Member] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)  # of the reward's terms, and of a judged outcome
    wins: list[Win] = field(default_factory=list)


class Checkpoints:
    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self.path = run.path / "checkpoints"
        self._file = self.path / "state.json"
        self.started = self._file.exists()
        self.state = self._read() if self.started else State()

    def start_of(self, seat: str) -> Path | None:
        """The seat's warmed-up model."""
        return self.path / self.state.starts[seat] / "model" if seat in self.state.starts else None

    def learner_of(self, seat: str) -> Path | None:
        return self.path / self.state.latest[seat] if seat in self.state.latest else None

    def model_of(self, seat: str) -> Path | None:
        """The seat's newest saved model."""
        learner = self.learner_of(seat)
        return learner / "model" if learner else self.start_of(seat)

    def rewind(self) -> None:
        """Discards whatever was written after the last commit."""
        self._run.rewind(self.state.mark)
        self._prune()

    def commit(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        for name in (*self._named(), LEAGUE):
            _flush(self.path / name)
        self.state.mark = self._run.mark()
        write_atomically(self._file, json.dumps({"version": VERSION, **asdict(self.state)}))
        self._prune()

    def publish(self, seat: str) -> None:
        """Copies the seat's newest model to `models/<seat>`, which is whole or absent at every moment."""
        source, destination = self.model_of(seat), self._run.path / "models" / seat
        if source is None:
            return
        staged = self.path / f"{seat}-publishing"
        shutil.copytree(source, staged)
        _flush(staged)
        destination.parent.mkdir(exist_ok=True)
        if destination.exists():
            destination.rename(self.path / f"{seat}-replaced")
        staged.rename(destination)
        self._prune()

    def _named(self) -> set[str]:
        return {*self.state.starts.values(), *self.state.latest.values()}

    def _prune(self) -> None:
        kept = {member.name for member in self.state.league}
        for folder in (self.path / LEAGUE).glob("*"):
            if folder.name not in kept:
                shutil.rmtree(folder)
        for seat in (*Seat, SCORER):
            for folder in self.path.glob(f"{seat}-*"):
                if folder.name not in self._named():
                    shutil.rmtree(folder)

    def _read(self) -> State:
        try:
            stored = json.loads(self._file.read_bytes())
            if stored.pop("version") > VERSION:
                raise InputError(f"{self._file} was written by a newer Sparring; this one reads version {VERSION}")
            league = [Member(**member) for member in stored.get("league", ())]
            state = State(**stored | {"league": league, "wins": [Win(**win) for win in stored.get("wins", ())]})
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{self._file} is damaged, so the run cannot resume: {error}") from None
        for name in (*state.starts.values(), *state.latest.values()):
            if not (self.path / name / "model").is_dir():
                raise InputError(f"{self._file} names the checkpoint {name}, which is missing")
        for member in state.league:
            if member.saved and not (self.path / LEAGUE / member.name).is_dir():
                raise InputError(f"{self._file} names the league's {member.name}, which is missing")
        return state


def _flush(folder: Path) -> None:
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("rb") as opened:
            os.fsync(opened.fileno())
