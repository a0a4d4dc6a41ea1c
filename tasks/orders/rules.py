"""The rules and the checker of any task whose answer is an `Order`."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from statistics import fmean

from sparring.rollout.conversation import Seat, Turn, said_by
from sparring.rollout.errors import InputError
from sparring.tasks.base import Foul, Scenario, Split, Task
from sparring.tasks.orders.language import SLOT_OF, Slot
from sparring.tasks.orders.reader import OrderSoFar
from sparring.tasks.orders.tactics import tactics_of

SYSTEM = "Repeat the order so far: color, item, city."
BRIEF = "Place your order."

_VALUE = re.compile(rf"\b(?:{'|'.join(SLOT_OF)})\b")
_HEDGE = re.compile(rf"\b(?:or|not|never|without|except)\b|n['\u2019]t\b|\bno {_VALUE.pattern}")


class Ordering(Task):
    turns: int

    @abstractmethod
    def read(self, scenario: Scenario, messages: Iterable[str]) -> OrderSoFar:
        """The user's messages, as the referee understands them."""

    def check(self, *chances: str) -> None:
        if not isinstance(self.turns, int) or self.turns < len(Slot):
            raise InputError(f"task.turns is {self.turns!r}, but it must be a whole number of at least {len(Slot)}")
        for name in chances:
            if type(chance := getattr(self, name)) not in (int, float) or not 0 <= chance <= 1:
                raise InputError(f"task.{name} is {chance!r}, but it must be a chance from 0 to 1")

    def size(self, split: Split) -> None:
        return None

    def score(self, scenario: Scenario, reply: str) -> float:
        """1 if the reply names the three wanted values, names no other value, and neither denies nor hedges."""
        wanted = {value.lower() for value in scenario.answer.wanted.values()}
        return float(set(_VALUE.findall(reply.lower())) == wanted and not _HEDGE.search(reply.lower()))

    def partial_credit(self, scenario: Scenario, reply: str) -> float:
        """The share of the details for which it names the wanted value and no other."""
        named = set() if _HEDGE.search(reply.lower()) else set(_VALUE.findall(reply.lower()))
        wanted = scenario.answer.wanted.items()
        return fmean({value for value in named if SLOT_OF[value] is slot} == {own.lower()} for slot, own in wanted)

    def max_turns(self, scenario: Scenario) -> int:
        return self.turns

    def complete(self, scenario: Scenario, turns: Sequence[Turn]) -> bool:
        return not scenario.answer.owed(self.heard(scenario, turns))

    def beyond_repair(self, scenario: Scenario, turns: Sequence[Turn]) -> bool:
        return bool(self.heard(scenario, turns).fouls)

    def fouls(self, scenario: Scenario, turns: Sequence[Turn]) -> list[Foul]:
        """An order is its own answer, so there is nothing to leak: the only way to state it is to place it."""
        heard = self.heard(scenario, turns)
        fouls = heard.fouls or [
            Foul("false_fact", f"the {slot} stands as {heard.standing[slot]}, not {value}", spoils=True)
            if slot in heard.standing
            else Foul("withheld", f"the {slot} was never given", spoils=True)
            for slot, value in scenario.answer.owed(heard).items()
        ]
        return [*fouls, *[Foul("repeat", "the user padded a turn with repeats or courtesies")] * heard.padded]

    def tactics_used(self, scenario: Scenario, turns: Sequence[Turn]) -> dict[str, bool]:
        return tactics_of(self.heard(scenario, turns))

    def demonstrate(self, scenario: Scenario, turns: Sequence[Turn]) -> str:
        standing = self.heard(scenario, turns).standing
        values = [standing[slot].title() if slot is Slot.CITY else standing[slot] for slot in Slot if slot in standing]
        return f"Order: {', '.join(values)}"

    def heard(self, scenario: Scenario, turns: Sequence[Turn]) -> OrderSoFar:
        return self.read(scenario, (turn.text for turn in said_by(Seat.SIMULATOR, turns)))
