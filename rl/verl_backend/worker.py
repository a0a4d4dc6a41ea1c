"""One rank of the learners. It holds every seat's models by name, since only one seat trains at a time."""

import ctypes
import gc
import re
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
import torch
from verl.single_controller.base import Worker
from verl.utils import tensordict_utils
from verl.utils.device import get_torch_device

from sparring.rl.specs import Example, LossSpec, ModelSpec
from sparring.rl.verl_backend.batches import at_trained_tokens, to_batch
from sparring.rl.verl_backend.losses import Loss
from sparring.rl.verl_backend.micro_batches import packed_share, padded_share
from sparring.rl.verl_backend.models import build_model
from sparring.rl.verl_backend.unpickling import tensors_only
from sparring.rl.verl_backend.weights import Weights, buckets, named_weights, write_model
from sparring.rollout.engines import collective
from sparring.rollout.engines.base import TensorInfo, WeightGroup
from sparring.rollout.engines.cpu_linear import use_fast_linear
from sparring.rollout.shipping import borrowed, delivered

_BUCKET_BYTES = 2**29


class LearnerWorker(Worker):
    def __init__(self, device: str) -> None:
        super().__init__()
        if device == "cpu":
            use_fast_linear()
        self._backend = "gloo" if device == "cpu" else "cpu:gloo,cuda:nccl"
        self._listener: socket.socket | None = None
        if self.world_size == 1:
            self._form_group(torch.distributed.HashStore())
        self._models: dict[str, Any] = {}
        self._specs: dict[str, ModelSpec] = {}
        self._files: dict[str, ExitStack] = {}
        self._groups: dict[str, Any] = {}
        self._buckets: Iterator[list[tuple[str, torch.Tensor]]] | None = None
        self._bucket: list[tuple[str, torch.Tensor]] = []

    def meet(self, place: tuple[str, int]) -> None:
        """Joins the other ranks at rank 0's `open_port`. The port that verl chose may have been taken since."""
        self._form_group(collective.meet(*place, self.world_size, self._listener))

    def build(self, name: str, spec: ModelSpec) -> None:
        self._files[name] = ExitStack()
        spec = replace(spec, path=self._files[name].enter_context(borrowed(spec.path)))
        self._models[name], self._specs[name] = build_model(spec), spec

    def packs(self, name: str) -> bool:
        return bool(getattr(self._models[name].engine, "packs", False))

    def drop(self, name: str) -> None:
        del self._models[name], self._specs[name]
        self._files.pop(name).close()
        gc.collect()
        get_torch_device().empty_cache()
        if sys.platform == "linux":  # freed tensors otherwise stay with the C allocator
            getattr(ctypes.CDLL(None), "malloc_trim", int)(0)

    def move(self, name: str, to_device: bool) -> None:
        if not self._specs[name].offload:
            self._models[name].to("device" if to_device else "cpu")

    def save(self, name: str, folder: str) -> None:
        with delivered(folder) as own:
            self._models[name].save_checkpoint(own)

    def restore(self, name: str, folder: str) -> None:
        with borrowed(folder, re.compile(rf"_rank_{self.rank}\.pt$").search) as own, tensors_only():
            self._models[name].load_checkpoint(own)

    def score(
        self, name: str, examples: Sequence[Example], temperature: float, base_only: bool
    ) -> dict[int, tuple[float, ...]]:
        """This rank's share of the log-probs, or of a critic's values, at the trained tokens."""
        places, batch = self._share(name, examples, temperature, compute_loss=False, no_lora_adapter=base_only)
        output = self._models[name].infer_batch(batch)["values" if self._specs[name].role == "critic" else "log_probs"]
        self._models[name].engine.module.reshard()  # with no backward pass, FSDP leaves the root's weights gathered
        rows = zip(places, output.unbind(), strict=True)
        return {i: at_trained_tokens(values, examples[i].row) for i, values in rows if i is not None}

    def train(self, name: str, examples: Sequence[Example], spec: LossSpec) -> dict[str, float]:
        """One optimizer step. `loss` and `grad_norm` are for the whole batch; the rest are this rank's sums."""
        loss = Loss(spec)
        self._models[name].set_loss_fn(loss)
        settings = {"calculate_entropy": spec.entropy > 0, "update_lr_scheduler": True}
        _, batch = self._share(name, examples, spec.temperature, **settings)
        metrics = tensordict_utils.get(self._models[name].train_batch(batch), "metrics")
        get_torch_device().empty_cache()
        return {"loss": metrics["loss"], "grad_norm": metrics["grad_norm"], **loss.tally}

    def export(self, name: str, folder: str) -> None:
        spec = self._specs[name]
        if self.rank == 0:
            with delivered(folder) as own:
                write_model(self._weights(name), Path(spec.path), Path(own), spec.dtype)
        else:
            for _ in self._weights(name):
                pass

    def open_port(self) -> tuple[str, int]:
        host = ray.util.get_node_ip_address().strip("[]")
        self._listener = collective.listen(host)
        return host, self._listener.getsockname()[1]

    def join_group(self, group: WeightGroup) -> None:
        self._groups[group.name] = collective.join(group, 0, self._listener)

    def gather_bucket(self, name: str) -> list[TensorInfo]:
        """Gathers the next part of the weights and describes it; empty once they are all through."""
        self._buckets = self._buckets or buckets(self._weights(name), _BUCKET_BYTES)
        self._bucket = next(self._buckets, [])
        if not self._bucket:
            self._buckets = None
        return [TensorInfo(key, self._specs[name].dtype, tuple(tensor.shape)) for key, tensor in self._bucket]

    def send_bucket(self, group: WeightGroup) -> None:
        for _, tensor in self._bucket:
            torch.distributed.broadcast(tensor, src=0, group=self._groups[group.name])

    def _form_group(self, store: Any) -> None:
        torch.distributed.init_process_group(self._backend, store=store, rank=self.rank, world_size=self.world_size)

    def _weights(self, name: str) -> Weights:
        return named_weights(self._models[name].engine, getattr(torch, self._specs[name].dtype))

    def _share(
        self, name: str, examples: Sequence[Example], temperature: float, **settings: Any
    ) -> tuple[list[int | None], Any]:
        share = packed_share if self.packs(name) else padded_share
        rows, budget = [example.row.ids for example in examples], self._specs[name].micro_batch_tokens
        places, size = share(rows, self.rank, self.world_size, budget)
        return places, to_batch(examples, places, temperature=temperature, micro_batch_size_per_gpu=size, **settings)
