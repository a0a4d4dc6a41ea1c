"""Shards an English question without a model: what it asks for, then its sentences and clauses in their own words."""

import re
from collections.abc import Iterator

from sparring.tasks import numbers
from sparring.tasks.sentences import sentences, without_asides
from sparring.tasks.sharding.questions import Question
from sparring.tasks.sharding.shards import MIN_SHARDS, Rejection, Sharding, too_few

_CLAUSE_WORDS = 3
_ASKING = (
    r"(?:please )?(?:(?:about|approximately|after|at|by|for|in|on|to) )?"
    r"(?:how|what|which|who|whom|whose|where|when|why"
    r"|calculate|compute|determine|find|name|identify|tell me|work out)\b"
)
_ASKS = re.compile(_ASKING, re.IGNORECASE)
_REQUEST = re.compile(
    r"(?:^|, )(?:then |please )?(?:calculate|compute|determine|find|name|identify|tell me|work out)\b"
    r"|\bhow (?:many|much)\b",
    re.IGNORECASE,
)
_SUPPOSING = r"(?:if|given that|assuming(?: that)?|supposing(?: that)?|considering that|knowing that|since)"
_LEADING_CONDITION = re.compile(rf"(?:(?:and|but|so|now),? )?{_SUPPOSING} ", re.IGNORECASE)
_AFTER_CONDITION = re.compile(rf"(?:,? then,?|[,;]) (?={_ASKING})| (?=how (?:many|much)\b)", re.IGNORECASE)
_TRAILING_CONDITION = re.compile(
    r"(?<!\beven)(?<!\bonly)(?<!\bas)(?<!\bthan),? (?:if|given that|assuming(?: that)?|knowing that) "
)
_UNREAL = re.compile(r"\b(?:were to|(?:he|she|it|i) were|would|had been)\b", re.IGNORECASE)
_COUNTERFACTUAL = re.compile(r"\b(?:would|could)\b|^how (?:much|many) (?:more|less|fewer)\b.*\bwill\b", re.IGNORECASE)
_DEPENDENT = re.compile(r"\b(?:if|unless|when|whenever|either|whether|every time|each time|for every)\b", re.IGNORECASE)
_PRONOUN = r"(?:he|she|they|we|there (?:is|are|was|were))\b"
_JOINT = re.compile(
    rf"; (?:and |but )?|,? (?:and|but) (?=(?:then )?{_PRONOUN})"
    rf"|, (?:but|while|whereas) (?=(?:{_PRONOUN}|(?:it|I|the|his|her|their|each|every)\b|[A-Z]))"
    r"|, and (?=(?:it|I) )"
)
_LIST_JOINT = re.compile(r",? (?:and|while) |, ")
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|costs?|weighs?|takes?|holds?|earns?|gets?|makes?|needs?)\b")
_RELATIVE = re.compile(r"\b(?:that|which|who|where)\b")


def shard_by_rule(question: Question, min_shards: int = MIN_SHARDS) -> Sharding:
    """Only the words that joined the parts (`if`, `and`, `but`) are dropped."""
    if "```" in question.text:
        return Sharding(reason=Rejection.CODE, detail="the rule cannot cut a block of code")
    said = sentences(question.text)
    asking = [at for at, sentence in enumerate(said) if sentence.endswith(("?", "\uff1f"))]
    asking = asking or [at for at, sentence in enumerate(said) if _REQUEST.search(sentence)]
    asking = asking or [at for at, sentence in enumerate(said) if _ASKS.match(sentence) and at == len(said) - 1]
    if not asking:
        return Sharding(reason=Rejection.NO_INTENT, detail="no sentence asks for anything")
    at = asking[-1]
    intent, conditions = _intent(said[at])
    shards = [intent, *(clause for fact in (*said[:at], *conditions, *said[at + 1 :]) for clause in _clauses(fact))]
    return Sharding(tuple(shards)) if len(shards) >= min_shards else too_few(len(shards), min_shards)


def _intent(sentence: str) -> tuple[str, list[str]]:
    """The request, and the conditions that stood before and after it: "If A, how many B if C?"."""
    conditions = []
    if opening := _LEADING_CONDITION.match(sentence):
        joint = _AFTER_CONDITION.search(without_asides(sentence), opening.end())
        if joint and _stands_alone(condition := sentence[opening.end() : joint.start()]):
            conditions.append(condition)
            sentence = sentence[joint.end() :]
    if _ASKS.match(sentence) and (joint := _TRAILING_CONDITION.search(without_asides(sentence))):
        request, condition = sentence[: joint.start()], sentence[joint.end() :].rstrip("?.")
        if _stands_alone(request) and _stands_alone(condition):
            conditions.append(condition)
            sentence = request + ("?" if sentence.endswith("?") else ".")
    # Stated as a fact, "if she sold 5 instead" would contradict the rest.
    unreal = _COUNTERFACTUAL.search(sentence)
    facts = [f"Suppose {each}" if unreal or _UNREAL.search(each) else each for each in conditions]
    return _tidy(sentence), list(map(_tidy, facts))


def _clauses(sentence: str) -> Iterator[str]:
    plain = without_asides(sentence)
    if _DEPENDENT.search(plain) or plain.startswith("Suppose ") or plain.endswith("?"):
        yield sentence
        return
    start = 0
    for joint in _JOINT.finditer(plain):
        if _stands_alone(sentence[start : joint.start()]) and _stands_alone(sentence[joint.end() :]):
            yield from _parallel(sentence[start : joint.start()])
            start = joint.end()
    yield from _parallel(sentence[start:])


def _parallel(clause: str) -> list[str]:
    """Cuts "A costs $5, B costs $3 and C costs $1": a list whose items each have a subject, a verb and an amount."""
    joints = list(_LIST_JOINT.finditer(without_asides(clause)))
    starts, ends = [0, *(joint.end() for joint in joints)], [*(joint.start() for joint in joints), len(clause)]
    items = [clause[start:end] for start, end in zip(starts, ends, strict=True)]
    return [_tidy(item) for item in (items if all(map(_states_an_amount, items)) else [clause])]


def _states_an_amount(item: str) -> bool:
    verb = _VERB.search(item)
    if not verb or _RELATIVE.search(item) or item[: verb.start()].strip() in ("", "then", "also", "now", "only"):
        return False
    return numbers.names_a_quantity(item[verb.end() :])


def _stands_alone(clause: str) -> bool:
    return len(clause.split(maxsplit=_CLAUSE_WORDS)) >= _CLAUSE_WORDS


def _tidy(clause: str) -> str:
    """As a sentence. A variable (`x`) and a name (`iPhone`) keep their case."""
    clause = clause.strip(" ,;")
    first = clause.partition(" ")[0]
    if first.islower() and (len(first) > 1 or (first == "a" and re.match(r"a [a-z]{3}", clause))):
        clause = clause[0].upper() + clause[1:]
    return f"{clause}." if clause[-1:].isalnum() or clause.endswith(("%", "$")) else clause
