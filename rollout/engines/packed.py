"""Runs a `transformers` model on packed tokens. Whether a model can is found by trying, with no list of families."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import AttentionInterface

from sparring.rollout.engines.ragged import Layout
from sparring.rollout.prefixes import Pack

_NAME = "sparring_packed"
_PROBE = ((3, 4, 5, 6, 7, 8, 9), (3, 4, 10, 11, 12), (13, 14, 15))
_TOLERANCE = {torch.float32: 1e-4}  # of the largest output; half precision has `_COARSE`
_COARSE = 0.04

Keep = Callable[[torch.nn.Module, torch.Tensor, torch.Tensor], tuple[torch.Tensor, torch.Tensor]]
"""Stores a layer's fresh keys and values, and returns those of all slots."""


class Packing:
    """What the attention layers are told of a pass. Not a dataclass, which FSDP would copy."""

    def __init__(self, layout: Layout, keep: Keep | None = None) -> None:
        self.layout, self.keep = layout, keep
        self.windows: set[int | None] = set()


def model_inputs(pack: Pack, device: torch.device | str, keep: Keep | None = None) -> dict[str, Any]:
    paths, fresh = zip(*((path, new) for path, new in zip(pack.paths, pack.fresh, strict=True) if new), strict=True)
    return {
        "input_ids": torch.tensor([pack.ids], device=device),
        "position_ids": torch.tensor([pack.positions], device=device),
        "packing": Packing(Layout.of(paths, fresh, device), keep),
    }


def switch_to_packed(model: Any) -> None:
    model.config.get_text_config()._attn_implementation = _NAME


def can_pack(model: Any) -> bool:
    """Whether packed tokens give what each sequence gives alone: not where more than attention mixes tokens."""
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ())
    # These rotate a token by the length of the whole batch. A short probe would notice neither them nor chunks.
    stretches = any(kind in str(getattr(config, "rope_parameters", "")) for kind in ("dynamic", "longrope"))
    if config._attn_implementation != "sdpa" or stretches or kinds - {"full_attention", "sliding_attention"}:
        return False
    pack, was_training = Pack.of(_PROBE), model.training
    packed = model_inputs(pack, model.device)
    try:
        with torch.no_grad():
            alone = [_outputs(model.eval(), input_ids=torch.tensor([ids], device=model.device)) for ids in _PROBE]
            switch_to_packed(model)
            together = _outputs(model, **packed)
    except Exception:  # a model that knows nothing of packing may fail in any way
        return False
    finally:
        config._attn_implementation = "sdpa"
        model.train(was_training)
    windows, expected = packed["packing"].windows, torch.cat(alone)
    slides = getattr(config, "sliding_window", None) and (not kinds or "sliding_attention" in kinds)
    gap = (together[[place for path in pack.paths for place in path]] - expected).abs().max()
    close = gap <= _TOLERANCE.get(model.dtype, _COARSE) * expected.abs().max()
    return bool(close and windows and (any(windows) or not slides))


def _outputs(model: Any, **inputs: Any) -> torch.Tensor:
    """Hidden states, since a new critic's own outputs are all zero."""
    states: torch.Tensor = model(**inputs, use_cache=False, output_hidden_states=True).hidden_states[-1]
    return states[0].float()


def _attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    *,
    packing: Packing,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    if mask is not None or others.get("s_aux") is not None or others.get("dropout"):
        raise NotImplementedError("packed attention takes no mask, sinks or dropout")
    packing.windows.add(sliding_window)
    query, key, value = (states.squeeze(0).transpose(0, 1) for states in (query, key, value))
    if packing.keep is not None:
        key, value = packing.keep(module, key, value)
    return packing.layout.attend(query, key, value, scaling, sliding_window)[None], None


AttentionInterface.register(_NAME, _attention)
