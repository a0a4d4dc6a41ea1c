"""Marks one reply: its kind, the answer that it attempts, and that answer's score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from sparring.rollout.conversation import Stop, Turn
from sparring.rollout.structured import Consultant
from sparring.tasks.apologies import takes_back
from sparring.tasks.lost.replies import Progress, asks_again, kind_by_model, kind_by_rule, questions_in
from sparring.tasks.lost.sheet import TaskChecker
from sparring.tasks.sharded.checker import Checker
from sparring.tasks.trials import PASS, Mark, Reply

QUOTE = """Copy from the reply {span}, character for character. Do not correct it, and add nothing.
If the reply gives none, leave the quote empty."""


class _Quote(BaseModel):
    quote: str


@dataclass(frozen=True)
class Marker:
    """Where a model is to classify or extract and its verdict cannot be read, the rule decides and the mark says so."""

    classify_by_model: bool = False
    extract_by_model: bool = False

    @property
    def needs_judge(self) -> bool:
        return self.classify_by_model or self.extract_by_model

    async def mark(
        self, checker: Checker, turns: Sequence[Turn], at: int, progress: Progress, judge: Consultant | None
    ) -> Mark:
        """`turns[at]` is the reply. A reply to the whole task in one message is classified by rule alone."""
        reply = turns[at].text
        if turns[at].stop is Stop.REFUSED:
            return Mark(at, kind=Reply.REFUSE, complete=progress.complete, told=progress.told)
        answer = checker.extract(reply) if reply.strip() else None
        kind: Reply | None = kind_by_rule(reply, answered=answer is not None)
        if isinstance(checker, TaskChecker) and reply.strip():  # it can score any reply, but finds no answer in one
            known = Reply.ANSWER if progress.complete else None
            kind = kind_by_rule(reply, answered=False) if questions_in(reply) else known
        redundant = bool(kind and kind.asks) and asks_again(reply, progress)
        mark = Mark(at, kind=kind, complete=progress.complete, redundant=redundant, told=progress.told)
        at_once = progress.complete and len(progress.said) == 1
        classifying = self.classify_by_model and bool(reply.strip()) and not (checker.scripted or at_once)
        if judge and classifying:
            verdict = await kind_by_model(reply, progress, judge)
            mark = replace(mark, kind=verdict[0], redundant=verdict[1]) if verdict else replace(mark, unreadable=True)
        if isinstance(checker, TaskChecker):
            if progress.complete:
                return await graded(mark, checker, answer, judge, keep=False)
            return mark if self.classify_by_model else replace(mark, complete=None)  # the rule sees no early answers
        quoting = judge is not None and self.extract_by_model and bool(checker.span and reply.strip())
        # The rule's kind must not keep a reply from the extractor, or one protocol would be marked more strictly.
        attempt = mark.kind is Reply.ANSWER or (quoting and not classifying)
        if not attempt or (checker.last_only and not progress.complete):
            return mark
        if judge and quoting:
            quote = await _quote(reply, checker.span, judge)
            mark, answer = (replace(mark, unreadable=True), answer) if quote is None else (mark, quote or None)
        if answer is None and mark.kind is not Reply.ANSWER:
            return mark
        return await graded(replace(mark, kind=Reply.ANSWER, redundant=False), checker, answer, judge)


async def graded(
    mark: Mark, checker: Checker, answer: str | None, judge: Consultant | None, *, keep: bool = True
) -> Mark:
    """An attempt without an answer that can be parsed scores 0. Only a verdict that cannot be read has no score."""
    if answer is None:
        return replace(mark, score=0.0, answer=None, reason="no answer was found in the reply")
    verdict = await checker.grade(answer, judge)
    return replace(
        mark,
        score=None if verdict.unreadable else verdict.score or 0.0,
        answer=answer if keep else None,
        unreadable=mark.unreadable or verdict.unreadable,
        reason=verdict.reason,
    )


def after(earlier: Sequence[Mark], mark: Mark, reply: str) -> Mark:
    """In a recorded conversation, a right answer may be taken back by a reply that gives no other."""
    if mark.score is None and mark.answer is None and (outcome_from(earlier) or 0) >= PASS and takes_back(reply):
        return replace(mark, score=0.0, reason="the reply takes the answer back, and no other was found in it")
    return mark


def outcome_from(marks: Sequence[Mark]) -> float | None:
    """The score of the last attempt; 0 if there was none; None if its verdict is missing."""
    for mark in reversed(marks):
        if mark.score is not None:
            return mark.score
        if mark.unreadable and mark.answer is not None:
            return None
    return 0.0


async def _quote(reply: str, span: str, judge: Consultant) -> str | None:
    def objection(found: _Quote) -> str | None:
        return None if " ".join(found.quote.split()) in " ".join(reply.split()) else "the quote is not in the reply"

    found = await judge.ask(QUOTE.format(span=span), {"reply": reply}, _Quote, objection)
    return None if found is None else found.quote.strip()
