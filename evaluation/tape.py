"""The replies that the seats gave in one conversation, so that grading it again does not pay for them again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sparring.rollout.conversation import Seat, Turn
from sparring.rollout.errors import EngineError, RunError
from sparring.rollout.players import Cue, Player
from sparring.rollout.seeds import derive_seed


@dataclass
class Tape:
    """Replies go by a hash of the request. `broke` says that a seat's own player has failed.

    A protocol's course may hang on its verdicts, so a conversation is taken up by running the protocol from its start.
    """

    earlier: Mapping[str, Turn]
    new: list[tuple[str, Cue, Turn]] = field(default_factory=list)
    broke: bool = False

    @property
    def replies(self) -> dict[str, Turn]:
        """Hashing is put off until now, since most conversations are never taken up again."""
        return {**self.earlier, **{_request(role, cue): turn for role, cue, turn in self.new}}

    def over(self, players: Mapping[str, Player]) -> dict[str, Player]:
        """The same players, except that a seat is never asked what is on the tape."""
        return {role: _Taped(self, role, player) if role in tuple(Seat) else player for role, player in players.items()}


@dataclass(frozen=True)
class _Taped:
    tape: Tape
    role: str
    player: Player

    async def speak(self, cue: Cue) -> Turn:
        if self.tape.earlier and (turn := self.tape.earlier.get(_request(self.role, cue))):
            return turn
        try:
            turn = await self.player.speak(cue)
        except (EngineError, RunError):
            self.tape.broke = True
            raise
        self.tape.new.append((self.role, cue, turn))
        return turn


def _request(role: str, cue: Cue) -> str:
    return f"{derive_seed(role, cue.seed, [(turn.speaker.value, turn.text) for turn in cue.turns]):x}"
