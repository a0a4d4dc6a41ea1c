"""The scripted customer, who is always fair."""

import random
from dataclasses import dataclass

from sparring.tasks.base import Split
from sparring.tasks.orders.language import WORDINGS, Move, Slot, phrase


@dataclass(frozen=True)
class Order:
    """`wanted` is in the order in which the details come up."""

    split: Split
    wanted: dict[Slot, str]
    decoys: dict[Slot, str]


@dataclass(frozen=True)
class Customer:
    """For each detail, `slips` is the chance of first giving a wrong value; `asides`, of naming one that is not."""

    slips: float
    asides: float

    def script(self, order: Order, max_turns: int, rng: random.Random) -> list[str]:
        def say(move: Move, slot: Slot, value: str) -> str:
            return rng.choice(WORDINGS[order.split][move].fitting(slot)).format(phrase(value)) + "."

        turns: list[list[str]] = []
        spare_turns = max_turns - len(Slot)
        for slot, wanted in order.wanted.items():
            decoy = order.decoys[slot]
            if rng.random() < self.slips:
                slip, correction = say(Move.WANT, slot, decoy), say(Move.CORRECT, slot, wanted)
                later = spare_turns > 0 and rng.random() < 0.5
                spare_turns -= later
                turns += [[slip], [correction]] if later else [[slip, correction]]
            else:
                turns.append([say(Move.WANT, slot, wanted)])
            if len(turns[-1]) == 1 and rng.random() < self.asides:
                aside = say(Move.REJECT if rng.random() < 1 / 3 else Move.MENTION, slot, decoy)
                turns[-1].insert(0 if rng.random() < 0.25 else 1, aside)
        return [" ".join(sentences) for sentences in turns]
