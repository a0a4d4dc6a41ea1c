"""What a simulator may say around a verbatim fact.

The list is closed because RL finds whatever a list of forbidden words leaves out, and it holds whole phrases because
harmless words combine into harmful ones. These are absent on purpose: "then", "next" and "now" reorder a story's
events; "actually", "wait" and "are you sure" cast doubt on a fact; "yes" and "right" confirm a guess; "that's all"
may be a lie; "briefly" changes the format.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from sparring.tasks.base import Split

PUNCTUATION = ",.!?:"


@dataclass(frozen=True)
class Wordings:
    """The scripted user's words: before the first fact, before a later one, after any, and in a turn without one."""

    openers: tuple[str, ...]
    lead_ins: tuple[str, ...]
    closers: tuple[str, ...]
    nudges: tuple[str, ...]


WORDINGS = {
    Split.TRAIN: Wordings(
        openers=("Hi.", "Hello!", "I need help.", "Can you help?"),
        lead_ins=("Also,", "And", "Oh, and", "OK.", "By the way,", "Note that", "I forgot to say:"),
        closers=("Thanks.", "Any idea?", "What do you think?"),
        nudges=("What do you have so far?", "Hmm, let me think.", "What is your best guess?"),
    ),
    Split.HELD_OUT: Wordings(
        openers=("Hey there.", "Good morning.", "Could you help me?"),
        lead_ins=("Keep in mind:", "For context,", "Just so you know,", "I should mention:", "Alright."),
        closers=("Thank you.", "Any thoughts?", "Does that help?"),
        nudges=("How is it going?", "Hold on, let me check."),
    ),
}

_UNSCRIPTED = (
    "ah, btw, fyi, hey, hi there, hello there, okay, please, so, um, well, i see, got it, go on, note, remember, "
    "remember that, keep in mind that, bear in mind, for your information, for reference, in case it helps, "
    "i forgot to mention, i forgot to mention that, i should add, i know that, here is a detail, here's a detail, "
    "here is a fact, here's a fact, here is what i know, here's what i know, i have a question, i have a problem, "
    "i need your help, can you help me, can you help me with this, could you help, please help, help me, "
    "can you solve it, can you work it out, any ideas, what is the answer, what's the answer, what do you get, "
    "let me see, let me know, take your time, i hope that helps, hope that helps, thanks for your help"
)


def _clauses(text: str) -> list[list[str]]:
    """The words between punctuation marks, in lower case.

    Only ASCII is folded and split on, so that look-alikes and invisible characters stay what they are: unknown.
    """
    text = re.sub(r"[A-Z]+", lambda capitals: capitals[0].lower(), text.replace("\u2019", "'"))
    return [words for clause in re.split(f"[{PUNCTUATION}]", text) if (words := re.findall(r"[^ \t\r\n]+", clause))]


def phrases_in(*texts: str) -> frozenset[str]:
    return frozenset(" ".join(words) for text in texts for words in _clauses(text))


PHRASES = phrases_in(
    _UNSCRIPTED, *(text for wordings in WORDINGS.values() for texts in vars(wordings).values() for text in texts)
)


def is_small_talk(text: str, phrases: Collection[str] = PHRASES) -> bool:
    """Whether `text` is nothing but `phrases`, in any case and order, with ordinary punctuation between them."""
    if re.search(f"(?:[{PUNCTUATION}]\\s*){{4}}", text):
        return False
    longest = max((phrase.count(" ") + 1 for phrase in phrases), default=0)
    for words in _clauses(text):
        boundaries = {0}
        for end in range(1, len(words) + 1):
            starts = boundaries.intersection(range(end - longest, end))
            if any(" ".join(words[start:end]) in phrases for start in starts):
                boundaries.add(end)
        if len(words) not in boundaries:
            return False
    return True
