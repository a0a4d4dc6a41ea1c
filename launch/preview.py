"""`sparring sft preview=N`: one example as the learner would get it."""

from collections import Counter

from rich.text import Text

from sparring.evaluation.screen import Screen
from sparring.evaluation.terminal import literal
from sparring.launch.seats import load_chat_template
from sparring.rl.sft.config import SftConfig
from sparring.rl.sft.lessons import Lessons
from sparring.rollout.errors import InputError
from sparring.tasks.dialogues.dialogue import Dialogue
from sparring.tasks.dialogues.sides import LENGTH_CHANGES

OPEN, CLOSE = "\u27e6", "\u27e7"


def preview(config: SftConfig) -> None:
    number, dialogue = _chosen(config)
    lessons, changes = Lessons(config, *load_chat_template(config.seat, config.player)), Counter[str]()
    rows, console = lessons.rows(dialogue, changes), Screen(soft_wrap=True)
    console.print(literal(f"Dialogue {number}, id {dialogue.id}, from {dialogue.place}", "bold"))
    for place, row in enumerate(rows, start=1):
        heading = f"Row {place} of {len(rows)}: {len(row.ids)} tokens, {row.trained} trained, marked {OPEN}so{CLOSE}"
        console.print(f"\n{heading}", style="bold", highlight=False)
        console.print(Text.assemble(*(_span(*span) for span in lessons.template.spans(row))))
    if not rows:
        console.print("It has nothing to train on.")
    for name, count in changes.items():
        console.print(literal(f"{LENGTH_CHANGES[name]}: {count}"))


def _span(text: str, trained: bool) -> Text:
    text = text.replace(OPEN, ascii(OPEN)[1:-1]).replace(CLOSE, ascii(CLOSE)[1:-1])
    return literal(f"{OPEN}{text}{CLOSE}", "bold green") if trained else literal(text, "dim")


def _chosen(config: SftConfig) -> tuple[int, Dialogue]:
    """By its place in the file, from 1; or, as `id:NAME` or where it is no number, by its id."""
    wanted, number = str(config.preview), 0
    by_place = wanted.isdecimal()
    for number, dialogue in enumerate(config.corpus_at(str(config.data)).dialogues(), start=1):
        if number == int(wanted) if by_place else dialogue.id == wanted.removeprefix("id:"):
            return number, dialogue
    raise InputError(
        f"preview={wanted}: {config.data} has no such dialogue; give a number from 1 to {number}, or id:NAME"
    )
