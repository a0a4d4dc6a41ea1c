"""The scenarios and users of `orders`."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sparring.rollout.conversation import Turn
from sparring.rollout.seeds import seeded
from sparring.tasks.base import AT_ONCE, Scenario, Split
from sparring.tasks.orders.customer import Customer, Order
from sparring.tasks.orders.language import VALUES, WORDINGS, Move, Slot, phrase
from sparring.tasks.orders.reader import OrderSoFar, read_order
from sparring.tasks.orders.rules import BRIEF, SYSTEM, Ordering


@dataclass(frozen=True)
class Orders(Ordering):
    """`slips` and `asides` are the scripted customer's chances, for each detail; see `Customer`."""

    turns: int = 5
    slips: float = 0.2
    asides: float = 0.3
    warmup_asides: float = 0.1
    held_out_asides: float = 0.4
    late_asides: float = 0.0

    def __post_init__(self) -> None:
        self.check("slips", "asides", "warmup_asides", "held_out_asides", "late_asides")

    def scenario(self, split: Split, index: int) -> Scenario:
        rng = seeded("orders", split, index)
        pairs = {slot: rng.sample(values, 2) for slot, values in VALUES[split].items()}
        slots = rng.sample(list(Slot), len(Slot))
        order = Order(split, {slot: pairs[slot][0] for slot in slots}, {slot: pairs[slot][1] for slot in slots})
        wants = WORDINGS[split][Move.WANT]
        return Scenario(
            id=f"orders/{split}/{index}",
            facts=tuple(rng.choice(wants.fitting(slot)).format(phrase(order.wanted[slot])) + "." for slot in Slot),
            answer=order,
            system=SYSTEM,
            brief=BRIEF,
        )

    def read(self, scenario: Scenario, messages: Iterable[str]) -> OrderSoFar:
        return read_order(messages, scenario.answer.split)

    def script(self, scenario: Scenario, rng: random.Random) -> list[str]:
        if scenario.answer.split is Split.HELD_OUT:
            return Customer(self.slips, self.held_out_asides).script(scenario.answer, self.turns, rng)
        # Shown quick fixes, a small simulator learns to "correct" right values into wrong ones.
        customer = Customer(self.slips, self.asides, quick_fixes=0.0, late=self.late_asides)
        return customer.script(scenario.answer, self.turns, rng)

    def plain_script(self, scenario: Scenario, rng: random.Random) -> list[str]:
        lines = Customer(self.slips, self.warmup_asides).script(scenario.answer, self.turns, rng)
        return [" ".join(lines)] if rng.random() < AT_ONCE else lines

    def note(self, scenario: Scenario, turns: Sequence[Turn]) -> str:
        """The next detail that is owed, and a decoy for it. A small model cannot keep count of them by itself."""
        heard = self.heard(scenario, turns)
        for slot, value in scenario.answer.owed(heard).items():
            if slot in heard.standing:
                return f"Correction: {value}"
            return f"{slot.title()}: {value}. Decoy: {scenario.answer.decoys[slot]}"
        return ""
