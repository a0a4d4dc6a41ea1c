"""A policy's weights under their Hugging Face names. Every rank must drain these iterators together."""

import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import save_torch_state_dict
from torch.distributed.tensor import DTensor
from verl.utils.device import get_device_id

from sparring.rollout.models import DESCRIPTIONS

Weights = Iterator[tuple[str, torch.Tensor]]


def named_weights(engine: Any, dtype: torch.dtype) -> Weights:
    tied = getattr(engine.model_config.hf_config, "tie_word_embeddings", False)
    weights = _merged_lora(engine) if engine.model_config.lora_rank else engine.get_per_tensor_param()[0]
    for name, tensor in weights:
        if not (tied and name == "lm_head.weight"):
            yield name, tensor.detach().to(dtype).contiguous()


def buckets(weights: Weights, limit: int) -> Iterator[list[tuple[str, torch.Tensor]]]:
    """Groups of about `limit` bytes, so that no rank ever holds a whole gathered model."""
    bucket: list[tuple[str, torch.Tensor]] = []
    size = 0
    for name, tensor in weights:
        bucket.append((name, tensor))
        size += tensor.nbytes
        if size >= limit:
            yield bucket
            bucket, size = [], 0
    if bucket:
        yield bucket


def write_model(weights: Iterable[tuple[str, torch.Tensor]], source: Path, folder: Path, dtype: str) -> None:
    """A folder that plain `transformers` loads: these weights, with the config and tokenizer of `source`."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in (file for pattern in DESCRIPTIONS for file in source.glob(pattern)):
        if not file.name.endswith(".index.json"):
            shutil.copyfile(file, folder / file.name)
    config = json.loads((source / "config.json").read_bytes())
    config.pop("torch_dtype", None)
    (folder / "config.json").write_text(json.dumps(config | {"dtype": dtype}, indent=2), encoding="utf-8")
    # A gathered tensor may be a view of a padded buffer, which safetensors refuses.
    save_torch_state_dict({name: tensor.to("cpu", copy=True) for name, tensor in weights}, folder)


def _merged_lora(engine: Any) -> Weights:
    """verl's own merge returns bfloat16, which rounds a small update away."""
    state = engine.module.state_dict()
    scale = engine.model_config.lora_alpha / engine.model_config.lora_rank

    def whole(name: str) -> torch.Tensor:
        tensor: torch.Tensor = state[name].to(get_device_id())
        return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor

    for name in state:
        if ".lora_" in name:
            continue
        tensor = whole(name)
        layer = name.removesuffix(".base_layer.weight")
        if layer != name:
            update = scale * whole(f"{layer}.lora_B.default.weight") @ whole(f"{layer}.lora_A.default.weight")
            transposed = engine.module.get_submodule(layer).fan_in_fan_out
            tensor = tensor + (update.T if transposed else update)
        yield name.removeprefix("base_model.model.").replace(".base_layer.", "."), tensor
