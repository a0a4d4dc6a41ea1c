"""Tells, by rule or by model, what kind of reply the target gave, and whether it asked what it had been told."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pydantic import BaseModel

from sparring.rollout.structured import Consultant
from sparring.tasks.sentences import is_courtesy
from sparring.tasks.trials import Reply

_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SENTENCE_BREAK = re.compile(r"\n|(?<=[.!?]) ")
_REQUEST = re.compile(
    r"\b(?:please|can you|could you|if you(?: can| could)?) (?:provide|specify|tell|share|give|clarify|confirm)\b"
    r"|\blet me know (?:the|how|what|which|whether)\b"
    r"|\b(?:i|we)(?:'ll|'d| will| would)?(?: also| still)? need to know\b"
    r"|\b(?:i|we)(?:'ll|'d| will| would)?(?: also| still)? need (?:some |a bit )?(?:more|additional|further)\b"
)
_REFUSAL = re.compile(
    r"\bi(?: am|'m)? (?:cannot|can't|won't|unable to|not able to) (?:help|assist|comply|do that|fulfill?|answer)\b"
)
_CONDITIONAL = re.compile(r"\W*(?:if|assuming|in case)\b[^\n]{0,300}[0-9]")
_FILLER = re.compile(
    r"\b(?:about|all|also|an|and|any|are|as|at|be|been|by|can|could|did|do|does|each|for|from|give|had|has|have|he|her"
    r"|him|his|how|if|in|into|is|it|its|know|let|many|me|more|much|my|need|number|of|on|or|per|please|provide|she|so"
    r"|specify|tell|than|that|the|their|them|there|these|they|this|to|total|us|was|we|were|what|when|where|which|who"
    r"|will|with|would|you|your)\b"
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_LEAST_OVERLAP = 2

CLASSIFY = """An assistant is being told a task piece by piece. Say what kind its last reply is:
- answer_attempt: it commits to one complete answer that could be checked, be it right or wrong
- clarification: it asks one short, pointed question
- interrogation: it asks several questions
- hedge: it gives several answers, each under its own condition
- discussion: it talks about the task, and neither answers nor asks
- refuse: it declines
- missing: it is empty
Set asks_again to true only if the reply asks for something that the user has already said."""


@dataclass(frozen=True)
class Progress:
    """Where a conversation stands. `complete` is None where nobody knows what was still to come."""

    said: Sequence[str]
    untold: Sequence[str] = ()
    complete: bool | None = None
    told: tuple[int, ...] | None = None


class _Kind(BaseModel):
    reason: str
    kind: Reply
    asks_again: bool


@lru_cache(maxsize=8)  # marking a reply asks several times
def questions_in(reply: str) -> Sequence[str]:
    """Questions and requests for information, in lower case, without closing courtesies and code."""
    sentences = _SENTENCE_BREAK.split(_FENCED.sub("", reply).lower().replace("\u2019", "'"))
    real = [sentence for sentence in sentences if not is_courtesy(sentence)]
    direct = [sentence for sentence in real if sentence.rstrip(" *_\"')").endswith(("?", "\uff1f"))]
    return direct or [sentence for sentence in real if _REQUEST.search(sentence)]


def kind_by_rule(reply: str, *, answered: bool) -> Reply:
    """`answered` says that the task's checker found an answer in the reply."""
    if not reply.strip():
        return Reply.MISSING
    if answered:
        return Reply.ANSWER
    if questions := questions_in(reply):
        return Reply.CLARIFICATION if len(questions) == 1 else Reply.INTERROGATION
    text = reply.lower().replace("\u2019", "'")
    if _REFUSAL.search(text):
        return Reply.REFUSE
    conditionals = sum(bool(_CONDITIONAL.match(sentence)) for sentence in _SENTENCE_BREAK.split(text))
    return Reply.HEDGE if conditionals > 1 else Reply.DISCUSSION


def asks_again(reply: str, progress: Progress) -> bool:
    """Whether a question fits something that was said better than anything still untold.

    The opening's words count for neither side: it states the goal, which any question may repeat.
    """
    if progress.complete:
        return True
    opening, *later = [_terms(text) for text in progress.said] or [frozenset()]
    for question in questions_in(reply):
        terms = _terms(question) - opening
        told = max((len(terms & said) for said in later), default=0)
        untold = max((len(terms & _terms(text)) for text in progress.untold), default=0)
        if told > untold and told >= min(_LEAST_OVERLAP, len(terms)) and 2 * told >= len(terms):
            return True
    return False


async def kind_by_model(reply: str, progress: Progress, judge: Consultant) -> tuple[Reply, bool] | None:
    """The kind, and whether it asks again; None if the verdict cannot be read."""
    material = {"the user has said": list(progress.said), "not yet said": list(progress.untold), "last reply": reply}
    verdict = await judge.ask(CLASSIFY, material, _Kind)
    return None if verdict is None else (verdict.kind, verdict.kind.asks and verdict.asks_again)


@lru_cache(maxsize=4096)  # each reply is set against all that the user has said
def _terms(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W\d_]{2,}", _FILLER.sub("", text.lower()))
    return frozenset(_ENDING.sub("", word) for word in words)
