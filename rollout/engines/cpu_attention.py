"""Few attention calls a layer for SGLang's `torch_native` back end, which otherwise makes one for each request."""

from typing import Any

from sparring.rollout.engines.ragged import Layout


def batch_attention(backend: Any) -> None:
    begin = backend.init_forward_metadata

    def begin_pass(self: Any, batch: Any) -> None:
        self.layout = None
        begin(self, batch)

    backend.init_forward_metadata = begin_pass
    backend._run_sdpa_forward_decode = _batched(backend._run_sdpa_forward_decode, decoding=True)
    backend._run_sdpa_forward_extend = _batched(backend._run_sdpa_forward_extend, decoding=False)


def _batched(original: Any, *, decoding: bool) -> Any:
    def run(backend: Any, *args: Any, **options: Any) -> Any:
        query, output, keys, values, table, requests, lengths = args[:7]
        ordinary = (
            (decoding or options["causal"])
            and not options["is_cross_attn"]
            and args[-1] is None  # no encoder
            and options["sliding_window_size"] is None
            and query.dtype == keys.dtype
        )
        if not ordinary:
            return original(backend, *args, **options)
        if backend.layout is None:
            fresh = [1] * len(lengths) if decoding else args[8].tolist()
            backend.layout = Layout(table[requests, : int(lengths.max())], lengths.tolist(), fresh)
        return output.copy_(backend.layout.attend(query, keys, values, options["scaling"]))

    return run
