"""An engine on plain `transformers`. Requests that wait together are decoded together, each from its own seed."""

import asyncio
import random
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from inspect import signature
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from sparring.rollout.engines import collective
from sparring.rollout.engines.base import EngineSpec, Request, Sample, TensorInfo, WeightGroup
from sparring.rollout.engines.cpu_linear import use_fast_linear
from sparring.rollout.engines.decoding import Job, decode_packed, decode_padded
from sparring.rollout.engines.packed import can_pack, switch_to_packed
from sparring.rollout.engines.prefix_cache import PrefixCache

_GATHER_SECONDS = 0.01  # requests sent together arrive one by one


class TransformersEngine:
    """`options` go to `from_pretrained`, except `max_batch` and `cache_mib`; with no cache, batches are padded."""

    def __init__(self, spec: EngineSpec) -> None:
        use_fast_linear()
        self._spec = spec
        self._options = {"trust_remote_code": spec.trust_remote_code, **spec.options}
        self._max_batch = self._options.pop("max_batch", 64)
        self._cache_bytes = self._options.pop("cache_mib", 1024) * 2**20
        self._thread = ThreadPoolExecutor(max_workers=1)  # all that touches the model, in order
        self._waiting: deque[Job] = deque()
        self._admitted: list[Job] = []
        self._server: asyncio.Task[None] | None = None
        self._groups: dict[str, Any] = {}
        self._model: Any = None
        self._packs: bool | None = None if self._cache_bytes else False
        self._load(spec.model)

    async def generate(self, request: Request) -> Sample:
        job = Job(request, asyncio.get_running_loop().create_future(), random.Random(request.seed))
        self._waiting.append(job)
        if self._server is None or self._server.done():
            self._server = asyncio.create_task(self._serve())
        return await job.result

    async def load_weights(self, folder: str) -> None:
        await self._run(self._load, folder)

    async def join_group(self, group: WeightGroup, first_rank: int) -> None:
        if not torch.distributed.is_initialized():
            torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
        self._groups[group.name] = await self._run(collective.join, group, first_rank)

    async def receive_weights(self, group: WeightGroup, tensors: Sequence[TensorInfo]) -> None:
        await self._run(self._receive, self._groups[group.name], tensors)

    async def flush_cache(self) -> bool:
        await self._run(self._forget)
        return True

    async def sleep(self) -> None:
        await self._run(self._forget)
        await self._run(self._model.to, "cpu")
        torch.cuda.empty_cache()

    async def wake(self) -> None:
        await self._run(self._model.to, self._spec.device)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _run(self, function: Callable[..., Any], *args: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *args)

    def _load(self, folder: str) -> None:
        self._model = None  # so that two copies are never held
        self._forget()
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, self._spec.dtype), **self._options)
        self._model = model.to(self._spec.device).eval()
        if self._packs is None:
            self._packs = "logits_to_keep" in signature(model.forward).parameters and can_pack(model)
        if self._packs:
            switch_to_packed(model)

    def _receive(self, handle: Any, tensors: Sequence[TensorInfo]) -> None:
        weights = self._model.state_dict()
        for info in tensors:
            incoming = torch.empty(info.shape, dtype=getattr(torch, info.dtype), device=self._spec.device)
            torch.distributed.broadcast(incoming, src=0, group=handle)
            weights[info.name].copy_(incoming)

    def _forget(self) -> None:
        self._cache = PrefixCache(self._cache_bytes)

    async def _serve(self) -> None:
        while self._waiting:
            seen = 0
            while seen < len(self._waiting) < self._max_batch:
                seen = len(self._waiting)
                await asyncio.sleep(_GATHER_SECONDS)
            try:
                await self._run(self._decode)
            except Exception as error:
                for job in self._admitted:
                    if not job.result.done():
                        job.result.set_exception(error)

    def _decode(self) -> None:
        try:
            if self._packs:
                decode_packed(self._model, self._cache, self._admit)
            else:
                decode_padded(self._model, self._admit)
        except Exception:
            self._forget()  # it holds slots that were never filled
            raise

    def _admit(self, running: int) -> list[Job]:
        joining = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._max_batch - running))]
        self._admitted = [job for job in (*self._admitted, *joining) if not job.result.done()]
        return [job for job in joining if not job.result.cancelled()]
