"""Reads what a customer said. It understands a closed set of sentences, so no wording can mean more than it reads."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from sparring.tasks.base import Foul, Split
from sparring.tasks.orders.language import COURTESIES, SLOT_OF, VALUES, VARIATIONS, WORDINGS, Move, Slot

_COURTESY = f"(?:{'|'.join(COURTESIES)})"
_PADDED = re.compile(f"(?:{_COURTESY}(?:,? |$)){{0,2}}(.*?)(?:,? {_COURTESY}){{0,2}}")
_ARTICLE = re.compile(f"\\b(?:an?|the) (?=(?:{'|'.join(SLOT_OF)})$)")
_SENTENCE_END = re.compile(r"(?<=[A-Za-z])[.!]|\n")


def _core(sentence: str) -> str | None:
    """The sentence in lower case, without its courtesies and its value's article; None if it is not plain text."""
    padded = _PADDED.fullmatch(re.sub(" +", " ", sentence.lower())) if sentence.isascii() else None
    return _ARTICLE.sub("", padded[1]) if padded else None


def _sentences(split: Split) -> dict[str, tuple[Move, str]]:
    known = [*WORDINGS[split].items(), *(VARIATIONS.items() if split is Split.TRAIN else ())]
    return {
        _core(spelling.format(value)) or "": (move, value.lower())
        for move, wordings in known
        for slot, values in VALUES[split].items()
        for wording in wordings.fitting(slot)
        for spelling in (wording, wording.replace(",", ""))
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
        for sentence in (part.strip(" ") for part in _SENTENCE_END.split(message.replace("\u2019", "'"))):
            core = _core(sentence)
            if core in _SENTENCES[split]:
                order.hear(*_SENTENCES[split][core], sentence)
            elif core != "":
                order.fouls.append(Foul("unclear", f"not a sentence of this task: {sentence}", spoils=True))
    return order
