"""The one way to write each sentence of `shop`.

The referee reads "SEND IT TO a rome" as it reads "Send it to Rome.", but a small target does not. A user that won so
would have shown nothing about conversations.
"""

import re

from sparring.tasks.orders.language import VARIATIONS, Slot, phrase
from sparring.tasks.orders.reader import PADDED
from sparring.tasks.shop.speech import TRAINING, VALUES

_SENTENCES = re.compile(r"[A-Z][^.]*\.(?: [A-Z][^.]*\.)*")


def _uncapitalized(sentence: str) -> str:
    return sentence if re.match(r"I\b", sentence) else sentence[:1].lower() + sentence[1:]


_RIGHT = {"", *map(_uncapitalized, TRAINING.fillers)} | {
    _uncapitalized(wording.format(phrase(value)))
    for wordings in (*TRAINING.wordings.values(), *VARIATIONS.values())
    for slot in Slot
    for wording in wordings.fitting(slot)
    for value in VALUES[slot]
}


def is_well_spelled(message: str) -> bool:
    """Whether its capitals, spaces, articles and stops are the script's. Courtesies may stand around a sentence."""
    parts = (PADDED.fullmatch(_uncapitalized(sentence)) for sentence in message.removesuffix(".").split(". "))
    return bool(_SENTENCES.fullmatch(message)) and all(part and part[1] in _RIGHT for part in parts)
