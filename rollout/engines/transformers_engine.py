"""An engine on plain `transformers`. Requests that wait together are decoded together, each from its own seed."""

import asyncio
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from sparring.rollout.engines import collective
from sparring.rollout.engines.base import EngineSpec, Request, Sample, TensorInfo, WeightGroup
from sparring.rollout.engines.cpu_linear import use_fast_linear

_GATHER_SECONDS = 0.01  # requests sent together arrive one by one


@dataclass
class _Job:
    request: Request
    result: asyncio.Future[Sample]
    rng: random.Random
    ids: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)

    def advance(self, logits: torch.Tensor) -> bool:
        """Samples one token, and says whether the job wants another."""
        token, logprob = sample_token(logits, self.request, self.rng.random())
        self.ids.append(token)
        self.logprobs.append(logprob)
        finished = token in self.request.stop_ids
        if finished or len(self.ids) >= self.request.max_tokens:
            self.result.get_loop().call_soon_threadsafe(self._settle, finished)
            return False
        return not self.result.cancelled()

    def _settle(self, finished: bool) -> None:
        if not self.result.done():
            self.result.set_result(Sample(tuple(self.ids), tuple(self.logprobs), finished))


def sample_token(logits: torch.Tensor, request: Request, draw: float) -> tuple[int, float]:
    """The token at quantile `draw`, and its log-prob after temperature and before top-p."""
    logprobs = torch.log_softmax(logits.float() / (request.temperature or 1.0), dim=-1)
    if request.temperature == 0:
        token = int(logprobs.argmax())
        return token, float(logprobs[token])
    weights = logprobs.exp().double()
    if request.top_p < 1:
        ranked, order = weights.sort(descending=True)
        weights[order[ranked.cumsum(0) - ranked >= request.top_p]] = 0
    cumulative = weights.cumsum(0)
    token = int(torch.searchsorted(cumulative, cumulative[-1] * draw, right=True))
    return token, float(logprobs[token])


class TransformersEngine:
    """`options` go to `from_pretrained`, except `max_batch`: how many requests are decoded at once."""

    def __init__(self, spec: EngineSpec) -> None:
        use_fast_linear()
        self._spec = spec
        self._options = dict(spec.options)
        self._max_batch = self._options.pop("max_batch", 64)
        self._thread = ThreadPoolExecutor(max_workers=1)  # all that touches the model, in order
        self._waiting: list[_Job] = []
        self._server: asyncio.Task[None] | None = None
        self._groups: dict[str, Any] = {}
        self._model: Any = None
        self._load(spec.model)

    async def generate(self, request: Request) -> Sample:
        job = _Job(request, asyncio.get_running_loop().create_future(), random.Random(request.seed))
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
        return True  # no cache outlives its batch

    async def sleep(self) -> None:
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
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, self._spec.dtype), **self._options)
        self._model = model.to(self._spec.device).eval()

    def _receive(self, handle: Any, tensors: Sequence[TensorInfo]) -> None:
        weights = self._model.state_dict()
        for info in tensors:
            incoming = torch.empty(info.shape, dtype=getattr(torch, info.dtype), device=self._spec.device)
            torch.distributed.broadcast(incoming, src=0, group=handle)
            weights[info.name].copy_(incoming)

    async def _serve(self) -> None:
        while self._waiting:
            seen = 0
            while seen < len(self._waiting) < self._max_batch:
                seen = len(self._waiting)
                await asyncio.sleep(_GATHER_SECONDS)
            batch, self._waiting = self._waiting[: self._max_batch], self._waiting[self._max_batch :]
            try:
                await self._run(self._decode, [job for job in batch if not job.result.cancelled()])
            except Exception as error:
                for job in batch:
                    if not job.result.done():
                        job.result.set_exception(error)

    @torch.no_grad()
    def _decode(self, jobs: list[_Job]) -> None:
        if not jobs:
            return
        width = max(len(job.request.prompt) for job in jobs)
        ids = torch.zeros(len(jobs), width, dtype=torch.long, device=self._spec.device)
        visible = torch.zeros_like(ids)
        for row, job in enumerate(jobs):
            ids[row, -len(job.request.prompt) :] = torch.tensor(job.request.prompt)
            visible[row, -len(job.request.prompt) :] = 1
        cache = None
        while True:
            positions = (visible.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
            output = self._model(
                input_ids=ids,
                attention_mask=visible,
                position_ids=positions,
                past_key_values=cache,
                use_cache=True,
                logits_to_keep=1,
            )
            going = [row for row, job in enumerate(jobs) if job.advance(output.logits[row, -1])]
            if not going:
                return
            cache = output.past_key_values
            if len(going) < len(jobs):
                cache.reorder_cache(torch.tensor(going, device=ids.device))
                jobs, visible = [jobs[row] for row in going], visible[going]
            ids = torch.tensor([[job.ids[-1]] for job in jobs], device=ids.device)
            visible = torch.cat([visible, torch.ones_like(ids)], dim=1)
