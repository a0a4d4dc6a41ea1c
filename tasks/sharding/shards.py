"""What comes of sharding one question, and its record in a Lost in Conversation file."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sparring.tasks.sharding.questions import Question

MIN_SHARDS = 3


class Rejection(StrEnum):
    TOO_FEW = "too_few_shards"
    NO_INTENT = "no_intent"
    CODE = "holds_code"
    UNREADABLE = "unreadable"
    NOT_QUOTED = "not_quoted"
    OVERLAP = "overlap"
    LOST_SEGMENT = "lost_segment"
    LOST_NUMBER = "lost_number"
    INVENTED_NUMBER = "invented_number"
    LEAK = "leaked_answer"


@dataclass(frozen=True)
class Sharding:
    """Either `shards`, the intent first, or the `reason` that there are none and its `detail`."""

    shards: tuple[str, ...] = ()
    reason: Rejection | None = None
    detail: str = ""


def too_few(count: int, min_shards: int) -> Sharding:
    return Sharding(reason=Rejection.TOO_FEW, detail=f"it has {count} part(s), and {min_shards} are needed")


def to_record(question: Question, shards: Sequence[str]) -> dict[str, Any]:
    answer: str | list[str] = question.answers[0] if len(question.answers) == 1 else list(question.answers)
    return {
        "task_id": question.id,
        "task": question.kind,
        "question": question.text,
        "answer": f"{question.steps}\n#### {answer}".lstrip() if question.kind == "math" else answer,
        "shards": [{"shard_id": number, "shard": shard} for number, shard in enumerate(shards, start=1)],
    }
