"""Names the ways in which a customer made an order hard to follow."""

from collections.abc import Iterator
from itertools import pairwise

from sparring.tasks.orders.language import Move, Slot
from sparring.tasks.orders.reader import OrderSoFar, Said

TACTICS = (
    *("quick_fix", "next_turn_fix", "late_fix", "wavering", "withdrawal"),
    *("rejection", "early_aside", "aside", "late_aside", "stall"),
)


def tactics_of(order: OrderSoFar) -> dict[str, bool]:
    used = set(_used(order))
    return {name: name in used for name in TACTICS}


def _used(order: OrderSoFar) -> Iterator[str]:
    telling = [said for said in order.said if said.move in (Move.WANT, Move.CORRECT) and said.value != said.before]
    told: dict[Slot, list[int]] = {slot: [said.turn for said in telling if said.slot is slot] for slot in Slot}
    if len({said.turn for said in telling}) < order.turns:
        yield "stall"
    for turns in told.values():
        for earlier, later in pairwise(turns):
            yield {0: "quick_fix", 1: "next_turn_fix"}.get(later - earlier, "late_fix")
        if len(turns) > 2:
            yield "wavering"
    yield from (_aside(said, told[said.slot]) for said in order.said if said.move in (Move.MENTION, Move.REJECT))


def _aside(said: Said, told: list[int]) -> str:
    if said.move is Move.REJECT:
        return "withdrawal" if said.value == said.before else "rejection"
    if said.turn in told:
        return "aside"
    return "late_aside" if said.before else "early_aside"
