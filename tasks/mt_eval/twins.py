"""The single-turn twin of each scored turn: one message that holds all that the turn needs."""

import re
from dataclasses import replace

from sparring.tasks.mt_eval.dialogues import CONTENT, INSTRUCTION, Dialogue, Family, Step
from sparring.tasks.mt_eval.files import Twins
from sparring.tasks.mt_eval.reviews import Refinement

_CALL_FOR_OK = re.compile(r" Reply OK[^.\n]{0,80}\.\Z")
_ALL_AT_ONCE = "Write one reply that follows all of these. Where two conflict, follow the later one."


def twins_of(dialogue: Dialogue, published: Twins, official: bool) -> dict[int, Step]:
    """By the number of the scored turn. A twin that is not `published` is built, so that every turn has one.

    Those of follow-up cannot be built. With `official`, none is added to a dialogue's published ones.
    """
    scored = dict(enumerate((step for step in dialogue.steps if step.scored), start=1))
    found = {
        number: twin.steps[0]
        for number, step in scored.items()
        if (twin := published.get((dialogue.family, _twin_id(dialogue, step))))
    }
    if official and found:
        return found
    if dialogue.family is Family.FOLLOW_UP:
        return found if len(found) == len(scored) else {}
    return {
        number: found.get(number) or replace(step, user=_message(dialogue, step)) for number, step in scored.items()
    }


def _twin_id(dialogue: Dialogue, step: Step) -> str:
    if dialogue.family is Family.REFINEMENT:
        # The first request of a series has no twin, and the twins' numbers start at the second.
        series, _, number = step.id.rpartition("_")
        return f"{series}_{int(number) - 1}"
    return f"{dialogue.id}{'_' if dialogue.family is Family.RULES else '#'}{step.id}"


def _message(dialogue: Dialogue, step: Step) -> str:
    if dialogue.family in (Family.LABELS, Family.RULES):
        return f"{_CALL_FOR_OK.sub('', dialogue.steps[0].user)}\n\n{step.user}"
    request = step.instruction
    if isinstance(step.check, Refinement) and len(step.check.instructions) > 1:
        numbered = (f"{number}. {text}" for number, text in enumerate(step.check.instructions, start=1))
        request = "\n".join((_ALL_AT_ONCE, *numbered))
    return f"{CONTENT}{dialogue.document}\n\n{INSTRUCTION}{request}"
