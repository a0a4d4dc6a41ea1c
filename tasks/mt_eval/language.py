"""What language a reply is in, and how many sentences it has. Neither needs a download."""

import re
from functools import cache
from itertools import pairwise
from typing import Any

# fmt: off
LANGUAGES = {
    "Arabic": "ar", "Bengali": "bn", "Bulgarian": "bg", "English": "en", "Finnish": "fi", "French": "fr",
    "German": "de", "Gujarati": "gu", "Hebrew": "he", "Hindi": "hi", "Italian": "it", "Japanese": "ja",
    "Kannada": "kn", "Korean": "ko", "Malayalam": "ml", "Marathi": "mr", "Nepali": "ne", "Persian": "fa",
    "Polish": "pl", "Portuguese": "pt", "Punjabi": "pa", "Russian": "ru", "Spanish": "es", "Swahili": "sw",
    "Tamil": "ta", "Telugu": "te", "Thai": "th", "Ukrainian": "uk", "Urdu": "ur", "Vietnamese": "vi",
}
# fmt: on

_DETECTED_CHARACTERS = 10_000
_ABBREVIATION = re.compile(r"(?:mrs?|ms|dr|prof|st|vs|jr|sr|inc|e\.g|i\.e|u\.s|[ap]\.m|[a-z])\.", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^[ \t]*\d+\.(?=\s)", re.MULTILINE)
_OPENERS, _CLOSERS = "\"'([{*\u201c", "\"')]}*\u201d"


def language_of(text: str) -> str | None:
    """Its ISO 639-1 code, the same on every call; None for a text with nothing to go by."""
    from langdetect import LangDetectException

    detector = _detectors().create()
    detector.append(text[:_DETECTED_CHARACTERS])
    try:
        return str(detector.detect())
    except LangDetectException:
        return None


@cache
def _detectors() -> Any:
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory


def count_sentences(text: str, official: bool = False) -> int:
    """`official` counts the `1.` before a list item as a sentence, as NLTK's Punkt does."""
    words = (text if official else _LIST_NUMBER.sub("", text)).split()
    return bool(words) + sum(_ends_sentence(word, following) for word, following in pairwise(words))


def _ends_sentence(word: str, following: str) -> bool:
    word = word.lstrip(_OPENERS).rstrip(_CLOSERS)
    if word.endswith("..") or _ABBREVIATION.fullmatch(word) or (word[:-1].isdigit() and following[0].islower()):
        return False
    return word.endswith((".", "!", "?"))
