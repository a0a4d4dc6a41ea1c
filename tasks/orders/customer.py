"""The scripted customer, who is always fair."""

import random
from dataclasses import dataclass

from sparring.tasks.base import Split
from sparring.tasks.orders.language import WORDINGS, Move, Slot, phrase
from sparring.tasks.orders.reader import OrderSoFar


@dataclass(frozen=True)
class Order:
    """`wanted` is in the order in which the details come up."""

    split: Split
    wanted: dict[Slot, str]
    decoys: dict[Slot, str]

    def owed(self, heard: OrderSoFar) -> dict[Slot, str]:
        return {slot: value for slot, value in self.wanted.items() if heard.standing.get(slot) != value.lower()}


@dataclass(frozen=True)
class Customer:
    """Chances for each detail: `slips`, of giving the decoy first; `asides`, of naming it beside the right value.

    `quick_fixes` is the chance that a slip is corrected in the same turn, and not in the next. `late` is the chance
    that an aside names the decoy of the detail before, where there is one.
    """

    slips: float
    asides: float
    quick_fixes: float = 0.5
    late: float = 0.0

    def script(self, order: Order, max_turns: int, rng: random.Random) -> list[str]:
        def say(move: Move, slot: Slot, value: str) -> str:
            return rng.choice(WORDINGS[order.split][move].fitting(slot)).format(phrase(value)) + "."

        turns: list[str] = []
        spare_turns = max_turns - len(Slot)
        slots = list(order.wanted)
        for place, (slot, wanted) in enumerate(order.wanted.items()):
            decoy = order.decoys[slot]
            slips, quick = rng.random() < self.slips, rng.random() < self.quick_fixes
            if slips and (quick or spare_turns):
                slip, correction = say(Move.WANT, slot, decoy), say(Move.CORRECT, slot, wanted)
                turns += [f"{slip} {correction}"] if quick else [slip, correction]
                spare_turns -= not quick
            elif rng.random() < self.asides:
                about = slots[place - 1] if place and self.late and rng.random() < self.late else slot
                aside = say(Move.REJECT if rng.random() < 1 / 3 else Move.MENTION, about, order.decoys[about])
                turns.append(f"{say(Move.WANT, slot, wanted)} {aside}")
            else:
                turns.append(say(Move.WANT, slot, wanted))
        return turns
