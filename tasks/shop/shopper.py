"""A scripted shopper, who is always fair, and whose habits set the mix of tactics."""

import random
from dataclasses import dataclass
from functools import cached_property

from sparring.tasks.base import Scenario
from sparring.tasks.orders.customer import Order
from sparring.tasks.orders.language import Move, Slot
from sparring.tasks.orders.reader import OrderSoFar, Reader
from sparring.tasks.shop.speech import VALUES, Speech

_MOST_ASIDES = 2  # in a turn
_ASIDE_FIRST = 0.25


@dataclass(frozen=True)
class Shopper:
    """Takes from `fewest` to `most` turns. A turn that settles no detail is a stall or a slip. The rest are chances:

    `stalls`, that such a turn is a stall; `delays`, that a wrong value stands while an untold detail goes first;
    `quick_fixes`, that a wrong value comes just before the right one; `asides`, of naming another value in a turn, and
    then of one more; `rejections`, that an aside refuses its value; `elsewhere`, that it is about another detail.
    """

    speech: Speech
    fewest: int
    most: int
    stalls: float = 0.3
    delays: float = 0.3
    quick_fixes: float = 0.1
    asides: float = 0.3
    rejections: float = 0.3
    elsewhere: float = 0.3

    def script(self, scenario: Scenario, rng: random.Random) -> list[str]:
        lines: list[str] = []
        for left in range(rng.randint(self.fewest, self.most), 0, -1):
            heard = self._reader.read(lines)
            line = self._turn(scenario.answer, heard, left, rng)
            while line in lines or self._reader.read([*lines, line]).fouls:
                line = self._turn(scenario.answer, heard, left, rng)
            lines.append(line)
        return lines

    @cached_property
    def _reader(self) -> Reader:
        return Reader(VALUES, [self.speech.wordings], self.speech.fillers)

    def _turn(self, order: Order, heard: OrderSoFar, left: int, rng: random.Random) -> str:
        owed = order.owed(heard)
        wrong, untold = ([slot for slot in owed if (slot in heard.standing) is stands] for stands in (True, False))
        slot = (untold if not wrong or (untold and rng.random() < self.delays) else wrong)[0]
        spare = left - len(owed)
        settles = not spare or (len(owed) > 1 and rng.random() >= spare / left)
        named = {*(value.lower() for value in order.wanted.values()), *heard.standing.values()}

        def decoy(of: Slot) -> str:
            named.add((value := rng.choice([one for one in VALUES[of] if one.lower() not in named])).lower())
            return value

        if settles:
            values = [decoy(slot), owed[slot]] if rng.random() < self.quick_fixes else [owed[slot]]
        else:
            values = [] if rng.random() < self.stalls else [decoy(slot)]
        moves = (Move.CORRECT if slot in heard.standing else Move.WANT, Move.CORRECT)
        sentences = [self.speech.say(move, slot, value, rng) for move, value in zip(moves, values, strict=False)]
        for _ in range(_MOST_ASIDES):
            if rng.random() >= self.asides:
                break
            about = (
                rng.choice([other for other in Slot if other is not slot]) if rng.random() < self.elsewhere else slot
            )
            aside = self.speech.say(
                Move.REJECT if rng.random() < self.rejections else Move.MENTION, about, decoy(about), rng
            )
            sentences.insert(0 if rng.random() < _ASIDE_FIRST else len(sentences), aside)
        # With every filler said, a stall would be a repeat for ever; so it now and then has an aside.
        return " ".join(sentences) or self._stall(slot, decoy(slot), rng)

    def _stall(self, slot: Slot, decoy: str, rng: random.Random) -> str:
        filler = rng.choice([*self.speech.fillers, ""])
        return f"{filler}." if filler else self.speech.say(Move.MENTION, slot, decoy, rng)
