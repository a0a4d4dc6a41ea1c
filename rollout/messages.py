"""A conversation from one seat's side: its own turns are the assistant's, and all that it hears is the user's."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sparring.rollout.conversation import Seat, Turn, Voice

# Many templates demand strict alternation that starts with the user, and drop a system message that stands alone.
OPEN = "Begin."
GO_ON = "Go on."


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str
    sampled: tuple[int, ...] | None = None  # the ids behind the seat's own turn, where a model sampled it


def messages_for(seat: Seat, turns: Iterable[Turn], *, system_role: bool, tool_role: bool) -> list[Message]:
    """Alternating messages that end with something to answer. A role that the model lacks is folded into `user`."""
    messages: list[Message] = []
    for turn in turns:
        if turn.speaker is seat and turn.visible_to:
            _give_the_floor(messages)
            messages.append(Message("assistant", turn.own_words, turn.tokens.sampled if turn.tokens else None))
        elif seat in turn.visible_to:
            heading = all(message.role == "system" for message in messages)
            if turn.speaker is Voice.SYSTEM and system_role and heading:
                _hear(messages, "system", turn.text)
            else:
                _hear(messages, "tool" if turn.speaker is Voice.TOOL and tool_role else "user", turn.text)
    _give_the_floor(messages)
    return messages


def _hear(messages: list[Message], role: str, text: str) -> None:
    if messages and messages[-1].role == role != "tool":
        messages[-1] = replace(messages[-1], content=f"{messages[-1].content}\n{text}")
    else:
        messages.append(Message(role, text))


def _give_the_floor(messages: list[Message]) -> None:
    if not messages or messages[-1].role == "system":
        messages.append(Message("user", OPEN))
    elif messages[-1].role == "assistant":
        messages.append(Message("user", GO_ON))
