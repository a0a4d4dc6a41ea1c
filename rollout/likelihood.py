"""The likelihood of given tokens under a local model, by a plain `transformers` forward pass."""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from sparring.rollout.rows import Row


@contextmanager
def surprisal(
    folder: Path, device: str = "cpu", dtype: str = "float32", trusted: bool = False
) -> Iterator[Callable[[Row], float]]:
    """Yields a function from a row to the negative log-likelihood, in nats, of its trained tokens."""
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, dtype), trust_remote_code=trusted)
    model = model.to(device).eval()
    selects = "logits_to_keep" in inspect.signature(model.forward).parameters

    @torch.inference_mode()
    def nats(row: Row) -> float:
        ids = torch.tensor(row.ids, device=device)
        before = torch.tensor(row.mask[1:], device=device).nonzero()[:, 0]
        if selects:  # the logits of a whole row can outweigh the model
            logits = model(ids[None], use_cache=False, logits_to_keep=before).logits[0]
        else:
            logits = model(ids[None], use_cache=False).logits[0, before]
        return float(torch.nn.functional.cross_entropy(logits.float(), ids[before + 1], reduction="sum"))

    try:
        yield nats
    finally:
        model = None  # the caller may still hold `nats`, and the engines need the memory
        gc.collect()
        if device != "cpu":
            torch.cuda.empty_cache()
