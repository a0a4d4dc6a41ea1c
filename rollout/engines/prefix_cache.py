"""The keys and values of the `transformers` engine: a slot for each distinct prefix, kept from turn to turn."""

from collections.abc import Sequence

import torch

_ROOT = -1


class PrefixCache:
    """Beyond `budget` bytes, the prefixes unused for longest make room. Those in use are kept whatever they take."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._slots: dict[tuple[int, int], int] = {}  # by the slot before it and its token
        self._last_used: list[int] = []
        self._free: list[int] = []
        self._clock = 0
        self._layers: dict[torch.nn.Module, list[torch.Tensor]] = {}

    def extend(self, path: list[int], ids: Sequence[int]) -> int:
        """Appends the slots of `ids` to `path`, and says how many of them, the last ones, are still to be filled."""
        known = len(self._slots)
        for token in ids:
            key = (path[-1] if path else _ROOT, token)
            if key not in self._slots:
                self._slots[key] = self._free.pop() if self._free else self._new_slot()
            path.append(self._slots[key])
        return len(self._slots) - known

    def write(
        self, slots: torch.Tensor, layer: torch.nn.Module, keys: torch.Tensor, values: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        held = self._layers.setdefault(layer, [keys[:0], values[:0]])
        for at, fresh in enumerate((keys, values)):
            if len(held[at]) < len(self._last_used):
                old, held[at] = held[at], fresh.new_empty(len(self._last_used) * 3 // 2, *fresh.shape[1:])
                held[at][: len(old)] = old
            held[at].index_copy_(0, slots, fresh)
        return held[0], held[1]

    def release(self, path: Sequence[int]) -> None:
        """A prefix counts as used whenever a longer one is, so it never goes before that one."""
        self._clock += 1
        for slot in path:
            self._last_used[slot] = self._clock

    def trim(self, in_use: Sequence[Sequence[int]]) -> None:
        each = sum(held[0].nbytes for layer in self._layers.values() for held in layer)
        if len(self._slots) * each <= self._budget:
            return
        cutoff = self._clock
        for path in in_use:
            self.release(path)
        newest_first = sorted((self._last_used[slot] for slot in self._slots.values()), reverse=True)
        cutoff = min(cutoff, newest_first[self._budget // each * 3 // 4])
        self._free += [slot for slot in self._slots.values() if self._last_used[slot] <= cutoff]
        self._slots = {key: slot for key, slot in self._slots.items() if self._last_used[slot] > cutoff}

    def _new_slot(self) -> int:
        self._last_used.append(0)
        return len(self._last_used) - 1
