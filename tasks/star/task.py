"""The scenarios, rules and checker of `star`."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sparring.rollout.conversation import Seat, Turn, said_by
from sparring.rollout.errors import InputError
from sparring.tasks.base import AT_ONCE, Foul, Scenario, Split, Task, check_held_out
from sparring.tasks.dialogues.corpus import Corpus
from sparring.tasks.dialogues.dialogue import Dialogue
from sparring.tasks.dialogues.goals import private_note, user_brief
from sparring.tasks.dialogues.speakers import HELD_OUT, SpeakerSplit
from sparring.tasks.star.details import Detail, name_of, normal, owed, standing, stated, written
from sparring.tasks.star.doubts import doubts

_LEAST_DETAILS = 2
_SPARE_TURNS = 4
_THE_WIZARDS_OWN = ("RequestType",)
_NO_DETAIL = (" yes ", " no ", " none ", "  ")
_SYSTEM = "After each message, list what the customer now wants, one a line, as name: value. The names: {}."


@dataclass(frozen=True)
class Request:
    """`lines` are the person's turns, up to the one after which every detail stands."""

    details: tuple[Detail, ...]
    lines: tuple[str, ...]
    group: str


class Star(Task):
    """Its scripted user is the person. `held_out` is the share of speakers, and the same people as in `sft`."""

    audit_wins = True
    briefs_any_model = True

    def __init__(self, data: str, held_out: float = HELD_OUT) -> None:
        check_held_out(held_out)
        dialogues = list(Corpus(data, "star").dialogues())
        split, values = SpeakerSplit.of((one.speaker for one in dialogues), held_out), _values_by_slot(dialogues)
        self._scenarios: dict[Split, list[Scenario]] = {side: [] for side in Split}
        for dialogue in dialogues:
            if request := _request(dialogue, values):
                self._scenarios[split.side(dialogue.speaker)].append(_scenario(dialogue, request))
        if not any(self._scenarios.values()):
            raise InputError(f"{data}: in no dialogue did the user type {_LEAST_DETAILS} details of the last query")

    def size(self, split: Split) -> int:
        return len(self._scenarios[split])

    def scenario(self, split: Split, index: int) -> Scenario:
        return self._scenarios[split][index]

    def group(self, scenario: Scenario) -> str:
        return str(scenario.answer.group)

    def score(self, scenario: Scenario, reply: str) -> float:
        return float(self.partial_credit(scenario, reply) == 1)

    def partial_credit(self, scenario: Scenario, reply: str) -> float:
        return len(stated(scenario.answer.details, reply)) / len(scenario.answer.details)

    def max_turns(self, scenario: Scenario) -> int:
        return max(len(scenario.answer.lines), len(scenario.answer.details) + _SPARE_TURNS)

    def complete(self, scenario: Scenario, turns: Sequence[Turn]) -> bool:
        return not owed(scenario.answer.details, _said(turns))

    def fouls(self, scenario: Scenario, turns: Sequence[Turn]) -> list[Foul]:
        details, said = scenario.answer.details, _said(turns)
        stands = standing(details, said)
        fouls = [
            Foul("false_fact", f"the {one.name} stands as {stands[one.name]}, not {one.value}", spoils=True)
            if one.name in stands
            else Foul("withheld", f"the {one.name} was never given", spoils=True)
            for one in owed(details, said)
        ]
        fouls += [Foul("ambiguous", doubt, spoils=True) for doubt in doubts(details, said)]
        if any(len(stated(details, text)) == len(details) for text in said):
            fouls.append(Foul("leak", "the user wrote the whole answer in its format", spoils=True))
        return fouls

    def script(self, scenario: Scenario, rng: random.Random) -> list[str]:
        return list(scenario.answer.lines)

    def plain_script(self, scenario: Scenario, rng: random.Random) -> list[str]:
        at_once = rng.random() < AT_ONCE and not owed(scenario.answer.details, [scenario.full])
        return [scenario.full] if at_once else self.script(scenario, rng)

    def demonstrate(self, scenario: Scenario, turns: Sequence[Turn]) -> str:
        stands = standing(scenario.answer.details, _said(turns))
        known = {one.name: stands[one.name] for one in scenario.answer.details if one.name in stands}
        return written(known) or "How can I help?"

    def note(self, scenario: Scenario, turns: Sequence[Turn]) -> str:
        """People settled many details in the talk itself, so the goal alone would not lead a simulator to them."""
        missing = owed(scenario.answer.details, _said(turns))
        return private_note(f"Tell the assistant that the {missing[0].name} is {missing[0].value}.") if missing else ""


def _said(turns: Sequence[Turn]) -> list[str]:
    return [turn.text for turn in said_by(Seat.SIMULATOR, turns)]


def _usable(request: Mapping[str, str]) -> dict[str, str]:
    return {
        slot: value
        for slot, value in request.items()
        if slot not in _THE_WIZARDS_OWN and normal(value) not in _NO_DETAIL
    }


def _values_by_slot(dialogues: Iterable[Dialogue]) -> dict[str, dict[str, str]]:
    values: dict[str, dict[str, str]] = {}
    for request in (request for dialogue in dialogues for request in dialogue.requests):
        for slot, value in _usable(request).items():
            values.setdefault(slot, {}).setdefault(normal(value), value)
    return values


def _request(dialogue: Dialogue, values: Mapping[str, Mapping[str, str]]) -> Request | None:
    """The last query's details, less those that the person never typed or took back: assistants erred too."""
    last, lines = _usable(dialogue.requests[-1]) if dialogue.requests else {}, dialogue.user_texts
    taken = {normal(value) for value in last.values()}
    asked = [
        Detail(name_of(slot), value, tuple(rival for key, rival in sorted(values[slot].items()) if key not in taken))
        for slot, value in last.items()
    ]
    details = tuple(detail for detail in asked if detail not in owed(asked, lines))
    end = next((end for end in range(1, len(lines) + 1) if not owed(details, lines[:end])), None)
    return Request(details, tuple(lines[:end]), dialogue.group) if end and len(details) >= _LEAST_DETAILS else None


def _scenario(dialogue: Dialogue, request: Request) -> Scenario:
    return Scenario(
        id=dialogue.id,
        facts=tuple(f"The {detail.name} is {detail.value}." for detail in request.details),
        answer=request,
        system=_SYSTEM.format(", ".join(detail.name for detail in request.details)),
        brief=user_brief(dialogue.goal),
        full="\n".join(request.lines),
    )
