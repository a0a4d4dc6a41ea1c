"""Prompts from a model's own chat template, with its earlier samples spliced in as the ids it sampled.

Nothing here knows a model family: what a template can do is found by rendering it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sparring.rollout.conversation import Seat, Turn
from sparring.rollout.encoding import SLOT, Encoder
from sparring.rollout.messages import Message, messages_for
from sparring.rollout.reasoning import ReasoningTags

_SLOTS = re.compile(f"{SLOT}([0-9]+){SLOT}")
_PROBE = f"{SLOT}0{SLOT}"


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    reasoning: str


class ChatTemplate:
    def __init__(
        self,
        tokenizer: Any,
        *,
        stop_ids: Iterable[int] = (),
        options: Mapping[str, Any] | None = None,
        tags: ReasoningTags | None = None,
    ) -> None:
        """`options` are the template's own variables, such as `enable_thinking`."""
        self._tokenizer = tokenizer
        self._options = dict(options or {})
        self._tags = tags or ReasoningTags()
        self.encoder = Encoder(tokenizer, tokenizer.get_chat_template())
        self._system_role = self._shows([("system", _PROBE), ("user", "a")])
        self._tool_role = self._shows([("user", "a"), ("assistant", "b"), ("tool", _PROBE)])
        self._opens_reasoning = self._tags.left_open(self._render([("user", _PROBE)]).rpartition(_PROBE)[2])
        self.end_of_turn = self._find_end_of_turn()
        self.stop_ids = frozenset({self.end_of_turn, tokenizer.eos_token_id, *stop_ids} - {None})

    def prompt(self, seat: Seat, turns: Iterable[Turn]) -> tuple[int, ...]:
        """The ids that ask `seat` for its next turn."""
        messages = messages_for(seat, turns, system_role=self._system_role, tool_role=self._tool_role)
        replies = [self._reply_ids(message) for message in messages]
        rendered = self._render(
            [
                (message.role, self.encoder.guard(message.content) if reply is None else f"{SLOT}{i}{SLOT}")
                for i, (message, reply) in enumerate(zip(messages, replies, strict=True))
            ]
        )
        ids: list[int] = []
        for i, piece in enumerate(_SLOTS.split(rendered)):
            ids += (replies[int(piece)] or ()) if i % 2 else self.encoder.encode(piece)
        return tuple(ids)

    def read(self, sampled: Sequence[int]) -> Reading:
        """What a sample says to the other seat, and what it keeps to itself."""
        reasoning, text = self._tags.split(self.encoder.decode(self._body(sampled)), opened=self._opens_reasoning)
        return Reading(text, reasoning)

    def write(self, text: str) -> tuple[int, ...]:
        """The ids that a model would sample to say `text` and end its turn."""
        closing = self.encoder.encode(self._tags.close) if self._opens_reasoning else ()
        return (*closing, *self.encoder.encode(self.encoder.guard(text)), self.end_of_turn)

    def _body(self, sampled: Sequence[int]) -> tuple[int, ...]:
        """A sample without its terminator. The template supplies exactly one, whatever the engine returned."""
        end = len(sampled)
        while end and sampled[end - 1] in self.stop_ids:
            end -= 1
        return tuple(sampled[:end])

    def _reply_ids(self, message: Message) -> tuple[int, ...] | None:
        """The sampled ids that stand for an earlier turn in the history, which holds no reasoning."""
        if message.sampled is None:
            return None
        body = self._body(message.sampled)
        if self.encoder.decode(body).strip() == message.content:
            return body
        for start in range(len(body), -1, -1):
            tail = self.encoder.decode(body[start:])
            if tail.strip() == message.content:
                return body[start:]
            if self._tags.close in tail:
                break
        return None  # one token straddles the tag and the reply; the reply is context only, in a row of its own

    def _render(self, messages: Sequence[tuple[str, str]], *, asking: bool = True) -> str:
        chat = [{"role": role, "content": content} for role, content in messages]
        return str(
            self._tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=asking, **self._options)
        )

    def _shows(self, messages: Sequence[tuple[str, str]]) -> bool:
        try:
            return _PROBE in self._render(messages)
        except Exception:  # a template refuses a role by raising, or by tripping over a field that it expected
            return False

    def _find_end_of_turn(self) -> int:
        """The marker that follows an assistant's words. It need not be the tokenizer's EOS."""
        after = self._render([("user", "a"), ("assistant", _PROBE)], asking=False).rpartition(_PROBE)[2]
        closing = self.encoder.encode(after.lstrip())
        found = closing[0] if closing and closing[0] in self.encoder.marker_ids else self._tokenizer.eos_token_id
        if found is None:
            raise ValueError("its chat template ends a turn with no special token, and its tokenizer has no EOS")
        return int(found)
