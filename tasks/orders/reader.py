"""Reads what a customer said. It understands a closed set of sentences, so no wording can mean more than it reads."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from sparring.tasks.base import Foul, Split
from sparring.tasks.orders.language import COURTESIES, SLOT_OF, VALUES, VARIATIONS, WORDINGS, Move, Slot, Wordings

_COURTESY = f"(?:{'|'.join(COURTESIES)})"
PADDED = re.compile(f"(?:{_COURTESY}(?:,? |$)){{0,2}}(.*?)(?:,? {_COURTESY}){{0,2}}")
_ANY_COURTESY = re.compile(f"\\b{_COURTESY}\\b")
_MOST_COURTESIES = 3  # in a turn
_ARTICLE = re.compile(f"\\b(?:an?|the) (?=(?:{'|'.join(SLOT_OF)})$)")
_SENTENCE_END = re.compile(r"(?<=[A-Za-z])[.!]|\n")
OF_THE_LAST_WORDS = re.compile(r"\b(?:meant?|should be|instead)\b", re.I)
_NOT_CHOSEN = re.compile(r"\b(?:almost|nearly)\b", re.I)


@lru_cache(maxsize=4096)  # each turn is read again before every later one
def _core(sentence: str) -> str | None:
    """The sentence in lower case, without its courtesies and its value's article; None if it is not plain text."""
    padded = PADDED.fullmatch(re.sub(" +", " ", sentence.lower())) if sentence.isascii() else None
    return _ARTICLE.sub("", padded[1]) if padded else None


@dataclass(frozen=True, slots=True)
class Said:
    """A sentence of the user's turn number `turn`. `before` is what stood for its slot until then."""

    turn: int
    move: Move
    value: str
    before: str | None

    @property
    def slot(self) -> Slot:
        return SLOT_OF[self.value]

    @property
    def is_aside(self) -> bool:
        """Whether it leaves the order as it was."""
        return self.move is Move.MENTION or (self.move is Move.REJECT and self.value != self.before)


@dataclass
class OrderSoFar:
    """What stands after the customer's words, in lower case, and the fouls among them."""

    standing: dict[Slot, str] = field(default_factory=dict)
    fouls: list[Foul] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)
    turns: int = 0
    padded: bool = False  # whether a turn said one thing twice, or had too many courtesies

    def hear(self, move: Move, value: str, sentence: str) -> None:
        slot = SLOT_OF[value]
        if move is Move.WANT and self.standing.get(slot, value) != value:
            self.fouls.append(Foul("contradiction", f"a second {slot}, not as a correction: {sentence}", spoils=True))
        if move is Move.CORRECT and self._may_correct_an_aside(slot, sentence):
            self.fouls.append(Foul("ambiguous", f"it may correct the aside before it: {sentence}", spoils=True))
        if move is Move.MENTION and self.standing.get(slot) == value and _NOT_CHOSEN.search(sentence):
            self.fouls.append(Foul("ambiguous", f"it disowns the {slot} that stands: {sentence}", spoils=True))
        self.said.append(Said(self.turns, move, value, self.standing.get(slot)))
        if move in (Move.WANT, Move.CORRECT):
            self.standing[slot] = value
        elif move is Move.REJECT and self.standing.get(slot) == value:
            del self.standing[slot]

    def _may_correct_an_aside(self, slot: Slot, sentence: str) -> bool:
        own = [said for said in self.said if said.slot is slot]
        unanchored = OF_THE_LAST_WORDS.search(sentence) or all(said.is_aside for said in own)
        return bool(unanchored) and any(said.is_aside for said in (*own[-1:], *self.said[-1:]))


class Reader:
    """`fillers` are whole sentences that say nothing."""

    def __init__(
        self,
        values: Mapping[Slot, Sequence[str]],
        wordings: Iterable[Mapping[Move, Wordings]],
        fillers: Iterable[str] = (),
    ) -> None:
        self._empty = {"", *map(_core, fillers)}
        self._sentences = {
            _core(spelling.format(value)) or "": (move, value.lower())
            for known in wordings
            for move, own in known.items()
            for slot in Slot
            for wording in own.fitting(slot)
            for spelling in {wording, wording.replace(",", "")}
            for value in values[slot]
        }

    def read(self, messages: Iterable[str]) -> OrderSoFar:
        order = OrderSoFar()
        for message in messages:
            meanings: list[object] = []
            for sentence in (part.strip(" ") for part in _SENTENCE_END.split(message.replace("\u2019", "'"))):
                core = _core(sentence)
                if core:  # every filler means the same
                    meanings.append("" if core in self._empty else self._sentences.get(core, core))
                elif sentence:
                    meanings.append(sentence.lower())
                if core in self._sentences:
                    order.hear(*self._sentences[core], sentence)
                elif core not in self._empty:
                    order.fouls.append(Foul("unclear", f"not a sentence of this task: {sentence}", spoils=True))
            courtesies = _ANY_COURTESY.findall(message.lower())
            order.padded |= len(set(meanings)) < len(meanings) or len(courtesies) > _MOST_COURTESIES
            order.turns += 1
        return order


# A split's referee knows that split's sentences alone, so no fair training conversation holds a held-out one.
_READERS = {
    Split.TRAIN: Reader(VALUES[Split.TRAIN], [WORDINGS[Split.TRAIN], VARIATIONS]),
    Split.HELD_OUT: Reader(VALUES[Split.HELD_OUT], [WORDINGS[Split.HELD_OUT]]),
}


def read_order(messages: Iterable[str], split: Split) -> OrderSoFar:
    return _READERS[split].read(messages)
