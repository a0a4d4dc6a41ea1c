"""All that differs between the kinds of problem: how one is put to the target, and how its answer is checked."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from sparring.rollout.structured import Consultant
from sparring.tasks.records import Record


@dataclass(frozen=True)
class Rules:
    """`official` reproduces the benchmark's own scorer, where it is wrong too. `folder` holds the data file."""

    official: bool = False
    sandbox: str = "auto"
    databases: Path | None = None
    folder: Path = Path()


DEFAULT_RULES = Rules()


@dataclass(frozen=True)
class Verdict:
    """`score` is None for an answer that cannot be parsed, and where the judge's verdict is `unreadable`."""

    score: float | None
    unreadable: bool = False
    reason: str = ""


@dataclass(frozen=True)
class Checker(ABC):
    """One record's checker. `system` is the target's system prompt, and `question` the whole problem as one message."""

    system: str
    question: str

    blocking: ClassVar[bool] = False
    """`check` waits for another process, so it must stay off the event loop."""

    needs_judge: ClassVar[bool] = False
    """Only `grade` gives a score, so the kind cannot be trained on."""

    scripted: ClassVar[bool] = False
    """A document kind: a script sends the shards in order, and every reply that is not empty is an attempt."""

    last_only: ClassVar[bool] = False
    """Only the last reply is scored."""

    span: ClassVar[str] = ""
    """What a model is asked to quote from a reply, where one extracts the answer. Empty if the rule always does."""

    @classmethod
    @abstractmethod
    def read(cls, record: Record, rules: Rules) -> Self:
        """Raises an `InputError` that names the record and the field."""

    @abstractmethod
    def extract(self, reply: str) -> str | None:
        """The answer that the reply attempts, or None if it holds none. It never looks at the right answer."""

    @abstractmethod
    def check(self, answer: str) -> float | None:
        """From 0 to 1, or None if the answer cannot be parsed."""

    def score(self, reply: str) -> float:
        answer = self.extract(reply)
        return 0.0 if answer is None else self.check(answer) or 0.0

    async def grade(self, answer: str, judge: Consultant | None) -> Verdict:
        score = await asyncio.to_thread(self.check, answer) if self.blocking else self.check(answer)
        return Verdict(score, reason="the answer cannot be parsed" if score is None else "")

    def turns(self, record: Record) -> list[str]:
        """What the user says for each shard of the record. A blank shard gives an empty text."""
        texts = shard_texts(record)
        if not any(texts):
            raise record.error("`shards` holds no text")
        return texts

    def concat(self, shards: Sequence[str]) -> str:
        """Some of the `turns` as one message, in the order given."""
        bullets = ("- " + shard.replace("\n", "\n  ") for shard in shards)
        return "\n".join(("Here is my whole request, point by point:", *bullets))

    def leaks(self, words: str) -> bool:
        """Whether the simulator's own words give the answer away."""
        return False

    def solution(self) -> str | None:
        """A reply that scores 1, if the record holds one."""
        return None

    def prepare(self) -> None:
        """Called before the first conversation. Raises an `InputError` if this machine cannot check answers."""
        return

    def unavailable(self) -> str:
        """Why this record cannot be scored here, or nothing. Such a record is left out, with a warning."""
        return ""


def shard_texts(record: Record) -> list[str]:
    """In the order of the file, blank ones too: published files have them."""
    shards = record.fields.get("shards")
    if not isinstance(shards, list):
        raise record.wrong("shards", 'a list of {"shard_id": ..., "shard": "..."}')
    texts = []
    for number, shard in enumerate(shards, start=1):
        text = shard.get("shard") if isinstance(shard, dict) else None
        if not isinstance(text, str):
            raise record.error(f"item {number} of `shards` must be an object with its text under `shard`")
        texts.append(text.strip())
    return texts
