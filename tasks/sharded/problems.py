"""Reads the records of a Lost in Conversation file. A new kind of problem is one `Checker` and a line in `KINDS`."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from sparring.rollout.errors import InputError
from sparring.tasks.records import Record, read_records
from sparring.tasks.sharded.math_checker import MathChecker

log = logging.getLogger("sparring")


class Checker(Protocol):
    """All that differs between the kinds of problem, for one record."""

    @property
    def system(self) -> str:
        """The target's system prompt."""

    @property
    def question(self) -> str:
        """The whole problem as one message."""

    def score(self, reply: str) -> float:
        """The outcome of the target's reply, from 0 to 1."""

    def leaks(self, words: str) -> bool:
        """Whether the simulator's own words give the answer away."""

    def solution(self) -> str:
        """A reply that scores 1."""


KINDS: dict[str, Callable[[Record], Checker]] = {"math": MathChecker.read}


@dataclass(frozen=True)
class Problem:
    id: str
    shards: tuple[str, ...]
    checker: Checker


def read_problems(path: str | Path) -> list[Problem]:
    """The problems of the kinds in `KINDS`, at least one. Whatever is left out is counted in a warning."""
    problems: list[Problem] = []
    places: dict[str, str] = {}
    skipped: Counter[str] = Counter()
    with_blanks: list[str] = []
    for record in read_records(path):
        task_id = _task_id(record)
        labelled = record.labelled(f"task_id {task_id!r}")
        kind = unicodedata.normalize("NFKC", labelled.text("task")).lower().rstrip(".")
        if kind not in KINDS:
            skipped[kind] += 1
            continue
        if task_id in places:
            raise labelled.error(f"duplicate `task_id`, first used at {places[task_id]}")
        places[task_id] = record.place
        shards = _shards(labelled)
        if not all(shards):
            with_blanks.append(task_id)
        problems.append(Problem(task_id, tuple(filter(None, shards)), KINDS[kind](labelled)))

    others = ", ".join(f"{count} {kind}" for kind, count in sorted(skipped.items()))
    if not problems:
        raise InputError(f"{path}: no record has a supported `task` ({', '.join(KINDS)}); it holds {others}")
    if skipped:
        log.warning("%s: skipped %d record(s) of unsupported kinds (%s)", path, skipped.total(), others)
    if with_blanks:
        log.warning("%s: left out the blank shards of %d record(s), first %r", path, len(with_blanks), with_blanks[0])
    return problems


def _task_id(record: Record) -> str:
    task_id = record.fields.get("task_id")
    return str(task_id) if type(task_id) is int else record.text("task_id")


def _shards(record: Record) -> list[str]:
    """The shards' texts in the order of the file. Published files have blank ones, so only all blank is an error."""
    shards = record.fields.get("shards")
    if not isinstance(shards, list):
        raise record.wrong("shards", 'a list of {"shard_id": ..., "shard": "..."}')
    texts = []
    for number, shard in enumerate(shards, start=1):
        text = shard.get("shard") if isinstance(shard, dict) else None
        if not isinstance(text, str):
            raise record.error(f"item {number} of `shards` must be an object with its text under `shard`")
        texts.append(text.strip())
    if not any(texts):
        raise record.error("`shards` holds no text")
    return texts
