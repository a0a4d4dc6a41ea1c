"""Unrelated exchanges, put into a dialogue with their replies and never scored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sparring.tasks.mt_eval.dialogues import CONTENT, Dialogue, Step, optional_text, turns_of
from sparring.tasks.records import read_records

PLACES = ("front", "between")

SMALL_TALK = (
    ("How long should I boil an egg for a runny yolk?", "About six minutes. Then cool it in cold water."),
    ("My basil keeps drooping. What am I doing wrong?", "It is probably thirsty. Water it when the soil feels dry."),
    ("How many minutes are there in a day?", "There are 1,440: 24 hours of 60 minutes each."),
    ("Suggest a name for a grey kitten.", "How about Pebble? Ash and Misty would suit it too."),
    ("Why does my bicycle chain squeak?", "It is most likely dry. Wipe it clean and put a drop of oil on each link."),
    ("How do I say thank you in Portuguese?", "A man says obrigado, and a woman says obrigada."),
    ("I keep losing my keys. Any advice?", "Put a bowl by the door, and drop them in it as soon as you come home."),
    ("Can I wash a wool jumper in the machine?", "Often, yes: use a cold wool cycle, and dry it flat."),
    ("Which way does the sun set?", "In the west, a little to the north or south of it as the seasons change."),
    ("What can we do indoors on a rainy Sunday?", "Bake bread, start a jigsaw, or sort through old photographs."),
)


def read_distractors(path: Path) -> list[tuple[str, str]]:
    """The distinct exchanges of records `{user, sys}`, or the unscored turns of dialogues that have a reply."""
    exchanges = []
    for record in read_records(path):
        if "conv" not in record.fields:
            exchanges.append((record.text("user"), record.text("sys")))
            continue
        for turn in turns_of(record):
            user, reply = turn.text("user"), optional_text(turn, "sys")
            if reply and not turn.fields.get("do_inference") and not user.startswith(CONTENT):
                exchanges.append((user, reply))
    return list(dict.fromkeys(exchanges))


def distracted(dialogue: Dialogue, exchanges: Sequence[tuple[str, str]], place: str) -> tuple[Step, ...]:
    """`between` puts them just before the first scored request, and so after the document or the standing rule."""
    asides = tuple(Step(user, reply, scored=False, aside=True) for user, reply in exchanges)
    steps = dialogue.steps
    if place == "front":
        return asides + steps
    if dialogue.document and steps[0].scored:
        document = Step(f"{CONTENT}{dialogue.document}", "I have read it.", scored=False)
        steps = (document, replace(steps[0], user=steps[0].instruction), *steps[1:])
    first = next(index for index, step in enumerate(steps) if step.scored)
    return steps[:first] + asides + steps[first:]
