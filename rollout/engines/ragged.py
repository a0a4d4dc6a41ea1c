"""Causal attention over sequences of unlike length that may share their beginnings.

Each token's key and value lie in a *slot*. A sequence is a list of slots, of which only the last few are *fresh*: they
have queries in this pass. The rest were computed earlier, or belong to another sequence of the same pass.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention

_MAX_SCORES = 2**20  # padded query-key pairs in one call
_PADDING = 1.5  # how many times its real pairs a call may hold,
_CHEAP = 2**13  # beyond this many, which cost less than another call


class Layout:
    """Who attends to whom in one forward pass. Row `i` of `slots` is read up to `lengths[i]`."""

    def __init__(self, slots: torch.Tensor, lengths: Sequence[int], fresh: Sequence[int]) -> None:
        self._blocks = [_Block(slots[rows], lengths[rows], fresh[rows]) for rows in _neighbours(lengths, fresh)]

    @classmethod
    def of(cls, paths: Sequence[Sequence[int]], fresh: Sequence[int], device: torch.device | str) -> "Layout":
        slots = np.zeros((len(paths), max(map(len, paths))), dtype=np.int64)
        for row, path in zip(slots, paths, strict=True):
            row[: len(path)] = path
        return cls(torch.from_numpy(slots).to(device), [*map(len, paths)], fresh)

    def attend(
        self,
        query: torch.Tensor,
        keys: torch.Tensor,
        values: torch.Tensor,
        scale: float | None,
        window: int | None = None,
    ) -> torch.Tensor:
        """`query` and the result are (fresh tokens, heads, width), in order; the others are (slots, heads, width)."""
        if len(self._blocks) == 1:
            return self._blocks[0].attend(query, keys, values, scale, window)
        parts = zip(self._blocks, query.split([block.queries for block in self._blocks]), strict=True)
        return torch.cat([block.attend(own, keys, values, scale, window) for block, own in parts])


def _neighbours(lengths: Sequence[int], fresh: Sequence[int]) -> Iterator[slice]:
    """Runs of sequences that are worth padding to one shape."""
    start = span = steps = real = 0
    for at, (length, new) in enumerate(zip(lengths, fresh, strict=True)):
        span, steps, real = max(span, length), max(steps, new), real + length * new
        if at > start and (at + 1 - start) * span * steps > min(_MAX_SCORES, _PADDING * real + _CHEAP):
            yield slice(start, at)
            start, span, steps, real = at, length, new, length * new
    yield slice(start, len(lengths))


class _Block:
    """Sequences in one attention call. Its indices and masks serve every layer."""

    def __init__(self, slots: torch.Tensor, lengths: Sequence[int], fresh: Sequence[int]) -> None:
        self.queries = sum(fresh)
        self._count, self._span, self._steps = len(lengths), max(lengths), max(fresh)
        ends, new = (torch.tensor(numbers, device=slots.device)[:, None] for numbers in (lengths, fresh))
        places, steps = (torch.arange(count, device=slots.device) for count in (self._span, self._steps))
        self._slots = torch.where(places < ends, slots[:, : self._span], slots[:, :1]).flatten()  # others may be NaN
        self._real = self._sources = None
        if self.queries < self._count * self._steps:  # padding repeats a sequence's last query
            self._real = (steps < new).flatten().nonzero()[:, 0]
            self._sources = (new.cumsum(0) - new + steps.minimum(new - 1)).flatten()
        reach = (ends - new + steps).minimum(ends - 1)

        @cache
        def mask(group: int, window: int | None, dtype: torch.dtype) -> torch.Tensor:
            last = reach.repeat_interleave(group, dim=1)[:, None, :, None]
            hidden = (places > last) | (places <= last - (window or len(places)))
            return torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -torch.inf)

        self._mask = mask

    def attend(
        self, query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float | None, window: int | None
    ) -> torch.Tensor:
        count, span, steps, shared = self._count, self._span, self._steps, keys.shape[1]
        group = query.shape[1] // shared
        keys, values = (
            held.index_select(0, self._slots).view(count, span, shared, -1).transpose(1, 2) for held in (keys, values)
        )
        if steps * span > _MAX_SCORES:  # a long one alone, whose mask would outweigh a copy of its keys
            keys, values = (held.repeat_interleave(group, dim=1) for held in (keys, values))
            plain = steps == span <= (window or span)
            mask = None if plain else self._mask(1, window, values.dtype)
            result = scaled_dot_product_attention(
                query.transpose(0, 1)[None], keys, values, mask, is_causal=plain, scale=scale
            )
            return result[0].transpose(0, 1)
        padded = query if self._sources is None else query.index_select(0, self._sources)
        # Query heads that share a key head become extra query rows, so that no key is copied for them.
        rows = padded.reshape(count, steps, shared, group, -1).transpose(1, 2).flatten(2, 3)
        result = scaled_dot_product_attention(rows, keys, values, self._mask(group, window, values.dtype), scale=scale)
        result = torch.unflatten(result, 2, (steps, group)).transpose(1, 2).reshape(count * steps, shared * group, -1)
        return result if self._real is None else result.index_select(0, self._real)
