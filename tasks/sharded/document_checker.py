"""What the document kinds share: the user hands over material part by part, and the whole reply is the answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sparring.tasks.records import Record
from sparring.tasks.sharded.checker import Checker


@dataclass(frozen=True)
class DocumentChecker(Checker):
    """`request` says what to do with the material."""

    request: str

    scripted: ClassVar[bool] = True

    follow_up: ClassVar[str] = ""
    """It leads each turn after the first, as `request` leads the first. Without one, the parts speak for themselves."""

    def parts(self, record: Record) -> list[str]:
        """The material of each shard."""
        return super().turns(record)

    def turns(self, record: Record) -> list[str]:
        turns: list[str] = []
        for part in self.parts(record):
            lead = self.follow_up if any(turns) else self.request
            turns.append(f"{lead}\n\n{part}" if part and self.follow_up else part)
        return turns

    def concat(self, shards: Sequence[str]) -> str:
        parts = (shard.removeprefix(self.request).removeprefix(self.follow_up).strip() for shard in shards)
        return "\n\n".join((self.request, *(f"Part {number}:\n{part}" for number, part in enumerate(parts, start=1))))

    def extract(self, reply: str) -> str | None:
        return reply.strip() or None
