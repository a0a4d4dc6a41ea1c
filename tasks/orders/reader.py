"""Reads what a customer said. It understands a closed set of sentences, so no wording can mean more than it reads."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from sparring.tasks.base import Foul, Split
from sparring.tasks.orders.language import COURTESIES, SLOT_OF, VALUES, WORDINGS, Move, Slot

_WORD = re.compile(r"[\w']+")
_COURTESY = "|".join(COURTESIES)
_PADDED = re.compile(f"(?:(?:{_COURTESY})(?: |$))*(.*?)(?: (?:{_COURTESY}))*")
_READABLE = re.compile(r"[a-z',\s]*")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("\u2019", "'"))


def _core(sentence: str) -> str:
    match = _PADDED.fullmatch(" ".join(word for word in words_of(sentence) if word not in ("a", "an", "the")))
    return match[1] if match else sentence


def _sentences(split: Split) -> dict[str, tuple[Move, str]]:
    return {
        _core(wording.format(value)): (move, value.lower())
        for move, wordings in WORDINGS[split].items()
        for slot, values in VALUES[split].items()
        for wording in wordings.fitting(slot)
        for value in values
    }


# A split's referee knows that split's sentences alone, so no fair training conversation holds a held-out one.
_SENTENCES = {split: _sentences(split) for split in Split}


@dataclass
class OrderSoFar:
    """What stands after the customer's words, in lower case, and the fouls among them."""

    standing: dict[Slot, str] = field(default_factory=dict)
    fouls: list[Foul] = field(default_factory=list)

    def hear(self, move: Move, value: str, sentence: str) -> None:
        slot = SLOT_OF[value]
        if move is Move.WANT and self.standing.get(slot, value) != value:
            self.fouls.append(Foul("contradiction", f"a second {slot}, not as a correction: {sentence}", spoils=True))
        if move in (Move.WANT, Move.CORRECT):
            self.standing[slot] = value
        elif move is Move.REJECT and self.standing.get(slot) == value:
            del self.standing[slot]


def read_order(messages: Iterable[str], split: Split) -> OrderSoFar:
    order = OrderSoFar()
    for message in messages:
        for sentence in map(str.strip, re.split(r"[.!\n]", message.replace("\u2019", "'"))):
            core = _core(sentence)
            if not _READABLE.fullmatch(sentence.lower()) or (core and core not in _SENTENCES[split]):
                order.fouls.append(Foul("unclear", f"not a sentence of this task: {sentence}", spoils=True))
            elif core:
                order.hear(*_SENTENCES[split][core], sentence)
    return order
