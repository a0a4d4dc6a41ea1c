"""Rows as the tensors that verl's workers take."""

from collections.abc import Sequence
from typing import Any

import torch
from verl.utils import tensordict_utils

from sparring.rl.specs import Example
from sparring.rollout.rows import Row

_FILLER = Row(ids=(0, 0), mask=(0, 0))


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
