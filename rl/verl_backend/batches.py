"""Rows as the tensors that verl's workers take."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import torch
from verl.utils import tensordict_utils

from sparring.rl.specs import Example
from sparring.rollout.rows import Row

_FILLER = Row(ids=(0, 0), mask=(0, 0))


def share(examples: Sequence[Example], rank: int, ranks: int, token_budget: int) -> tuple[list[int | None], int]:
    """This rank's examples by index, and its micro-batch size.

    Every rank must run as many micro-batches, all full, so None marks a filler that carries no loss. Rows go
    longest first, which keeps those of a micro-batch alike in length and so keeps padding small.
    """
    order = sorted(range(len(examples)), key=lambda i: -len(examples[i].row.ids))
    most = ceil(len(order) / ranks)
    micro_batches = ceil(most / max(1, token_budget // len(examples[order[0]].row.ids)))
    size = ceil(most / micro_batches)
    mine: list[int | None] = list(order[rank::ranks])
    return mine + [None] * (size * micro_batches - len(mine)), size


def to_batch(examples: Sequence[Example], places: Sequence[int | None], **settings: Any) -> Any:
    """verl wants a prompt and a response. All but a row's first token is the response, and the mask does the rest."""
    names = examples[0].columns.keys()
    chosen = [Example(_FILLER, dict.fromkeys(names, ())) if i is None else examples[i] for i in places]
    ids = [torch.tensor(example.row.ids) for example in chosen]
    masks = [torch.tensor(example.row.mask) for example in chosen]
    tensors = {
        "input_ids": ids,
        "position_ids": [torch.arange(len(row)) for row in ids],
        "prompts": [row[:1] for row in ids],
        "responses": [row[1:] for row in ids],
        "loss_mask": masks,
        "response_mask": [mask[1:] for mask in masks],
    }
    for name in names:
        tensors[name] = [_spread(e.columns[name], mask[1:]) for e, mask in zip(chosen, masks, strict=True)]
    nested = {name: jagged(rows) for name, rows in tensors.items()}
    return tensordict_utils.get_tensordict(nested, {"global_batch_size": len(examples), **settings})


def at_trained_tokens(output: torch.Tensor, row: Row) -> tuple[float, ...]:
    """A model's output at position i is about the token at i + 1."""
    return tuple(output[:-1][torch.tensor(row.mask[1:], dtype=torch.bool)].tolist())


def jagged(rows: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.nested.as_nested_tensor(list(rows), layout=torch.jagged)


def _spread(values: Sequence[float], mask: torch.Tensor) -> torch.Tensor:
    spread = torch.zeros(len(mask))
    spread[mask.bool()] = torch.tensor(values, dtype=torch.float32)
    return spread
