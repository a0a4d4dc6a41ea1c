"""Token ids for rendered prompts, such that what a player typed can never become a control token."""

import json
import re
from functools import cached_property, lru_cache
from typing import Any

# Unicode noncharacters: reserved for a program's own use, so removing them from a player's text loses nothing.
GUARD = "\ufdd0"
SLOT = "\ufdd1"
_UNUSABLE = re.compile(f"[{GUARD}{SLOT}\ud800-\udfff]")


def _plain_backend(tokenizer: Any) -> Any:
    """The Rust tokenizer, which is twice as fast without its wrapper; None where the wrapper's class adds anything."""
    from transformers import PreTrainedTokenizerFast

    methods = ("encode", "_encode_plus", "decode", "_decode")
    if any(getattr(type(tokenizer), name, None) is not getattr(PreTrainedTokenizerFast, name) for name in methods):
        return None
    tokenizer.encode("")  # each call through the wrapper turns off the padding and truncation of a saved tokenizer
    return tokenizer.backend_tokenizer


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
        self._marker = re.compile(choices)
        self._marker_start = re.compile(f"(?=(?:{choices}))(.)", re.DOTALL)
        self.encode = lru_cache(maxsize=4096)(self._encode)
        self._backend = _plain_backend(tokenizer)
        self._ids: dict[int, int] = {}  # one object for each id, which a long prompt copies much faster

    def guard(self, text: str) -> str:
        return self._marker_start.sub(rf"\1{GUARD}", _UNUSABLE.sub("\ufffd", text))

    def decode(self, ids: tuple[int, ...]) -> str:
        if self._backend:
            return str(self._backend.decode(ids, skip_special_tokens=False))
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=False, clean_up_tokenization_spaces=False))

    def encode_after(self, context: str, text: str) -> tuple[int, ...]:
        """The ids of `text` where it follows `context`. On its own, SentencePiece would put a space in front."""
        head, whole = self.encode(context), self.encode(context + text)
        return whole[len(head) :] if whole[: len(head)] == head else self.encode(text)

    def _encode(self, text: str) -> tuple[int, ...]:
        if GUARD in text:
            ids = self._encode_guarded(text)
        elif self._backend:
            ids = self._backend.encode(text, add_special_tokens=False).ids
        else:
            ids = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return tuple(map(self._ids.setdefault, ids, ids))

    def _encode_guarded(self, text: str) -> list[int]:
        twin, original_ids = self._twin
        renamed = self._marker.sub(rf"{SLOT}\g<0>", text).replace(GUARD, "")
        ids: list[int] = []
        for token_id in twin.encode(renamed, add_special_tokens=False).ids:
            ids += [original_ids[token_id]] if token_id in original_ids else self._spell(token_id)
        return ids

    def _spell(self, token_id: int) -> list[int]:
        """A piece of ordinary text; letter by letter where the vocabulary itself holds a marker as a piece."""
        if token_id not in self.marker_ids or token_id == self._tokenizer.unk_token_id:
            return [token_id]
        model = self._tokenizer.backend_tokenizer.model
        return [piece.id for letter in model.id_to_token(token_id) for piece in model.tokenize(letter)]

    @cached_property
    def _twin(self) -> tuple[Any, dict[int, int]]:
        """The tokenizer with `SLOT` before each marker's name, and the original id of each of its added tokens.

        It knows no typed marker, and spaces the template's own as the original does. `split_special_tokens` would
        leave `<think>` whole, and encoding between markers would change the whitespace beside them.
        """
        backend = self._tokenizer.backend_tokenizer
        spec = json.loads(backend.to_str()) | {"truncation": None, "padding": None}
        for token in spec["added_tokens"]:
            if token["content"] in self.markers:
                token["content"] = SLOT + token["content"]
        twin = type(backend).from_str(json.dumps(spec))
        return twin, {twin.token_to_id(token["content"]): token["id"] for token in spec["added_tokens"]}
