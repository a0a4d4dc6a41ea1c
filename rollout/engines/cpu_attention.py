"""One attention call a layer for SGLang's `torch_native` back end, which otherwise makes one for each request."""

from collections.abc import Callable
from typing import Any

import torch

_MAX_SCORES = 2**22  # padded query-key pairs; past this the padding costs more than the loop


def attend(
    query: torch.Tensor,
    keys: torch.Tensor,
    values: torch.Tensor,
    slots: torch.Tensor,
    lengths: torch.Tensor,
    fresh: torch.Tensor,
    scale: float | None,
) -> torch.Tensor:
    """Causal attention for the last `fresh[i]` of the `lengths[i]` tokens whose cache slots are `slots[i]`.

    `query` and the result are (tokens, heads, width), one request after another; the caches are (slots, heads, width).
    """
    requests, span = slots.shape
    shared, width = keys.shape[1:]
    places, steps = torch.arange(span), torch.arange(int(fresh.max()))
    slots = torch.where(places < lengths[:, None], slots, slots[:, :1]).flatten()  # a stale slot may hold anything
    real = steps < fresh[:, None]
    padded = query.new_zeros(requests, len(steps), *query.shape[1:])
    padded[real] = query
    # Query heads that share a key head become extra query rows, so that no key is copied for them.
    group = query.shape[1] // shared
    rows = padded.view(requests, len(steps), shared, group, width).transpose(1, 2).flatten(2, 3)
    reach = ((lengths - fresh)[:, None] + steps).repeat_interleave(group, dim=1)
    result = torch.nn.functional.scaled_dot_product_attention(
        rows,
        keys.index_select(0, slots).view(requests, span, shared, -1).transpose(1, 2),
        values.index_select(0, slots).view(requests, span, shared, -1).transpose(1, 2),
        attn_mask=(places <= reach[:, :, None])[:, None],
        scale=scale,
    )
    return torch.unflatten(result, 2, (len(steps), group)).transpose(1, 2).flatten(2, 3)[real]


def batch_attention(backend: Any) -> None:
    backend._run_sdpa_forward_decode = _batched(backend._run_sdpa_forward_decode, decoding=True)
    backend._run_sdpa_forward_extend = _batched(backend._run_sdpa_forward_extend, decoding=False)


def _batched(original: Callable[..., Any], *, decoding: bool) -> Callable[..., Any]:
    def run(backend: Any, *args: Any, **options: Any) -> Any:
        query, output, keys, values, table, requests, lengths = args[:7]
        fresh = torch.ones_like(lengths) if decoding else args[8]
        span = int(lengths.max())
        ordinary = (
            (decoding or options["causal"])
            and not options["is_cross_attn"]
            and args[-1] is None  # no encoder
            and options["sliding_window_size"] is None
            and query.dtype == keys.dtype
        )
        if not ordinary or len(lengths) * int(fresh.max()) * span > _MAX_SCORES:
            return original(backend, *args, **options)
        return output.copy_(attend(query, keys, values, table[requests, :span], lengths, fresh, options["scaling"]))

    return run
