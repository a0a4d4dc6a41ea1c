"""One record of an MT-Eval file as a dialogue. Its content tells which task it belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import takewhile

from sparring.tasks.mt_eval.reviews import Expansion, FollowUp, Refinement, Review
from sparring.tasks.mt_eval.rules import Label, Rule, read_rule
from sparring.tasks.records import Record
from sparring.tasks.scripted_turns import Exchange

CONTENT = "Content: "
INSTRUCTION = "Instruction: "

_DOCUMENT_TURN = re.compile(r"(?P<dialogue>[^#]+#)?(?P<document>\d{1,9})_(?P<type>[a-z-]+)_(?P<number>\d{1,9})")


class Family(StrEnum):
    """The dialogues that share a layout, and a numbering."""

    LABELS = "recollection_cls"
    RULES = "recollection_global-inst"
    EXPANSION = "expansion"
    REFINEMENT = "refinement"
    FOLLOW_UP = "follow-up"


@dataclass(frozen=True, slots=True)
class Step(Exchange):
    """`instruction` is the request without its document. An `aside` has nothing to do with the task."""

    id: str = ""
    instruction: str = ""
    check: Label | Rule | Review | None = None
    aside: bool = False


@dataclass(frozen=True, slots=True)
class Dialogue:
    id: str
    family: Family
    steps: tuple[Step, ...]
    document: str = ""

    @property
    def is_twin(self) -> bool:
        return len(self.steps) == 1


def read_dialogue(record: Record, documents: Sequence[str] = ()) -> Dialogue:
    """`documents` is needed only where a dialogue does not open its document with `Content: `."""
    name = _id(record)
    record = record.labelled(f"id {name!r}")
    steps = _steps(record)
    if record.fields.get("inst_name"):
        rule = read_rule(record)
        return Dialogue(name, Family.RULES, tuple(replace(step, check=rule if step.scored else None) for step in steps))
    if any(_DOCUMENT_TURN.fullmatch(step.id) for step in steps if step.scored):
        return _on_a_document(record, name, steps, documents)
    if labels := _labels(steps[0].user):
        return Dialogue(name, Family.LABELS, tuple(_labelled(record, step, labels) for step in steps))
    if steps[0].id == "instruction":
        raise record.wrong("inst_name", "the name of a rule, since the opening instruction lists no categories")
    before = [None, *(Exchange(step.user, step.reply) for step in steps[:-1])]
    reviewed = (replace(step, check=FollowUp(previous)) for step, previous in zip(steps, before, strict=True))
    return Dialogue(
        name, Family.FOLLOW_UP, tuple(step if step.scored else replace(step, check=None) for step in reviewed)
    )


def _id(record: Record) -> str:
    value = record.fields.get("id")
    return str(value) if type(value) is int else record.text("id")


def _steps(record: Record) -> list[Step]:
    turns = turns_of(record)
    steps = [_step(turn) for turn in turns]
    if not any(step.scored for step in steps):
        raise record.error("no turn of `conv` has `do_inference` true, so there is nothing to score")
    return steps


def turns_of(record: Record) -> list[Record]:
    turns = record.fields.get("conv")
    if not isinstance(turns, list) or not turns or not all(isinstance(turn, dict) for turn in turns):
        raise record.wrong("conv", "a list of turns, each an object")
    return [Record(f"{record.place}, turn {number}", turn) for number, turn in enumerate(turns, start=1)]


def optional_text(record: Record, field: str) -> str:
    value = record.fields.get(field)
    if not isinstance(value, str | None):
        raise record.wrong(field, "text")
    return (value or "").strip()


def _step(turn: Record) -> Step:
    user, scored = turn.text("user"), turn.fields.get("do_inference")
    if not isinstance(scored, bool):
        raise turn.wrong("do_inference", "true or false")
    instruction = optional_text(turn, "inst") or (user.rpartition(INSTRUCTION)[2] if user.startswith(CONTENT) else user)
    return Step(user, optional_text(turn, "sys"), scored, _id(turn), instruction)


def _labels(opening: str) -> tuple[str, ...]:
    lines = opening.partition("following categories:")[2].splitlines()[1:]
    return tuple(takewhile(bool, map(str.strip, lines)))


def _labelled(record: Record, step: Step, labels: tuple[str, ...]) -> Step:
    if step.scored and step.reply.lower() not in map(str.lower, labels):
        raise record.error(f"`sys` of turn {step.id!r} is {step.reply[:40]!r}, but it must be a listed category")
    return replace(step, check=Label(step.reply, labels)) if step.scored else step


def _on_a_document(record: Record, name: str, steps: Sequence[Step], documents: Sequence[str]) -> Dialogue:
    ids = [_parts_of_id(record, step) for step in steps if step.scored]
    expands = bool(ids[0]["dialogue"]) if len(steps) == 1 else all(parts["number"] == "1" for parts in ids)
    first = next(step for step in steps if step.scored)
    holder = first if first.user.startswith(CONTENT) else steps[0]
    document = _document(record, holder, int(ids[0]["document"]), documents)
    checked: list[Step] = []
    standing: tuple[str, ...] = ()
    topic = ""
    for step in steps:
        if not step.scored:
            checked.append(replace(step, aside=step is not holder))
            continue
        earlier, topic = topic, _parts_of_id(record, step)["type"]
        standing = (*standing, step.instruction) if topic == earlier else (step.instruction,)
        review = Expansion(document, step.instruction) if expands else Refinement(document, standing)
        checked.append(replace(step, check=review))
    return Dialogue(name, Family.EXPANSION if expands else Family.REFINEMENT, tuple(checked), document)


def _parts_of_id(record: Record, step: Step) -> re.Match[str]:
    if not (parts := _DOCUMENT_TURN.fullmatch(step.id)):
        raise record.error(f"`id` of a turn is {step.id!r}, but like the others it must be <document>_<type>_<number>")
    return parts


def _document(record: Record, holder: Step, number: int, documents: Sequence[str]) -> str:
    if holder.user.startswith(CONTENT):
        return holder.user.removeprefix(CONTENT).rsplit(INSTRUCTION, 1)[0].strip()
    if 1 <= number <= len(documents):
        return documents[number - 1]
    if not holder.scored:
        return holder.user
    raise record.error(
        f"`user` of turn 1 does not start with {CONTENT!r}, and no documents.jsonl has document {number}"
    )
