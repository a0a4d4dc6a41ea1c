"""Token ids for rendered prompts, such that what a player typed can never become a control token."""

import json
import re
from functools import cached_property, lru_cache
from typing import Any

# Unicode noncharacters: reserved for a program's own use, so removing them from a player's text loses nothing.
GUARD = "\ufdd0"
SLOT = "\ufdd1"
_UNUSABLE = re.compile(f"[{GUARD}{SLOT}\ud800-\udfff]")


class Encoder:
    """Wraps a Hugging Face tokenizer.

    A *marker* is a special token, or an added token that the chat template writes (such as `<think>`).
    `guard` breaks up the markers in a message before it is rendered; `encode` then spells them as ordinary text.
    """

    def __init__(self, tokenizer: Any, template_source: str) -> None:
        self._tokenizer = tokenizer
        self.markers: dict[str, int] = {
            token.content: token_id
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if len(token.content.strip()) > 1 and (token.special or token.content in template_source)
        }
        self.marker_ids = frozenset(self.markers.values())
        choices = "|".join(map(re.escape, sorted(self.markers, key=len, reverse=True))) or "(?!)"
        self._marker = re.compile(f"({choices})")
        self._marker_start = re.compile(f"(?=(?:{choices}))(.)", re.DOTALL)
        self.encode = lru_cache(maxsize=4096)(self._encode)

    def guard(self, text: str) -> str:
        return self._marker_start.sub(rf"\1{GUARD}", _UNUSABLE.sub("\ufffd", text))

    def decode(self, ids: tuple[int, ...]) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=False, clean_up_tokenization_spaces=False))

    def _encode(self, text: str) -> tuple[int, ...]:
        if GUARD not in text:
            return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))
        ids: list[int] = []
        for piece in self._marker.split(text):
            ids += [self.markers[piece]] if piece in self.markers else self._spell(piece.replace(GUARD, ""))
        return tuple(ids)

    def _spell(self, text: str) -> list[int]:
        ids: list[int] = self._plain.encode(text, add_special_tokens=False).ids
        if len(text) > 1 and self.marker_ids.intersection(ids):  # the vocabulary itself holds a marker as a piece
            return self._spell(text[: len(text) // 2]) + self._spell(text[len(text) // 2 :])
        return ids

    @cached_property
    def _plain(self) -> Any:
        """The tokenizer without its added tokens. `split_special_tokens` would leave `<think>` whole."""
        backend = self._tokenizer.backend_tokenizer
        spec = json.loads(backend.to_str()) | {"added_tokens": [], "truncation": None, "padding": None}
        return type(backend).from_str(json.dumps(spec))
