"""Who speaks when, where the user tells shards, and the running marks that may end the conversation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sparring.rollout.conversation import Conversation, Ending, Seat, Turn
from sparring.rollout.manager import Protocol, Table
from sparring.rollout.structured import Consultant
from sparring.tasks.lost.marking import Marker
from sparring.tasks.lost.replies import Progress
from sparring.tasks.lost.users import ShardScript
from sparring.tasks.protocols import Watcher
from sparring.tasks.sharded.checker import Checker
from sparring.tasks.trials import PASS, Mark


@dataclass
class Examiner:
    """Marks one conversation's replies as they come. The target never hears a verdict."""

    marker: Marker
    checker: Checker
    judge: Consultant | None
    progress: Callable[[Sequence[Turn]], Progress]
    patience: int | None = None
    marks: list[Mark] = field(default_factory=list)
    ended: Ending | None = None

    async def watch(self, table: Table) -> Ending | None:
        """Ends the conversation at the first right answer, or at the question that exhausts the user's patience."""
        mark = await self._mark(table.turns)
        if mark.complete:
            return None
        if (mark.score or 0) >= PASS and not self.checker.scripted:
            self.ended = Ending.SOLVED
        elif self.patience is not None and sum(bool(mark.redundant) for mark in self.marks) >= self.patience:
            self.ended = Ending.USER_LEFT
        return self.ended

    async def finish(self, conversation: Conversation) -> list[Mark]:
        """Marks a last reply that nobody watched: a single one, or one that the end of the context cut short."""
        turns = conversation.turns
        unmarked = turns and not (self.marks and self.marks[-1].turn == len(turns) - 1)
        if unmarked and turns[-1].speaker is Seat.TARGET and not conversation.failed:
            await self._mark(turns)
        return self.marks

    async def _mark(self, turns: Sequence[Turn]) -> Mark:
        self.marks.append(await self.marker.mark(self.checker, turns, len(turns) - 1, self.progress(turns), self.judge))
        return self.marks[-1]


def shard_by_shard(system: str, user: ShardScript, watch: Watcher, *, snowball: bool = False) -> Protocol:
    """Under `snowball`, each turn first lists the user's earlier turns that told a shard."""

    async def protocol(table: Table) -> Ending:
        table.brief(Seat.TARGET, system)
        while user.untold:
            await table.ask(Seat.SIMULATOR, _after(list(user.telling)) if snowball and user.telling else None)
            await table.ask(Seat.TARGET)
            if ending := await watch(table):
                return ending
        return Ending.COMPLETE

    return protocol


def one_more_turn(earlier: Conversation, message: str) -> Protocol:
    async def protocol(table: Table) -> Ending:
        for turn in earlier.turns:
            table.add(turn)
        table.add(Turn(Seat.SIMULATOR, message, player="script"))
        await table.ask(Seat.TARGET)
        return Ending.COMPLETE

    return protocol


def _after(earlier: Sequence[str]) -> Callable[[str], str]:
    bullets = "\n".join("- " + text.replace("\n", "\n  ") for text in earlier)
    return lambda new: f"So far I have said:\n{bullets}\n\nNow: {new}"
