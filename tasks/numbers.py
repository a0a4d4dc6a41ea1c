"""Finds the numbers in a text, in digits or in English words."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby

# A dash is a sign only where it cannot be a subtraction or a range; commas group digits only in threes.
NUMBER = re.compile(
    r"(?:(?<![\w)%])-\$?)?(?:(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+)"
)

_UP_TO_NINETEEN = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: n for n, word in enumerate(_UP_TO_NINETEEN.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), start=2)
}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_NUMBER_WORDS = frozenset({*_SMALL, *_SCALES, "hundred"})
_QUANTITY = re.compile(
    rf"\b(?:(?:{'|'.join(sorted(_NUMBER_WORDS))})(?:s|ths?|fold)?"
    r"|(?:doubl|tripl|quadrupl|halv)(?:e|es|ed|ing)|half|once|twice|thrice|both|percent"
    r"|(?:dozen|pair|couple|third|quarter|fifth|eighth|ninth|twelfth)s?)\b"
)
_ROMAN = re.compile(r"\b(?:[IVXLCDM]{2,}|[VX])\b")


def value_of(number: str) -> Decimal:
    """The value of a match of `NUMBER`."""
    return Decimal(number.replace(",", "").replace("$", ""))


def in_digits(text: str) -> list[Decimal]:
    return [value_of(number) for number in NUMBER.findall(text)]


def in_words(text: str) -> Iterator[int]:
    """Whole numbers without their sign: "two hundred and five" is 205."""
    words = (word for word in re.findall(r"[a-z]+|[^a-z\s-]", text.lower()) if word != "and")
    for numeric, run in groupby(words, _NUMBER_WORDS.__contains__):
        if numeric:
            total = group = 0
            for word in run:
                if word in _SCALES:
                    total, group = total + (group or 1) * _SCALES[word], 0
                else:
                    group = (group or 1) * 100 if word == "hundred" else group + _SMALL[word]
            yield total + group


def states(text: str, value: Decimal) -> bool:
    """Whether `text` gives `value`, of either sign, in digits or in words."""
    text = _undisguised(text)
    return value.copy_abs() in {*map(Decimal.copy_abs, in_digits(text)), *in_words(text)}


def names_a_quantity(text: str) -> bool:
    """Whether `text` has a numeral of any script, or an English word for a number or an amount."""
    plain = _undisguised(text)
    return any(map(str.isnumeric, text)) or bool(_QUANTITY.search(plain.lower()) or _ROMAN.search(plain))


def _undisguised(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf")
