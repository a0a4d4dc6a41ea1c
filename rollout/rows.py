"""Training rows, derived from turns by one pure function."""

from collections.abc import Iterable
from dataclasses import dataclass

from sparring.rollout.conversation import Seat, Tokens, Turn, said_by


@dataclass(frozen=True, slots=True)
class Row:
    """One sequence for a learner: `mask` is 1 on the ids that the seat sampled, and `logprobs` lists theirs."""

    ids: tuple[int, ...]
    mask: tuple[int, ...]
    logprobs: tuple[float, ...] = ()

    @property
    def trained(self) -> int:
        return sum(self.mask)


def rows_of(seat: Seat, turns: Iterable[Turn]) -> list[Row]:
    """The seat's rows. Turns share a row while each prompt extends the last; otherwise a new row starts.

    So every trained token has exactly the context it was sampled in, and every row ends on a sampled token.
    """
    rows: list[Row] = []
    context: tuple[int, ...] = ()
    for tokens in _tokens_of(seat, turns):
        prompt = context[: tokens.kept] + tokens.added
        context = prompt + tokens.sampled
        if not tokens.sampled:
            continue
        extends = rows and prompt[: len(rows[-1].ids)] == rows[-1].ids
        head = rows.pop() if extends else Row((), ())
        mask = head.mask + (0,) * (len(prompt) - len(head.ids)) + (1,) * len(tokens.sampled)
        rows.append(Row(context, mask, head.logprobs + tokens.logprobs))
    return rows


def context_of(seat: Seat, turns: Iterable[Turn]) -> tuple[int, ...]:
    """The seat's last prompt and sample."""
    context: list[int] = []
    for tokens in _tokens_of(seat, turns):
        context[tokens.kept :] = tokens.added + tokens.sampled
    return tuple(context)


def _tokens_of(seat: Seat, turns: Iterable[Turn]) -> list[Tokens]:
    return [turn.tokens for turn in said_by(seat, turns) if turn.tokens is not None]
