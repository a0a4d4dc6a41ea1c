"""Reads the one number that a reply commits to. It never sees the right answer, so no reply can match two."""

import re
from collections.abc import Set
from decimal import Decimal
from itertools import pairwise

from sparring.tasks.numbers import NUMBER, in_digits

CALCULATOR_NOTE = re.compile(r"<<[^<>\n]*>>")

_MARKUP = re.compile(
    r"\*\*|\\(?:text|math)[a-z]*|\\[,!()\[\]]|\\(?=[$%])|[{}`]"
    r"|(?<=[a-z])\^\{?[23]|\bstep [0-9]+\b"  # digits that are not values
    r"|\A(?:answer|a):(?=\s*[a-z])"  # a heading over the whole solution
)
_LIST_NUMBER = re.compile(r"^[# ]{0,8}[0-9]{1,2}[.)] +(?=[a-z])", re.MULTILINE)
_DECLARATION = re.compile(
    r"(?<![\w/])answer ?(?:is\b|:|=)|^a:|\\boxed|####(?= ?[-$]{0,2}[0-9][^a-z\n]{0,40}$)", re.MULTILINE
)
_SENTENCE_BREAK = re.compile(r"\n|(?<=[.!?])(?<!\.\.) ")
_HEDGE = re.compile(r"\b(?:or|either|maybe|perhaps|possibly|might|could be|alternatively|otherwise)\b")
_DENIAL = re.compile(r"(?:\bnot|n't)(?: be)? [-$]{0,2}[0-9]|\b(?:cannot|can't|don't|do not) (?:tell|say|know|answer)")
_EQUALS = re.compile(r"=|\b(?:to get|we get|equals)(?= [-$]{0,2}[0-9])")
_BARE_GAP = re.compile(r"[\W_]*(?:(?:and|to|x)[\W_]*)?")
_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]{1,40})\}\{")
_STUCK = re.compile(
    r"\b(?:(?:cannot|can't|unable to|no way (?:for me )?to) (?:be )?(?:determin|solv|calculat|provide|give|answer)"
    r"|(?:still|i|i'd|i'll|would) need\b|need (?:to know|more)|(?:not|n't)(?: have)? enough information"
    r"|(?:is|are|remains)(?: still| currently)? (?:missing|unknown)|(?:don't|do not) know)"
)
_REQUEST = re.compile(
    r"\b(?:please|could you|can you|if you|once you)(?: can| could| please)? "
    r"(?:provide|tell|give|share|specify|clarify)"
    r"|\b(?:how (?:many|much|long|old|far)|what(?: is| are| was| were|'s| about))\b[^?]{0,200}\?"
)
_SENTENCES_READ = 10  # after a declaration; it keeps the time linear on a reply that loops


def final_number(reply: str, given: Set[Decimal] = frozenset()) -> Decimal | None:
    """The declared answer or, failing one, the result in the last sentence that has a number.

    None for a reply that offers several candidates, or none. `given` holds the problem's own numbers, which a
    conclusion may repeat beside its result: "she has $6 left after 20 days". An undeclared number is no answer if the
    reply goes on to say that it lacks something, or if it is one of `given` and the reply goes on to ask for more.
    """
    text = _plain(reply)
    declared = [sentences for part in _DECLARATION.split(text)[1:] if (sentences := _numeric_sentences(part))]
    if declared:
        results = {_declared(sentences, given) for sentences in declared}
        return results.pop() if len(results) == 1 else None
    sentences = [sentence for sentence in _numeric_sentences(text) if not sentence.endswith("?")]
    if not sentences or (len(sentences) > 1 and _are_alternatives(*sentences[-2:])):
        return None
    result, closing = _result(sentences[-1], given), text[text.rindex(sentences[-1]) :]
    return None if _STUCK.search(closing) or (result in given and _REQUEST.search(closing)) else result


def _plain(reply: str) -> str:
    text = reply.lower().replace("\u2212", "-").replace("\u2013", "-").replace("\u2019", "'")
    text = _FRACTION.sub(r"\1/", text)  # or it would lose its braces, and an eighth would be 18
    text = _MARKUP.sub("", CALCULATOR_NOTE.sub("", re.sub(r"[^\S\n]+", " ", text).strip()))
    unnumbered, items = _LIST_NUMBER.subn("", text)
    return unnumbered if items > 1 else text  # a lone "18. That is all" is an answer, not a list


def _numeric_sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_BREAK.split(text) if NUMBER.search(sentence)]


def _declared(sentences: list[str], given: Set[Decimal]) -> Decimal | None:
    """The result of the first sentence. What follows may explain it, but not offer another."""
    first, *rest = sentences[:_SENTENCES_READ]
    return None if any(_are_alternatives(first, later) for later in rest) else _result(first, given)


def _are_alternatives(earlier: str, later: str) -> bool:
    if set(in_digits(earlier)) == set(in_digits(later)):
        return False
    parallel = _wording(earlier) == _wording(later) or (earlier.startswith("if ") and later.startswith("if "))
    return bool(_HEDGE.search(later)) or (parallel and "=" not in earlier)  # the steps of a solution look alike too


def _wording(sentence: str) -> list[str]:
    return re.findall(r"[a-z]+", sentence)


def _result(sentence: str, given: Set[Decimal]) -> Decimal | None:
    if _DENIAL.search(sentence) or (_HEDGE.search(sentence) and len(set(in_digits(sentence))) > 1):
        return None
    *worked, conclusion = _EQUALS.split(sentence)
    found = list(NUMBER.finditer(conclusion))
    if any(_BARE_GAP.fullmatch(conclusion[left.end() : right.start()]) for left, right in pairwise(found)):
        return None  # a list, a range, or a sum that was never worked out
    values = in_digits(conclusion)
    candidates = set(values) - given or set(values[:1] if worked else values)
    if worked and values and values[0] in candidates:
        return values[0]
    return candidates.pop() if len(candidates) == 1 else None
