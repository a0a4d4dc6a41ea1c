"""A dialogue as one seat is to learn it, and as rows with 1 on that seat's tokens alone."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sparring.rollout.conversation import Seat, Turn, Voice
from sparring.rollout.prompts import next_prompt
from sparring.rollout.rows import Row, rows_of
from sparring.rollout.template import ChatTemplate
from sparring.tasks.base import LEAVE
from sparring.tasks.dialogues.dialogue import Dialogue
from sparring.tasks.dialogues.goals import private_note

LENGTH_CHANGES = {
    "windows": "Further rows begun, since a dialogue outgrew the context",
    "too_long": "Turns not trained on, since they did not fit with what they answer",
    "tool_turns": "Assistant turns not trained on, since they call a tool",
}

_KEPT = 0.5  # the share of the context that a new window may start with


def user_side(dialogue: Dialogue, brief: str, *, private: bool = True) -> list[Turn]:
    """The brief, all that the user's turns follow on, and `LEAVE` where the user left.

    With `private`, the assistant's system text, tool calls and tool output are context too.
    """
    turns = [Turn(Voice.SYSTEM, brief, (Seat.SIMULATOR,))] if brief else []
    for turn in dialogue.turns:
        if turn.speaker is Seat.SIMULATOR:
            turns.append(Turn(turn.speaker, turn.text))
        elif turn.speaker is Voice.NOTE:
            turns.append(replace(turn, text=private_note(turn.text)))
        elif turn.speaker is Seat.TARGET and (text := _with_calls(turn) if private else turn.text):
            turns.append(Turn(turn.speaker, text))
        elif turn.speaker is not Seat.TARGET and private:
            turns.append(Turn(Voice.NOTE, f"[{turn.speaker}] {turn.text}", (Seat.SIMULATOR,)))
    if dialogue.ended and turns and turns[-1].speaker is Seat.SIMULATOR:
        turns[-1] = replace(turns[-1], text=f"{turns[-1].text} {LEAVE}")
    elif dialogue.ended:
        turns.append(Turn(Seat.SIMULATOR, LEAVE))
    return turns


def assistant_side(dialogue: Dialogue) -> list[Turn]:
    """What the assistant saw. Its reasoning is left out."""
    return [
        Turn(turn.speaker, _with_calls(turn), tool_calls=turn.tool_calls)
        for turn in dialogue.turns
        if Seat.TARGET in turn.visible_to
    ]


def taught_rows(
    seat: Seat,
    turns: Sequence[Turn],
    template: ChatTemplate,
    context: int,
    changes: Counter[str] | None = None,
    teaches: Callable[[Turn], bool] = lambda turn: True,
) -> list[Row]:
    """Rows of at most `context` tokens, in which each of the seat's turns is trained on once.

    A longer dialogue goes on in a new window, with its opening system text and its latest turns.
    """
    changes = Counter() if changes is None else changes
    opening = next((at for at, turn in enumerate(turns) if turn.speaker is not Voice.SYSTEM), len(turns))
    head, window = list(turns[:opening]), list(turns[:opening])
    rows: list[Row] = []
    for turn in turns[opening:]:
        if turn.speaker is seat and turn.tool_calls:  # written as plain text, a call would teach a wrong format
            changes["tool_turns"] += 1
        elif turn.speaker is seat and teaches(turn):
            written = template.write(turn.text)
            room = context - len(written)
            prompt = next_prompt(template, seat, window)
            if len(prompt.ids) > room and (shorter := _latest(seat, head, window[opening:], template, room)):
                rows += rows_of(seat, window)
                window, prompt = shorter, next_prompt(template, seat, shorter)
                changes["windows"] += 1
            if len(prompt.ids) > room:
                changes["too_long"] += 1
            else:
                turn = replace(turn, tokens=prompt.answered(written))
        window.append(turn)
    return rows + rows_of(seat, window)


def _latest(seat: Seat, head: list[Turn], body: Sequence[Turn], template: ChatTemplate, room: int) -> list[Turn]:
    """The head and the latest turns, as context alone; nothing if even what the seat is to answer does not fit."""
    best: list[Turn] = []
    for start in _answerable(seat, body):
        window = head + [replace(turn, tokens=None) for turn in body[start:]]
        if len(template.prompt(seat, window)) > (_KEPT * room if best else room):
            break
        best = window
    return best


def _answerable(seat: Seat, body: Sequence[Turn]) -> Iterator[int]:
    """From the last to the first, the places at which the seat begins to listen."""
    for at in reversed(range(len(body))):
        if body[at].speaker is not seat and (at == 0 or body[at - 1].speaker is seat):
            yield at


def _with_calls(turn: Turn) -> str:
    calls = (f"[calls {call.name} with {call.arguments}]" for call in turn.tool_calls)
    return "\n".join(filter(None, (turn.text, *calls)))
